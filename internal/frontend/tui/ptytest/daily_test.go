//go:build unix

package ptytest

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/frontend/tui/rig"
)

func TestATurnIsShownWithThinkingDiffAndCost(t *testing.T) {
	u, reply := startBusy(t)
	reply.Think("Let me see.")
	u.sees("Let me see.", "Thinking")
	reply.Say("It is **bold**:\n\n- a list")
	reply.Call("edit", `{"path": "notes.txt", "edits": [{"oldText": "two", "newText": "2"}]}`)
	u.modelHears().Finish("Done.")
	u.sees("It is bold: • a list", "✓ edit notes.txt", "-2 two", "+2 2", "Done.", "first · 0% of 10M · $0.10")
}

func TestOutputIsFoldedAndThePagerHasItAll(t *testing.T) {
	u, reply := startBusy(t)
	reply.Call("bash", `{"command": "seq 101 200"}`)
	reply = u.modelHears()
	if screen := u.sees("95 earlier lines", "│ 196", "│ 200"); strings.Contains(screen.All(), "│ 101") {
		t.Error("the output is not folded")
	}
	reply.Say("Under way.\n\nStill under way. ")
	u.sees("Still under way.")
	u.press(ctrl('o'))
	u.until("the reply in the pager", func(s rig.Screen) bool {
		return inOrder(s.Text(), "│ 190", "Under way. Still under way.", "Transcript")
	})
	u.press("g")
	u.sees("│ 101", "Transcript")
	reply.Finish("Said meanwhile.")
	u.press("q")
	u.sees("│ 200", "Said meanwhile.")
}

func TestBuiltInCommandsNeverReachTheModel(t *testing.T) {
	u, reply := startBusy(t)
	for _, refused := range []string{"/new", "/compact now", "/resume", "/steer /help", "/help me"} {
		u.press(refused, ctrl('q'))
		u.sees("✗ " + strings.Fields(refused)[0])
		u.editorHas(refused)
		u.press(ctrl('u'))
	}
	u.press(" /HELP", enter, "/he", ctrl('s'), "/name tour", enter, "/etc/hosts is text", enter)
	u.sees("Commands", "Keys", "Commands", "Keys", "project · tour")
	u.queueIs("/etc/hosts is text")
	reply.Finish("Done.")
	u.modelHears("/etc/hosts is text")
}

func TestSettingsChangeBothModes(t *testing.T) {
	u, reply := startBusy(t)
	u.press("one", enter, "two", enter, "/settings", enter, enter, down, enter)
	u.sees("Steering all ▸ Follow-ups all Thinking level none for this model")
	u.press(esc)
	u.queueIs("one after this reply", "two after this reply")
	reply.Finish("Done.")
	u.modelHears("one", "two")
	if saved, _ := os.ReadFile(filepath.Join(u.home, ".midturn/settings.json")); bytes.Count(saved, []byte(`"all"`)) != 2 {
		t.Errorf("the settings are %s", saved)
	}
}

func TestModelPicker(t *testing.T) {
	u := start(t)
	u.press("/model", enter, "sec", enter)
	u.sees("goes to test/second")
	if body := u.ask("hello").Body; !bytes.Contains(body, []byte(`"model":"second"`)) {
		t.Errorf("the request is %s", body)
	}
}

func TestNewAndResume(t *testing.T) {
	u := start(t)
	u.ask("about apples").Finish("Apples.")
	u.idle()
	u.press("/new", enter)
	u.sees("Another session")
	reply := u.ask("about pears")
	if bytes.Contains(reply.Body, []byte("apples")) {
		t.Error("the new session knows the old")
	}
	reply.Finish("Pears.")
	u.idle()
	u.press("/resume", enter)
	u.sees("▸ about apples")
	u.press(enter)
	u.sees("Pears.", "Another session", "▌ about apples", "Apples.")
}

func TestCompaction(t *testing.T) {
	u := newUser(t)
	u.write("../.midturn/settings.json", `{"compaction": {"keepRecentTokens": 1}}`)
	u.start()
	for _, prompt := range []string{"one", "two"} {
		u.ask(prompt).Finish(strings.Repeat("word ", 100))
		u.idle()
	}
	u.press("/compact", enter)
	summary := u.request()
	u.press("next", enter)
	u.sees("steer next after compacting", "Compacting the conversation")
	summary.Finish("A summary.")
	u.sees("Compacted from", "▌ steer next")
}

func TestCompletionOfTemplatesAndFiles(t *testing.T) {
	u := newUser(t)
	u.write(".midturn/prompts/review.md", "---\ndescription: Review a file\n---\nPlease review $1")
	u.write("deep/down/target.go", "")
	u.start().press("/rev")
	u.sees("▸ /review Review a file")
	u.press(tab, "@targ")
	u.sees("▸ deep/down/target.go")
	u.press(enter, enter)
	u.modelHears("Please review @deep/down/target.go")
	u.sees("▌ /review @deep/down/target.go")
}

func TestShellOutputNeverSplitsACallFromItsResult(t *testing.T) {
	u, reply := startBusy(t)
	open := u.gate()
	reply.Call("bash", `{"command": "cat gate"}`)
	u.sees("● $ cat gate")
	u.press("!echo mine", enter)
	u.sees("! echo mine · heard after this turn", "│ mine")
	u.press("!!echo secret", enter)
	u.sees("! echo secret · heard after this turn")
	open()
	reply = u.request()
	messages := u.messages(reply)
	if last := messages[len(messages)-2:]; last[0].role != "tool" || !strings.Contains(last[1].text, "mine") || bytes.Contains(reply.Body, []byte("secret")) {
		t.Errorf("the conversation ends in %q", last)
	}
	u.sees("│ opened", "✓ ! echo mine │ mine", "hidden from the model")
}

func TestEscStopsTheUsersCommandBeforeTheRun(t *testing.T) {
	u, reply := startBusy(t)
	u.gate()
	u.press("!echo so far; cat gate", enter)
	u.sees("│ so far", "esc stop your command")
	u.press(esc)
	u.sees("✗ ! echo so far")
	reply.Finish("Went on.")
	u.sees("Went on.")
}

func TestExternalEditor(t *testing.T) {
	u := newUser(t)
	u.env = []string{"EDITOR=" + u.write("editor", "#!/bin/sh\necho ready; read line; printf ' %s %s\\n' \"$1\" \"$line\" >> \"$2\"") + " --flag"}
	u.start().press("draft", ctrl('g'))
	u.sees("ready")
	u.press("typed", enter)
	u.editorHas("draft --flag typed")
	u.press(enter)
	u.modelHears("draft --flag typed")
}

func TestPromptsFromTheCommandLineAndWarnings(t *testing.T) {
	u := newUser(t)
	u.write(".midturn/settings.json", `{"shellPath": "/bin/false"}`)
	u.start("one", "two").modelHears("one")
	u.queueIs("follow-up two")
	u.sees("shellPath")
}

func TestDemo(t *testing.T) {
	u := start(t, "demo")
	u.sees("scripted model", "▌ Look around", "esc stop")
	u.press("notes.txt", ctrl('s'))
	u.sees("▌ interrupt notes.txt", "I heard")
	u.press(ctrl('c'))
	u.until("the run to stop", func(s rig.Screen) bool { return inOrder(s.Text(), "Stopped.", "enter send") })
	u.press(ctrl('d'))
	u.exits(0)
}
