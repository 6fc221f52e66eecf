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
		used += screenRows(s.rows[0], width, measure)
		if used > room && !first {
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
		m.scrollback.asked = false
		if m.pager == nil && !m.quit {
			return tea.Println(m.scrollback.take(m.height-len(m.frame.rows), m.width, m.measure))()
		}
	case tea.WindowSizeMsg:
		if m.frame.caret != nil && (msg.Width < m.width || msg.Height < m.height) {
			m.wipeFrame(msg.Width, msg.Height)
		}
	}
	return msg
}

// wipeFrame erases the frame from a window that has shrunk. The renderer would
// leave part of it, not knowing that the terminal has wrapped its rows.
func (m *model) wipeFrame(width, height int) {
	caret := *m.frame.caret
	above := caret.X / width
	for _, row := range m.frame.rows[:caret.Y] {
		above += screenRows(row, width, m.measure)
	}
	// tmux copies the screen to its history when it is erased from the top left
	// corner. So this starts one column in, and a frame is not left to stand there.
	erase := "\r" + ansi.EraseEntireLine + ansi.CursorForward(1) + ansi.EraseScreenBelow + "\r"
	_, _ = io.WriteString(m.scrollback.terminal, ansi.CursorUp(above)+erase+strings.Repeat("\n", caret.Y)) // the renderer reports a broken terminal
	if above+2*(len(m.frame.rows)-caret.Y) >= height {
		m.scrollback.add([]string{""})
	}
}

// screenRows returns how many rows of the screen a row of text takes.
func screenRows(row string, width int, measure ansi.Method) int {
	return max(measure.StringWidth(row)-1, 0)/width + 1
}
