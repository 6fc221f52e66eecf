package tui

import (
	"context"
	"fmt"
	"slices"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/frontend/tui/chat"
	"github.com/midturn/midturn/internal/frontend/tui/editor"
)

// edit is an input that was taken out of the queue, so that it is never delivered half-edited.
type edit struct {
	original midturn.Accepted
	ahead    []midturn.Accepted // of it, in its queue
	wasHeld  bool
	aside    *editor.Editor // with the user's draft
}

func (m *model) beginEdit(id string) {
	m.doFirst(func(ctx context.Context, s session) result {
		list, at := siblings(s, id)
		wasHeld := !s.State().Busy()
		in, err := s.Remove(ctx, id)
		if err != nil {
			return result{err: tooLate(err)}
		}
		return result{taken: &edit{original: in, ahead: list[:max(at, 0)], wasHeld: wasHeld}}
	})
}

func (m *model) openEdit(e *edit) {
	e.aside, m.editing, m.editor = m.editor, e, m.editor.Fork(chat.Typed(e.original))
}

// saveEdit puts the input back. Enter leaves it in its queue; the other send keys mean what they always do.
func (m *model) saveEdit(key midturn.Behavior) {
	d := m.editor.Draft()
	if c, isCommand := findCommand(m.editor.Opening()); isCommand {
		m.problem = "not saved: /" + c.name + " is a command, and cannot wait in the queue"
		return
	}
	if d.Blank() {
		m.problem = "not saved: it is empty. To delete it, press esc, select it and press backspace"
		return
	}
	if key == midturn.AsSteer && isFollowUp(m.editing.original) {
		key = midturn.AsFollowUp
	}
	m.endEdit(d, key)
}

func (m *model) cancelEdit() {
	behavior := midturn.AsSteer
	if isFollowUp(m.editing.original) {
		behavior = midturn.AsFollowUp
	}
	m.history.Add(m.editor.Draft())
	m.endEdit(chat.Typed(m.editing.original), behavior)
}

func (m *model) endEdit(d editor.Draft, behavior midturn.Behavior) {
	e := m.editing
	m.editing, m.editor = nil, e.aside
	in := midturn.Input{Text: d.Text, Images: d.Images, Behavior: behavior, Source: e.original.Source, Meta: e.original.Meta}
	if behavior == midturn.AsInterrupt {
		m.send(in)
		return
	}
	mayStart := !e.wasHeld && !m.quit
	m.do(func(ctx context.Context, s session) result {
		enqueue := s.Steer // not Send, which would start a run that the user has paused
		if behavior == midturn.AsFollowUp {
			enqueue = s.FollowUp
		}
		receipt, err := enqueue(ctx, in)
		if err != nil {
			return result{back: []editor.Draft{d}, err: fmt.Errorf("not put back in the queue: %w", err)}
		}
		if isFollowUp(e.original) == (behavior == midturn.AsFollowUp) {
			e.restorePlace(ctx, s, receipt.ID)
		}
		if state := s.State(); mayStart && !state.Busy() && state.Stopped == midturn.Done && state.Queued > 0 {
			return result{err: s.Resume(ctx)} // the run ended only for want of this input
		}
		return result{}
	})
}

// restorePlace moves an input before the first that was not ahead of it.
func (e *edit) restorePlace(ctx context.Context, s session, id string) {
	list, at := siblings(s, id)
	for _, other := range list[:max(at, 0)] {
		if slices.ContainsFunc(e.ahead, func(ahead midturn.Accepted) bool { return ahead.ID == other.ID }) {
			continue
		}
		if _, err := s.Edit(ctx, id, midturn.Change{Before: other.ID}); err == nil {
			return
		}
	}
}
