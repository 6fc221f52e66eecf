package tui

import (
	"io"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/midturn/midturn/internal/frontend/tui/text"
)

// settleTime is longer than the quarter of a second for which tmux keeps a new size to itself.
const settleTime = 300 * time.Millisecond

// resizing is a window that has shrunk, and may not be done. The frame stays away
// meanwhile: drawn for a width that is no longer true, it could not be erased again.
type resizing struct {
	active  bool
	changes int
	above   int // rows of the frame above the cursor, as the terminal has wrapped them
	top     int // the row at which the frame began then; below zero, that was in the scrollback
}

// resizedMsg comes a while after the change with this number.
type resizedMsg int

func (r *resizing) goOn(changed bool) tea.Cmd {
	if !r.active || !changed {
		return nil
	}
	r.changes++
	last := resizedMsg(r.changes)
	return tea.Tick(settleTime, func(time.Time) tea.Msg { return last })
}

func (r *resizing) cursorWasAt(row int) { r.top = row - r.above }

// wipeFrame erases the frame from a window that has shrunk. The renderer would
// leave part of it, not knowing that the terminal has wrapped its rows.
func (m *model) wipeFrame(width, height int) {
	caret := *m.frame.caret
	above := caret.X / width
	for _, row := range m.frame.rows[:caret.Y] {
		above += screenRows(row, width, m.measure)
	}
	m.resizing.active, m.resizing.above, m.resizing.top = true, above, height // unless the terminal says otherwise
	// tmux copies the screen to its history when it is erased from the top left
	// corner. So this starts one column in, and a frame is not left to stand there.
	erase := "\r" + ansi.EraseEntireLine + ansi.CursorForward(1) + ansi.EraseScreenBelow + "\r"
	m.scrollback.write(ansi.RequestCursorPositionReport + ansi.CursorUp(above) + erase + strings.Repeat("\n", caret.Y))
}

// resized brings the frame back. Any of its rows that got into the scrollback stay
// there: they could only be erased together with all that the user's shell has printed.
func (m *model) resized(msg resizedMsg) {
	r := &m.resizing
	if int(msg) != r.changes {
		return
	}
	r.active = false
	if m.pager != nil {
		return
	}
	if r.top < 0 {
		m.scrollback.add(text.Grey.Wrap(m.width, "  (The resize left an old copy of the last rows above.)"))
		r.top = 0
	}
	// Wrapping moves the frame up each time. Blank rows keep it clear of the top for the next.
	rows := len(m.draw(time.Now()).rows)
	m.scrollback.add(make([]string, max(min(rows, m.height-rows)-r.top, 0)))
}

func (s *scrollback) write(sequence string) {
	_, _ = io.WriteString(s.terminal, sequence) // the renderer reports a broken terminal
}
