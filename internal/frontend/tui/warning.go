package tui

import (
	"slices"
	"time"

	"github.com/midturn/midturn/internal/frontend/tui/chat"
	"github.com/midturn/midturn/internal/frontend/tui/text"
)

// warning is the mode that names the work that leaving would kill. It lasts until the next key.
type warning struct {
	ui          *ui
	doing, verb string
	again       string // a key that agrees, as Enter does
	goOn        func()
	doomed      []doomed
}

// doomed is something that runs, and would not outlast the session.
type doomed struct{ kind, title string }

// doomedWork asks the session, since something may have begun since the UI last looked.
func (s *session) doomedWork() (list []doomed) {
	for _, call := range s.link.Calls() {
		switch title := (chat.Job{RunningCall: call}).Title(); {
		case call.Background && (call.Ask == nil || s.link.Path == ""): // a session's file keeps an ask
			list = append(list, doomed{"job", title})
		case !call.Background && call.Ask == nil && !s.link.State().Waiting: // else it is in line behind an ask
			list = append(list, doomed{"command", title})
		}
	}
	commands := s.link.Owner.Leftovers()
	if s.shell != nil {
		commands = append(commands, s.shell.command)
	}
	for _, command := range commands {
		list = append(list, doomed{"command", "$ " + text.Line(command)})
	}
	return list
}

// warnOfWork goes on at once if none would be killed.
func warnOfWork(w warning) {
	if w.doomed = w.ui.session.doomedWork(); len(w.doomed) > 0 {
		w.ui.modes.push(&w)
	} else {
		w.goOn()
	}
}

func (w *warning) press(k key) bool {
	w.ui.guardWork(k)
	switch {
	case k.name == "enter" || k.name == w.again:
		w.ui.modes.pop()
		w.goOn()
	case k.closes():
		w.ui.modes.pop()
	default:
		return false
	}
	return true
}

func (w *warning) hints(time.Time) []hint {
	return []hint{{"enter", w.verb + " anyway"}, {"esc", "stay"}}
}

func (w *warning) show(v *scene) { v.list = w.draw }

func (w *warning) draw(width, height int) []string {
	kind := "job"
	if slices.ContainsFunc(w.doomed, func(d doomed) bool { return d.kind != kind }) {
		kind = "command"
	}
	rows := text.Prefix("  ", text.Amber.Wrap(width-2, w.doing+" kills "+text.Count(len(w.doomed), kind)+":"))
	for i, d := range w.doomed {
		if left := len(w.doomed) - i; left > 1 && len(rows)+1 >= height {
			return append(rows, text.Grey.Paint("    … and "+text.Count(left, "other")))
		}
		rows = append(rows, text.Cut("    "+d.title, width))
	}
	return rows
}
