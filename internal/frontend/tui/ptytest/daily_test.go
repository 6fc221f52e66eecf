//go:build unix

package ptytest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/testkit/terminal"
)

func TestATurnIsShownWithThinkingDiffAndCost(t *testing.T) {
	u, reply := startBusy(t)
	reply.Think("Let me see.")
	u.Sees("Let me see.", "Thinking")
	reply.Say("It is **bold**:\n\n- a list")
	reply.Call("edit", `{"path": "notes.txt", "edits": [{"oldText": "two", "newText": "2"}]}`)
	u.modelGets().Finish("Done.")
	u.Sees("It is bold: • a list", "✓ edit notes.txt", "-2 two", "+2 2", "Done.", "first · 0% of 10M · $0.10")
}

func TestOutputIsFoldedAndThePagerHasItAll(t *testing.T) {
	u, reply := startBusy(t)
	reply.Bash("seq 101 200")
	reply = u.modelGets()
	if screen := u.Sees("95 earlier lines", "│ 196", "│ 200"); strings.Contains(screen.All(), "│ 101") {
		t.Error("the output is not folded")
	}
	reply.Say("Under way.\n\nStill under way. ")
	u.Sees("Still under way.")
	u.Press(ctrl('o'))
	u.Until("the reply in the pager", func(s terminal.Screen) bool {
		return terminal.InOrder(s.Text(), "│ 190", "Under way. Still under way.", "Transcript")
	})
	u.Press("g")
	u.Sees("│ 101", "Transcript")
	reply.Finish("Said meanwhile.")
	u.Press("q")
	u.Sees("│ 200", "Said meanwhile.")
}

func TestBuiltInCommandsNeverReachTheModel(t *testing.T) {
	u, reply := startBusy(t)
	for _, refused := range []string{"/new", "/compact now", "/resume", "/steer /help", "/help me"} {
		u.Press(refused, ctrl('q'))
		u.Sees("✗ " + strings.Fields(refused)[0])
		u.editorHas(refused)
		u.Press(ctrl('u'))
	}
	u.Press(" /HELP", enter, "/he", ctrl('s'), "/name tour", enter, "/etc/hosts is text", enter)
	u.Sees("Commands", "Keys", "Commands", "Keys", "project · tour")
	u.queueIs("/etc/hosts is text")
	reply.Finish("Done.")
	u.modelGets("/etc/hosts is text")
}

func TestSettingsChangeBothModes(t *testing.T) {
	u, reply := startBusy(t)
	u.Press("one", enter, "two", enter, "/settings", enter, enter, down, enter)
	u.Sees("Steering all ▸ Follow-ups all Thinking level none for this model")
	u.Press(esc)
	u.queueIs("one after this reply", "two after this reply")
	reply.Finish("Done.")
	u.modelGets("one", "two")
	if saved, _ := os.ReadFile(filepath.Join(u.home, ".midturn/settings.json")); bytes.Count(saved, []byte(`"all"`)) != 2 {
		t.Errorf("the settings are %s", saved)
	}
}

func TestModelPicker(t *testing.T) {
	u := start(t)
	u.Press("/model", enter, "sec", enter)
	u.Sees("goes to test/second")
	if body := u.ask("hello").Body; !bytes.Contains(body, []byte(`"model":"second"`)) {
		t.Errorf("the request is %s", body)
	}
}

func TestNewAndResume(t *testing.T) {
	u := start(t)
	u.ask("about apples").Finish("Apples.")
	u.idle()
	u.Press("/new", enter)
	u.Sees("Another session")
	reply := u.ask("about pears")
	if bytes.Contains(reply.Body, []byte("apples")) {
		t.Error("the new session knows the old")
	}
	reply.Finish("Pears.")
	u.idle()
	u.Press("/resume", enter)
	u.Sees("▸ about apples")
	u.Press(enter)
	u.Sees("Pears.", "Another session", "▌ about apples", "Apples.")
}

func TestCompaction(t *testing.T) {
	u := newUser(t)
	u.write("../.midturn/settings.json", `{"compaction": {"keepRecentTokens": 1}}`)
	u.start()
	for _, prompt := range []string{"one", "two"} {
		u.ask(prompt).Finish(strings.Repeat("word ", 100))
		u.idle()
	}
	u.Press("/compact", enter)
	summary := u.model.Next()
	u.Press("next", enter)
	u.Sees("steer next after compacting", "Compacting the conversation")
	summary.Finish("A summary.")
	u.Sees("Compacted from", "▌ steer next")
}

func TestCompletionOfTemplatesAndFiles(t *testing.T) {
	u := newUser(t)
	u.write(".midturn/prompts/review.md", "---\ndescription: Review a file\n---\nPlease review $1")
	u.write("deep/down/target.go", "")
	u.start().Press("/rev")
	u.Sees("▸ /review Review a file")
	u.Press(tab, "@targ")
	u.Sees("▸ deep/down/target.go")
	u.Press(enter, enter)
	u.modelGets("Please review @deep/down/target.go")
	u.Sees("▌ /review @deep/down/target.go")
}

func TestShellOutputNeverSplitsACallFromItsResult(t *testing.T) {
	u, reply := startBusy(t)
	open := u.gate()
	reply.Bash("cat gate")
	u.Sees("● $ cat gate")
	u.Press("!echo mine", enter)
	u.Sees("! echo mine · delivered after this turn", "│ mine")
	u.Press("!!echo secret", enter)
	u.Sees("! echo secret · delivered after this turn")
	open()
	reply = u.model.Next()
	messages := reply.Chat().Messages
	if last := messages[len(messages)-2:]; last[0].Role != "tool" || !strings.Contains(last[1].Content.Text, "mine") || bytes.Contains(reply.Body, []byte("secret")) {
		t.Errorf("the conversation ends in %q", last)
	}
	u.Sees("│ opened", "✓ ! echo mine │ mine", "hidden from the model")
}

func TestEscStopsTheUsersCommandBeforeTheRun(t *testing.T) {
	u, reply := startBusy(t)
	u.gate()
	u.Press("!echo so far; cat gate", enter)
	u.Sees("│ so far", "esc stop your command")
	u.Press(esc)
	u.Sees("✗ ! echo so far")
	reply.Finish("Went on.")
	u.Sees("Went on.")
}

func TestExternalEditor(t *testing.T) {
	u := newUser(t)
	u.env = append(u.env, "EDITOR="+u.write("editor", "#!/bin/sh\necho ready; read line; printf ' %s %s\\n' \"$1\" \"$line\" >> \"$2\"")+" --flag")
	u.start().Press("draft", ctrl('g'))
	u.Sees("ready")
	u.Press("typed\r")
	u.editorHas("draft --flag typed")
	u.Press(enter)
	u.modelGets("draft --flag typed")
}

func TestPromptsFromTheCommandLineAndWarnings(t *testing.T) {
	u := newUser(t)
	u.write(".midturn/settings.json", `{"shellPath": "/bin/false"}`)
	u.start("one", "two").modelGets("one")
	u.queueIs("follow-up two")
	u.Sees("shellPath")
}

func TestTheDemoPlaysItselfWithNoTerminal(t *testing.T) {
	u := newUser(t)
	out := testkit.Start(t, u.atHome(exec.Command(testkit.Binary(), "demo"))).Exits(0)
	if !terminal.InOrder(out, "delivered steer", "delivered [sub-agent 1] steer", "I know that you spoke to it", "delivered now", "count has ended: files: 1", "delivered follow-up") {
		t.Errorf("it printed\n%s", out)
	}
}
