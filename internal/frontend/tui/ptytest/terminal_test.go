//go:build unix

package ptytest

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/testkit/terminal"
)

// caretAfter waits until the real cursor is in the editor's row, at this column.
func (u *user) caretAfter(row string, column int) {
	u.t.Helper()
	u.Until(fmt.Sprintf("the cursor at column %d of %q", column, row), func(s terminal.Screen) bool {
		return !s.CursorHidden && s.Cursor.X == column && strings.TrimSpace(s.Rows[s.Cursor.Y]) == row
	})
}

func TestALongReplyReachesTheScrollbackOnce(t *testing.T) {
	u := newUser(t)
	u.width, u.height = 60, 16
	reply := u.start().ask("begin")
	u.Press("日本語 🎉 ok", left, left)
	var want []string
	for i := range 120 {
		line := fmt.Sprintf("line %d.", i)
		want = append(want, line)
		if i%40 == 0 {
			reply.Say("\n")
		}
		reply.Say("- " + line + "\n")
		if i%15 == 0 {
			u.Sees(line)
			u.caretAfter("› 日本語 🎉 ok", 12)
		}
	}
	reply.Finish("")
	u.idle()
	u.caretAfter("› 日本語 🎉 ok", 12)
	screen := u.Sees(want...)
	if n := strings.Count(screen.All(), "• line"); n != len(want) {
		t.Errorf("%d lines are shown, want %d:\n%s", n, len(want), screen.All())
	}
	if history := strings.Join(screen.History, "\n"); strings.ContainsAny(history, "─›") {
		t.Errorf("part of the frame is in the scrollback:\n%s", history)
	}
}

func TestResize(t *testing.T) {
	u, _ := startBusy(t)
	u.Press("a steer", enter, strings.Repeat("字", 30))
	u.queueIs("a steer after this reply")
	u.caretAfter("› "+strings.Repeat("字", 30), 62)
	u.Resize(60, 30)
	u.queueIs("a steer", "after this reply")
	u.caretAfter("字字", 6)
	u.Resize(120, 40)
	u.queueIs("a steer after this reply")
	u.caretAfter("› "+strings.Repeat("字", 30), 62)
}

// The emulator does not wrap rows anew, but a window that is lower than the frame takes its top out of reach all the same.
func TestAResizeSparesTheScrollback(t *testing.T) {
	u, reply := startBusy(t)
	reply.Say("A reply.\n\nIt goes on")
	u.Press("a steer", enter, "a follow-up", ctrl('q'))
	u.queueIs("a steer", "a follow-up")
	for _, size := range [][2]int{{100, 20}, {120, 5}, {120, 30}} {
		u.Resize(size[0], size[1])
		mark := fmt.Sprint(size[1], "x")
		u.Press(ctrl('u'), mark)
		u.inView("› " + mark)
	}
	u.queueIs("a steer", "a follow-up")
	screen := u.Sees("The resize left an old copy", "It goes on", "a steer", "a follow-up")
	if strings.Contains(screen.Raw, "\x1b[3J") {
		t.Errorf("the scrollback was erased:\n%s", screen.All())
	}
}

func TestEscapeSequencesAreShownAndNotObeyed(t *testing.T) {
	u, reply := startBusy(t)
	reply.Think("\x1b]0;evil\a")
	reply.Say("said \x1b]52;c;evil\a &#27;]0;evil &#155;2J `\x1b[?1049h`")
	reply.Call("bash", `{"command": "printf '\\033[31mred\\033[0m \\033]0;evil\\007' # \u001b]0;evil"}`)
	u.modelGets()
	u.Press(paste("\x1b]0;evil\a"), enter)
	screen := u.Sees("said ^[]52;c;evil^G", "│ red", "steer ^[]0;evil^G")
	if found := regexp.MustCompile("\x1b\\][0-9;c]*evil|\x1b\\[\\?1049h|\u009b").FindString(screen.Raw); found != "" {
		t.Errorf("the terminal was sent %q", found)
	}
}

func TestNoColor(t *testing.T) {
	u := newUser(t)
	u.env = append(u.env, "NO_COLOR=1")
	reply := u.start("--no-session").ask("begin")
	reply.Say("```go\nfunc main() {}\n```")
	reply.Bash("false")
	u.modelGets()
	u.Press("later", ctrl('q'))
	u.Sees("✗ $ false", "follow-up later")
	u.Press(ctrl('d'))
	if found := regexp.MustCompile("\x1b\\[([0-9]+;)*(3[0-8]|4[0-8]|9[0-7])(;[0-9]+)*m").FindString(u.Exits(0).Raw); found != "" {
		t.Errorf("the terminal was sent the colour %q", found)
	}
}

func TestTheTerminalIsRestoredAfterASignal(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(signal.String(), func(t *testing.T) {
			u := newUser(t)
			u.launch(exec.Command("sh", "-c", `before=$(stty -g); "$0" --sandbox off; echo "status $?"; [ "$before" = "$(stty -g)" ] && echo same modes`, testkit.Binary()))
			u.Sees("›")
			u.ask("begin").Bash(fmt.Sprintf("kill -%d $PPID", signal))
			u.Exits(0)
			screen := u.Sees(fmt.Sprint("status ", 128+int(signal)), "same modes")
			if screen.CursorHidden || strings.LastIndex(screen.Raw, "\x1b[?2004l") < strings.LastIndex(screen.Raw, "\x1b[?2004h") {
				t.Errorf("the cursor is hidden, or pastes are still bracketed: %q", screen.Raw)
			}
		})
	}
}

// A window that closes sends several hang-ups. The command outlasts the first, and sends more.
func TestASecondHangUpIsNoOrderToDie(t *testing.T) {
	u := start(t, "--sandbox", "off")
	u.ask("begin").Bash(`agent=$PPID; trap 'kill -HUP $agent; kill -HUP $agent; exit' TERM; kill -HUP $agent; sleep 60 & wait`)
	u.Exits(128 + int(syscall.SIGHUP))
	u.Sees("To go on:")
}
