package tui

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/core/order"
	"github.com/midturn/midturn/internal/frontend/tui/editor"
)

// lastCall is how long jobs may go on after the user has quit.
const lastCall = time.Second

// job is something that the user did. It must not touch the model.
type job func(ctx context.Context, s *app.Session) result

// result is what came of a job.
type result struct {
	// back goes into the editor, or is printed if the UI has ended by then.
	back []editor.Draft
	// taken is an input that left the queue to be edited.
	taken *edit
	err   error
	// note goes into the transcript.
	note string
	// then runs on the UI's loop.
	then func()

	awaited bool
}

// jobs take effect in the order in which the user did them, yet one that waits,
// as for an input handler, never holds up Esc.
type jobs struct {
	ctx     context.Context
	cancel  context.CancelFunc
	line    order.Line
	last    *order.Ticket
	running sync.WaitGroup
	open    int // started, and not yet taken

	mu      sync.Mutex
	results []result
	ready   chan struct{}
}

type resultsMsg struct{}

func newJobs(ctx context.Context) *jobs {
	j := &jobs{ready: make(chan struct{}, 1)}
	j.ctx, j.cancel = context.WithCancel(context.WithoutCancel(ctx)) // a signal still lets an edit be put back
	return j
}

func (m *model) do(work job) { m.start(work, false) }

// try is [model.do] for a job that has nothing to tell but an error.
func (m *model) try(work func(context.Context, *app.Session) error) {
	m.do(func(ctx context.Context, s *app.Session) result { return result{err: work(ctx, s)} })
}

// doFirst is [model.do] for a job that changes what keys mean. They wait for it.
func (m *model) doFirst(work job) {
	m.waits++
	m.start(work, true)
}

func (m *model) start(work job, awaited bool) {
	j := m.jobs
	previous, ticket := j.last, j.line.Join()
	j.last, j.open = ticket, j.open+1
	j.running.Go(func() {
		if previous != nil {
			<-previous.Released()
		}
		var r result
		defer func() {
			if p := recover(); p != nil { // it would leave the terminal raw
				r.err = fmt.Errorf("a bug in midturn: %v\n%s", p, debug.Stack())
			}
			j.mu.Lock()
			defer j.mu.Unlock()
			r.awaited = awaited
			j.results = append(j.results, r)
			ticket.Done()
			wake(j.ready)
		}()
		r = work(order.With(j.ctx, ticket), m.app.Session())
	})
}

// stepAside lets later jobs go ahead of the one that has ctx.
func stepAside(ctx context.Context) context.Context {
	ticket, ctx := order.Take(ctx)
	ticket.Done()
	return ctx
}

// asOneStep keeps later jobs waiting through several calls of the session.
func asOneStep(ctx context.Context) context.Context {
	_, ctx = order.Take(ctx)
	return ctx
}

func (j *jobs) wait() tea.Msg {
	select {
	case <-j.ready:
		return resultsMsg{}
	case <-j.ctx.Done():
		return nil
	}
}

func (j *jobs) take() []result {
	j.mu.Lock()
	defer j.mu.Unlock()
	results := j.results
	j.results, j.open = nil, j.open-len(results)
	return results
}

// finish waits for all jobs, and returns the results that nobody has taken.
func (j *jobs) finish() []result {
	defer j.cancel()
	defer time.AfterFunc(lastCall, j.cancel).Stop()
	j.running.Wait()
	return j.take()
}

func (m *model) takeResults() tea.Cmd {
	for _, r := range m.jobs.take() {
		if m.editing != nil { // they are no part of the input that is being edited
			m.editing.aside.Prepend(r.back...)
		} else {
			m.editor.Prepend(r.back...)
		}
		if r.taken != nil {
			m.openEdit(r.taken)
		}
		if r.err != nil {
			m.problem = r.err.Error()
		}
		if r.note != "" {
			m.log.Note(slog.LevelInfo, r.note)
		}
		if r.then != nil {
			r.then()
		}
		if r.awaited {
			m.waits--
		}
	}
	wake(m.feed.refresh) // not every change of state has an event
	return tea.Batch(m.jobs.wait, m.followSwitch(), m.replayKeys())
}
