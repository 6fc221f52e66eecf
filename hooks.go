package midturn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/base/asks"
	"github.com/midturn/midturn/internal/base/panics"
	"github.com/midturn/midturn/internal/core/turn"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

func (x extensions) hasHandlers() bool {
	return slices.ContainsFunc(x.list, func(ext Extension) bool { return ext.OnInput != nil })
}

func (x extensions) redacts() bool {
	return slices.ContainsFunc(x.list, func(ext Extension) bool { return ext.Redacts })
}

func (x extensions) hasRequestHooks() bool {
	return slices.ContainsFunc(x.list, func(ext Extension) bool { return ext.BeforeRequest != nil })
}

func (x extensions) reviews() bool {
	return slices.ContainsFunc(x.list, func(ext Extension) bool { return ext.AfterCall != nil })
}

func (x extensions) expands(in Input) bool {
	return x.expand != nil && strings.HasPrefix(in.Text, "/") && !in.FromAgent
}

// handle passes an input through the handlers.
func (x extensions) handle(ctx context.Context, s *Session, in Input) (_ Input, consumed bool, _ error) {
	for _, ext := range x.list {
		if ext.OnInput == nil || ctx.Err() != nil {
			continue
		}
		var decision Decision
		err := panics.Catch(s.ctx, "its input handler", func() (err error) {
			if decision, err = ext.OnInput(ctx, s, in); err == nil && decision.rewrite != nil {
				in.Text, in.Images = decision.rewrite.Text, decision.rewrite.Images
				in, err = in.normalized()
			}
			return err
		})
		if err != nil {
			return in, false, fmt.Errorf("extension %s: %w", ext.Name, err)
		}
		if decision.consume {
			return in, true, nil
		}
	}
	return in, false, nil
}

// screen passes an input through the handlers and then expands it.
func (x extensions) screen(ctx context.Context, s *Session, in Accepted) (_ Accepted, consumed bool, err error) {
	if in.Input, consumed, err = x.handle(ctx, s, in.Input); consumed || err != nil {
		return in, consumed, err
	}
	if x.redacts() {
		in.Typed, in.TypedImages = in.Text, in.Images
	}
	if !x.expands(in.Input) {
		return in, false, nil
	}
	err = panics.Catch(s.ctx, "expanding the input", func() (err error) {
		if in.Text, err = x.expand(in.Text); err == nil {
			in.Input, err = in.normalized()
		}
		return err
	})
	return in, false, err
}

func (x extensions) beforeRequest(ctx context.Context, s *Session, req *Request) error {
	if x.hasRequestHooks() {
		req.Messages, req.Tools = slices.Clone(req.Messages), slices.Clone(req.Tools)
	}
	for _, ext := range x.list {
		if ext.BeforeRequest == nil {
			continue
		}
		err := panics.Catch(ctx, "its hook", func() error { return ext.BeforeRequest(ctx, s, req) })
		if err == nil && (req.Model == nil || slices.Contains(req.Messages, nil)) {
			err = errors.New("it left the request with a model or a message that is nil")
		}
		if err != nil {
			return fmt.Errorf("extension %s: %w", ext.Name, err)
		}
	}
	return nil
}

// review passes a result through the hooks. If one fails, its error is kept from the model too, since that may quote the result.
func (x extensions) review(ctx context.Context, s *Session, call llm.Call, result tool.Result) tool.Result {
	for _, ext := range x.list {
		if ext.AfterCall == nil {
			continue
		}
		err := panics.Catch(ctx, "its hook", func() (err error) {
			result, err = ext.AfterCall(ctx, s, call, result)
			return err
		})
		if err != nil {
			s.report("withholding the result of a call", err)
			s.Notify(Notice{Source: ext.Name, Level: slog.LevelError, Text: fmt.Sprintf("the result of %s was withheld, since it could not be checked", call.Name)})
			return tool.Result{Content: llm.Text("The call has ended, and may have done its work. Its result is withheld, since it could not be checked."), IsError: true}
		}
	}
	return turn.Storable(result)
}

// allow returns the first block, or else one ask for all the hooks that need approval.
func (x extensions) allow(ctx context.Context, s *Session, call llm.Call, approved bool) error {
	var titles []string
	for _, ext := range x.list {
		if ext.BeforeCall == nil {
			continue
		}
		err := panics.Catch(ctx, "its hook", func() error { return ext.BeforeCall(ctx, s, call) })
		if ask, ok := errors.AsType[*asks.Ask](err); ok {
			titles = append(titles, cmp.Or(ask.Title, call.Name))
		} else if err != nil {
			return fmt.Errorf("blocked by %s: %w", ext.Name, err)
		}
	}
	if len(titles) == 0 || approved {
		return nil
	}
	return NeedApproval(strings.Join(titles, "\n"))
}
