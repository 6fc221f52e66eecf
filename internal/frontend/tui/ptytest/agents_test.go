//go:build unix

package ptytest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/testkit"
)

const (
	shiftLeft = "\x1b[1;2D"
	shiftUp   = "\x1b[1;2A"
)

// delegate ends a reply with a call for each description, which is also the prompt.
func delegate(reply *testkit.Request, descriptions ...string) {
	var arguments []string
	for _, d := range descriptions {
		arguments = append(arguments, fmt.Sprintf(`{"description": "%s", "prompt": "%[1]s"}`, d))
	}
	reply.Call("agent", arguments...)
}

// firstRequests waits for one request of each of these prompts, in whichever order they come.
func (u *user) firstRequests(prompts ...string) []*testkit.Request {
	u.t.Helper()
	requests := make([]*testkit.Request, len(prompts))
	for range prompts {
		request := u.model.Next()
		messages := request.Chat().Messages
		first := messages[slices.IndexFunc(messages, func(m testkit.Message) bool { return m.Role == "user" })].Content.Text
		i := slices.Index(prompts, first)
		if i < 0 {
			u.t.Fatalf("a request began with %q, want one of %q", first, prompts)
		}
		requests[i] = request
	}
	return requests
}

// startTeam returns a user whose main agent waits for two children, and the requests of those.
func startTeam(t *testing.T, args ...string) (u *user, parser, docs *testkit.Request) {
	u, reply := startBusy(t, args...)
	delegate(reply, "Fix the parser", "Write the docs")
	requests := u.firstRequests("Fix the parser", "Write the docs")
	u.inView("◇ agent 1 Fix the parser running", "◇ agent 2 Write the docs running", "Waiting for 2 agents", "main ›", "↑ agents")
	return u, requests[0], requests[1]
}

// writesTo waits until the editor is an agent's, and shows just this text.
func (u *user) writesTo(agent, draft string) {
	u.t.Helper()
	u.inView(strings.TrimSpace("─ "+agent+" › "+draft) + " ─")
}

func TestOneChildIsSteeredWhileTheRestGoOn(t *testing.T) {
	u, parser, docs := startTeam(t)
	u.Press("for main", up, up, enter)
	u.inView("─ agent 1 Fix the parser ─", "▌ task Fix the parser", "◇ main", "◆ agent 1", "agent 1 › ─", "esc stop agent 1")
	u.Press("keep the API", enter, "then test", altEnter, "wrong", enter)
	u.queueIs("steer keep the API", "steer wrong", "follow-up then test")
	u.Press(up, up, backspace, up, enter, " it", enter)
	u.queueIs("steer keep the API", "follow-up then test it")

	docs.Call("read", `{"path": "notes.txt"}`)
	docs = u.modelGetsResults("one")
	u.inView("agent 1 Fix the parser running 2 queued", "agent 2 Write the docs running · read notes.txt $0.05")
	u.Press("half a thought", shiftLeft)
	u.inView("─ main agent ─", "▌ begin", "agent 1 Fix the parser running unsent text · 2 queued", "main › for main ─")

	parser.Finish("Looking.")
	u.modelGets("keep the API").Finish("Kept.")
	u.modelGets("then test it").Finish("It is **fixed**.")
	u.inView("✓ agent 1 Fix the parser · you spoke to it", "│ It is fixed.", "Waiting for 1 agent")
	docs.Finish("Written.")
	u.modelGetsResults("It is **fixed**.", "keep the API", "Written.").Finish("Both are done.")
	if screen := u.Sees("✓ agent 2 Write the docs", "│ Written.", "Both are done."); strings.Contains(screen.All(), "consent") {
		t.Error("the transcript shows the frame that is for the model")
	}

	u.Press(ctrl('c'), "/agents", enter, "parser", enter)
	u.inView("It is fixed.", "Ended: it has reported", "agent 1 › half a thought ─")
}

func TestAChildThatEndsKeepsTheTextThatWasForIt(t *testing.T) {
	u, parser, docs := startTeam(t)
	u.Press(up, enter, "one more thing")
	u.writesTo("agent 2", "one more thing")
	docs.Finish("Written.")
	parser.Finish("Fixed.")
	main := u.modelGetsResults("Fixed.", "Written.")
	u.inView("Ended: it has reported")
	u.Press(enter)
	u.inView("agent 2 › one more thing ─", "not sent: the sub-agent has ended", "shift+↑ move")

	u.Press(esc, esc) // the second does not stop the main agent
	u.inView("✓ agent 2", "agent 2 Write the docs ended unsent text", "main › ─")
	u.Press(up, enter, shiftUp)
	u.editorHas("For sub-agent 2: one more thing")
	main.Finish("Done.")
	u.inView("Done.", "enter send ctrl+j")
	u.Press(enter)
	u.modelGets("For sub-agent 2: one more thing")
}

func TestEscInsideAChildStopsOnlyThatOne(t *testing.T) {
	u, parser, docs := startTeam(t)
	u.Press(up, enter, "wait", enter)
	u.queueIs("steer wait")
	u.Press(ctrl('t'))
	u.writesTo("agent 2", "wait")
	u.Press(ctrl('s'))
	u.cutsShort(docs)
	docs = u.modelGets("Write the docs", "wait")
	u.Press("later", altEnter, esc)
	u.cutsShort(docs)
	u.inView("Ended: stopped", "agent 2 › later ─")
	u.Press(shiftLeft)
	u.inView("✗ agent 2 Write the docs", "Did not finish", "agent 1 Fix the parser running")
	parser.Finish("Fixed.")
	u.modelGetsResults("Fixed.", "did not finish")
}

func TestEscOnTheParentGivesEachAgentItsOwnTextBack(t *testing.T) {
	u, parser, _ := startTeam(t)
	u.Press(up, up, enter, "for the parser", enter, left, "for main", enter)
	u.queueIs("steer for main after 2 agents")
	u.Press(esc)
	u.cutsShort(parser)
	u.Sees("Not delivered to agent 1 (Fix the parser), and back in its editor: for the parser")
	u.inView("agent 1 Fix the parser ended unsent text", "main › for main ─")
	u.Press(enter)
	u.modelGets("for main").Finish("Done.")
	u.inView("Done.", "enter send ctrl+j")

	u.Press("/new", enter)
	u.Sees("Another session", "what was not sent to the last session's sub-agents")
	u.editorHas("For sub-agent 1: for the parser")
}

func TestAnApprovalShowsOnceWhereverTheUserIs(t *testing.T) {
	u, reply := startBusy(t, "--ask", "bash")
	reply.Call("agent", `{"description": "Tidy", "prompt": "tidy", "background": true}`, `{"description": "Watch", "prompt": "watch", "background": true}`)
	requests := u.firstRequests("begin", "tidy", "watch")
	requests[1].Bash("cat notes.txt")
	for _, keys := range []string{"", up + enter, up + up + enter} {
		u.Press(keys)
		u.isAsked("agent 1 Tidy · Allow this? │ $ cat notes.txt", "from now on")
	}
	u.writesTo("agent 1", "")
	if shown := u.Screen().Text(); strings.Count(shown, "╭") != 1 || strings.Contains(shown, "1 of") || strings.Contains(shown, "» job") {
		t.Errorf("something is shown twice:\n%s", shown)
	}
	u.Press(tab, "3")
	u.modelGetsResults("one")
	u.Sees("Allowed from now on")

	requests[0].Bash("echo from main")
	u.isAsked("main agent · Allow this? │ $ echo from main")
	u.Press(allowOnce)
	u.modelGetsResults("from main")
}

func TestTheEditorFollowsItsAgentWhenAnEarlierOneBegins(t *testing.T) {
	u, reply := startBusy(t, "--ask", "agent")
	delegate(reply, "First", "Second")
	if u.Sees("of 2", "╰", "tab answer"); strings.Contains(u.Screen().Text(), "1 of 2") { // whichever asked first is in view
		u.Press(tab)
	}
	u.Press(allowOnce)
	u.modelGets("Second")
	u.inView("◇ agent 1 Second")
	u.Press(up, enter, allowOnce)
	u.inView("◇ agent 1 First", "◆ agent 2 Second", "agent 2 ›")
}

func TestCommandsThatMakeNoSenseInAChildSaySo(t *testing.T) {
	u, _, _ := startTeam(t)
	u.Press(up, enter)
	for _, line := range []string{"/new", "/rewind", "/compact", "/model second", "/name x", "/settings", "!ls"} {
		u.Press(line, enter)
		u.inView("agent 2 › "+line, "is only for the main agent")
		u.Press(ctrl('c'))
	}
	u.Press("/back", enter)
	u.writesTo("main", "")
}

func TestAModelsDescriptionAndActionsStayText(t *testing.T) {
	u, reply := startBusy(t, "--ask", "bash")
	reply.Call("agent", `{"description": "a\u001b]0;owned\u0007\nb", "prompt": "go"}`)
	u.model.Next().Bash("echo \x1b]0;owned\a")
	u.isAsked("agent 1 a", "owned", "$ echo ^[]0;owned^G")
	u.Press(up, enter, "/agents", enter)
	if screen := u.Sees("Agents", "main agent", "▸ agent 1 a", "owned"); strings.Contains(screen.Raw, "\x1b]0;owned") {
		t.Error("the terminal was sent a model's escape sequence")
	}
}

func TestATreeIsHeldAfterACrashAndGoesOn(t *testing.T) {
	u, _, _ := startTeam(t)
	u.Press(up, enter, "be brief", enter)
	u.queueIs("steer be brief")
	u.Press("a draft")
	u.awaitSaved("a draft")
	u.Process.Kill()
	u.Exits(-1)

	u.start("--continue")
	u.inView("agent 1 Fix the parser held", "agent 2 Write the docs held 1 queued", "Held: midturn crashed", "main › For sub-agent 2: a draft", "ctrl+r resume")
	u.Press(ctrl('r'))
	for _, request := range u.firstRequests("Fix the parser", "Write the docs") {
		request.Finish("Heard: " + request.Chat().Last().Content.Text)
	}
	u.modelGetsResults("Heard: Fix the parser", "Heard: be brief")
}

func TestChildrenThatWereQuitAreHeldAndCanGoOnOneByOne(t *testing.T) {
	u, _, _ := startTeam(t)
	u.Press(ctrl('d'), enter)
	u.Exits(0)
	u.start("--continue")
	u.inView("agent 1 Fix the parser held", "Held: midturn was closed", "ctrl+r resume")
	u.Press(up, enter)
	u.inView("Held: midturn was closed", "agent 2 ›", "ctrl+r resume")
	u.Press(ctrl('r'))
	u.modelGets("Write the docs").Finish("Written.")
	u.inView("Ended: it has reported")
	u.Press(left)
	u.inView("main ›", "ctrl+r resume")
	u.Press(ctrl('r'))
	u.modelGets("Fix the parser").Finish("Fixed.")
	u.modelGetsResults("Fixed.", "Written.")
}

func TestALowWindowShowsAnApprovalBeforeTheAgents(t *testing.T) {
	u := newUser(t)
	u.width = 40
	u.height = 14
	u.start("--ask", "bash").Press("begin", enter)
	delegate(u.model.Next(), "One", "Two", "Three")
	requests := u.firstRequests("One", "Two", "Three")
	u.inView("main ›")
	u.Press("/agents", enter, "three", enter, "queued", enter)
	requests[0].Bash("make")
	u.inView("╭ agent 1 One · Allow this?", "│ $ make", "◆ 3", "steer", "agent 3 ›")
}

func TestQuittingInsideAChildNamesTheWorkAndLosesNoText(t *testing.T) {
	u, _, _ := startTeam(t, "--no-session")
	u.Press("for main", up, enter, "queued", enter)
	u.queueIs("steer queued")
	u.Press(ctrl('d'))
	u.inView("▌ task Write the docs", "Quitting stops 2 sub-agents:", "agent 1 (Fix the parser)", "agent 2 (Write the docs)")
	u.Press(enter)
	u.Exits(0)
	u.Sees("Stopped agent 1", "Still queued:", "For sub-agent 2: queued", "Not sent:", "for main")
}

func TestADeeperAgentIsReachedAndAsksAboutItsOwnWorktree(t *testing.T) {
	u := newUser(t)
	u.write("../.midturn/settings.json", `{"agents": {"maxDepth": 2}}`)
	testkit.Repository(t, u.dir, map[string]string{"notes.txt": "committed\n"})
	u.write("notes.txt", "changed since\n")
	delegate(u.start("--ask", "edit").ask("begin"), "Lead")
	u.model.Next().Call("agent", `{"description": "Help", "prompt": "help", "worktree": true}`)
	u.model.Next().Call("edit", `{"path": "notes.txt", "edits": [{"oldText": "committed", "newText": "better"}]}`)
	u.isAsked("agent 1.1 Help · Allow this?", "committed", "better")
	u.Press("/agents", enter, "help", enter)
	u.inView("◇ main", "◇ agent 1 Lead waiting for you", "◆ agent 1.1 Help waiting for you", "agent 1.1 › ─")
	u.Press(allowOnce)
	u.model.Next().Finish("Helped.")
	u.model.Next()
	u.Press(left)
	u.inView("✓ agent 1.1 Help", "│ Helped.", "agent 1 › ─")
}
