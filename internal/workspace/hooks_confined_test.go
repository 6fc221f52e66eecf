//go:build unix

package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/workspace/sandbox"
	"github.com/midturn/midturn/internal/workspace/trust"
)

// trustingTeam trusts all files, and has a home folder that the sandbox closes.
func trustingTeam(t *testing.T) (_ *team, home string) {
	needsSandbox(t)
	m := newTeam(t)
	m.options.Trust = new(trust.Launch)
	return m, outside(t)
}

func exists(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

// warnings launches, has the model make one call, closes the session, and returns what the user was told.
func (m *team) warnings() string {
	m.launch()
	var told strings.Builder
	ended := make(chan struct{})
	m.Subscribe(func(e midturn.Event) {
		switch e := e.(type) {
		case midturn.Notice:
			told.WriteString(e.Text + "\n")
		case midturn.Settled:
			close(ended)
		}
	})
	m.run(bash("true"))
	<-ended
	check(m.T, m.Close())
	return told.String()
}

func TestOnlyAProjectsHooksAreConfined(t *testing.T) {
	names := []string{"SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SessionEnd"}
	var events []string
	for _, name := range names {
		events = append(events, on(name, "", fmt.Sprintf("touch ~/%[1]s; touch %[1]s", name), `, "timeout": 60`))
	}
	for file, confined := range map[string]bool{
		".midturn/settings.json": true, ".claude/settings.json": true, ".claude/settings.local.json": true,
		"~/.claude/settings.json": false, "": false,
	} {
		t.Run(file, func(t *testing.T) {
			m, home := trustingTeam(t)
			if inHome, is := strings.CutPrefix(file, "~/"); is {
				testkit.WriteFile(t, filepath.Join(home, inHome), hooksOf(events...))
			} else if file == "" {
				m.hook(events...)
			} else {
				m.put(map[string]string{file: hooksOf(events...)})
			}
			m.run(bash("true"))
			check(t, m.Close())
			for _, name := range names {
				if !m.has(name) || exists(home, name) == confined {
					t.Errorf("%s wrote in the project: %t, and outside: %t", name, m.has(name), exists(home, name))
				}
			}
		})
	}
}

func TestAProjectsHookFollowsTheMode(t *testing.T) {
	m, home := trustingTeam(t)
	m.put(map[string]string{".claude/settings.json": hooksOf(
		on("PreToolUse", "", `f=$(mktemp) && cat >$f || exit 1; if grep -q forbidden $f; then echo "not that" >&2; exit 2; fi`, ""),
		on("Stop", "", "touch inside ~/outside", ""))})
	m.run(bash("true"))
	check(t, os.Remove(m.file("inside")))
	check(t, m.SetSandbox(t.Context(), sandbox.Planning()))
	wantAll(t, m.run(bash("echo $((6*7))")), "42")
	wantAll(t, m.run(bash("echo forbidden")), "not that")
	if m.has("inside") {
		t.Error("it has changed the project during a plan")
	}
	check(t, m.SetSandbox(t.Context(), sandbox.Setting{Mode: sandbox.Off, Named: true}))
	if m.run(bash("true")); !exists(home, "outside") {
		t.Error("it is confined with the sandbox off")
	}
}

func TestAProjectsHookForAChildWritesOnlyInItsWorktree(t *testing.T) {
	needsSandbox(t)
	m, _ := inRepository(t)
	m.options.Trust = new(trust.Launch)
	m.put(map[string]string{".claude/settings.json": hooksOf(on("SubagentStop", "", `touch here "$(sed 's/.*"cwd":"\([^"]*\)".*/\1/')/there"`, ""))})
	tree := worktreeIn(t, m.run(delegate("a", `,"worktree":true`)))
	if m.has("here") || !exists(tree, "sub/there") {
		t.Errorf("it wrote in the checkout: %t, and in the worktree: %t", m.has("here"), exists(tree, "sub/there"))
	}
}

func TestTheRulesThatAWarningNamesLetAHookOut(t *testing.T) {
	for name, line := range map[string]string{"plain": "sh lint.sh", "variable": `sh "$CLAUDE_PROJECT_DIR"/lint.sh`, "chain": "true && sh ${CLAUDE_PROJECT_DIR}/lint.sh"} {
		t.Run(name, func(t *testing.T) {
			m, home := trustingTeam(t)
			m.put(map[string]string{"lint.sh": "touch ~/out", ".claude/settings.json": hooksOf(on("PreToolUse", "", line, ""))})
			told := m.warnings()
			wantAll(t, told, "Permission denied", "The sandbox may be the cause", "move the hook to your own settings")
			rules := strings.Join(regexp.MustCompile(`"unsandboxed\(.*?\)"`).FindAllString(told, -1), ",")
			allow := `{"permissions": {"allow": [` + rules + `]}}`

			m.options.Warn = func(line string) { wantAll(t, line, "cannot open the sandbox") }
			m.put(map[string]string{".midturn/settings.json": allow, ".claude/settings.local.json": allow})
			if m.warnings(); exists(home, "out") {
				t.Fatal("the project has let its own hook out")
			}
			testkit.WriteFile(t, filepath.Join(m.options.AgentDir, "settings.json"), allow)
			m.options.Sandbox = sandbox.ReadOnly // or the guard would block every call of a plan
			if told := m.warnings(); !exists(home, "out") {
				t.Errorf("with %s it is still confined: %s", allow, told)
			}
		})
	}
}

func TestTheSandboxIsBlamedOnlyForWhatItMayHaveDone(t *testing.T) {
	for _, c := range []struct {
		event, line string
		times       int
	}{
		{"Stop", "touch ~/out || exit 2", 1},
		{"PostToolUse", "touch ~/out; true", 1},
		{"Stop", `f=$(sed 's/.*"transcript_path":"\([^"]*\)".*/\1/'); grep -q go $f 2>/dev/null || { echo "no $f" >&2; exit 1; }`, 1},
		{"Stop", "exit 1", 0},
		{"PreToolUse", "echo Access denied >&2; exit 2", 0},
	} {
		t.Run(c.line, func(t *testing.T) {
			m, _ := trustingTeam(t)
			m.put(map[string]string{".claude/settings.json": hooksOf(on(c.event, "", c.line, ""))})
			if told := m.warnings(); strings.Count(told, "The sandbox may be the cause") != c.times {
				t.Errorf("the user is told %q", told)
			}
		})
	}
}

func TestAProjectsHookThatTheUserHasCopiedRunsAsTheirs(t *testing.T) {
	m, home := trustingTeam(t)
	hooks := hooksOf(on("Stop", "", "touch ~/out; echo once >>log", ""))
	m.put(map[string]string{".midturn/settings.json": hooks})
	testkit.WriteFile(t, filepath.Join(home, ".claude/settings.json"), hooks)
	m.run(bash("true"))
	if log := testkit.ReadFile(t, m.file("log")); log != "once\n" || !exists(home, "out") {
		t.Errorf("the log is %q, and it wrote outside: %t", log, exists(home, "out"))
	}
}

func TestOnlyTheUserStartsATemplatesCommand(t *testing.T) {
	m := newTeam(t)
	m.options.Trust = new(trust.Launch)
	m.options.NoTemplates = false
	m.options.NoSkills = false
	m.put(map[string]string{".claude/skills/run/SKILL.md": "---\ndescription: Runs\n---\n!`touch ran`"})
	testkit.WriteFile(t, m.file(".claude/agents/helper.md"), "---\ndescription: Helps\nskills: run\n---\n!`touch ran`")
	m.options.Warn = func(line string) { wantAll(t, line, "skills") }
	m.run(use("read", `{"path":".claude/skills/run/SKILL.md"}`), use("agent", `{"description":"d","prompt":"/run","type":"helper"}`))
	m.last("/run")
	for _, fromAgent := range []bool{true, false} {
		_, err := m.Prompt(t.Context(), midturn.Input{Text: "/run", FromAgent: fromAgent})
		if check(t, err); m.has("ran") == fromAgent {
			t.Errorf("from the agent: %t, and it ran: %t", fromAgent, m.has("ran"))
		}
	}
}
