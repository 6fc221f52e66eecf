package tui

import (
	"context"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/frontend/tui/chat"
	"github.com/midturn/midturn/internal/frontend/tui/editor"
	"github.com/midturn/midturn/internal/frontend/tui/text"
)

// edit is the mode in which a queued input is rewritten. The input keeps its place meanwhile, and holds up those behind it.
// It has an editor of its own, so the user's draft and whatever is handed back stay apart from it.
type edit struct {
	writing
	original midturn.Accepted
	opened   editor.Snapshot
	outdated error // why it can no longer be saved
}

func openEdit(u *ui, id string) {
	u.session.doFirst(func(ctx context.Context, s link) result {
		in, err := private.Of(s).BeginEdit(ctx, id)
		if err != nil {
			return result{err: tooLate(err)}
		}
		return result{then: func() {
			fork := u.composer.editor.Fork(chat.Typed(in))
			u.modes.push(&edit{writing: newWriting(u, fork), original: in, opened: fork.Snapshot()})
		}}
	})
}

func (e *edit) press(k key) bool {
	switch u := e.ui; {
	case e.pressFirst(k), u.keys.guard.blocks(k):
	case sendKeys[k.name] != "":
		e.save(sendKeys[k.name])
	case k.closes():
		u.history.Add(e.editor.Draft())
		u.modes.pop()
		e.release()
	case directions[k.name] != 0:
		e.editor.Move(directions[k.name])
	default:
		e.pressLast(k)
	}
	return true
}

// release lets the input, and those behind it, be delivered again.
func (e *edit) release() {
	e.ui.session.do(func(_ context.Context, s link) result {
		private.Of(s).EndEdit(e.original.ID)
		return result{}
	})
}

// refresh gives way to what was done to the input elsewhere. Whoever did that may be far from this terminal.
func (e *edit) refresh() {
	if e.outdated != nil {
		return
	}
	if e.outdated = e.ui.session.link.checkUnchanged(e.original); e.outdated != nil {
		e.release()
	}
}

func (e *edit) untouched() bool { return e.editor.Snapshot().Same(e.opened) }

func (e *edit) save(behavior midturn.Behavior) {
	u := e.ui
	opening := e.editor.Opening()
	switch c, isCommand := findCommand(u.session.workspace, opening); {
	case e.outdated != nil && e.untouched(): // in the editor it would be a second copy
		u.modes.pop()
		u.problem = e.outdated.Error()
	case isCommand:
		u.problem = "not saved: /" + c.name + " is a command, and cannot wait in the queue"
	case unknownCommand(u.session.workspace, opening):
		u.problem = "not saved: " + errUnknownCommand(opening).Error()
	case e.editor.Draft().Blank():
		u.problem = "not saved: it is empty. To delete it, press esc, select it and press backspace"
	default:
		u.modes.pop()
		u.session.do(saveEdit(e.original, e.editor.Draft(), behavior))
	}
}

func (e *edit) hints(time.Time) []hint {
	if e.menu.open() {
		return menuHints
	}
	if e.outdated != nil {
		return []hint{{"enter", "keep your change in the editor"}, {"esc", "cancel"}}
	}
	return []hint{{"enter", "save"}, {"ctrl+s", "send now"}, {"esc", "cancel"}}
}

func (e *edit) show(v *scene) {
	e.writing.show(v)
	if e.outdated != nil {
		v.label = text.Amber.Paint("Editing " + e.outdated.Error())
		return
	}
	name, colour := chat.Kind(e.original.Behavior)
	v.label = colour.Paint("Editing this "+name) + text.Grey.Paint(" · it keeps its place")
	v.edited = e.original.ID
}

func (e *edit) unsent() unsent {
	if e.untouched() {
		return unsent{} // the queue has that
	}
	return unsent{e.editor.Snapshot(), e.ui.composer.agent}
}
