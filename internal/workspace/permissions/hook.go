package permissions

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/workspace/settings"
)

// LetsHookOut reports whether the rules would let a hook's line leave the sandbox unasked, if the model ran it.
// They count even in the read-only mode, or a guard that needs them would block every call of a plan.
func (g *Guard) LetsHookOut(line string) bool {
	p, _ := g.policy() // rules that cannot be read open nothing
	fate, _ := p.judge(g.leaving(line))
	return fate == runs
}

// HookAdvice says how the user lets a hook's line out.
func (g *Guard) HookAdvice(line string) string {
	const move = "move the hook to your own settings"
	file := filepath.Join(g.options.AgentDir, settings.FileName)
	p, _ := g.policy() // the next call says what is wrong
	a := g.leaving(line)
	var quoted []string
	for _, missing := range p.about(a).opening().notAllowed(a.script.chain) {
		text := Unsandboxed + "(" + missing.pattern() + ")"
		if r, err := parseRule(text); err == nil && !slices.Contains(quoted, string(quote(text))) {
			p.allow = append(p.allow, r)
			quoted = append(quoted, string(quote(text)))
		}
	}
	if fate, _ := p.judge(a); fate != runs || quoted == nil {
		return fmt.Sprintf("No unsandboxed(COMMAND) rule fits its line. To run it outside, %s, in %s.", move, file)
	}
	return fmt.Sprintf("To run it outside, add %s to permissions.allow in %s, or %s.", strings.Join(quoted, ", "), file, move)
}

func (g *Guard) leaving(line string) action {
	a := g.inCheckout(commandAction(g.options.Dir, "bash", line))
	a.leaves = true
	return a
}
