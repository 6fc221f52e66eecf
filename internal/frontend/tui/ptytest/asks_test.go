//go:build unix

package ptytest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/testkit/terminal"
)

const (
	allowOnce = tab + down + enter
	pageDown  = "\x1b[6~"
)

// startAsked returns a user whose agent waits for leave to run a command.
func startAsked(t *testing.T, args ...string) *user {
	u, reply := startBusy(t, append(args, "--ask", "bash")...)
	reply.Bash("cat notes.txt")
	u.isAsked("│ $ cat notes.txt", "from now on")
	return u
}

// isAsked waits until the box in view has these texts, and the editor has the keys.
func (u *user) isAsked(texts ...string) {
	u.t.Helper()
	u.inView(append(append([]string{"╭"}, texts...), "╰", "tab answer")...)
}

func (u *user) inView(texts ...string) {
	u.t.Helper()
	u.Until(fmt.Sprintf("%q in view", texts), func(s terminal.Screen) bool { return terminal.InOrder(s.Text(), texts...) })
}

// modelGetsResults waits for a request whose tool results have these texts.
func (u *user) modelGetsResults(texts ...string) *testkit.Request {
	u.t.Helper()
	request, got := u.model.Next(), ""
	for _, m := range request.Chat().Messages {
		if m.Role == "tool" {
			got += m.Content.Text + "\n"
		}
	}
	if !terminal.InOrder(got, texts...) {
		u.t.Fatalf("the model got the results %q, want %q", got, texts)
	}
	return request
}

func bashTwice(reply *testkit.Request, first, second string) {
	for i, command := range []string{first, second} {
		reply.Stream(fmt.Sprintf(`data: {"choices":[{"delta":{"tool_calls":[{"index":%d,"id":"c%[1]d","function":{"name":"bash","arguments":%q}}]}}]}`+"\n\n",
			i, `{"command":"`+command+`"}`))
	}
	reply.Stop("tool_calls")
}

func TestAnAskNeverTakesTheKeyboard(t *testing.T) {
	u, reply := startBusy(t, "--ask", "bash")
	u.Press("ye")
	reply.Bash("cat notes.txt")
	u.isAsked("Allow this?", "$ cat notes.txt")
	u.Press("s", enter, "y", tab, enter, tab, down, "a", enter, tab, down, paste("\r"), ctrl('u'), paste("draft"))
	u.queueIs("steer yes after your answer; ctrl+s", "steer y", "steer a")
	u.isAsked("$ cat notes.txt")
	u.inView("Waiting for your answer", "ctrl+s talk meanwhile")
	u.Press(allowOnce)
	u.modelGetsResults("three")
	u.Sees("✓ $ cat notes.txt", "▌ steer yes")
	u.editorHas("draft")
	u.lacks("job", "Allow")
}

func TestDenying(t *testing.T) {
	for name, c := range map[string]struct{ keys, want string }{
		"plainly":       {tab + up + up + enter, "denied"},
		"with a reason": {"/answer" + enter + up + enter + "not " + paste("on\rFriday") + enter, "The reason given: not on Friday"},
	} {
		t.Run(name, func(t *testing.T) {
			u := startAsked(t)
			u.Press(c.keys)
			u.modelGetsResults(c.want)
			u.Sees("✗ $ cat notes.txt")
		})
	}
}

func TestBackingOutOfAnAskLeavesItOpen(t *testing.T) {
	u := startAsked(t)
	u.Press(tab, up, enter, "because", esc, esc, esc, allowOnce)
	u.modelGetsResults("three")
}

func TestTheRuleThatIsShownStopsTheAsk(t *testing.T) {
	u := startAsked(t)
	u.Press(tab, down, down, down)
	u.inView("▸ Allow from now on in this project:", "bash(cat notes.txt)")
	u.Press(enter)
	u.modelGetsResults("three").Bash("cat notes.txt")
	u.modelGetsResults("three", "three")
	u.Sees("Allowed from now on in this project: bash(cat notes.txt)")
}

func TestNoRuleIsOfferedWhenAHookAsksToo(t *testing.T) {
	u := newUser(t)
	u.write("../.midturn/extensions/careful", strings.NewReplacer(`["input"]`, `["before_call"]`,
		`"type":"input"'*) answer '"success":true`, `"type":"before_call"'*) answer '"success":true,"data":{"action":"ask","title":"Is it Friday?"}`).Replace(extension))
	u.start("--ask", "bash").ask("begin").Bash("cat notes.txt")
	u.isAsked("Is it Friday?", "$ cat notes.txt")
	u.Press(tab, down, down)
	u.inView("Allow once │ ▸ Deny")
}

func TestAnApprovalShowsTheDiffAsItIsNow(t *testing.T) {
	u, reply := startBusy(t, "--ask", "write")
	reply.Call("write", `{"path":"notes.txt","content":"one\n2\nthree\n"}`)
	u.isAsked("write notes.txt", "-2 two", "+2 2")
	path := u.write("notes.txt", "one\nmine\nthree\n")
	u.Press(tab)
	u.inView("-2 mine", "+2 2")
	u.Press(down, enter)
	u.modelGetsResults()
	if got := testkit.ReadFile(t, path); got != "one\nmine\nthree\n" { // which the model has not seen
		t.Errorf("the file has %q", got)
	}
}

func TestAllOfALongCommandCanBeRead(t *testing.T) {
	u, reply := startBusy(t, "--ask", "bash")
	reply.Bash("echo first\u202e\r\n" + strings.Repeat("true\n", 28) + "echo last")
	u.isAsked("$ echo first<U+202E>^M")
	u.inView("Allow once", "Deny", "╰ pgdn", "more lines")
	u.Press(pageDown, pageDown)
	u.inView("│ echo last", "╰ pgup")
	u.Press(tab, ctrl('o'))
	u.inView("$ echo first", "esc close")
	u.Press(" ")
	u.inView("echo last", "esc close")
	u.Press(esc, up)
	u.inView("▸ Deny, and say why")
}

func TestAsksAreAnsweredInAnyOrder(t *testing.T) {
	u, reply := startBusy(t, "--ask", "bash")
	bashTwice(reply, "echo a", "cat notes.txt")
	u.isAsked("of 2")
	u.Press(tab)
	if strings.Contains(u.Screen().Text(), "1 of 2") { // either may have asked first
		u.Press(tab)
	}
	u.inView("2 of 2", "$ cat notes.txt")
	u.Press(down, enter, enter, down, enter)
	u.isAsked("Allow this? │ $ echo a")
	u.Press(tab, up, up, enter)
	u.modelGetsResults("denied", "three")
}

func TestAQuestion(t *testing.T) {
	for name, c := range map[string]struct{ keys, want string }{
		"an option": {down + down + enter, "blue"},
		"own words": {up + up + enter + enter + "green" + enter, "green"},
		"no answer": {up + enter, "cancelled"},
	} {
		t.Run(name, func(t *testing.T) {
			u, reply := startBusy(t, "--tools", "+ask_user")
			reply.Call("ask_user", `{"question":"Which colour?","options":["red","blue"]}`)
			u.isAsked("A question for you", "Which colour?", "red", "blue")
			u.Press(tab, c.keys)
			u.modelGetsResults(c.want)
		})
	}
}

func TestKeysForAWithdrawnAskMissTheNext(t *testing.T) {
	for name, c := range map[string]struct{ before, shows, after string }{
		"not turned to": {"", "draft", allowOnce},
		"selected":      {tab + down, "▸ Allow once", enter},
		"being denied":  {tab + up + enter + "why", "› why", enter},
	} {
		t.Run(name, func(t *testing.T) {
			u := startAsked(t)
			u.Press("draft", c.before)
			u.inView(c.shows)
			u.elsewhere("stop")
			u.elsewhere("send", "again")
			u.model.Next().Bash("echo other")
			u.inView("│ $ echo other")
			u.Press(c.after)
			u.inView("too late")
			u.isAsked("$ echo other")
		})
	}
}

func TestScrollingAWithdrawnAskKeepsWhatWasWrittenForIt(t *testing.T) {
	u := startAsked(t)
	u.Press(tab, up, enter, "why")
	u.inView("› why")
	u.elsewhere("stop")
	u.Sees("Stopped.")
	u.Press(pageDown, " not", enter)
	u.inView("too late")
	u.editorHas("why not")
}

func TestTalkingMeanwhileAndQuittingKeepTheAsk(t *testing.T) {
	u := startAsked(t)
	u.Press("why", ctrl('s'))
	u.modelGets("why").Finish("To read it.")
	u.inView("» job cat notes.txt · waits for you", "Waiting for your answer")
	u.Press(ctrl('d'))
	if last := u.Exits(0).All(); strings.Contains(last, "Killed") || !strings.Contains(last, "Still waiting for your answer: 1 call") {
		t.Errorf("midturn left with:\n%s", last)
	}
	u.start("--continue", "--ask", "bash").isAsked("$ cat notes.txt")
	u.Press(allowOnce)
	u.modelGetsNotice("three")
}

func TestACallThatEndedBesideAnAskDoesNotSeemToRun(t *testing.T) {
	u, reply := startBusy(t, "--ask", "bash(cat *)")
	bashTwice(reply, "cat notes.txt", "echo a")
	u.inView("✓ $ echo a", "Waiting for your answer")
	u.Press(ctrl('d'))
	u.Exits(0)
	u.start("--continue").inView("? $ cat notes.txt · waits for you", "○ $ echo a · ended", "Allow once │ · Deny")
	u.Press(allowOnce)
	u.Sees("✓ $ cat notes.txt", "✓ $ echo a │ a")
}

func TestAnUnsavedSessionWarnsOfAJobThatAsks(t *testing.T) {
	u := startAsked(t, "--no-session")
	u.Press(ctrl('x'))
	u.modelGets().Finish("I wait.")
	u.Press(ctrl('d'))
	u.Sees("Quitting kills 1 job")
}

func TestSwitchingKeepsTheAsk(t *testing.T) {
	u := startAsked(t)
	u.Press("/new", enter)
	u.Sees("Another session")
	u.lacks("Allow this?")
	u.Press("/resume", enter, enter)
	u.isAsked("$ cat notes.txt")
	u.Press(allowOnce)
	u.modelGetsResults("three")
}

func TestAPausedSessionStoresTheAnswer(t *testing.T) {
	u := startAsked(t)
	u.Press("/pause", enter)
	u.Sees("Held: paused")
	u.Press(ctrl('d'))
	u.Exits(0)
	u.start("--continue", "--ask", "bash").isAsked("takes effect on resume", "$ cat notes.txt")
	u.Press(allowOnce)
	u.inView("○ $ cat notes.txt", "Held: paused")
	u.Press("go on", enter)
	u.modelGetsResults("three")
}

func TestARunLimitHoldsTheQueue(t *testing.T) {
	u, reply := startBusy(t, "--max-turns", "1")
	u.Press("later", ctrl('q'))
	u.queueIs("later")
	reply.Bash("cat notes.txt")
	u.Sees("reached its limit", "held: limit reached", "Held: limit reached", "ctrl+r resume")
	u.Press(ctrl('r'))
	u.modelGetsResults("three")
}
