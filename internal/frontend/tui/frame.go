package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/midturn/midturn/internal/frontend/tui/text"
)

// frame is all that is drawn again when something changes. Its size depends on
// the screen, never on the length of the conversation.
type frame struct {
	rows        []string
	caret       *tea.Position
	otherScreen bool
	printable   bool // rows may be printed above it
}

// drawnWork is the agents and the jobs. It is good until news or a clock's tick, so typing does not draw them again.
type drawnWork struct {
	rows        []string
	width, room int
	pointed     *agent
}

// draw gives the agents up to half of the room, and the jobs a third of the rest.
func (w *drawnWork) draw(s *session, v *scene, now time.Time, width, room int) []string {
	if w.width != width || w.room != room || w.pointed != v.pointed {
		agents := v.agents.draw(v.pointed, width, max(room/2, 1))
		jobs := s.plainJobs().draw(now, width, max((room-len(agents))/3, 1))
		*w = drawnWork{append(agents, jobs...), width, room, v.pointed}
	}
	return w.rows
}

// leastAskRows are kept for an ask, lest a low window show all but that.
const leastAskRows = 5

// compose shares out the screen: first to the editor and what is under it, and last to the conversation.
func (sc *screen) compose(s *session, v *scene, now time.Time) frame {
	width := s.log.Width
	room := max(sc.height-1, 1) // a row is left for printing
	box, caret := sc.box(v, width, max(room/3, 1))
	var kept int
	if s.asks.shown != nil {
		kept = leastAskRows
	}
	hints := text.Prefix("  ", hintRows(v.hints, width-2))
	if kept > 0 && room-len(box)-len(hints) < kept+2 { // the footer and the queue need a row each
		hints = hints[:min(len(hints), 1)]
	}
	below := slices.Concat(v.below(width, max(room/3, 2)), hints, []string{"  " + s.footer(width-2)})
	left := room - len(box) - len(below)
	work := sc.work.draw(s, v, now, width, left-kept)
	left -= len(work)
	queue := queueView{s, v, now}.draw(width, max(min(left-kept, room/2), 1))
	left -= len(queue)
	aside := s.aside.draw(width-2, min(left, room/2))
	left -= len(aside)
	ask := s.asks.draw(s, v.answering, width-2, left)
	above := slices.Concat(s.log.Live(now, left-len(ask)), aside, ask, work, queue)

	rows := slices.Concat(above, box, below)
	caret.Y += len(above)
	if excess := len(rows) - room; excess > 0 { // a tiny window keeps what is near the caret
		top := min(excess, caret.Y)
		rows = rows[top : top+room]
		caret.Y -= top
	}
	for i, row := range rows {
		rows[i] = sc.measure.Truncate(row, sc.width, "")
	}
	return frame{rows: rows, caret: &caret, printable: true}
}

// box draws the editor that has the caret, between two rules.
func (sc *screen) box(v *scene, width, height int) ([]string, tea.Position) {
	mark := strings.TrimPrefix(v.addressee+" › ", " ")
	v.editor.SetWidth(width - text.Width(mark))
	e := v.editor.View(height)
	markStyle := text.Blue
	if v.dim {
		markStyle = text.Grey
	}
	var more string
	if e.Above+e.Below > 0 {
		more = text.Grey.Paint(fmt.Sprintf("%d above, %d below", e.Above, e.Below))
	}
	rows := slices.Concat([]string{rule(v.label, width)}, text.Hang(markStyle.Paint(mark), e.Rows), []string{rule(more, width)})
	return rows, tea.Position{X: min(text.Width(mark)+sc.measure.StringWidth(e.Before), sc.width-1), Y: e.Row + 1}
}

// below draws what stands between the editor and the hints. A problem and a list get at most height rows each.
func (v *scene) below(width, height int) (rows []string) {
	if v.problem != "" {
		rows = text.Red.Wrap(width-2, "✗ "+v.problem)
		rows = text.Prefix("  ", rows[:min(len(rows), height)])
	}
	if v.list != nil {
		rows = append(rows, v.list(width, height)...)
	}
	return rows
}

func rule(label string, width int) string {
	if label != "" {
		label = text.Grey.Paint("─") + " " + text.Cut(label, width-4) + " "
	}
	return label + text.Grey.Paint(strings.Repeat("─", max(width-text.Width(label), 0)))
}

// boxed draws rows with an edge to their left.
func boxed(colour text.Style, head string, rows []string, foot string) []string {
	return slices.Concat([]string{colour.Paint("╭ ") + head}, text.Prefix(colour.Paint("│")+" ", rows), []string{colour.Paint("╰ ") + foot})
}

type hint struct{ key, action string }

// hintRows fills rows with whole hints, and moves them closer if that saves a row.
func hintRows(hints []hint, width int) []string {
	rows := fillRows(hints, "   ", width)
	if tight := fillRows(hints, "  ", width); len(tight) < len(rows) {
		return tight
	}
	return rows
}

func fillRows(hints []hint, gap string, width int) []string {
	var rows []string
	for _, h := range hints {
		piece := h.key + " " + text.Grey.Paint(h.action)
		if n := len(rows); n > 0 && text.Width(rows[n-1]+gap+piece) <= width {
			rows[n-1] += gap + piece
		} else {
			rows = append(rows, piece)
		}
	}
	return rows
}

// window is the part in view of a box whose rows may not fit.
type window struct{ top, page int }

// scroll reports whether the key is one that scrolls.
func (w *window) scroll(key string) bool {
	switch key {
	case "pgup":
		w.top -= w.page
	case "pgdown":
		w.top += w.page
	default:
		return false
	}
	return true
}

// resize shows as many of total rows as there is room for, and at least one.
func (w *window) resize(room, total int) { w.page = min(max(room, 1), total) }

// clamp keeps the window within total rows, and returns how many are below it.
func (w *window) clamp(total int) (below int) {
	w.top = max(min(w.top, total-w.page), 0)
	return total - w.top - w.page
}
