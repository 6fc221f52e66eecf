package tui

import (
	"slices"

	"github.com/midturn/midturn/internal/frontend/tui/chat"
	"github.com/midturn/midturn/internal/frontend/tui/text"
)

// warning names the jobs that leaving would kill. It lasts until the next key.
type warning struct {
	doing, verb string
	again       string // a key that agrees, as Enter does
	goOn        func()
	jobs        []chat.Job
}

// doomedJobs returns those that leaving would kill. It asks the session, since one may have begun since the UI last looked.
func (m *model) doomedJobs() []chat.Job {
	jobs := chat.Jobs(m.feed.session.Calls())
	if m.feed.session.Path == "" {
		return jobs
	}
	return slices.DeleteFunc(jobs, chat.Job.Asks) // the session's file keeps them
}

// warnOfJobs goes on at once if there are none.
func (m *model) warnOfJobs(w warning) {
	w.jobs = m.doomedJobs()
	if len(w.jobs) == 0 {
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
	rows := text.Amber.Wrap(width, w.doing+" kills "+text.Count(len(w.jobs), "job")+":")
	for i, job := range w.jobs {
		if left := len(w.jobs) - i; left > 1 && len(rows)+1 >= height {
			return append(rows, text.Grey.Paint("  … and "+text.Count(left, "other")))
		}
		rows = append(rows, text.Cut("  "+job.Title(), width))
	}
	return rows
}
