package tui

import (
	"io"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
)

// scrollback holds finished rows on their way out above the frame.
//
// Bubble Tea runs commands in no order, and garbles a print that does not fit on
// the screen together with the frame. So one turn is asked for at a time, and
// what it prints is decided only when it comes.
type scrollback struct {
	terminal io.Writer
	colours  colorprofile.Profile
	rows     []string
	asked    bool
}

type printTurnMsg struct{}

func (s *scrollback) add(rows []string) { s.rows = append(s.rows, rows...) }

func (s *scrollback) askTurn() tea.Cmd {
	if s.asked || len(s.rows) == 0 {
		return nil
	}
	s.asked = true
	return func() tea.Msg { return printTurnMsg{} }
}

// take returns the next rows that fill at most room rows of the screen.
func (s *scrollback) take(room, width int, measure ansi.Method) string {
	var b strings.Builder
	out := colorprofile.Writer{Forward: &b, Profile: s.colours} // the renderer does this only for the frame
	for used := 0; len(s.rows) > 0; s.rows = s.rows[1:] {
		first := used == 0
		if used += max(measure.StringWidth(s.rows[0])-1, 0)/width + 1; used > room && !first {
			break
		}
		_, _ = out.WriteString(s.rows[0] + "\n") // a builder never fails
	}
	return ansi.ResetStyle + strings.TrimSuffix(b.String(), "\n") // an empty print would be skipped
}

// filter sees a message just before the renderer does.
func (m *model) filter(_ tea.Model, msg tea.Msg) tea.Msg {
	switch msg := msg.(type) {
	case printTurnMsg:
		if m.scrollback.asked = false; m.pager == nil && !m.quit {
			return tea.Println(m.scrollback.take(m.height-len(m.frame.rows), m.width, m.measure))()
		}
	case tea.WindowSizeMsg:
		// The renderer goes up to the frame's first row by its old count, but a
		// terminal that got narrower has wrapped the rows on the way.
		if extra := m.frame.wrappedAbove(msg.Width, m.measure); extra > 0 && m.pager == nil {
			_, _ = io.WriteString(m.scrollback.terminal, ansi.CursorUp(extra)) // the renderer reports a broken terminal
		}
	}
	return msg
}

// wrappedAbove returns how many rows the frame gains above the caret at a new width.
func (f frame) wrappedAbove(width int, measure ansi.Method) (extra int) {
	if f.caret == nil || width <= 0 {
		return 0
	}
	for _, row := range f.rows[:f.caret.Y] {
		extra += max(measure.StringWidth(row)-1, 0) / width
	}
	return extra + f.caret.X/width
}
