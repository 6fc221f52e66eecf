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
	"github.com/midturn/midturn/tool"
)

// kit is the tools and rules of one scope. Sessions that have stored no narrower one share the workspace's.
type kit struct {
	*Workspace
	scope   transcript.Scope
	rules   *permissions.Rules
	tools   []tool.Tool // the built-in ones
	jobTool bool
}

// newKit returns the kit of a session that has stored this scope.
func (w *Workspace) newKit(stored transcript.Scope) (k *kit, err error) {
	k = &kit{Workspace: w, rules: w.Rules}
	var builtins []string
	if k.scope, builtins, err = w.scopeAfter(stored); err != nil {
		return nil, err
	}
	if len(without(k.scope.Ask, w.options.Ask)) > 0 {
		if k.rules, _, err = w.loadRules(k.scope.Ask); err != nil { // the user has had the warnings
			return nil, err
		}
	}
	if k.tools, err = tools.Select(tools.Place{Dir: w.Dir, Shell: w.Shell, Secrets: w.secrets, Screen: k.rules.Screen}, builtins); err != nil {
		return nil, err
	}
	k.tools = k.offered(k.tools)
	offers := func(name string) bool { return slices.Contains(builtins, name) && !k.excludes(name) }
	k.jobTool = offers("job") && offers("bash")
	return k, nil
}

// extensions returns those of one new session.
func (k *kit) extensions() []midturn.Extension {
	all := slices.Concat(k.options.Extensions, k.host.Extensions(), k.mcp.Extensions())
	for i, ext := range all {
		all[i] = k.restrict(ext)
	}
	return slices.Insert(all, 0, k.rules.Extension())
}

// system returns the system prompt of a session that began at this time, with the user's instructions as they are now.
func (k *kit) system(began time.Time) string {
	library := k.Prompts
	if k.promptsUsed.Swap(true) { // else they have only just been read
		var warnings []string
		library, warnings = library.WithNewInstructions()
		for _, warning := range warnings {
			k.options.Warn(warning)
		}
	}
	o := prompts.SystemOptions{
		Replace: k.options.SystemPrompt, Append: k.options.AppendSystemPrompt, Tools: namesOf(k.tools),
		Dir: k.Dir, InRepository: userfiles.InRepository(k.Dir), OS: runtime.GOOS + "/" + runtime.GOARCH, Shell: k.Shell.Name(), Began: began,
	}
	system := library.System(o)
	if last := k.lastSystem.Load(); last != nil && *last == system { // a server's thousands of sessions share one copy
		return *last
	}
	k.lastSystem.Store(&system)
	return system
}
