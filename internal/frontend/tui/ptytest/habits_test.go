//go:build unix

package ptytest

import (
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/testkit/terminal"
)

func TestCtrlCClearsADraftBeforeItStopsARun(t *testing.T) {
	u, reply := startBusy(t)
	u.Press("never mind", ctrl('c'), "x")
	u.editorHas("x")
	reply.Say("Still here.")
	u.Sees("Still here.", "esc stop")
	u.Press(ctrl('c'), ctrl('c'))
	u.cutsShort(reply)
}

func TestCtrlRSearchesUnlessItIsOffered(t *testing.T) {
	u := start(t)
	u.ask("an older apple").Finish("One.")
	u.Sees("One.", "enter send ctrl+j")
	reply := u.ask("a pear")
	u.Press("my draft", ctrl('r'), "APPLE", enter)
	u.editorHas("an older apple")
	u.Press(ctrl('r'), "draft", enter)
	u.editorHas("my draft")
	reply.Fail(400, "no")
	u.Sees("ctrl+r resume")
	u.Press(ctrl('a'), "!", ctrl('r')) // the line now speaks of the shell
	u.inView("History")
	u.Press(esc, backspace, ctrl('r'))
	u.modelGets("a pear")
}

func TestTheEscThatStopsKeepsTheTextAndIsNoRewind(t *testing.T) {
	u, reply := startBusy(t)
	reply.Say("The first option is")
	u.Sees("The first option is")
	u.Press(esc)
	u.Sees("Stopped.", "enter send ctrl+j")
	u.Press(esc, "that one", enter)
	u.conversationIs("begin", "The first option is", "(note)", "that one")
}

func TestAgainToQuitLapses(t *testing.T) {
	u := start(t)
	u.Press(ctrl('c'))
	u.inView("again to quit")
	u.Until("the offer to lapse", func(s terminal.Screen) bool { return !strings.Contains(s.Text(), "again to quit") })
	u.Press(ctrl('c'), "alive")
	u.editorHas("alive")
}
