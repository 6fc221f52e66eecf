package tui

import (
	"context"
	"time"

	"github.com/midturn/midturn/internal/frontend/tui/chat"
)

// selection is the mode in which a queued input is selected. It outlives its input, so that a key meant for that one never hits another.
type selection struct {
	ui *ui
	id string
}

func selectLast(u *ui) {
	if q := u.session.queue; len(q) > 0 {
		u.modes.push(&selection{u, q[len(q)-1].ID})
	} else {
		u.problem = "nothing is queued"
	}
}

// press uses no letter: typing goes on in the editor.
func (p *selection) press(k key) bool {
	u := p.ui
	s := u.session
	switch at := s.queue.index(p.id); k.name {
	case "up":
		if at == 0 && len(u.roster) > 0 {
			u.modes.pop()
			pointAtAgent(u)
			break
		}
		p.moveTo(max(at-1, 0), len(s.queue) > 0)
	case "down":
		p.moveTo(at+1, at >= 0 && at+1 < len(s.queue))
	case "left", "shift+up":
		s.do(move(p.id, -1))
	case "right", "shift+down":
		s.do(move(p.id, 1))
	case "tab":
		s.do(switchQueue(p.id))
	case "esc", "ctrl+c":
		u.modes.pop()
	case "enter":
		u.modes.pop()
		openEdit(u, p.id)
	case "backspace", "delete", "ctrl+d":
		u.modes.pop()
		s.doFirst(func(ctx context.Context, l link) result {
			in, err := l.Remove(ctx, p.id)
			return result{err: tooLate(err), then: func() { u.history.Add(chat.Typed(in)) }}
		})
	case "ctrl+s":
		u.modes.pop()
		s.do(sendFirst(p.id))
	default:
		return s.scroll(k)
	}
	return true
}

// moveTo selects the input at an index, or ends the mode if there is none to go to.
func (p *selection) moveTo(at int, exists bool) {
	if exists {
		p.id = p.ui.session.queue[at].ID
	} else {
		p.ui.modes.pop()
	}
}

func (p *selection) hints(time.Time) []hint {
	if p.ui.session.queue.index(p.id) < 0 {
		return []hint{{"The selected input has left the queue.", ""}, {"esc", "back"}}
	}
	return []hint{{"↑↓", "select"}, {"esc", "back to the editor"}}
}

func (p *selection) show(v *scene) {
	v.dim = true
	v.selected = p.id
	v.queueHints = queueHints
	if p.ui.session.queue.index(p.id) >= 0 {
		v.queueHints = []hint{{"enter", "edit"}, {"bksp", "delete"}, {"←→", "move"}, {"tab", "switch queue"}, {"ctrl+s", "send now"}}
	}
}
