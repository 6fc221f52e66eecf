package tui

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/frontend/tui/chat"
	"github.com/midturn/midturn/internal/frontend/tui/text"
)

// awaitedJobs counts the jobs that are part of the work: a run waits for them, and Esc kills them.
func (m *model) awaitedJobs() int {
	return m.countJobs(func(job *chat.Job) bool { return !job.Detached })
}

func (m *model) countJobs(counts func(*chat.Job) bool) (n int) {
	for i := range m.jobs {
		if counts(&m.jobs[i]) {
			n++
		}
	}
	return n
}

// onlyJobs reports whether the run has nothing to do but wait for its jobs.
func (m *model) onlyJobs() bool {
	s := m.state
	return s.Running && !s.Compacting && !s.Retrying && !m.log.InTurn() && m.awaitedJobs() > 0
}

// drawnJobs is good until news or a clock's tick, so a key does not draw the jobs again.
type drawnJobs struct {
	rows        []string
	width, room int
}

// jobRows draws the jobs in at most room rows.
func (m *model) jobRows(now time.Time, room int) []string {
	if d := m.drawnJobs; d.width != m.log.Width || d.room != room {
		m.drawnJobs = drawnJobs{m.drawJobs(now, room), m.log.Width, room}
	}
	return m.drawnJobs.rows
}

func (m *model) drawJobs(now time.Time, room int) (rows []string) {
	const mostRows = 6
	room = min(room, mostRows)
	shown := m.jobs
	if len(shown) > room {
		shown = shown[:room-1]
	}
	width := min(m.log.Width, widestRow)
	for _, job := range shown {
		kind := "job"
		if job.Detached {
			kind = "detached"
		}
		head := chat.JobMark() + " " + text.Teal.Paint(text.Pad(kind, kindWidth))
		age := text.Teal.Paint(" · " + text.Duration(now.Sub(job.Started)))
		last := text.Grey.Paint(job.LastLine())
		if job.Asks() {
			age = text.Amber.Paint(" · waits for you")
		}
		row := func(width int) string { return text.Cut(head+job.Title(), width-text.Width(age)) + age }
		switch {
		case last == "":
			rows = append(rows, row(width))
		case 2*len(m.jobs) <= room:
			rows = append(rows, row(width), text.Cut(text.Pad("", 2+kindWidth)+last, width))
		default:
			rows = append(rows, text.Cut(row(width*2/3)+"  "+last, width))
		}
	}
	if len(shown) < len(m.jobs) {
		rows = append(rows, text.Grey.Paint("  … "+text.Count(len(m.jobs), "job")+" in all: /jobs"))
	}
	return rows
}

func (m *model) background() {
	m.try(func(ctx context.Context, s session) error {
		jobs, err := s.Background(ctx, "")
		if err == nil && len(jobs) == 0 {
			return errors.New("the agent is running no tool that could go on as a job")
		}
		return err
	})
}

func (m *model) chooseJob() {
	if len(m.jobs) == 0 {
		m.problem = "there are no jobs: ctrl+x makes one of a running tool"
		return
	}
	m.openPicker("Jobs", "choose", 0, func() (choices []choice) {
		for _, job := range m.jobs {
			choices = append(choices, choice{label: job.Title(), detail: job.LastLine(), pick: func() { m.openJob(job) }})
		}
		return choices
	})
}

// openJob offers what can be done with one job. That stays the same job, whichever others end meanwhile.
func (m *model) openJob(job chat.Job) {
	id := job.Call.ID
	choices := []choice{
		{label: "Show", detail: "its output so far", pick: func() { m.showJob(job) }},
		{label: "Stop", detail: "kill it; the rest goes on", pick: func() { m.changeJob(stopJob(id)) }},
	}
	if !job.Detached {
		choices = append(choices, choice{label: "Detach", detail: "let it run; nothing waits for it", pick: func() { m.changeJob(detachJob(id)) }})
	}
	m.openPicker("Job: "+job.Title(), "do it", 0, fixed(choices))
}

func (m *model) showJob(job chat.Job) {
	m.picker = nil
	m.page(&pager{title: "Job", live: true, follows: true, all: func() []string {
		i := slices.IndexFunc(m.jobs, func(other chat.Job) bool { return other.Call.ID == job.Call.ID })
		if i < 0 {
			return append(job.Whole(m.log.Width), text.Amber.Wrap(m.log.Width, "It has ended. Its outcome is in the transcript.")...)
		}
		job = m.jobs[i]
		return job.Whole(m.log.Width)
	}})
}

func (m *model) changeJob(change func(context.Context, session) error) {
	m.picker = nil
	m.try(func(ctx context.Context, s session) error {
		err := change(ctx, s)
		if errors.Is(err, midturn.ErrNotOpen) {
			return errors.New("too late: that job has ended")
		}
		return err
	})
}

func stopJob(id string) func(context.Context, session) error {
	return func(ctx context.Context, s session) error { return s.CancelCall(s.ticket.In(ctx), id) }
}

func detachJob(id string) func(context.Context, session) error {
	return func(ctx context.Context, s session) error {
		_, err := s.Detach(ctx, id)
		return err
	}
}
