package tui

import (
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"

	"github.com/midturn/midturn/internal/frontend/tui/text"
)

// screen is the terminal: a frame that is drawn again, and finished rows on their way out above it.
//
// Bubble Tea runs commands in no order, and garbles a print that does not fit on
// the screen together with the frame. So one turn is asked for at a time, and
// what it prints is decided only when it comes.
type screen struct {
	terminal      io.Writer
	colours       colorprofile.Profile
	width, height int
	measure       ansi.Method // how the renderer counts columns
	frame         frame
	work          drawnWork
	resizing      resizing
	unprinted     []string
	asked         bool // a printTurnMsg is on its way
}

type printTurnMsg struct{}

// ownCursor is the shape that Bubble Tea encodes as "the terminal's default".
const ownCursor tea.CursorShape = -1

func (sc *screen) view(title string) tea.View {
	v := tea.NewView(strings.Join(sc.frame.rows, "\n"))
	v.KeyboardEnhancements.ReportAlternateKeys = true // for keyboard.Name
	v.WindowTitle = title
	v.ReportFocus = true
	v.AltScreen = sc.frame.otherScreen
	// A print leaves the cursor astray until the view changes. So it is hidden
	// for the print, and showing it is the change that brings it back.
	if sc.frame.caret != nil && len(sc.unprinted) == 0 {
		v.Cursor = &tea.Cursor{Position: *sc.frame.caret, Shape: ownCursor}
	}
	return v
}

// draw makes the next frame, and asks for a turn to print if there is anything.
func (sc *screen) draw(s *session, v scene, now time.Time) tea.Cmd {
	sc.unprinted = append(sc.unprinted, s.log.Final()...)
	var rows []string
	if v.page != nil { // also before it is shown, since keys need its measures
		rows = v.page.draw(s.log.Width, sc.height)
	}
	switch {
	case v.page != nil && v.page.shown():
		sc.frame = frame{rows: rows, otherScreen: true}
	case v.page != nil || sc.resizing.active:
		sc.frame = frame{rows: []string{" "}, caret: &tea.Position{}}
	default:
		sc.frame = sc.compose(s, &v, now)
		if sc.resizing.ended {
			sc.makeRoom()
		}
		if sc.needsScreen() {
			sc.frame = frame{rows: []string{" "}, caret: &tea.Position{}, printable: true}
		}
	}
	sc.resizing.ended = false
	if sc.asked || len(sc.unprinted) == 0 || !sc.frame.printable {
		return nil
	}
	sc.asked = true
	return func() tea.Msg { return printTurnMsg{} }
}

// filter sees a message just before the renderer does.
func (sc *screen) filter(_ tea.Model, msg tea.Msg) tea.Msg {
	switch msg := msg.(type) {
	case printTurnMsg:
		sc.asked = false
		if sc.frame.printable {
			return tea.Println(sc.take(sc.height - len(sc.frame.rows)))()
		}
	case tea.WindowSizeMsg:
		if sc.frame.caret != nil && !sc.resizing.active && (msg.Width < sc.width || msg.Height < sc.height) {
			sc.wipeFrame(msg.Width, msg.Height)
		}
	}
	return msg
}

// take returns the next rows to print, which fill at most room rows of the screen.
func (sc *screen) take(room int) string {
	var b strings.Builder
	out := colorprofile.Writer{Forward: &b, Profile: sc.colours} // the renderer does this only for the frame
	for used := 0; len(sc.unprinted) > 0; sc.unprinted = sc.unprinted[1:] {
		first := used == 0
		used += sc.rowsOf(sc.unprinted[0], sc.width)
		if used > room && !first {
			break
		}
		_, _ = out.WriteString(sc.unprinted[0] + "\n") // a builder never fails
	}
	return ansi.ResetStyle + strings.TrimSuffix(b.String(), "\n") // an empty print would be skipped
}

// needsScreen reports whether the next print has a long line that would garble the frame: one that
// is taller than the room above it, or has wide characters, whose rows the renderer may miscount.
func (sc *screen) needsScreen() bool {
	return slices.ContainsFunc(sc.unprinted[:min(len(sc.unprinted), sc.height)], func(row string) bool {
		rows := sc.rowsOf(row, sc.width)
		return rows > 1 && (rows > sc.height-len(sc.frame.rows) || sc.measure.StringWidth(row) != utf8.RuneCountInString(ansi.Strip(row)))
	})
}

// rowsOf returns how many rows of a screen of this width a row of text takes.
func (sc *screen) rowsOf(row string, width int) int {
	return max(sc.measure.StringWidth(row)-1, 0)/width + 1
}

// settleTime is longer than the quarter of a second for which tmux keeps a new size to itself.
const settleTime = 300 * time.Millisecond

// resizing is a window that has shrunk, and may not be done. The frame stays away
// meanwhile: drawn for a width that is no longer true, it could not be erased again.
type resizing struct {
	active  bool
	ended   bool // since the last frame
	changes int
	above   int // rows of the frame above the cursor, as the terminal has wrapped them
	top     int // the row at which the frame began then; below zero, that was in the scrollback
}

func (r *resizing) cursorWasAt(row int) { r.top = row - r.above }

func (sc *screen) resize(width, height int) tea.Cmd {
	changed := width != sc.width || height != sc.height
	sc.width = width
	sc.height = height
	r := &sc.resizing
	if !r.active || !changed {
		return nil
	}
	r.changes++
	change := r.changes
	return after(settleTime, func() {
		if change == r.changes {
			r.active = false
			r.ended = true
		}
	})
}

// wipeFrame erases the frame from a window that has shrunk. The renderer would
// leave part of it, not knowing that the terminal has wrapped its rows.
func (sc *screen) wipeFrame(width, height int) {
	caret := *sc.frame.caret
	above := caret.X / width
	for _, row := range sc.frame.rows[:caret.Y] {
		above += sc.rowsOf(row, width)
	}
	sc.resizing = resizing{active: true, changes: sc.resizing.changes, above: above, top: height} // unless the terminal says otherwise
	// tmux copies the screen to its history when it is erased from the top left
	// corner. So this starts one column in, and a frame is not left to stand there.
	erase := "\r" + ansi.EraseEntireLine + ansi.CursorForward(1) + ansi.EraseScreenBelow + "\r"
	// The renderer reports a broken terminal.
	_, _ = io.WriteString(sc.terminal, ansi.RequestCursorPositionReport+ansi.CursorUp(above)+erase+strings.Repeat("\n", caret.Y))
}

// makeRoom is for the first frame after a resize. Any rows of the old one that got into the scrollback
// stay there: they could only be erased together with all that the user's shell has printed.
func (sc *screen) makeRoom() {
	if sc.resizing.top < 0 {
		sc.unprinted = append(sc.unprinted, text.Grey.Wrap(sc.width, "  (The resize left an old copy of the last rows above.)")...)
	}
	// Wrapping moves the frame up each time. Blank rows keep it clear of the top for the next.
	rows := len(sc.frame.rows)
	sc.unprinted = append(sc.unprinted, make([]string, max(min(rows, sc.height-rows)-max(sc.resizing.top, 0), 0))...)
}
