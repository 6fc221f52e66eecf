package tui

import (
	"slices"

	"github.com/midturn/midturn/internal/frontend/tui/chat"
	"github.com/midturn/midturn/internal/frontend/tui/text"
)

// warning names the work that leaving would kill. It lasts until the next key.
type warning struct {
	doing, verb string
	again       string // a key that agrees, as Enter does
	goOn        func()
	doomed      []doomed
}

// doomed is something that runs, and would not outlast the session.
type doomed struct{ kind, title string }

// doomedWork asks the session, since something may have begun since the UI last looked.
func (m *model) doomedWork() (list []doomed) {
	s := m.feed.session
	for _, call := range s.Calls() {
		switch title := (chat.Job{RunningCall: call}).Title(); {
		case call.Background && (call.Ask == nil || s.Path == ""): // a session's file keeps an ask
			list = append(list, doomed{"job", title})
		case !call.Background && call.Ask == nil && !s.State().Waiting: // else it is in line behind an ask
			list = append(list, doomed{"command", title})
		}
	}
	commands := s.Owner.Leftovers()
	if m.shell != nil {
		commands = append(commands, m.shell.command)
	}
	for _, command := range commands {
		list = append(list, doomed{"command", "$ " + text.Line(command)})
	}
	return list
}

// warnOfWork goes on at once if none would be killed.
func (m *model) warnOfWork(w warning) {
	w.doomed = m.doomedWork()
	if len(w.doomed) == 0 {
		w.goOn()
		return
	}
	m.warning = &w
}

// answer reports whether the warning has used the key up.
func (w *warning) answer(key string) bool {
	if key == "enter" || key == w.again {
		w.goOn()
		return true
	}
	return closes(key)
}

func (w *warning) rows(width, height int) []string {
	kind := "job"
	if slices.ContainsFunc(w.doomed, func(d doomed) bool { return d.kind != kind }) {
		kind = "command"
	}
	rows := text.Amber.Wrap(width, w.doing+" kills "+text.Count(len(w.doomed), kind)+":")
	for i, d := range w.doomed {
		if left := len(w.doomed) - i; left > 1 && len(rows)+1 >= height {
			return append(rows, text.Grey.Paint("  … and "+text.Count(left, "other")))
		}
		rows = append(rows, text.Cut("  "+d.title, width))
	}
	return rows
}
