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
	"github.com/midturn/midturn/internal/frontend/tui/rig"
	"github.com/midturn/midturn/internal/frontend/tui/text"
)

// The test runs itself on a terminal, since the real binary has no bug to call on.
func TestAPanicRestoresTheTerminalAndLosesNothing(t *testing.T) {
	const inside = "MIDTURN_TEST_PANIC"
	if os.Getenv(inside) != "" {
		a := openApp(t)
		say(t, a, midturn.Input{Text: "wait"})
		m := newModel(t.Context(), a, Options{})
		m.log.Fold = func(d editor.Draft) []text.Span {
			if len(m.queue.items) > 0 {
				panic("a bug in drawing")
			}
			return m.editor.Spans(d)
		}
		if err := m.run(); !errors.Is(err, tea.ErrProgramPanic) {
			t.Errorf("the UI ended with %v", err)
		}
		return
	}

	cmd := exec.Command("sh", "-c", `before=$(stty -g); "$0" -test.run "$1" && [ "$before" = "$(stty -g)" ] && echo same modes`, os.Args[0], t.Name())
	cmd.Env = append(os.Environ(), inside+"=1", "TERM=xterm-256color")
	terminal, err := rig.Start(cmd, 100, 30)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	var screen rig.Screen
	for _, step := range []struct{ keys, shown string }{{"", "esc stop"}, {"queued\x11", "take back"}, {"a draft\x0f", "same modes"}} {
		if _, err = terminal.Pty.WriteString(step.keys); err == nil {
			screen, err = terminal.Await(func(s rig.Screen) bool { return strings.Contains(s.All(), step.shown) })
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	_, after, _ := strings.Cut(screen.All(), "a bug in drawing")
	if screen.CursorHidden || !strings.Contains(after, "\nqueued") || !strings.Contains(after, "\na draft") {
		t.Errorf("the cursor is hidden, or something is lost:\n%s", screen.All())
	}
}
