package midturn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/base/asks"
	"github.com/midturn/midturn/internal/base/panics"
	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// Extension adds to a session. Every field but Name may be left out. The hooks
// of several extensions run in the order of [Config.Extensions]; each may be
// called from several goroutines at once, and may call the session.
type Extension struct {
	// Name stands in the errors and notices about the extension.
	Name     string
	Commands []Command
	Tools    []tool.Tool
	// LiveTools returns tools that come and go, such as a server's. It is asked
	// before each model request, and must return promptly once ctx is done.
	LiveTools func(ctx context.Context) []tool.Tool

	// OnInput sees each input that is not a command, and each edit of one, before
	// templates are expanded. An error refuses the input. Its ctx ends if
	// [Session.Stop] hands the input back meanwhile.
	OnInput func(ctx context.Context, s *Session, in Input) (Decision, error)
	// BeforeCall may block a tool call by returning an error, which the model is told,
	// or let it wait by returning [NeedApproval]. A block wins. Once the call is allowed,
	// every hook sees it again, since that may be days later; then only a block counts.
	BeforeCall func(ctx context.Context, s *Session, call llm.Call) error

	// Start is called by [Open], which fails if it does.
	Start func(ctx context.Context, s *Session) error
	// Close is called by [Session.Close], after the run has ended.
	Close func() error
}

// Command is what a prompt "/name args" runs at once, also while the session
// is busy. It never reaches the model, and cannot be queued.
type Command struct {
	// Name is without the slash.
	Name        string
	Description string
	// Run is called by [Session.Send], with its context. An error is published
	// as a [Notice], and returned by [Receipt.Wait].
	Run func(ctx context.Context, s *Session, args string) error
}

// Decision is an input handler's verdict. The zero value is [Pass].
type Decision struct {
	consume bool
	rewrite *Input
}

// Pass lets the input go on as it is.
func Pass() Decision { return Decision{} }

// Rewrite lets the input go on with the text and images of in.
func Rewrite(in Input) Decision { return Decision{rewrite: &in} }

// Consume ends the input's way: it is handled, and the model never sees it.
func Consume() Decision { return Decision{consume: true} }

// extensions is what a session has been given to call. It never changes.
type extensions struct {
	list   []Extension
	tools  []tool.Tool
	job    tool.Tool // or nil
	names  []string  // of the tools
	expand func(string) (string, error)
}

func newExtensions(cfg Config) (extensions, error) {
	x := extensions{list: slices.Clone(cfg.Extensions), tools: slices.Clone(cfg.Tools), expand: cfg.Expand}
	commands := map[string]bool{}
	for _, ext := range x.list {
		x.tools = append(x.tools, ext.Tools...)
		for _, c := range ext.Commands {
			if name, _ := textx.SplitCommand("/" + c.Name); name == "" || name != c.Name || name[0] == '/' || c.Run == nil || commands[name] {
				return x, refuse(ErrInvalid, "extension %s: command %q needs a Run function, and a name of its own with no slash or space", ext.Name, c.Name)
			}
			commands[c.Name] = true
		}
	}
	for _, t := range x.tools {
		name := t.Spec().Name
		if x.declares(name) {
			return x, refuse(ErrInvalid, "two tools are named %q: rename one", name)
		}
		x.names = append(x.names, name)
	}
	return x, nil
}

func (x extensions) declares(name string) bool {
	return slices.Contains(x.names, name)
}

func hasTool(tools []tool.Tool, t tool.Tool) bool {
	name := t.Spec().Name
	return slices.ContainsFunc(tools, func(other tool.Tool) bool { return other.Spec().Name == name })
}

// invocation is a command, with the extension that has it and its arguments.
type invocation struct {
	Command
	extension, args string
}

func (x extensions) command(text string) (invocation, bool) {
	name, args := textx.SplitCommand(text)
	for _, ext := range x.list {
		if i := slices.IndexFunc(ext.Commands, func(c Command) bool { return c.Name == name }); i >= 0 {
			return invocation{ext.Commands[i], ext.Name, args}, true
		}
	}
	return invocation{}, false
}

func (x extensions) hasHandlers() bool {
	return slices.ContainsFunc(x.list, func(ext Extension) bool { return ext.OnInput != nil })
}

func (x extensions) expands(in Input) bool {
	return x.expand != nil && strings.HasPrefix(in.Text, "/")
}

// screen passes an input through the handlers and then expands it.
func (x extensions) screen(ctx context.Context, s *Session, in Input) (_ Input, consumed bool, err error) {
	for _, ext := range x.list {
		if ext.OnInput == nil || ctx.Err() != nil {
			continue
		}
		var decision Decision
		err := panics.Catch("its input handler", func() (err error) {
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
	if !x.expands(in) {
		return in, false, nil
	}
	err = panics.Catch("expanding the input", func() (err error) {
		if in.Text, err = x.expand(in.Text); err == nil {
			in, err = in.normalized()
		}
		return err
	})
	return in, false, err
}

// allow returns the first block, or else one ask for all the hooks that need approval.
func (x extensions) allow(ctx context.Context, s *Session, call llm.Call, approved bool) error {
	var titles []string
	for _, ext := range x.list {
		if ext.BeforeCall == nil {
			continue
		}
		err := panics.Catch("its hook", func() error { return ext.BeforeCall(ctx, s, call) })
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

// currentTools returns the tools for one request. A live tool never replaces another.
func (x extensions) currentTools(ctx context.Context) (tools []tool.Tool, specs []llm.ToolSpec, err error) {
	tools = slices.Clip(x.tools)
	err = panics.Catch("listing the tools", func() error {
		for _, ext := range x.list {
			if ext.LiveTools == nil {
				continue
			}
			for _, t := range ext.LiveTools(ctx) {
				if !hasTool(tools, t) {
					tools = append(tools, t)
				}
			}
		}
		if x.job != nil && !hasTool(tools, x.job) {
			tools = append(tools, x.job)
		}
		for _, t := range tools {
			specs = append(specs, t.Spec())
		}
		return nil
	})
	return tools, specs, err
}
