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

// compose shares out the screen: first to the editor and what is under it, and last to the conversation.
// An ask is never pushed off it, and a long one leaves a part to what the model has said before it.
func (sc *screen) compose(s *session, v *scene, now time.Time) frame {
	width := s.log.Width
	room := max(sc.height-1, 1) // a row is left for printing
	ask := s.asks.height(width - 2)
	kept := min(ask.whole, roomyAskRows)
	box, caret := sc.box(v, width, max(min(room/3, room-kept-around), 1))
	list := v.below(width, max(room/3, 2))
	hints := text.Prefix("  ", hintRows(v.hints, width-2))
	footer := []string{"  " + s.footer(v.web, width-2)}
	left := room - len(box) - len(list) - len(hints) - len(footer)
	work := sc.work.draw(s, v, now, width, left-kept)
	left -= len(work)
	queue := queueView{s, v, now}.draw(width, max(min(left-kept, room/2), 1))
	left -= len(queue)
	aside := s.aside.draw(width-2, min(left-ask.least, room/2))
	left -= len(aside)

	hints, moreHints := hints[:min(len(hints), 1)], hints[min(len(hints), 1):]
	upperRule, editor, lowerRule := box[:1], box[1:len(box)-1], box[len(box)-1:]
	if ask.least > 0 && v.selected == "" && v.pointed == nil { // a low window does without these, one after another
		for _, part := range []*[]string{&moreHints, &footer, &lowerRule, &work, &queue, &upperRule} {
			if left < ask.least {
				left += len(*part)
				*part = nil
			}
		}
	}
	caret.Y += len(upperRule) - 1

	above := slices.Concat(turnAndAsk(s, v, now, left, aside), work, queue)
	rows := slices.Concat(above, upperRule, editor, lowerRule, list, hints, moreHints, footer)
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

// around counts the editor's two rules, a row of hints and the footer.
const around = 4

// turnAndAsk draws what is under way, a side question, and the ask in view. The first and the last share room rows with
// what the turn has printed already, which only a lower frame keeps on screen.
func turnAndAsk(s *session, v *scene, now time.Time, room int, aside []string) []string {
	width := s.log.Width - 2
	wanted := s.asks.height(width).whole
	share := max(room-min(wanted, max(roomyAskRows, room*3/5)), 0)
	var printed int
	if wanted > 0 || s.log.Calling() { // a call that is about to ask would push it off, and it does not come back
		printed = min(s.log.PrintedInTurn(), share, room/3)
	}
	spared := printed
	if s.log.Replying() { // its newest words come first
		spared = 0
	}
	live := s.log.Live(now, share-spared)
	return slices.Concat(live, aside, s.asks.draw(s, v.answering, width, room-min(len(live)+printed, share)))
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
		rows = fillRow(rows, gap, h.key+" "+text.Grey.Paint(h.action), width)
	}
	return rows
}

// fillRow adds a piece to the last row, or if it does not fit there begins another.
func fillRow(rows []string, gap, piece string, width int) []string {
	if n := len(rows); n > 0 && text.Width(rows[n-1]+gap+piece) <= width {
		rows[n-1] += gap + piece
		return rows
	}
	return append(rows, piece)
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
