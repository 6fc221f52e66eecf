//go:build unix

package ptytest

import (
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/testkit/terminal"
)

// slow prints "step-1", and the next step each time that the gate opens. Its own text has none of those.
const slow = "sh slow.sh"

// startSlow returns a user whose agent runs the slow command.
func startSlow(t *testing.T) (u *user, step func()) {
	u, reply := startBusy(t)
	u.write("slow.sh", `echo step-1; read x <gate; mv gate2 gate; printf 'step-2\033[2J\n'; read x <gate; echo step-3`)
	testkit.Gate(t, u.dir+"/gate2")
	step = u.gate()
	reply.Bash(slow)
	u.Sees("● $ "+slow, "step-1")
	return u, step
}

// startJob returns a user whose run only waits for the slow command.
func startJob(t *testing.T) (u *user, step func()) {
	u, step = startSlow(t)
	u.Press(ctrl('x'))
	u.modelGets().Finish("I wait.")
	u.Sees("» job "+slow, "step-1", "Waiting for 1 job")
	return u, step
}

func (u *user) modelGetsNotice(outcome string) *testkit.Request {
	u.t.Helper()
	request := u.model.Next()
	if got := request.Chat().Last().Content.Text; !terminal.InOrder(got, "job-notice", outcome) {
		u.t.Fatalf("the model got %q, want a notice with %q", got, outcome)
	}
	return request
}

// lacks waits until none of these is on the screen.
func (u *user) lacks(texts ...string) {
	u.t.Helper()
	for _, text := range texts {
		u.Until("no "+text, func(s terminal.Screen) bool { return !s.CursorHidden && !terminal.InOrder(s.Text(), text) })
	}
}

func TestNowLetsTheCommandGoOn(t *testing.T) {
	each(t, map[string]string{
		"ctrl+s": "how far" + ctrl('s'), "command": "/now how far" + enter, "what is queued": "how far" + enter + ctrl('s'),
	}, func(t *testing.T, keys string) {
		u, _ := startSlow(t)
		u.Press(keys)
		u.modelGets("how far")
		u.Sees("» $ "+slow+" · went on as a job", "▌ now how far", "» job "+slow, "step-1")
	})
}

func TestNowFromTheQueueLetsTheCommandGoOn(t *testing.T) {
	each(t, map[string]string{"selected": up + ctrl('s'), "edited": up + enter + ctrl('s')}, func(t *testing.T, keys string) {
		u, _ := startSlow(t)
		u.Press("how far", ctrl('q'))
		u.queueIs("how far")
		u.Press(keys)
		u.modelGets("how far")
		u.Sees("▌ now how far", "» job "+slow)
	})
}

func TestInterruptKillsTheCommand(t *testing.T) {
	each(t, map[string]string{"text": "/interrupt no" + enter, "what is queued": "no" + enter + "/interrupt" + enter}, func(t *testing.T, keys string) {
		u, _ := startSlow(t)
		u.Press(keys)
		u.modelGets("no")
		u.Sees("✗ $ "+slow, "▌ interrupt no")
	})
}

func TestMovingACommandAside(t *testing.T) {
	each(t, map[string]string{"ctrl+x": "draft" + ctrl('x'), "ctrl+b": ctrl('b'), "command": "/background" + enter}, func(t *testing.T, keys string) {
		u, _ := startSlow(t)
		u.Press(keys)
		u.modelGets()
		u.Sees("went on as a job", "» job "+slow)
		u.Press(ctrl('x'))
		u.Sees("running no tool")
	})
}

func TestCtrlBInADraftMovesTheCaret(t *testing.T) {
	u, _ := startSlow(t)
	u.Press("ac", ctrl('b'), "b", enter)
	u.queueIs("abc after `" + slow)
}

func TestAJobFromStartToNoticeAndAfterReopening(t *testing.T) {
	u, step := startJob(t)
	u.Sees("enter send now", "esc kill 1 job")
	u.Press("commit", ctrl('q'), "hello", enter)
	u.modelGets("hello").Finish("Hello.")
	u.queueIs("commit when the job and the task are done")
	step()
	u.Sees("» job "+slow, "step-2", "Waiting for 1 job")
	u.lacks("●")
	step()
	u.modelGetsNotice("step-3").Finish("It passed.")
	u.modelGets("commit").Finish("Committed.")
	for range 2 {
		u.Sees("✓ $ "+slow+" · job ended", "step-3", "It passed.", "Committed.", "enter send ctrl+j")
		all := u.Screen().All()
		framed := strings.Contains(all, "job-notice") || strings.Contains(all, "Do not start")
		if framed || strings.Count(all, "job ended") != 1 || strings.Count(all, "went on as a job") != 1 || strings.Contains(all, "» job") {
			t.Errorf("the transcript is\n%s", all)
		}
		u.Press(ctrl('d'))
		u.Exits(0)
		u.start("--continue")
	}
}

func TestShowingAndStoppingAJob(t *testing.T) {
	u, step := startJob(t)
	u.Press("/jobs", enter, enter, enter)
	u.Sees("step-1", "Job ·")
	step()
	u.Sees("step-1", "step-2", "Job ·")
	u.Press(esc, esc, "/jobs", enter, enter, down, enter) // the second Esc is one too many
	u.modelGetsNotice("cancelled")
	u.Sees("✗ $ " + slow + " · job ended")
	u.lacks("» job")
}

func TestADetachedJobOutlivesTheRun(t *testing.T) {
	u, step := startJob(t)
	u.Press("/jobs", enter, enter, "detach", enter)
	u.Sees("» detached "+slow, "enter send ctrl+j")
	u.Press(esc)
	step()
	u.Sees("» detached "+slow, "step-2")
	step()
	u.Sees("✓ $ "+slow+" · job ended", "step-3") // though the model has yet to be told
	u.Press("next", enter)
	u.model.Next().Finish("Noted.")
	if all := u.Sees("Noted.").All(); strings.Count(all, "job ended") != 1 {
		t.Errorf("the transcript is\n%s", all)
	}
}

func TestStoppingKillsPausedJobs(t *testing.T) {
	each(t, map[string]string{"esc": esc, "ctrl+c": ctrl('c')}, func(t *testing.T, key string) {
		u, _ := startJob(t)
		u.Press("/pause", enter)
		u.Sees("Held: paused · 1 job still running", "ctrl+r resume", "esc kill 1 job")
		u.Press(key)
		u.Sees("✗ $ " + slow + " · job ended")
		u.lacks("» job", "still running")
	})
}

func TestQuittingNamesTheJobsFirst(t *testing.T) {
	each(t, map[string]string{"enter": enter, "ctrl+d": ctrl('d')}, func(t *testing.T, key string) {
		u, _ := startJob(t)
		u.Press("/quit", enter)
		u.Sees("Quitting kills 1 job:", slow, "enter quit anyway")
		u.Press(esc, "hello", enter)
		u.modelGets("hello")
		u.Press(ctrl('d'))
		u.Sees("Quitting kills 1 job:")
		u.Press(key)
		if all := u.Exits(0).All(); !strings.Contains(all, "Killed the job: "+slow) {
			t.Errorf("it left with\n%s", all)
		}
	})
}

func TestLeavingTheSessionNamesTheJobsFirst(t *testing.T) {
	u, _ := startJob(t)
	u.Press("/pause", enter)
	u.Sees("Held: paused")
	u.Press("/new", enter)
	u.Sees("Leaving this session kills 1 job:", slow)
	u.Press(enter)
	u.Sees("Another session")
	u.lacks("» job")
	u.Press("/resume", enter, enter)
	u.Sees("Another session", "Another session", "went on as a job")
	u.Press("go on", enter)
	u.Sees("✗ $ "+slow+" · job ended", "▌ go on")
}

func TestQuittingNamesEveryCommandFirst(t *testing.T) {
	u, reply := startBusy(t)
	u.gate()
	reply.Bash("sleep 601 &")
	u.modelGets().Bash("cat gate")
	u.Sees("● $ cat gate")
	u.Press("!sleep 602", enter)
	u.Sees("sleep 602")
	u.Press(ctrl('d'))
	u.Sees("Quitting kills 3 commands:", "cat gate", "sleep 601 &", "sleep 602")
	u.Press(ctrl('d'))
	if all := u.Exits(0).All(); strings.Count(all, "Killed the command: ") != 3 {
		t.Errorf("it left with\n%s", all)
	}
}
