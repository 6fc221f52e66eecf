package tui

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/core/order"
	"github.com/midturn/midturn/internal/frontend/tui/editor"
)

// lastCall is how long actions may go on after the user has quit.
const lastCall = time.Second

// action is something that the user did. It must not touch the model.
type action func(ctx context.Context, s session) result

// session is the open session, and the action's place in line. Later actions
// wait until this one returns, unless it hands its ticket to the session or gives it up.
type session struct {
	*app.Session
	ticket *order.Ticket
}

// result is what came of an action.
type result struct {
	// back goes into the editor, or is printed if the UI has ended by then.
	back []editor.Draft
	// returned follows it there.
	returned []midturn.Accepted
	err      error
	// note goes into the transcript.
	note string
	// then runs on the UI's loop.
	then func()

	awaited bool
}

// actions take effect in the order in which the user did them, yet one that waits,
// as for an input handler, never holds up Esc.
type actions struct {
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

func newActions(ctx context.Context) *actions {
	a := &actions{ready: make(chan struct{}, 1)}
	a.ctx, a.cancel = context.WithCancel(context.WithoutCancel(ctx)) // a signal still lets what was sent arrive
	return a
}

func (m *model) do(work action) { m.start(work, false) }

// try is [model.do] for an action that has nothing to tell but an error.
func (m *model) try(work func(context.Context, session) error) {
	m.do(func(ctx context.Context, s session) result { return result{err: work(ctx, s)} })
}

// doFirst is [model.do] for an action that changes what keys mean. They wait for it.
func (m *model) doFirst(work action) {
	m.waits++
	m.start(work, true)
}

func (m *model) start(work action, awaited bool) {
	a := m.actions
	previous, ticket := a.last, a.line.Join()
	a.last, a.open = ticket, a.open+1
	a.running.Go(func() {
		if previous != nil {
			<-previous.Released()
		}
		var r result
		defer func() {
			if p := recover(); p != nil { // it would leave the terminal raw
				r.err = fmt.Errorf("a bug in midturn: %v\n%s", p, debug.Stack())
			}
			a.mu.Lock()
			defer a.mu.Unlock()
			r.awaited = awaited
			a.results = append(a.results, r)
			ticket.Done()
			wake(a.ready)
		}()
		r = work(a.ctx, session{m.app.Session(), ticket})
	})
}

func (a *actions) wait() tea.Msg {
	select {
	case <-a.ready:
		return resultsMsg{}
	case <-a.ctx.Done():
		return nil
	}
}

func (a *actions) take() []result {
	a.mu.Lock()
	defer a.mu.Unlock()
	results := a.results
	a.results, a.open = nil, a.open-len(results)
	return results
}

// finish waits for all actions, and returns the results that nobody has taken.
func (a *actions) finish() []result {
	defer a.cancel()
	defer time.AfterFunc(lastCall, a.cancel).Stop()
	a.running.Wait()
	return a.take()
}

func (m *model) takeResults() tea.Cmd {
	for _, r := range m.actions.take() {
		r.back = append(r.back, m.receive(r.returned)...)
		if m.editing != nil { // they are no part of the input that is being edited
			m.editing.aside.Prepend(r.back...)
		} else {
			m.editor.Prepend(r.back...)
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
	return tea.Batch(m.actions.wait, m.followSwitch(), m.replayKeys())
}
