//go:build unix

package ptytest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/workspace/sandbox"
)

func TestANumberAnswersUnlessTabCameWithinADraft(t *testing.T) {
	u := startAsked(t)
	u.Press("1", tab, "1", tab, down, "2")
	u.editorHas("112")
	u.Press(ctrl('u'), tab, paste("1"))
	u.editorHas("1")
	u.Press(ctrl('u'), tab)
	u.inView("1 Allow once", "2 Allow for this session: bash(cat notes.txt)", "3 Allow from now on", "4 Edit a wider rule, and allow: bash(cat *)", "5 Deny")
	u.Press("5", "5")
	u.modelGetsResults("denied")
	u.editorHas("5")
}

func TestARuleForTheSessionIsListedAndRemoved(t *testing.T) {
	u := startAsked(t)
	u.Press(tab, "2")
	u.modelGetsResults("three").Bash("cat notes.txt")
	reply := u.modelGetsResults("three", "three")
	u.Press("/permissions", enter)
	u.inView("▸ allow bash(cat notes.txt) this session", "ask bash --ask")
	u.Press(down, enter)
	u.inView("bash comes from --ask")
	u.Press("/permissions", enter, enter)
	u.Sees("Removed bash(cat notes.txt) from this session.")
	reply.Bash("cat notes.txt")
	u.isAsked("$ cat notes.txt")
	if _, err := os.Stat(filepath.Join(u.home, ".midturn/permissions.json")); err == nil {
		t.Error("the rule was saved")
	}
}

func TestAWiderRuleIsEditedUntilItCoversTheCall(t *testing.T) {
	u := startAsked(t)
	u.Press(tab, "4")
	u.inView("The rule, from now on in this project", "› bash(cat *)")
	u.Press(backspace, enter)
	u.inView("› bash(cat *", `it must end with ")"`)
	u.Press(".md)", enter)
	u.inView("this call would still ask")
	u.Press(ctrl('u'), "bash(cat *.txt)", enter)
	u.modelGetsResults("three").Bash("cat other.txt")
	u.modelGetsResults("three", "other.txt")
	u.Press("/permissions", enter)
	u.inView("▸ allow bash(cat *.txt) ~/.midturn/permissions.json")
}

func TestACommandThatLeavesTheSandboxShowsItsReason(t *testing.T) {
	u, reply := startBusy(t)
	const leave = `{"command":"git version","unsandboxed":true,"reason":"It needs\n$ ls \u001b[2Jthe key"}`
	reply.Call("bash", leave)
	u.isAsked("Allow this outside the sandbox? │ $ git version │ │ Reason: It needs $ ls [2Jthe key", "unsandboxed(git version)", "unsandboxed(git version *)")
	u.Press(tab, "3")
	u.modelGetsResults("git version").Call("bash", leave)
	u.modelGetsResults("git version", "git version")
}

func TestAFolderOutsideTheSandboxOpensForTheSession(t *testing.T) {
	u, reply := startBusy(t)
	reply.Call("write", `{"path":".vscode/a.json","content":"{}"}`)
	u.isAsked("Allow this outside the sandbox? │ write .vscode/a.json", "for this session: write(.vscode/a.json)", "write(.vscode/**)", "sandboxWritable")
	u.lacks("from now on")
	u.Press(tab, "4", tab, enter)
	u.Sees("Allowed for this session: write(.vscode/**)")
	u.modelGetsResults().Call("write", `{"path":".vscode/b.json","content":"{}"}`)
	u.modelGetsResults("a.json", "b.json")
}

func TestAPlanChangesNothingUntilItIsAccepted(t *testing.T) {
	const write = `{"path":"new.txt","content":"made"}`
	u := start(t, "--sandbox", "off")
	u.inView("no sandbox ·")
	u.Press("/plan add a file", enter)
	u.model.Next().Call("write", write)
	u.modelGetsResults("you are planning").Finish("First this.")
	u.inView("tab accept the plan", "plan")
	u.Press(tab, down, enter, "shorter", enter)
	u.modelGets("shorter").Finish("Only this.")
	u.inView("Only this.", "tab accept the plan")
	u.Press(tab)
	u.inView("▸ Accept it, and start the work the sandbox goes back to off")
	u.Press(enter)
	reply := u.model.Next()
	if got := reply.Chat().Last().Content.Text; !strings.Contains(got, "I accept the plan") {
		t.Errorf("the model got %q", got)
	}
	reply.Call("write", write)
	u.model.Next().Finish("Done.")
	u.inView("Done.", "no sandbox ·")
	if got := testkit.ReadFile(t, filepath.Join(u.dir, "new.txt")); got != "made" {
		t.Errorf("the file has %q", got)
	}
}

func TestAPlanWaitsInASavedSession(t *testing.T) {
	u := start(t)
	u.ask("hello").Finish("Hello.")
	u.idle()
	u.Press("/plan", enter)
	u.Sees("until you accept a plan")
	u.lacks("accept the plan", "The user wants")
	u.Press("add a file", enter)
	u.model.Next().Finish("First this.")
	u.inView("tab accept the plan")
	u.Press(ctrl('d'))
	u.Exits(0)
	u.start("--continue").inView("tab accept the plan")
	u.Press("/plan", enter, up, enter)
	u.Sees("The sandbox is workspace")
}

func TestTheModeIsShownAndSet(t *testing.T) {
	u := start(t)
	if sandbox.Missing() == "" {
		u.Sees("Sandbox: guards writes")
	} else {
		u.inView("workspace, commands not confined")
	}
	u.Press("/sandbox tight", enter)
	u.inView(`no mode "tight"`)
	u.Press("/sandbox", enter)
	u.inView("▸ workspace")
	u.Press(up, enter, "/status", enter)
	u.inView("The sandbox is read-only", "Status", "Model test/first", "Sandbox read-only", "Layers", "›", "read-only")
	u.Press("/sandbox off", enter)
	u.inView("›", "no sandbox ·")
}

func TestJobsNamesASubAgentsLastAction(t *testing.T) {
	u, _, docs := startTeam(t)
	docs.Call("read", `{"path": "notes.txt"}`)
	u.modelGetsResults("one")
	u.Press(ctrl('x'))
	u.model.Next().Finish("I wait.")
	u.Sees("I wait.")
	u.Press("/jobs", enter)
	u.inView("Jobs", "agent Write the docs read notes.txt")
}

func TestQuittingWarnsOfWhatASubAgentCouldNotSave(t *testing.T) {
	u := newUser(t)
	u.launch(exec.Command("sh", "-c", `ulimit -f 100 && exec "$0"`, testkit.Binary()))
	u.Sees("›")
	delegate(u.ask("begin"), "Write the docs")
	reply := u.model.Next()
	u.inView("↑ agents")
	u.Press(up, enter)
	u.writesTo("agent 1", "")
	reply.Call("write", `{"path":"a","content":"`+strings.Repeat("a", 200_000)+`"}`)
	u.Sees("cannot be saved", "Ended: request failed")
	u.Press(ctrl('d'))
	u.inView("›", "cannot be saved", "quit again")
}
