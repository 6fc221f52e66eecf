package midturn

import (
	"context"
	"log/slog"
	"slices"

	"github.com/midturn/midturn/internal/base/panics"
	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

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

// currentTools returns the tools for one request. A live tool never replaces another.
func (x extensions) currentTools(ctx context.Context) (tools []tool.Tool, specs []llm.ToolSpec, err error) {
	tools = slices.Clip(x.tools)
	err = panics.Catch(ctx, "listing the tools", func() error {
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

func hasTool(tools []tool.Tool, t tool.Tool) bool {
	name := t.Spec().Name
	return slices.ContainsFunc(tools, func(other tool.Tool) bool { return other.Spec().Name == name })
}

// invocation is a command, with the extension that has it and its arguments.
type invocation struct {
	Command
	extension, args string
}

func (x extensions) command(in Input) (invocation, bool) {
	if in.FromAgent {
		return invocation{}, false
	}
	name, args := textx.SplitCommand(in.Text)
	for _, ext := range x.list {
		if i := slices.IndexFunc(ext.Commands, func(c Command) bool { return c.Name == name }); i >= 0 {
			return invocation{ext.Commands[i], ext.Name, args}, true
		}
	}
	return invocation{}, false
}

func (c invocation) cannotWait() error {
	return refuse(ErrNotQueueable, "/%s is a command, which runs at once and cannot be queued: send it as a prompt", c.Name)
}

// runCommand is called without the lock, since the command may call the session.
func (s *Session) runCommand(ctx context.Context, c invocation) error {
	err := panics.Catch(s.ctx, "it", func() error { return c.Run(ctx, s, c.args) })
	if err != nil {
		s.Notify(Notice{Source: c.extension, Level: slog.LevelError, Text: "/" + c.Name + " failed: " + err.Error()})
	}
	return err
}
