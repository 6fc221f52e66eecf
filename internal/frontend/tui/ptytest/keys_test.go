//go:build unix

package ptytest

import (
	"testing"
	"time"
)

// each runs a test for every way to do one thing.
func each(t *testing.T, ways map[string]string, test func(t *testing.T, keys string)) {
	t.Parallel()
	for name, keys := range ways {
		t.Run(name, func(t *testing.T) { test(t, keys) })
	}
}

func TestSteerIsHeardAfterTheRunningTool(t *testing.T) {
	each(t, map[string]string{"enter": "turn left" + enter, "command": "/steer turn left" + enter}, func(t *testing.T, keys string) {
		u, reply := startBusy(t)
		open := u.gate()
		reply.Call("bash", `{"command": "echo so far; cat gate"}`)
		u.sees("│ so far")
		u.press(keys)
		u.queueIs("steer turn left after `echo so far; cat gate`, running")
		open()
		u.modelHears("turn left").Finish("Turned.")
		u.sees("✓ $ echo so far", "│ opened", "▌ steer turn left", "Turned.")
		u.queueIs()
	})
}

func TestFollowUpWaitsUntilTheTaskIsDone(t *testing.T) {
	each(t, map[string]string{
		"alt+enter": "later" + altEnter, "kitty alt+enter": "later\x1b[13;3u", "ctrl+q": "later" + ctrl('q'), "command": "/followup later" + enter,
	}, func(t *testing.T, keys string) {
		u, reply := startBusy(t)
		u.press(keys)
		u.queueIs("follow-up later when the task is done")
		reply.Call("read", `{"path": "notes.txt"}`)
		u.modelHears().Finish("Done.")
		u.modelHears("later")
		u.sees("Done.", "▌ follow-up later")
	})
}

func TestAltEnterWhoseBytesArriveApart(t *testing.T) {
	u, _ := startBusy(t)
	u.press("later")
	u.editorHas("later")
	began := time.Now()
	u.press("\x1b")
	time.Sleep(80 * time.Millisecond) // the delay is the input: longer than decoders usually wait
	if u.press(enter); time.Since(began) > 200*time.Millisecond {
		t.Skip("the machine was too busy to send the bytes in time")
	}
	u.queueIs("follow-up later when the task is done")
}

func TestInterruptCutsTheReplyShort(t *testing.T) {
	each(t, map[string]string{
		"ctrl+s": "no" + ctrl('s'), "command": "/now no" + enter,
		"what is queued": "no" + enter + ctrl('s'), "a queued follow-up": "no" + ctrl('q') + "/now" + enter,
	}, func(t *testing.T, keys string) {
		u, reply := startBusy(t)
		reply.Say("I shall delete")
		u.sees("I shall delete")
		u.press(keys)
		u.modelHears("no")
		<-reply.Gone
		u.sees("I shall delete", "▌ interrupt no")
	})
}

func TestTakingBackLetsTheRunGoOn(t *testing.T) {
	each(t, map[string]string{"alt+up": altUp, "ctrl+t": ctrl('t'), "command": "/take" + enter}, func(t *testing.T, keys string) {
		u, reply := startBusy(t)
		u.press("second", ctrl('q'), "first", enter)
		u.queueIs("steer first", "follow-up second")
		u.press(keys)
		u.editorHas("first second")
		u.queueIs()
		reply.Finish("Went on.")
		u.sees("Went on.")
		u.idle()
		u.press(enter)
		u.modelHears("first\n\nsecond")
	})
}

func TestStopReturnsTheQueueAheadOfTheDraft(t *testing.T) {
	each(t, map[string]string{"esc": "\x1b", "kitty esc": esc, "ctrl+c": ctrl('c')}, func(t *testing.T, keys string) {
		u, reply := startBusy(t)
		reply.Say("Working.")
		u.press("second", ctrl('q'), "first", enter, "draft")
		u.queueIs("steer first", "follow-up second")
		u.editorHas("draft")
		u.press(keys)
		<-reply.Gone
		u.editorHas("first second draft")
		u.sees("Stopped.")
		u.press(" goes on", enter)
		u.modelHears("begin", "first\n\nsecond\n\ndraft goes on")
	})
}

func TestStopRightBehindASendGetsItBack(t *testing.T) {
	u, reply := startBusy(t)
	u.press("one", enter, "two", enter, "/stop", enter)
	<-reply.Gone
	u.editorHas("one two")
}

func TestCtrlJMakesANewLine(t *testing.T) {
	u := start(t)
	u.press("one", ctrl('j'), "two", enter)
	u.modelHears("one\ntwo")
}

func TestEverySendKeyStartsARunWhenIdle(t *testing.T) {
	each(t, map[string]string{"alt+enter": altEnter, "ctrl+q": ctrl('q'), "ctrl+s": ctrl('s')}, func(t *testing.T, key string) {
		u := start(t)
		u.press("hello", key)
		u.modelHears("hello")
		u.sees("▌ hello")
	})
}

func TestHintsFollowTheState(t *testing.T) {
	u := start(t)
	u.idle()
	reply := u.ask("begin")
	u.sees("enter steer alt+enter/ctrl+q follow-up ctrl+s send now esc stop")
	u.press("x", enter)
	u.sees("↑ select alt+↑/ctrl+t take back")
	u.press(up)
	u.sees("enter edit bksp delete")
	u.press(backspace)
	u.queueIs()
	reply.Finish("Done.")
	u.idle()
}
