package workspace

import (
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/workspace/settings"
)

// A session keeps what the options of any launch have taken from it, until the user widens it.

// scopeAfter returns what the options make of the scope that a session has stored, and the built-in tools of that.
func (w *Workspace) scopeAfter(stored transcript.Scope) (_ transcript.Scope, builtins []string, _ error) {
	o := w.options
	if o.Widen {
		stored = transcript.Scope{}
	}
	usual, _ := settings.ApplyTools(w.Settings.DefaultTools, nil) // the settings were checked
	inherited := usual
	if stored.Tools != nil {
		// A session file may come from anyone, so it adds no tool that does more than the user's own.
		inherited = slices.DeleteFunc(slices.Clone(stored.Tools), func(name string) bool {
			looks := slices.Contains([]string{"grep", "find", "ls"}, name) && slices.Contains(usual, "read")
			return !looks && !slices.Contains(usual, name)
		})
	}
	builtins, err := settings.ApplyTools(inherited, o.Tools)

	scope := transcript.Scope{
		NoTools: o.NoTools || stored.NoTools && o.Tools == nil,
		Exclude: union(stored.Exclude, o.ExcludeTools),
		Ask:     union(stored.Ask, o.Ask),
	}
	if o.NoMCP || o.skipsServerFiles() && len(o.MCPServers) == 0 {
		scope.Exclude = union(scope.Exclude, []string{"mcp__*"})
	}
	if scope.NoTools {
		builtins = []string{}
	}
	if slices.ContainsFunc(usual, func(name string) bool { return !slices.Contains(builtins, name) }) {
		scope.Tools = builtins
	}
	return scope, builtins, err
}

func union(a, b []string) []string { return append(slices.Clone(a), without(b, a)...) }

func without(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(s string) bool { return slices.Contains(some, s) })
}

// keptFlags spells what a scope has from the stored one and not from the options, or returns "".
func (w *Workspace) keptFlags(scope, stored transcript.Scope) string {
	own, _, _ := w.scopeAfter(transcript.Scope{}) // the options were checked
	var flags []string
	add := func(flag string, list []string) {
		flags = append(flags, flag+" "+textx.ShellWord(strings.Join(list, ",")))
	}
	switch {
	case scope.NoTools && !own.NoTools:
		flags = append(flags, "--no-tools")
	case scope.Tools == nil || own.Tools != nil && slices.Equal(scope.Tools, own.Tools):
	case len(stored.Tools) == 0:
		flags = append(flags, "--no-builtin-tools")
	default:
		add("--tools", stored.Tools)
	}
	if kept := without(scope.Exclude, own.Exclude); len(kept) > 0 {
		add("--exclude-tools", kept)
	}
	if kept := without(scope.Ask, own.Ask); len(kept) > 0 {
		add("--ask", kept)
	}
	return strings.Join(flags, " ")
}
