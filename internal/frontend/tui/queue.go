package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/frontend/tui/chat"
	"github.com/midturn/midturn/internal/frontend/tui/text"
	"github.com/midturn/midturn/internal/wire"
)

// queue is the session's queue as last published, in the order of delivery.
type queue []*waiting

type waiting struct {
	*midturn.Accepted
	preview string // made when it is first in view
}

func (q *queue) add(inputs ...*midturn.Accepted) {
	for _, in := range inputs {
		*q = append(*q, &waiting{Accepted: in})
	}
}

// index returns where an input is, or -1.
func (q queue) index(id string) int {
	return slices.IndexFunc(q, func(w *waiting) bool { return w.ID == id })
}

const (
	kindWidth = len("follow-up  ")
	// oneRowWidth is the width from which an input and its time share a row.
	oneRowWidth = 96
	// widestRow keeps the two near enough to be read together.
	widestRow = 120
)

// queueView draws a session's queue for one frame.
type queueView struct {
	s   *session
	v   *scene
	now time.Time
}

// draw fills at most room rows, with the selected input among them.
func (q queueView) draw(width, room int) []string {
	items := q.s.queue
	if len(items) == 0 {
		return nil
	}
	hints := text.Prefix("  ", hintRows(q.v.queueHints, width-2))
	room -= len(hints)
	each := 2
	if width >= oneRowWidth || 2*len(items) > room {
		each = 1
	}
	shown := len(items)
	if shown*each > max(room, 1) {
		shown = max(room-1, 1)
	}
	first := max(items.index(q.v.selected)-shown+1, 0)
	var rows []string
	for i := first; i < first+shown; i++ {
		rows = append(rows, q.item(i, min(width, widestRow), each)...)
	}
	if shown < len(items) {
		rows = append(rows, text.Grey.Paint(fmt.Sprintf("  … %d to %d of %d", first+1, first+shown, len(items))))
	}
	return append(rows, hints...)
}

func (q queueView) item(i, width, rows int) []string {
	w := q.s.queue[i]
	if w.preview == "" {
		var b strings.Builder
		for _, span := range q.v.folds.Spans(chat.Typed(*w.Accepted)) {
			b.WriteString(span.Text)
		}
		w.preview = text.Line(b.String())
	}
	name, colour := chat.Kind(w.Behavior)
	bar := colour.Paint("┆") + " " // it is drawn solid once the input is delivered
	row := bar
	style := text.Plain
	if w.ID == q.v.selected {
		row = colour.Paint("▸ ")
		style = text.Reverse
	}
	row += colour.Paint(text.Pad(name, kindWidth))
	if sender := chat.Sender(w.Accepted); sender != "" {
		row += text.Grey.Paint(text.Cut(sender, 16) + ": ")
	}
	row += style.Paint(w.preview)
	when := q.when(i)
	if why := q.heldFor(i); why != "" {
		when = "held: " + why
		colour = text.Amber
	}
	if rows == 1 {
		return []string{text.Spread(row, colour.Paint(text.Cut(when, width/2)), width)}
	}
	return []string{text.Cut(row, width), text.Cut(text.Pad(bar, 2+kindWidth)+colour.Paint(when), width)}
}

// heldFor says why the input at index i will not be delivered by itself, or is empty.
func (q queueView) heldFor(i int) string {
	switch edited := q.s.queue.index(q.v.edited); {
	case i == edited:
		return "being edited"
	case edited >= 0 && i > edited:
		return "behind the edit"
	case q.s.ended():
		return "this agent has ended"
	case q.s.agent.State == midturn.ChildQueued:
	case !wire.Working(q.s.state):
		return whyHeld(q.s.state.Stopped)
	case q.s.state.Pausing:
		return "pausing after this turn"
	}
	return ""
}

// when says when the input at index i will be delivered, unless it is held.
func (q queueView) when(i int) string {
	items := q.s.queue
	followUp := isFollowUp(*items[i].Accepted)
	first := i == 0 || isFollowUp(*items[i-1].Accepted) != followUp
	switch s := q.s.state; {
	case q.s.agent.State == midturn.ChildQueued:
		return "once it has its turn"
	case !s.Running && i == 0:
		return "after compacting"
	case followUp && (first || s.FollowUpMode == midturn.All):
		return endOfTask(q.s.jobs.awaited())
	case followUp:
		return "when the one above is done"
	case !s.Compacting && slices.ContainsFunc(items[i:], func(w *waiting) bool { return urgent(w.Behavior) }): // it takes this one along
		return "now"
	case first || s.SteeringMode == midturn.All:
		return q.nextRequest()
	}
	return "one turn after the one above"
}

func endOfTask(jobs int) string {
	switch jobs {
	case 0:
		return "when the task is done"
	case 1:
		return "when the job and the task are done"
	}
	return "when the jobs and the task are done"
}

// nextRequest says what stands between now and the next request to the model.
func (q queueView) nextRequest() string {
	switch calls := q.s.log.Running(); {
	case q.s.state.Compacting:
		return "after compacting"
	case q.s.state.Retrying:
		return "with the retry, in " + q.s.retry.left(q.now)
	case q.s.onlyJobs():
		return "now"
	case q.s.blocked():
		return "after your answer; ctrl+s sends now"
	case q.s.onlyAgents():
		return "after " + text.Count(q.s.awaitedAgents(), "agent") + "; ctrl+s sends now"
	case len(calls) == 1:
		return fmt.Sprintf("after `%s`, running %s", text.Cut(calls[0].Title(), 24), text.Duration(q.now.Sub(calls[0].Started)))
	case len(calls) > 1:
		return fmt.Sprintf("after %d tool calls, running %s", len(calls), text.Duration(q.now.Sub(calls[0].Started)))
	}
	return "after this reply and its tools"
}
