//go:build unix

package ptytest

import (
	"net/http"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/testkit"
)

func (u *user) askAside(question string) *testkit.Request {
	u.t.Helper()
	u.Press("/btw "+question, enter)
	request := u.model.Next()
	u.Sees("btw "+question, "esc cancel")
	return request
}

func TestASideQuestionLeavesTheWorkAlone(t *testing.T) {
	u, reply := startBusy(t)
	side := u.askAside("why")
	u.Press("steer", enter, "draft")
	u.queueIs("steer")
	side.Finish("Because \x1b[2J.")
	u.Sees("btw why", "Because ^[[2J.", "esc close", "$0.")
	u.editorHas("draft")
	u.Press(esc)
	u.lacks("Because")
	reply.Finish("Done.")
	u.modelGets("steer")
}

func TestTheKeyThatClosesASideQuestionNeverStopsTheRun(t *testing.T) {
	for name, end := range map[string]func(*testkit.Request){
		"waiting":  func(*testkit.Request) {},
		"answered": func(side *testkit.Request) { side.Finish("Because.") },
		"failed":   func(side *testkit.Request) { side.Fail(http.StatusBadRequest, "no such thing") },
	} {
		t.Run(name, func(t *testing.T) {
			each(t, map[string]string{"esc": esc, "ctrl+c": ctrl('c')}, func(t *testing.T, key string) {
				u, reply := startBusy(t)
				end(u.askAside("why"))
				u.Press(key+key, "steer", enter) // just as it ends, and twice
				u.queueIs("steer after this reply")
				u.lacks("btw")
				reply.Finish("Done.")
				u.modelGets("steer")
			})
		})
	}
}

func TestEscCancelsASideQuestionAndLaterStopsTheRun(t *testing.T) {
	u, reply := startBusy(t)
	side := u.askAside("why")
	u.Press(esc)
	u.cutsShort(side)
	u.Sees("esc stop")
	u.Press(esc)
	u.cutsShort(reply)
}

func TestASideAnswerScrollsAndAFailureStays(t *testing.T) {
	u := start(t)
	u.askAside("why").Finish("first\n\n" + strings.Repeat("more\n\n", 8) + "last")
	u.Sees("first", "pgdn")
	u.Press("\x1b[6~")
	u.Sees("last", "pgup")
	u.askAside("how").Fail(http.StatusBadRequest, "no such thing")
	u.Sees("btw how", "No answer:", "no such thing", "esc close")
}

func TestASideAnswerThatIsNotWholeSaysSo(t *testing.T) {
	u, _ := startBusy(t)
	side := u.askAside("why")
	side.Say("Let me look.")
	side.Call("read", `{"path":"notes.txt"}`)
	u.Sees("Not whole: the model wanted a tool", "Let me look.")
	side = u.askAside("how")
	side.Say("It is")
	side.Stop("length")
	u.Sees("Not whole: it was cut off", "It is")
}
