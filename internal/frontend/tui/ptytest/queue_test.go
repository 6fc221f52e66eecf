//go:build unix

package ptytest

import (
	"net/http"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/frontend/tui/rig"
)

func startWithQueue(t *testing.T) (*user, *rig.Exchange) {
	u, reply := startBusy(t)
	u.press("one", enter, "two", enter, "three", enter)
	u.queueIs("one after this reply", "two one turn after", "three one turn after")
	return u, reply
}

func TestAnEditedInputGoesBackToItsPlace(t *testing.T) {
	u, reply := startWithQueue(t)
	u.press("draft", up, up, enter, " more") // typed without waiting for the editor to open
	u.queueIs("one", "three")
	u.editorHas("two more")
	u.press(enter)
	u.queueIs("one", "two more", "three")
	u.editorHas("draft")

	u.press(up, up, up, enter, " scrap this")
	u.queueIs("two more", "three")
	u.press(esc)
	u.queueIs("steer one after", "two more", "three")
	for _, text := range []string{"one", "two more", "three"} {
		reply.Finish("Yes.")
		reply = u.modelHears(text)
	}
}

func TestAnInputIsNeverHeardHalfEdited(t *testing.T) {
	u, reply := startBusy(t)
	u.press("delete", enter)
	u.queueIs("delete")
	u.press(up, enter, " no")
	u.editorHas("delete no")
	reply.Finish("Done.")
	u.sees("Done.")
	u.press("thing", enter) // the run has ended for want of it, so it starts another
	u.modelHears("delete nothing")
}

func TestMoveSwitchAndDelete(t *testing.T) {
	u, _ := startWithQueue(t)
	u.press(up, left, left)
	u.queueIs("▸ steer three", "one", "two")
	u.press(right)
	u.queueIs("one", "▸ steer three", "two")
	u.press(tab)
	u.queueIs("one", "two", "▸ follow-up three")
	u.press(backspace, backspace) // the second is the editor's
	u.queueIs("one", "two")
	u.press(up, up, down, down, "typed")
	u.editorHas("typed")
}

func TestADeletedInputIsInTheHistory(t *testing.T) {
	u, _ := startWithQueue(t)
	u.press(up, up, up, backspace, ctrl('p'))
	u.editorHas("one")
}

func TestSendNowGoesAheadOfTheRest(t *testing.T) {
	u, reply := startWithQueue(t)
	reply.Say("Working.")
	u.sees("Working.")
	u.press("/queue", enter, ctrl('s'))
	u.modelHears("three")
	u.queueIs("one", "two")
}

func TestAKeyForAnInputThatWasJustHeardHitsNoOther(t *testing.T) {
	u, reply := startWithQueue(t)
	u.press(up, up, up)
	u.queueIs("▸ steer one", "two", "three")
	reply.Finish("Yes.")
	u.queueIs("two", "three")
	u.press(backspace)
	u.sees("too late")
	u.queueIs("two", "three")
}

func TestAFailedRequestHoldsTheQueue(t *testing.T) {
	u, reply := startBusy(t)
	u.press("later", ctrl('q'))
	u.queueIs("later")
	reply.Fail(http.StatusBadRequest, "no such thing")
	u.queueIs("later held: request failed")
	u.sees("no such thing", "ctrl+r resume")
	u.press(up, enter, " on", enter) // an edit leaves it held
	u.queueIs("later on held: request failed")
	if u.server.Pending() > 0 {
		t.Fatal("a held queue was spent")
	}
	u.press(ctrl('r'))
	u.modelHears("begin").Finish("Done.")
	u.modelHears("later on")
}

func TestPauseHoldsTheQueue(t *testing.T) {
	u, reply := startBusy(t)
	u.press("next", enter, "/pause", enter)
	u.queueIs("next held: pausing after this turn")
	reply.Finish("Done.")
	u.queueIs("next held: paused")
	u.press("/continue", enter)
	u.modelHears("next")
}

func TestASteerGoesWithTheRetry(t *testing.T) {
	u := newUser(t)
	u.write("../.midturn/settings.json", `{"retry": {"baseDelayMs": 50000}}`)
	u.start().ask("begin").Fail(http.StatusServiceUnavailable, "overloaded")
	u.sees("overloaded", "Retry 1 of 3 in")
	u.press("also", enter)
	u.queueIs("also with the retry, in")
	u.press(ctrl('s'))
	u.modelHears("begin", "also")
}

func TestContinueShowsTheQueueAfterACrash(t *testing.T) {
	u, _ := startWithQueue(t)
	u.must(u.Cmd.Process.Kill())
	u.exits(-1)
	u.start("--continue").sees("▌ begin")
	u.queueIs("one held: midturn crashed", "two", "three")
	u.press(ctrl('r'))
	u.modelHears("begin", "one")
}

func TestALongQueueLeavesRoomForTheEditor(t *testing.T) {
	u, _ := startBusy(t)
	u.press("first", enter, strings.Repeat("more"+enter, 38), "last", enter, "draft")
	u.sees("steer first", "of 40")
	u.editorHas("draft")
	u.press(up)
	u.sees("▸ steer last", "to 40 of 40")
}
