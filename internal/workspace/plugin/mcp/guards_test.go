package mcp

import (
	"slices"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/workspace/toolname"
)

func TestAPatternThatFitsNoServersToolIsNamedOnce(t *testing.T) {
	p := start(t, options(t, stdioEntry(t, "good", `"excludeTools": ["meet"]`)))
	for _, pattern := range []string{"*delete*", "mcp__*__ecko", "*echo", "*meet*", "mcp__my-*"} {
		if !p.CheckLater(toolname.Guard{Pattern: pattern, Place: "<" + pattern + ">"}) {
			t.Errorf("%s will not be checked", pattern)
		}
	}
	_, notices := visit(t, p, 2)
	if len(notices) != 2 || !strings.HasPrefix(notices[0], "<*delete*>") || !strings.HasPrefix(notices[1], "<mcp__*__ecko>") {
		t.Errorf("notices: %q", notices)
	}
	if new(Pool).CheckLater(toolname.Guard{Pattern: "*delete*"}) {
		t.Error("a pool with no server took a guard")
	}
}

func TestATokenThatAContainerInheritsIsASecret(t *testing.T) {
	const token = "plain-words-as-a-token"
	t.Setenv("TRACKER_TOKEN", token)
	t.Setenv("TRACKER_TEAM", "the-platform-team-east")
	for _, args := range []string{`"-e", "TRACKER_TOKEN"`, `"--env", "TRACKER_TOKEN"`, `"--env=TRACKER_TOKEN"`} {
		found := Secrets(options(t, `{"command": "docker", "args": ["run", "-e", "TRACKER_TEAM", `+args+`]}`))
		if !slices.Equal(found, []string{token}) {
			t.Errorf("%s gave %q", args, found)
		}
	}
}

func TestAKeyThatLooksLikeItsOppositeIsNotTakenForIt(t *testing.T) {
	problems := options(t, `{"command": "a", "allowedTools": ["echo"]}`).roster().problems
	if len(problems) != 1 || !strings.Contains(problems[0].Error(), `"includeTools"`) {
		t.Errorf("problems: %v", problems)
	}
}
