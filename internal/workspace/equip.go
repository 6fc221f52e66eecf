package workspace

import (
	"slices"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/workspace/permissions"
	"github.com/midturn/midturn/internal/workspace/prompts"
	"github.com/midturn/midturn/internal/workspace/tools"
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
	if w.kit != nil { // an extension may have taken the name of a tool that only the session has
		k.builtins = without(k.builtins, without(w.extensionTools(), w.kit.builtins))
	}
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
