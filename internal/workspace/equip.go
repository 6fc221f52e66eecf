package workspace

import (
	"runtime"
	"slices"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/workspace/permissions"
	"github.com/midturn/midturn/internal/workspace/prompts"
	"github.com/midturn/midturn/internal/workspace/tools"
	"github.com/midturn/midturn/internal/workspace/userfiles"
	"github.com/midturn/midturn/internal/workspace/worktree"
	"github.com/midturn/midturn/tool"
)

// kit is the tools and rules of one scope, or of one child. Sessions that have stored no narrower scope share the workspace's.
type kit struct {
	*Workspace
	scope transcript.Scope
	rules *permissions.Rules
	place tools.Place
	// replacement, if not empty, stands in for midturn's own text in the system prompt.
	replacement string
	// builtins names the built-in tools that are offered. Of those, tools lacks job and agent.
	builtins []string
	tools    []tool.Tool

	// Only a child's has these: the types of its ancestors and then its own, and maybe a worktree.
	types    []prompts.Agent
	worktree *worktree.Tree
}

// newKit returns the kit of a session that has stored this scope.
func (w *Workspace) newKit(stored transcript.Scope) (k *kit, err error) {
	k = &kit{Workspace: w, rules: w.Rules, replacement: w.options.SystemPrompt}
	if k.scope, k.builtins, err = w.scopeAfter(stored); err != nil {
		return nil, err
	}
	k.builtins = slices.DeleteFunc(slices.Clone(k.builtins), k.excludes)
	if len(without(k.scope.Ask, w.options.Ask)) > 0 {
		if k.rules, _, err = w.loadRules(k.scope.Ask); err != nil { // the user has had the warnings
			return nil, err
		}
	}
	k.place = tools.Place{Dir: w.Dir, Shell: w.Shell, Secrets: w.secrets, Screen: k.rules.Screen}
	return k, k.buildTools()
}

func (k *kit) buildTools() (err error) {
	k.tools, err = tools.Select(k.place, k.builtins)
	return err
}

func (k *kit) has(builtin string) bool { return slices.Contains(k.builtins, builtin) }

func (k *kit) jobTool() bool { return k.has("job") && k.has("bash") }

// allTools returns those of a session's Config.
func (k *kit) allTools() []tool.Tool {
	if !k.has(tools.AgentName) {
		return k.tools
	}
	return append(slices.Clip(k.tools), delegator{k.agentTool, k})
}

// extensions returns those of one new session.
func (k *kit) extensions() []midturn.Extension {
	all := slices.Concat(k.options.Extensions, k.host.Extensions(), k.mcp.Extensions())
	for i, ext := range all {
		all[i] = k.restrict(ext)
	}
	return all
}

// system returns the system prompt of a session that began at this time, with the user's instructions as they are now.
func (k *kit) system(began time.Time) string {
	library := k.Prompts
	if k.instructions.Load() != nil { // else they have only just been read
		var warnings []string
		library, warnings = library.WithNewInstructions()
		for _, warning := range warnings {
			k.options.Warn(warning)
		}
	}
	k.instructions.Store(library)
	system := k.systemOf(library, began)
	if last := k.lastSystem.Load(); last != nil && *last == system { // a server's thousands of sessions share one copy
		return *last
	}
	k.lastSystem.Store(&system)
	return system
}

func (k *kit) systemOf(library *prompts.Library, began time.Time) string {
	o := prompts.SystemOptions{
		Replace: k.replacement, Append: k.options.AppendSystemPrompt, Tools: namesOf(k.tools),
		Dir: k.place.Dir, InRepository: userfiles.InRepository(k.Dir), OS: runtime.GOOS + "/" + runtime.GOARCH, Shell: k.Shell.Name(), Began: began,
	}
	if len(k.types) > 0 {
		o.Role = k.types[len(k.types)-1].Instructions
	}
	if k.worktree != nil {
		o.Branch = k.worktree.Branch()
	}
	return library.System(o)
}
