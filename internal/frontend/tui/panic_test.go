//go:build unix

package tui

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/frontend/tui/editor"
	"github.com/midturn/midturn/internal/frontend/tui/text"
	"github.com/midturn/midturn/internal/testkit/terminal"
)

// The test runs itself on a terminal, since the real binary has no bug to call on.
func TestAPanicRestoresTheTerminalAndLosesNothing(t *testing.T) {
	const inside = "MIDTURN_TEST_PANIC"
	if os.Getenv(inside) != "" {
		a := openApp(t)
		say(t, a, midturn.Input{Text: "wait"})
		m := newModel(t.Context(), a, Options{})
		m.ui.session.log.Fold = func(d editor.Draft) []text.Span {
			if len(m.ui.session.queue) > 0 {
				panic("a bug in drawing")
			}
			return m.ui.composer.editor.Spans(d)
		}
		if err := m.run(); !errors.Is(err, tea.ErrProgramPanic) {
			t.Errorf("the UI ended with %v", err)
		}
		return
	}

	cmd := exec.Command("sh", "-c", `before=$(stty -g); "$0" -test.run "$1" && [ "$before" = "$(stty -g)" ] && echo same modes`, os.Args[0], t.Name())
	cmd.Env = append(os.Environ(), inside+"=1", "TERM=xterm-256color")
	term := terminal.Start(t, cmd, 100, 30)
	term.Sees("esc stop")
	term.Press("queued\x11")
	term.Sees("take back")
	term.Press("a draft\x0f")
	screen := term.Sees("same modes")
	_, after, _ := strings.Cut(screen.All(), "a bug in drawing")
	if screen.CursorHidden || !strings.Contains(after, "\nqueued") || !strings.Contains(after, "\na draft") {
		t.Errorf("the cursor is hidden, or something is lost:\n%s", screen.All())
	}
}

func TestAPanicOnAnyGoroutineRestoresTheTerminal(t *testing.T) {
	const inside = "MIDTURN_TEST_PANIC"
	if os.Getenv(inside) != "" {
		a := openApp(t)
		a.Current().Subscribe(func(midturn.Event) { go panic("a bug far from the UI") })
		_ = Run(t.Context(), a, Options{})
		return
	}

	cmd := exec.Command("sh", "-c", `before=$(stty -g); "$0" -test.run "$1"; [ "$before" = "$(stty -g)" ] && echo same modes`, os.Args[0], t.Name())
	cmd.Env = append(os.Environ(), inside+"=1", "TERM=xterm-256color", "TMPDIR="+t.TempDir())
	term := terminal.Start(t, cmd, 100, 30)
	term.Sees("enter send")
	term.Press("wait\x11")
	term.Sees("midturn crashed: panic: a bug far from the UI", "same modes")
}
