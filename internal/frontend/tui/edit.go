package tui

import (
	"context"
	"fmt"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/frontend/tui/chat"
	"github.com/midturn/midturn/internal/frontend/tui/editor"
)

// edit is a queued input in the editor. It keeps its place meanwhile, and holds up those behind it.
type edit struct {
	original midturn.Accepted
	aside    *editor.Editor // with the user's draft
	opened   editor.Snapshot
}

func (m *model) beginEdit(id string) {
	m.doFirst(func(ctx context.Context, s session) result {
		in, err := private.Of(s).BeginEdit(ctx, id)
		if err != nil {
			return result{err: tooLate(err)}
		}
		return result{then: func() {
			fork := m.editor.Fork(chat.Typed(in))
			m.editing, m.editor = &edit{in, m.editor, fork.Snapshot()}, fork
		}}
	})
}

// saveEdit changes the input. Enter leaves it in its queue; the other send keys mean what they always do.
func (m *model) saveEdit(key midturn.Behavior) {
	d := m.editor.Draft()
	if c, isCommand := findCommand(m.editor.Opening()); isCommand {
		m.problem = "not saved: /" + c.name + " is a command, and cannot wait in the queue"
		return
	}
	if opening := m.editor.Opening(); m.unknownCommand(opening) {
		m.problem = "not saved: " + errUnknownCommand(opening).Error()
		return
	}
	if d.Blank() {
		m.problem = "not saved: it is empty. To delete it, press esc, select it and press backspace"
		return
	}
	change := midturn.Change{Text: &d.Text, Images: &d.Images}
	if key != midturn.AsSteer {
		change.Behavior = key
	}
	id := m.closeEdit()
	m.do(func(ctx context.Context, s session) result {
		defer private.Of(s).EndEdit(id)
		if _, err := s.Edit(s.ticket.In(ctx), id, change); err != nil {
			return result{back: []editor.Draft{d}, err: fmt.Errorf("not saved: %w", tooLate(err))}
		}
		if urgent(key) {
			return result{err: s.Resume(ctx)}
		}
		return result{}
	})
}

func (m *model) cancelEdit() {
	m.history.Add(m.editor.Draft())
	id := m.closeEdit()
	m.do(func(_ context.Context, s session) result {
		private.Of(s).EndEdit(id)
		return result{}
	})
}

// closeEdit gives the user's draft back to the editor, and returns the id of the input that was there.
func (m *model) closeEdit() string {
	e := m.editing
	m.editing, m.editor = nil, e.aside
	return e.original.ID
}
