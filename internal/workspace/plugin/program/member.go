package program

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/order"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/internal/workspace/plugin"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// member is a program as a part of one session.
type member struct {
	program *program
	// line orders the inputs that the program sends.
	line order.Line

	joined  sync.Once
	session *midturn.Session
	id      string
}

func (m *member) extension() midturn.Extension {
	p := m.program
	ext := midturn.Extension{Name: p.name(), Start: m.start, Close: m.close, BeforeCall: m.beforeCall}
	if slices.Contains(p.hooks, hookInput) {
		ext.OnInput = m.onInput
	}
	for _, c := range p.commands {
		ext.Commands = append(ext.Commands, midturn.Command{Name: c.Name, Description: c.Description,
			Run: func(ctx context.Context, session *midturn.Session, args string) error {
				m.join(session)
				return m.command(ctx, c.Name, args)
			},
		})
	}
	for _, spec := range p.tools {
		ext.Tools = append(ext.Tools, plugin.Tool{Declared: spec, Secrets: p.options.Secrets,
			Call: func(ctx context.Context, call tool.Call) (tool.Result, error) { return m.tool(ctx, spec.Name, call) },
		})
	}
	return ext
}

// join tells the program of the session. Every hook calls it, because an
// extension that starts earlier may put the session to work before our Start.
func (m *member) join(session *midturn.Session) {
	m.joined.Do(func() {
		m.session, m.id = session, session.State().ID
		m.program.join(m)
	})
}

func (m *member) start(_ context.Context, session *midturn.Session) error {
	m.join(session)
	return nil
}

func (m *member) close() error {
	m.joined.Do(func() {}) // a hook that is still on its way must not join now
	m.program.leave(m)
	return nil
}

func (m *member) notify(level slog.Level, text string) {
	if m.session != nil { // nil if it closed before it joined
		m.session.Notify(midturn.Notice{Source: m.program.name(), Level: level, Text: text})
	}
}

// ask returns once the inputs that were sent ahead of the response have arrived,
// so that a command that sends a prompt leaves the session busy.
func (m *member) ask(ctx context.Context, r request, onProgress func(jsonx.Raw)) (jsonx.Raw, error) {
	r.SessionID = m.id
	data, err := m.program.ask(ctx, r, onProgress)
	ticket := m.line.Join()
	defer ticket.Done()
	select {
	case <-ticket.Turn():
	case <-ctx.Done():
	}
	return data, err
}

// onInput lets the input pass unless the program says otherwise in time.
func (m *member) onInput(ctx context.Context, session *midturn.Session, in midturn.Input) (midturn.Decision, error) {
	m.join(session)
	if ctx.Value(ownInput{m.program}) != nil { // a program that waits for its response could not answer
		return midturn.Pass(), nil
	}
	timed, cancel := within(ctx, m.program.options.limits.input)
	defer cancel()
	v, err := decode[verdict](m.ask(timed, request{
		Type: hookInput, InputID: in.ID, Message: &in.Text, Images: wire.FromImages(in.Images),
		StreamingBehavior: string(in.Behavior), Source: in.Source, Meta: jsonx.Raw(in.Meta),
	}, nil))
	decision := midturn.Pass()
	if err == nil {
		decision, err = v.decide(in)
	}
	if err == nil || ctx.Err() != nil {
		return decision, err
	}
	if isRefusal(err) {
		return decision, errors.New(plugin.Line(err.Error()))
	}
	m.notify(slog.LevelWarn, plugin.Line("the input went on unchanged, since "+err.Error()))
	return decision, nil
}

func isRefusal(err error) bool {
	_, is := errors.AsType[refusal](err)
	return is
}

func (v verdict) decide(in midturn.Input) (_ midturn.Decision, err error) {
	switch v.Action {
	case "", "pass":
		return midturn.Pass(), nil
	case "consume":
		return midturn.Consume(), nil
	case "rewrite":
		if v.Message != nil {
			in.Text = *v.Message
		}
		if v.Images != nil {
			if in.Images, err = wire.ToImages(*v.Images); err != nil {
				return midturn.Pass(), malformed(err)
			}
		}
		return midturn.Rewrite(in), nil
	}
	return midturn.Pass(), malformed(fmt.Errorf(`the action is %q, not "pass", "rewrite" or "consume"`, v.Action))
}

// beforeCall blocks the call unless the program allows it, or asks for approval, in time.
func (m *member) beforeCall(ctx context.Context, session *midturn.Session, call llm.Call) error {
	m.join(session)
	if !slices.Contains(m.program.hooks, hookBeforeCall) {
		return nil
	}
	timed, cancel := within(ctx, m.program.options.limits.beforeCall)
	defer cancel()
	v, err := decode[verdict](m.ask(timed, request{Type: hookBeforeCall, ToolCallID: call.ID, ToolName: call.Name, Args: jsonx.Raw(call.Arguments)}, nil))
	switch {
	case err != nil:
	case v.Action == "allow":
		return nil
	case v.Action == "ask":
		return midturn.NeedApproval(plugin.Head(m.program.options.Secrets.Hide(cmp.Or(v.Title, v.Reason))))
	case v.Action == "block":
		return errors.New(cmp.Or(plugin.Head(m.program.options.Secrets.Hide(v.Reason)), "it gave no reason"))
	default:
		err = malformed(fmt.Errorf(`the action is %q, not "allow", "ask" or "block"`, v.Action))
	}
	why := plugin.Line(err.Error())
	if ctx.Err() == nil {
		m.notify(slog.LevelError, fmt.Sprintf("blocked a call of %s that it could not check: %s", call.Name, why))
	}
	return errors.New("the call could not be checked: " + why)
}

func (m *member) command(ctx context.Context, name, args string) error {
	ctx, cancel := within(ctx, m.program.options.limits.command)
	defer cancel()
	if _, err := m.ask(ctx, request{Type: "command", Name: name, Args: jsonx.AppendString(nil, args)}, nil); err != nil {
		return errors.New(plugin.Line(err.Error()))
	}
	return nil
}

func (m *member) tool(ctx context.Context, name string, call tool.Call) (tool.Result, error) {
	onProgress := func(data jsonx.Raw) {
		if partial, err := decode[toolResult](data, nil); err == nil {
			call.Progress(tool.Result{Content: partial.Content.Blocks()})
		}
	}
	result, err := decode[toolResult](m.ask(ctx, request{Type: "tool", ToolCallID: call.ID, ToolName: name, Args: jsonx.Raw(call.Arguments)}, onProgress))
	if err != nil && !isRefusal(err) {
		err = fmt.Errorf("the extension %s gave no result, so the outcome is unknown: %w", m.program.name(), err)
	}
	return tool.Result{Content: result.Content.Blocks(), Details: json.RawMessage(result.Details), IsError: result.IsError}, err
}
