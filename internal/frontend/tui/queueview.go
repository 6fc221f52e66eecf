package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/frontend/tui/chat"
	"github.com/midturn/midturn/internal/frontend/tui/editor"
	"github.com/midturn/midturn/internal/frontend/tui/text"
)

const (
	kindWidth = len("follow-up  ")
	// oneRowWidth is the width from which an input and its time share a row.
	oneRowWidth = 96
	// widestRow keeps the two near enough to be read together.
	widestRow = 120
)

// queueRows draws the queue in at most room rows, with the selected input among them.
func (m *model) queueRows(now time.Time, room int) []string {
	items, selected := m.queue.items, m.queue.index()
	if len(items) == 0 {
		return nil
	}
	hints := text.Prefix("  ", hintRows(m.queueHints(), m.log.Width-2))
	room -= len(hints)
	each := 2
	if m.log.Width >= oneRowWidth || 2*len(items) > room {
		each = 1
	}
	count := len(items)
	if count*each > max(room, 1) {
		count = max(room-1, 1)
	}
	first := max(selected-count+1, 0)
	var rows []string
	for i := first; i < first+count; i++ {
		rows = append(rows, m.queueItem(items[i], m.when(i, now), i == selected, each)...)
	}
	if count < len(items) {
		rows = append(rows, text.Grey.Paint(fmt.Sprintf("  … %d to %d of %d", first+1, first+count, len(items))))
	}
	return append(rows, hints...)
}

func (m *model) queueItem(w *waiting, when string, selected bool, rows int) []string {
	if w.preview == "" {
		w.preview = preview(m.editor, *w.Accepted)
	}
	name, colour := chat.Kind(w.Behavior)
	bar := colour.Paint("┆") + " " // it is drawn solid once the input is delivered
	mark, style, whenStyle := bar, text.Plain, colour
	if selected {
		mark, style = colour.Paint("▸ "), text.Reverse
	}
	if strings.HasPrefix(when, "held") {
		whenStyle = text.Amber
	}
	row, width := mark+colour.Paint(text.Pad(name, kindWidth)), min(m.log.Width, widestRow)
	if sender := chat.Sender(w.Accepted); sender != "" {
		row += text.Grey.Paint(text.Cut(sender, 16) + ": ")
	}
	row += style.Paint(w.preview)
	if rows == 1 {
		return []string{text.Spread(row, whenStyle.Paint(text.Cut(when, width/2)), width)}
	}
	return []string{text.Cut(row, width), text.Cut(text.Pad(bar, 2+kindWidth)+whenStyle.Paint(when), width)}
}

func preview(e *editor.Editor, in midturn.Accepted) string {
	var b strings.Builder
	for _, span := range e.Spans(chat.Typed(in)) {
		b.WriteString(span.Text)
	}
	return text.Line(b.String())
}

// when says when the input at index i will be delivered.
func (m *model) when(i int, now time.Time) string {
	items, s := m.queue.items, m.state
	followUp := isFollowUp(*items[i].Accepted)
	first := i == 0 || isFollowUp(*items[i-1].Accepted) != followUp
	edited := slices.IndexFunc(items, func(w *waiting) bool { return m.editing != nil && w.ID == m.editing.original.ID })
	switch {
	case i == edited:
		return "held: being edited"
	case edited >= 0 && i > edited:
		return "held: behind the edit"
	case !s.Busy():
		return "held: " + whyHeld(s.Stopped)
	case s.Pausing:
		return "held: pausing after this turn"
	case !s.Running && i == 0:
		return "after compacting"
	case followUp && (first || s.FollowUpMode == midturn.All):
		return m.endOfTask()
	case followUp:
		return "when the one above is done"
	case m.urgentFrom(i) && !s.Compacting:
		return "now"
	case first || s.SteeringMode == midturn.All:
		return m.nextRequest(now)
	}
	return "one turn after the one above"
}

// urgentFrom reports whether an urgent input waits at or behind index i, and so takes it along.
func (m *model) urgentFrom(i int) bool {
	for _, w := range m.queue.items[i:] {
		if urgent(w.Behavior) {
			return true
		}
	}
	return false
}

func (m *model) endOfTask() string {
	switch jobs := m.awaitedJobs(); {
	case jobs == 1:
		return "when the job and the task are done"
	case jobs > 1:
		return "when the jobs and the task are done"
	}
	return "when the task is done"
}

// nextRequest says what stands between now and the next request to the model.
func (m *model) nextRequest(now time.Time) string {
	switch calls := m.log.Running(); {
	case m.state.Compacting:
		return "after compacting"
	case m.state.Retrying:
		return "with the retry, in " + m.retry.left(now)
	case m.onlyJobs():
		return "now"
	case m.turnWaits():
		return "after your answer; ctrl+s sends now"
	case len(calls) == 1:
		return fmt.Sprintf("after `%s`, running %s", text.Cut(calls[0].Title(), 24), text.Duration(now.Sub(calls[0].Started)))
	case len(calls) > 1:
		return fmt.Sprintf("after %d tool calls, running %s", len(calls), text.Duration(now.Sub(calls[0].Started)))
	}
	return "after this reply and its tools"
}

func (r retry) left(now time.Time) string {
	return text.Duration(r.due.Sub(now) + time.Second - 1) // rounded up
}

func whyHeld(reason midturn.Reason) string {
	switch reason {
	case midturn.Failed:
		return "request failed"
	case midturn.Paused:
		return "paused"
	case midturn.Limited:
		return "limit reached"
	case midturn.Aborted:
		return "stopped"
	case midturn.Closed:
		return "midturn was closed"
	case midturn.Crashed:
		return "midturn crashed"
	}
	return "nothing is running"
}
