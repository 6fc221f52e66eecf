//go:build unix

package ptytest

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// awkward has all that editors and decoders like to tidy up.
var awkward = " \tindented\r\n" + strings.Repeat("\x1b[31mred\x1b[0m \ufffd 日本語 👩‍👩‍👧 e\u0301\ttab  \n", 4000) + "\n "

func TestPastesAndImagesSurviveEveryKey(t *testing.T) {
	each(t, map[string]string{
		"enter": enter, "alt+enter": altEnter, "ctrl+q": ctrl('q'), "ctrl+s": ctrl('s'), "command": ctrl('a') + "/steer " + enter,
	}, func(t *testing.T, send string) {
		u, reply := startBusy(t)
		path, picture := u.writeImage("a shot.png")
		reply.Say("Working.")
		u.sees("Working.")
		const shown = "see [4003 lines, 224 kB] and[image/png,"
		u.press("see ", paste(awkward), " and", paste("'"+path+"'"))
		u.sees("› " + shown)

		for _, trip := range [][2]string{{ctrl('q'), up + enter}, {enter, up + enter}, {esc, altUp}} { // into the queue, and out
			u.press(trip[0])
			u.queueIs("see [4003 lines")
			u.press(trip[1])
			u.queueIs()
			u.sees("› " + shown)
		}
		if u.press(send); send != ctrl('s') {
			u.queueIs("see [4003 lines")
			reply.Finish("")
		}
		messages := u.messages(u.modelHears("see " + awkward + " and"))
		if images := messages[len(messages)-1].images; len(images) != 1 || !bytes.Equal(images[0], picture) {
			t.Errorf("the model got the images %x, want %x", images, picture)
		}
	})
}

func TestPastesAndImagesSurviveACrashAndAStop(t *testing.T) {
	u, reply := startBusy(t)
	_, picture := u.writeImage("shot.png")
	reply.Call("read", `{"path": "notes.txt"}`)
	u.modelHears()
	u.press("/image shot.png", enter, paste(awkward), enter)
	u.queueIs("[4003 lines")
	u.must(u.Cmd.Process.Kill())
	u.exits(-1)

	u.start("--continue").queueIs("[4003 lines")
	u.press(esc)
	u.sees("› [4003 lines")
	u.press(enter)
	messages := u.messages(u.modelHears(awkward))
	if images := messages[len(messages)-1].images; len(images) != 1 || !bytes.Equal(images[0], picture) {
		t.Errorf("the model got the images %x, want %x", images, picture)
	}
}

func TestAPastedLineEndSendsNothing(t *testing.T) {
	u := start(t)
	u.press(paste("one\r\ttwo\r"), "three", enter)
	u.modelHears("one\n\ttwo\nthree")
}

func TestAFoldedPasteIsNoCommand(t *testing.T) {
	u, text := start(t), "![logo](logo.png)"+strings.Repeat("\ntext", 20)
	u.press(paste(text), enter)
	u.modelHears(text)
}

func TestAPasteRightBehindACommandKeepsItsFirstWord(t *testing.T) {
	u, text := start(t), "first"+strings.Repeat("\nline", 20)
	u.press("/steer", paste(text), enter)
	u.modelHears(text)
}

func TestARefusedInputStaysInTheEditor(t *testing.T) {
	each(t, map[string]string{"enter": enter, "ctrl+q": ctrl('q'), "ctrl+s": ctrl('s')}, func(t *testing.T, key string) {
		u, _ := startWithExtension(t)
		path, _ := u.writeImage("shot.png")
		u.press("my secret ", paste(strings.Repeat("line\n", 20)), paste(path), key)
		u.sees("› my secret [20 lines, 100 B][image/png", "not sent:", "keep that to yourself")
		u.queueIs()
	})
}

func TestQuittingSaysWhereTheQueueIsKept(t *testing.T) {
	u, _ := startWithQueue(t)
	u.press("/quit", enter)
	u.exits(0)
	u.sees("3 queued inputs kept in "+u.home[:10], "midturn --continue")
	u.start("--continue").queueIs("one held: midturn was closed", "two", "three")
}

func TestQuittingNamesASessionThatContinueWouldMiss(t *testing.T) {
	u, _ := startBusy(t, "--session", "my own.jsonl")
	u.press(ctrl('d'))
	u.exits(0)
	u.sees("To go on: midturn --session '" + u.home[:10])
}

func TestQuittingAnUnsavedSessionPrintsTheQueue(t *testing.T) {
	u, _ := startBusy(t, "--no-session")
	path, picture := u.writeImage("shot.png")
	u.press("second", paste(path), ctrl('q'), "first", enter, ctrl('d')) // without waiting for the queue to show
	u.exits(0)
	u.sees("not saved", "first", "second", "its image is in")
	kept, _ := filepath.Glob(filepath.Join(u.home, "midturn-*.png"))
	if len(kept) != 1 {
		t.Fatalf("the image was kept as %q", kept)
	}
	if data, _ := os.ReadFile(kept[0]); !bytes.Equal(data, picture) {
		t.Error("the image was changed")
	}
}

func TestASignalDuringAnEditLosesNothing(t *testing.T) {
	u, _ := startWithQueue(t)
	u.press("my draft", up, up, enter, " and a half")
	u.editorHas("two and a half")
	u.must(u.Cmd.Process.Signal(syscall.SIGTERM))
	u.exits(128 + int(syscall.SIGTERM))
	u.sees("Not sent:", "two and a half", "my draft")
	u.start("--continue").queueIs("one", "two", "three")
}

func TestANewSessionHandsBackAnUnsavedQueue(t *testing.T) {
	u, reply := startBusy(t, "--no-session")
	u.press("next", enter, "/pause", enter)
	u.queueIs("pausing")
	reply.Finish("Done.")
	u.queueIs("held: paused")
	u.press("/new", enter)
	u.editorHas("next")
}

func TestAClearedDraftIsInTheHistory(t *testing.T) {
	u := start(t)
	u.press("precious", ctrl('c'), "other", up)
	u.editorHas("precious")
	u.press(down)
	u.editorHas("other")
}
