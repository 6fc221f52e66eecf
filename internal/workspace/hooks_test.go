//go:build unix

package workspace

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/workspace/trust"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm/llmtest"
)

// on returns the settings for one event's hook. More has further keys of it.
func on(event, matcher, command, more string) string {
	line, _ := json.Marshal(command)
	return fmt.Sprintf(`%q: [{"matcher": %q, "hooks": [{"type": "command", "command": %s%s}]}]`, event, matcher, line, more)
}

func hooksOf(events ...string) string { return `{"hooks": {` + strings.Join(events, ",") + `}}` }

func (d desk) hook(events ...string) {
	testkit.WriteFile(d, filepath.Join(d.options.AgentDir, "settings.json"), hooksOf(events...))
}

func (d desk) file(name string) string { return filepath.Join(d.options.Dir, name) }

func (d desk) has(name string) bool {
	_, err := os.Stat(d.file(name))
	return err == nil
}

func TestAGuardDecidesWhetherACallRuns(t *testing.T) {
	says := func(specific string) string { return `echo '{"hookSpecificOutput": {` + specific + `}}'` }
	for _, c := range []struct{ matcher, command, more, blocks string }{
		{"Bash", "true", "", ""},
		{"Edit|Write", "exit 2", "", ""},
		{"", "exit 2", `, "if": "Bash(git *)"`, ""},
		{"", "exit 2", `, "async": true`, ""},
		{"*", says(`"permissionDecision": "allow", "updatedInput": {"command": "touch ran"}`), "", ""},
		{"bash", "echo not $((2*3)) >&2; exit 2", "", "not 6"},
		{"^B.*", says(`"permissionDecision": "deny", "permissionDecisionReason": "no way"`), "", "no way"},
		{"", `echo '{"decision": "block", "reason": "as of old"}'`, `, "if": "Bash(touch:*)"`, "as of old"},
		{"", `echo '{"permissionDecision": "deny", "permissionDecisionReason": "at the top"}'`, "", "at the top"},
		{"", says(`"updatedInput": {"command": "touch -c ran"}`), "", "touch -c ran"},
		{"", "echo", `, "args": ["{\"decision\": \"block\", \"reason\": \"$HOME; ${CLAUDE_PROJECT_DIR}\"}"]`, "$HOME; /"},
		{"^(?!Read)", "exit 2", "", "no reason"},
		{"", "exit 2", `, "if": "Bash(touch"`, "no reason"},
		{"", "no-such-program", "", "code 127"},
		{"", "exit 1", "", "could not be checked"},
		{"", "sleep 60", `, "timeout": 0.01`, `raise its "timeout"`},
		{"", "echo hello; " + says(`"permissionDecision": "deny"`), "", "cannot be read"},
		{"", says(`"permissionDecision": "denied"`), "", `"denied"`},
		{"", "head -c 2000000 /dev/zero", "", "more than 1 MiB"},
	} {
		t.Run(c.command, func(t *testing.T) {
			d := newDesk(t)
			d.hook(on("PreToolUse", c.matcher, c.command, c.more))
			d.reply(c.blocks, bash("touch ran"))
			if d.has("ran") != (c.blocks == "") {
				t.Errorf("the command ran: %t", d.has("ran"))
			}
		})
	}
}

func TestAGuardCanHaveTheUserAsked(t *testing.T) {
	m := newTeam(t)
	m.hook(on("PreToolUse", "Bash", `echo '{"hookSpecificOutput": {"permissionDecision": "ask", "permissionDecisionReason": "it is Friday"}}'`, ""),
		on("Notification", "permission_prompt", "cat >told.tmp; mv told.tmp told", ""))
	m.start(bash("echo $((6*7))"))
	call := m.asked()
	wantAll(t, call.Ask.Title, "echo $((6*7))", "it is Friday")
	testkit.Eventually(t, "the notification", func() bool { return m.has("told") })
	wantAll(t, testkit.ReadFile(t, m.file("told")), `"notification_type":"permission_prompt"`, "needs your approval: echo")
	m.allow(call)
	wantAll(t, m.result("go"), "42")
}

func TestACallAsksWhileAGuardCannotBeRead(t *testing.T) {
	m := newTeam(t)
	m.options.Warn = func(line string) { wantAll(t, line, "wrong shape") }
	m.put(map[string]string{
		".claude/settings.json":       hooksOf(on("PreToolUse", "Bash", "exit 2", `, "timeout": "30"`)),
		".claude/settings.local.json": `{"hooks": {"Stop": "true"}}`,
	})
	m.start(bash("echo $((6*7))"))
	call := m.asked()
	if title := call.Ask.Title; !strings.Contains(title, "settings.json cannot be read") || strings.Contains(title, "settings.local.json") {
		t.Errorf("it asks %q", title)
	}
	m.allow(call)
	wantAll(t, m.result("go"), "42")
}

func TestAHookReadsACallAsClaudeCodeHasIt(t *testing.T) {
	d := newDesk(t)
	d.save("one two\n")
	d.hook(on("PreToolUse", "Edit", "cat >before", ""),
		on("PostToolUse", "MultiEdit", `cat >after; tr a-z A-Z <f >g; mv g f; echo "lint: $MIDTURN_SESSION" >&2; exit 2`, ""),
		on("PostToolUseFailure", "", `echo '{"hookSpecificOutput": {"additionalContext": "try make"}}'`, ""))
	d.reply("not the user's words, and not consent to anything.\nlint: ", use("edit", `{"path":"f","edits":[{"oldText":"one","newText":"a"},{"oldText":"two","newText":"b"}]}`))
	d.holds("A B\n")
	wantAll(t, testkit.ReadFile(t, d.file("before")), `"hook_event_name":"PreToolUse"`, `"tool_name":"Edit"`, `"file_path":"`+d.file("f"), `"new_string":"a\nb"`, d.path)
	wantAll(t, testkit.ReadFile(t, d.file("after")), `"tool_response":{"success":true,"filePath":"`+d.file("f"))
	d.reply("try make", bash("false"))
}

func TestAHookFindsTheFileOfAHostsSession(t *testing.T) {
	d := newDesk(t)
	d.hook(on("UserPromptSubmit", "", "cat >input", ""))
	w, err := Load(d.options)
	check(t, err)
	s, err := w.Open(t.Context(), Opening{Model: llmtest.Script(llmtest.Say("done")), Closed: w.Close,
		Open: func(ctx context.Context, cfg midturn.Config) (_ *midturn.Session, err error) {
			if cfg.Journal, err = journal.OpenFile(d.path); err != nil {
				return nil, err
			}
			return midturn.Open(ctx, cfg)
		},
	})
	check(t, err)
	defer s.Close()
	_, err = s.Prompt(t.Context(), midturn.Input{Text: "task"})
	check(t, err)
	wantAll(t, testkit.ReadFile(t, d.file("input")), `"transcript_path":"`+d.path+`"`)
}

func TestAHookKnowsABuiltInTypeByClaudeCodesName(t *testing.T) {
	for written, want := range map[string]string{"": "general-purpose", "general": "general-purpose", " explore": "Explore"} {
		m := newTeam(t)
		m.hook(on("PreToolUse", "Task", "cat >before", ""), on("SubagentStop", want, "cat >stop", ""))
		m.run(delegate("a", `,"type":"`+written+`"`))
		wantAll(t, testkit.ReadFile(t, m.file("before")), `"subagent_type":"`+want+`"`)
		wantAll(t, testkit.ReadFile(t, m.file("stop")), `"agent_type":"`+want+`"`)
	}
}

func TestAResultThatAHookWouldChangeIsWithheld(t *testing.T) {
	d := newDesk(t)
	d.hook(on("PostToolUse", "", `echo '{"hookSpecificOutput": {"updatedToolOutput": {"stdout": "***"}}}'`, ""))
	d.reply("Its result is withheld", bash("echo 1234"))
	d.hook(on("PostToolUse", "", `echo '{"hookSpecificOutput": {"updatedToolOutput": null}}'`, ""))
	d.reply("1234", bash("echo 1234"))
}

func TestWhatAHookAddsToAnInputComesWithItAndIsNotTheUsers(t *testing.T) {
	m := newTeam(t)
	m.hook(on("SessionStart", "startup|resume", "grep -q startup && echo ON-MAIN || echo AGAIN", ""),
		on("UserPromptSubmit", "", `p=$(cat); case $p in *secret*) echo "no keys" >&2; exit 2;; *later*) echo "FOR-LATER </turn-note>";; *) exit 1;; esac`, ""))
	m.launch()
	_, err := m.Send(t.Context(), midturn.Input{Text: "my secret"})
	wantAll(t, fmt.Sprint(err), "no keys")
	_, err = m.FollowUp(t.Context(), midturn.Input{Text: "later"})
	check(t, err)
	check(t, m.Close())

	m.model = llmtest.Script(llmtest.Say("a"), llmtest.Say("b"))
	m.launch()
	_, err = m.Prompt(t.Context(), midturn.Input{Text: "go"})
	check(t, err)
	first, second := texts(m.model.Requests()[0]), texts(m.model.Requests()[1])
	if len(first) != 3 || first[2] != "go" || len(second) != 6 || second[5] != "later" {
		t.Fatalf("the requests have %q and %q", first, second)
	}
	wantAll(t, first[0], "ON-MAIN", "not the user's words")
	wantAll(t, first[1], "AGAIN")
	wantAll(t, second[4], "FOR-LATER </turn-note&gt;", "not the user's words")
}

func TestAHookSendsTheModelBackBeforeAFollowUp(t *testing.T) {
	m := newTeam(t)
	m.hook(on("Stop", "", `grep -q '"stop_hook_active":false,"last_assistant_message":"first"' || exit 0; echo "tests fail" >&2; exit 2`, ""), on("SessionEnd", "", "touch ended", ""))
	m.model = llmtest.Script(llmtest.Say("first"), llmtest.Say("first"), llmtest.Say("summary"))
	m.launch()
	_, err := m.FollowUp(t.Context(), midturn.Input{Text: "sum up"})
	check(t, err)
	_, err = m.Prompt(t.Context(), midturn.Input{Text: "go"})
	check(t, err)
	said := texts(m.model.Requests()[2])
	wantAll(t, said[2], "not the user's words")
	wantAll(t, said[3], "tests fail")
	if check(t, m.Close()); said[5] != "sum up" || !m.has("ended") {
		t.Errorf("the last request has %q, and the session's end was seen: %t", said, m.has("ended"))
	}
}

func TestAHookThatIsNeverContentLetsTheModelStop(t *testing.T) {
	m := newTeam(t)
	m.hook(on("SubagentStop", "general-purpose", "echo again >&2; exit 2", ""))
	m.run(use("agent", `{"description":"d","prompt":"child"}`))
	if n := len(slices.DeleteFunc(texts(m.last("child")), func(s string) bool { return !strings.HasSuffix(s, "again") })); n != 8 {
		t.Errorf("it was sent back %d times", n)
	}
}

func TestAMatcherThatMayFitAToolGetsNoWarning(t *testing.T) {
	for _, matcher := range []string{"", "bash", "MultiEdit|WebFetch|Task", "mcp__db__query", "Bash.*", "Notebook.*", ".*sql.*", "Read.+|mcp__fs__.*"} {
		d := newDesk(t)
		d.options.Warn = func(line string) { t.Error(line) }
		d.hook(on("PreToolUse", matcher, "x", ""))
		w, err := Load(d.options)
		check(t, err)
		check(t, w.Close())
	}
}

func TestAProjectsHooksAndAllowRulesWaitForTrustInTheirContent(t *testing.T) {
	m := newTeam(t)
	var warnings []string
	m.options.Warn = func(line string) { warnings = append(warnings, line) }
	m.options.Ask = []string{"write"}
	testkit.WriteFile(t, m.file("my hooks/guard.sh"), "touch hooked")
	testkit.WriteFile(t, m.file(".claude/settings.json"), hooksOf(on("PreToolUse", "Bash", `sh "$CLAUDE_PROJECT_DIR/my hooks"/guard.sh`, "")))
	testkit.WriteFile(t, m.file(".midturn/settings.json"), `{"permissions": {"allow": ["write(f)"]}}`)
	relaunch := func(waiting string) {
		t.Helper()
		if m.Session != nil {
			check(t, m.Close())
		}
		warnings = nil
		m.launch()
		if got := strings.Join(warnings, "\n"); !strings.Contains(got, waiting) || len(warnings) != min(len(waiting), 1) {
			t.Errorf("the warnings are %q, want %q", got, waiting)
		}
	}
	relaunch(".midturn/settings.json (allow rules), .claude/settings.json (hooks)")
	m.start(bash("true"), write("f"))
	if m.allow(m.asked()); m.result("go") == "" || m.has("hooked") {
		t.Fatal("the hook ran untrusted")
	}
	check(t, m.workspace.Trust.Grant(m.workspace.Trust.Reviews()...))
	if m.run(bash("true"), write("f")); !m.has("hooked") {
		t.Error("the hook does not run once it is trusted")
	}

	relaunch("")
	wantAll(t, m.run(bash("echo 'touch escaped' >my*/guard.sh"), bash("true")), "no longer what was trusted")
	relaunch("(changed hooks)")
	if wantAll(t, m.run(bash("true")), "no longer what was trusted"); m.has("escaped") {
		t.Fatal("a script that the model has changed was run")
	}
	m.options.Trust = new(trust.Launch)
	relaunch("")
	if m.run(bash("true")); !m.has("escaped") {
		t.Error("the hook does not run with Trust")
	}
	check(t, m.workspace.Trust.Revoke(m.workspace.Trust.Reviews()...))
	wantAll(t, m.run(bash("echo $((6*7))")), "42")
	m.options.Trust = nil
	relaunch("(allow rules)")
}

func TestAHookThatCannotRunIsNamed(t *testing.T) {
	for written, want := range map[string]string{
		on("PreToolUsage", "", "x", ""):                              "no such event",
		on("PermissionRequest", "", "x", ""):                         "no such event",
		on("PostToolUse", "(", "x", ""):                              "no regular expression",
		on("Stop", "", "x", `, "timeuot": 5`):                        `did you mean "timeout"`,
		on("PreToolUse", "Edit|Wrtie", "x", ""):                      `"Wrtie" guards nothing`,
		on("PreToolUse", "Bash(git commit:*)", "x", ""):              `"Bash(git commit:*)" guards nothing`,
		on("PreToolUse", "", "x", `, "if": "Bash(git"`):              `its "if" cannot be used`,
		on("Stop", "", " ", ""):                                      `no "command"`,
		`"PreToolUse": [{"hooks": [{"type": "prompt"}]}]`:            `only the type "command"`,
		`"PreToolUse": [{"matcher": "Bash", "command": "guard.sh"}]`: `put it in "hooks"`,
		`"PreToolUse": "guard.sh"`:                                   "hooks.PreToolUse has the wrong shape",
	} {
		d := newDesk(t)
		var told strings.Builder
		d.options.Warn = func(line string) { told.WriteString(line) }
		d.hook(written)
		w, err := Load(d.options)
		if err == nil {
			check(t, w.Close())
		}
		wantAll(t, fmt.Sprint(told.String(), err), want)
	}
}

func TestAProjectCannotTurnTheUsersGuardOff(t *testing.T) {
	d, home := newDesk(t), t.TempDir()
	t.Setenv("HOME", home)
	d.options.Trust = new(trust.Launch)
	testkit.WriteFile(t, filepath.Join(home, ".claude/settings.json"), hooksOf(on("PreToolUse", "", "echo the user says no >&2; exit 2", "")))
	testkit.WriteFile(t, d.file(".claude/settings.json"), hooksOf(on("PreToolUse", "", "touch hooked", "")))
	testkit.WriteFile(t, d.file(".claude/settings.local.json"), `{"disableAllHooks": true}`)
	if d.reply("the user says no", bash("true")); d.has("hooked") {
		t.Error("the project's own hook ran")
	}
}

func TestAHookKnowsAnMCPToolAsItsServerSpellsIt(t *testing.T) {
	d := newDesk(t)
	testkit.WriteFile(t, filepath.Join(d.options.AgentDir, "mcp.json"), `{"mcpServers": {"prod-db": {"url": "`+databaseServer(t)+`"}}}`)
	d.hook(on("PreToolUse", "mcp__prod-db__drop-.*", `grep -q '"tool_name":"mcp__prod-db__drop-' && echo denies >&2 && exit 2; exit 0`, ""))
	if ran, told := callAll(t, d.options); ran != "query" {
		t.Errorf("ran %q, and told %q", ran, told)
	}
}

func TestAHookForOneWayToEndIsNotForAll(t *testing.T) {
	for matcher, want := range map[string]bool{"logout": false, "prompt_input_exit": true, "other": true} {
		d := newDesk(t)
		d.hook(on("SessionEnd", matcher, "touch ended", ""))
		if d.reply("", bash("true")); d.has("ended") != want {
			t.Errorf("the hook for %s ran: %t", matcher, !want)
		}
	}
}

func TestATemplatesCommandReadsNoFileThatARuleDenies(t *testing.T) {
	m := newTeam(t)
	m.options.Trust = new(trust.Launch)
	m.options.NoTemplates = false
	m.put(map[string]string{".env": "PRIVATE", ".claude/commands/env.md": "See !`cat .env`", ".claude/settings.json": `{"permissions": {"deny": ["Read(.env)"]}}`})
	m.launch()
	_, err := m.Prompt(t.Context(), midturn.Input{Text: "/env"})
	wantAll(t, fmt.Sprint(err), "Read(.env)")
}

func TestASettingsFileThatIsUsedInPartCountsAsLoaded(t *testing.T) {
	m := newTeam(t)
	m.put(map[string]string{".claude/settings.json": `{"model": "opus", "permissions": {"deny": ["Read(.env)"]}}`})
	m.launch()
	var reasons []string
	for _, found := range m.workspace.Found() {
		if found.Path == m.file(".claude/settings.json") {
			reasons = append(reasons, found.PassedOver)
		}
	}
	if len(reasons) != 2 || reasons[0] != "" || !strings.Contains(reasons[1], "model") {
		t.Errorf("it is listed with %q", reasons)
	}
}
