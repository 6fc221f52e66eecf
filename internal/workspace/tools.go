package workspace

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/workspace/permissions"
	"github.com/midturn/midturn/internal/workspace/plugin/mcp"
	"github.com/midturn/midturn/internal/workspace/prompts"
	"github.com/midturn/midturn/internal/workspace/settings"
	"github.com/midturn/midturn/internal/workspace/toolname"
	"github.com/midturn/midturn/internal/workspace/tools"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// guards returns the patterns of the tools that rules hold back, and of those that the settings and the options leave out.
func (w *Workspace) guards() []toolname.Guard {
	all := slices.Concat(w.Rules.Guards(), w.Settings.Excluded)
	for _, pattern := range w.options.ExcludeTools {
		all = append(all, toolname.Guard{Pattern: pattern, Place: fmt.Sprintf("--exclude-tools: %q", pattern)})
	}
	return all
}

// fits reports whether a pattern names a tool, also one whose name ends in a hash.
func (w *Workspace) fits(pattern, name string) bool {
	return toolname.Matches(pattern, name) || toolname.Matches(pattern, cmp.Or(w.mcp.WholeName(name), name))
}

func (k *kit) excludes(name string) bool {
	matches := func(pattern string) bool { return k.fits(pattern, name) }
	return k.scope.NoTools || slices.ContainsFunc(k.scope.Exclude, matches) ||
		slices.ContainsFunc(k.Settings.Excluded, func(g toolname.Guard) bool { return matches(g.Pattern) })
}

// offered returns the tools that neither the user nor a child's type leaves out.
func (k *kit) offered(all []tool.Tool) []tool.Tool {
	return slices.DeleteFunc(k.kept(all), func(t tool.Tool) bool { return k.excludes(t.Spec().Name) })
}

// kept returns the tools that a child's type keeps, and those of its ancestors.
func (k *kit) kept(all []tool.Tool) []tool.Tool {
	return slices.DeleteFunc(slices.Clone(all), func(t tool.Tool) bool {
		name := t.Spec().Name
		whole := cmp.Or(k.mcp.WholeName(name), name)
		return slices.ContainsFunc(k.types, func(a prompts.Agent) bool { return !a.Tools.Keeps(name, whole) })
	})
}

// strayGuards warns of each rule and exclusion that can match no tool. One that names
// a known MCP server, or spans servers, is checked once those have listed their tools.
func (w *Workspace) strayGuards() (warnings []string) {
	names := w.toolNames()
	for _, g := range w.guards() {
		matches := func(name string) bool { return toolname.Matches(g.Pattern, name) }
		switch {
		case slices.ContainsFunc(names, matches) || g.Pattern == permissions.Unsandboxed:
		case toolname.SpansServers(g.Pattern) && (g.OfProject || !w.options.usesServerFiles() || w.mcp.CheckLater(g) || toolname.IsMCP(g.Pattern)):
		case !toolname.IsMCP(g.Pattern):
			const format = "%s guards nothing, since no tool has that name: the tools are %s, and those of MCP servers are mcp__SERVER__TOOL"
			warnings = append(warnings, fmt.Sprintf(format, g.Place, strings.Join(names, ", ")))
		case !g.OfProject && w.options.usesServerFiles() && !w.mcp.Lists(g.Pattern):
			warnings = append(warnings, g.Place+" guards nothing, since no MCP server has that name: spell it as "+mcp.FileName+" does")
		}
	}
	return warnings
}

// toolNames lists the tools that are known before any MCP server has answered, offered or not.
func (w *Workspace) toolNames() []string {
	return append(settings.BuiltinTools(), w.extensionTools()...)
}

func (w *Workspace) extensionTools() (names []string) {
	for _, ext := range slices.Concat(w.options.Extensions, w.host.Extensions()) {
		names = append(names, namesOf(ext.Tools)...)
	}
	return names
}

func namesOf(tools []tool.Tool) (names []string) {
	for _, t := range tools {
		names = append(names, t.Spec().Name)
	}
	return names
}

// restrict returns ext with only the tools that are offered, and with no secret in what it tells the model.
func (k *kit) restrict(ext midturn.Extension) midturn.Extension {
	ext.Tools = k.restrictTools(ext.Tools)
	if live := ext.LiveTools; live != nil {
		ext.LiveTools = func(ctx context.Context) []tool.Tool { return k.restrictTools(live(ctx)) }
	}
	if allow := ext.BeforeCall; allow != nil {
		ext.BeforeCall = func(ctx context.Context, s *midturn.Session, call llm.Call) error {
			return tools.HideError(k.secrets, allow(ctx, s, call))
		}
	}
	return ext
}

func (k *kit) restrictTools(all []tool.Tool) []tool.Tool {
	offered := k.offered(all)
	for i, t := range offered {
		if !delegates(t) { // the session must find that one as it was made
			offered[i] = tools.Hiding(k.secrets, t)
		}
	}
	return offered
}
