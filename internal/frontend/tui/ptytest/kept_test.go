//go:build unix

package ptytest

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/testkit/terminal"
)

// typedFiles returns the files in which history and drafts are kept.
func (u *user) typedFiles() []string {
	files, _ := filepath.Glob(filepath.Join(u.home, ".midturn/typed/*/*"))
	return files
}

func (u *user) awaitSaved(text string) {
	u.t.Helper()
	testkit.Eventually(u.t, "the draft to be saved", func() bool {
		return slices.ContainsFunc(u.typedFiles(), func(file string) bool {
			data, _ := os.ReadFile(file)
			return strings.HasSuffix(file, ".draft") && strings.Contains(string(data), text)
		})
	})
}

func TestTheDraftAndTheHistorySurviveKill9(t *testing.T) {
	u := start(t)
	path, picture := u.writeImage("shot.png")
	u.ask("sent before").Finish("Done.")
	u.Press("cleared", ctrl('c'), paste(path), paste(awkward), "the end")
	u.awaitSaved("the end")
	u.Process.Kill()
	u.Exits(-1)
	for _, file := range u.typedFiles() {
		if info, err := os.Stat(file); err != nil || info.Mode() != fs.FileMode(0o600) {
			t.Errorf("%s has the mode %v (%v)", file, info.Mode(), err)
		}
	}

	u.start().Sees("The editor has what was not sent")
	u.Press(enter)
	u.modelGetsImage(awkward+"the end", picture)
	u.Press(up, up)
	u.editorHas("cleared")
	u.Press(up)
	u.editorHas("sent before")
	u.Press(down, down, down, ctrl('d'))
	u.Exits(0)
	u.start().Press("alone")
	u.editorHas("alone")
}

func TestTwoUIsKeepTheirDraftsApart(t *testing.T) {
	u := start(t)
	first := u.Terminal
	u.Press("the first's")
	u.awaitSaved("the first's")
	u.start().Press("the second's")
	u.editorHas("the second's")
	for _, term := range []*terminal.Terminal{first, u.Terminal} {
		term.Process.Signal(syscall.SIGHUP)
		term.Exits(128 + int(syscall.SIGHUP))
	}
	u.start().inView("› the", "the", "enter send")
	u.inView("the first's")
	u.inView("the second's")
}

func TestNothingTypedIsWrittenWithNoSession(t *testing.T) {
	u, _ := startBusy(t, "--no-session")
	u.Press("a draft")
	u.editorHas("a draft")
	u.Process.Signal(syscall.SIGHUP)
	u.Exits(128 + int(syscall.SIGHUP))
	if files := u.typedFiles(); files != nil {
		t.Errorf("there are %q", files)
	}
}

// SIGABRT ends the real binary as a panic on any goroutine does: with a report, and no deferred call.
func TestACrashRestoresTheTerminal(t *testing.T) {
	u := newUser(t)
	u.launch(exec.Command("sh", "-c", `before=$(stty -g); "$0" --sandbox off; [ "$before" = "$(stty -g)" ] && echo same modes`, testkit.Binary()))
	u.Sees("›")
	reply := u.ask("begin")
	u.Press(ctrl('o'))
	u.inView("Transcript")
	reply.Bash("kill -ABRT $PPID")
	screen := u.Sees("same modes")
	_, after, _ := strings.Cut(screen.Raw, "SIGABRT")
	if screen.CursorHidden || !terminal.InOrder(after, "\x1b[?1004l", "\x1b[?1047l", "\x1b[?2004l", "midturn crashed: SIGABRT") {
		t.Errorf("the cursor is hidden, or modes stay on: %.600q", after)
	}
}
