package tui

import (
	"context"
	"errors"
	"slices"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/frontend/tui/chat"
)

// queue is the session's queue as last published, and the user's place in it.
type queue struct {
	items []*waiting
	// selected is an id. It outlives its input, so that a key meant for that one never hits another.
	selected string
}

type waiting struct {
	*midturn.Accepted
	preview string // made when it is first in view
}

func (q *queue) set(lists ...[]*midturn.Accepted) {
	q.items = nil
	for _, in := range slices.Concat(lists...) {
		q.items = append(q.items, &waiting{Accepted: in})
	}
}

// index returns where the selected input is, or -1.
func (q *queue) index() int {
	return slices.IndexFunc(q.items, func(w *waiting) bool { return w.ID == q.selected })
}

func (q *queue) selectLast() { q.selected = q.items[len(q.items)-1].ID }

var errTooLate = errors.New("too late: that input is no longer queued")

func tooLate(err error) error {
	if errors.Is(err, midturn.ErrNotQueued) {
		return errTooLate
	}
	return err
}

// queueKey acts on the selected input. None of its keys is a letter: typing goes on in the editor.
func (m *model) queueKey(key string) bool {
	q := &m.queue
	id, at := q.selected, q.index()
	switch key {
	case "up":
		q.selected = ""
		if len(q.items) > 0 {
			q.selected = q.items[max(at-1, 0)].ID
		}
	case "down":
		q.selected = ""
		if at >= 0 && at+1 < len(q.items) {
			q.selected = q.items[at+1].ID
		}
	case "esc", "ctrl+c":
		q.selected = ""
	case "enter":
		q.selected = ""
		m.beginEdit(id)
	case "backspace", "delete", "ctrl+d":
		q.selected = ""
		m.remove(id)
	case "left", "shift+up":
		m.do(move(id, -1))
	case "right", "shift+down":
		m.do(move(id, 1))
	case "tab":
		m.do(switchQueue(id))
	case "ctrl+s":
		q.selected = ""
		m.do(sendFirst(id))
	default:
		return false
	}
	return true
}

func (m *model) remove(id string) {
	m.doFirst(func(ctx context.Context, s session) result {
		in, err := s.Remove(ctx, id)
		return result{err: tooLate(err), then: func() { m.history.Add(chat.Typed(in)) }}
	})
}

// siblings returns the inputs in the same queue as id, and its place among them or -1.
func siblings(s session, id string) ([]midturn.Accepted, int) {
	in, _ := s.Lookup(id)
	list := slices.DeleteFunc(s.Queue(), func(other midturn.Accepted) bool { return isFollowUp(other) != isFollowUp(in) })
	return list, slices.IndexFunc(list, func(other midturn.Accepted) bool { return other.ID == id })
}

func move(id string, direction int) action {
	return func(ctx context.Context, s session) result {
		list, at := siblings(s, id)
		if at < 0 {
			return result{err: errTooLate}
		}
		first := min(at, at+direction)
		if first < 0 || first+1 == len(list) {
			return result{}
		}
		_, err := s.Edit(ctx, list[first+1].ID, midturn.Change{Before: list[first].ID})
		return result{err: tooLate(err)}
	}
}

func switchQueue(id string) action {
	return func(ctx context.Context, s session) result {
		change := midturn.Change{Behavior: midturn.AsFollowUp}
		if in, _ := s.Lookup(id); isFollowUp(in) {
			change.Behavior = midturn.AsSteer
		}
		_, err := s.Edit(ctx, id, change)
		return result{err: tooLate(err)}
	}
}

// sendFirst sends one input now, ahead of the steering that waits.
func sendFirst(id string) action {
	return func(ctx context.Context, s session) result {
		if queue := s.Queue(); len(queue) > 0 && queue[0].ID != id && !isFollowUp(queue[0]) {
			// This fails only if one of the two was just delivered, which sendNow reports if it matters.
			_, _ = s.Edit(ctx, id, midturn.Change{Behavior: midturn.AsSteer, Before: queue[0].ID})
		}
		return result{err: sendNow(ctx, s, id, midturn.AsNow)}
	}
}
