package permissions

import (
	"fmt"
	"path/filepath"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/workspace/settings"
	"github.com/midturn/midturn/internal/workspace/tools"
	"github.com/midturn/midturn/llm"
)

// Advice says, in one line, how the user lets a call leave the sandbox for good. It is "" for one that stays inside.
func (g *Guard) Advice(s *midturn.Session, call llm.Call) string {
	a := g.actionOf(s, call)
	if !a.leaves {
		return ""
	}
	const off = "start midturn with --sandbox off."
	file := filepath.Join(g.options.AgentDir, settings.FileName)
	rule := g.ruleToSave(s, call)
	var text string
	switch {
	case rule != "":
		text = fmt.Sprintf("To allow it for good, add %s to permissions.allow in %s, or a folder that it changes to sandboxWritable there, or %s", quote(rule), file, off)
	case a.kind == tools.CommandSubject:
		text = fmt.Sprintf("No single unsandboxed(COMMAND) rule allows it. Add a folder that it changes to sandboxWritable in %s, or %s", file, off)
	case a.changes() && a.sandbox.ToOpen(a.place.target) != "":
		text = fmt.Sprintf("To allow it for good, add %s to sandboxWritable in %s, or %s", quote(a.sandbox.ToOpen(a.place.target)), file, off)
	default:
		text = "No setting opens this path. To allow it, " + off
	}
	return g.options.Secrets.Hide(text)
}

// ruleToSave returns the narrowest, or "".
func (g *Guard) ruleToSave(s *midturn.Session, call llm.Call) string {
	for _, grant := range g.Suggest(s, call) {
		if !grant.ForSession {
			return grant.Rule
		}
	}
	return ""
}

func quote(text string) []byte { return jsonx.AppendString(nil, text) }
