package midturn

import (
	"context"
	"slices"
	"time"

	"github.com/midturn/midturn/internal/core/live"
	"github.com/midturn/midturn/internal/core/order"
	"github.com/midturn/midturn/internal/core/store"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// Background makes a job of the call with this id, or with "" of each call that
// the turn waits for, and returns them. The model gets an interim result for each
// and goes on, and a notice when it ends. The run does not settle before that,
// follow-ups wait, and the inputs that are unanswered now stay so.
func (s *Session) Background(ctx context.Context, id string) ([]RunningCall, error) {
	return s.makeJobs(ctx, id, false)
}

// Detach is [Session.Background], also for a call that is a job already, but
// nothing waits for the job. It outlives the run and an abort, and its notice
// goes with the next request without ever causing one.
func (s *Session) Detach(ctx context.Context, id string) ([]RunningCall, error) {
	return s.makeJobs(ctx, id, true)
}

func (s *Session) makeJobs(ctx context.Context, id string, detached bool) ([]RunningCall, error) {
	ctx, unpin := context.WithCancel(ctx)
	defer unpin()
	s, id, err := s.caller(ctx, id)
	if err != nil {
		return nil, err
	}
	return store.Change(ctx, s.store, func(w store.Writer) ([]RunningCall, error) {
		jobs, err := s.calls.MakeJobs(w, id, detached)
		if err == nil {
			s.runner.advance(w)
		}
		return runningCalls(jobs), err
	})
}

// CancelCall ends one call or job with an error outcome, and waits for that. The run goes on.
func (s *Session) CancelCall(ctx context.Context, id string) error {
	ctx, ticket := order.Take(ctx)
	ctx, unpin := context.WithCancel(ctx)
	defer unpin()
	s, id, err := s.caller(ctx, id)
	if err != nil {
		return err
	}
	s.store.Lock()
	if err = s.store.CheckOpen(); err == nil {
		err = s.calls.CancelOneLocked(id) // which does not wait for the store
		s.children.passDownLocked()
	}
	s.store.Unlock()
	if err != nil {
		return err
	}
	ticket.Done()
	_, err = store.Do(ctx, s.store, func(w store.Writer) (none struct{}, _ error) {
		if s.calls.EndIfUnstarted(w, id) {
			s.runner.advance(w)
		}
		return none, s.calls.AwaitEnd(ctx, w, id)
	})
	return err
}

func runningCall(c live.Status) RunningCall {
	call := RunningCall{Call: c.Call, Started: c.Started, Partial: c.Partial, Background: c.Background, Detached: c.Detached, AnsweredBy: c.AnsweredBy}
	if c.Ask != nil {
		call.Ask = &Ask{AskKind(c.Ask.Kind), c.Ask.Title, slices.Clone(c.Ask.Options)}
	}
	return call
}

func runningCalls(list []live.Status) (calls []RunningCall) {
	for _, c := range list {
		calls = append(calls, runningCall(c))
	}
	return calls
}

// surfaced returns a call of a child's as the sessions above it show it.
func (p *parts) surfaced(c live.Status) RunningCall {
	call := runningCall(c)
	call.SessionID = p.state.ID
	call.Call.ID = p.treeCallID(call.Call.ID)
	return call
}

// callsLocked returns the session's open calls, and those below it that have asked.
func (s *Session) callsLocked() []RunningCall {
	list := runningCalls(s.calls.ListLocked())
	inLine := s.state.Calls.Kept()
	for i := range list {
		list[i].InLine = inLine[list[i].Call.ID]
	}
	for _, below := range s.treeLocked()[1:] {
		for _, c := range below.calls.ListLocked() {
			if c.HasAsked {
				list = append(list, below.surfaced(c))
			}
		}
	}
	return list
}

// callEvents is the session's [live.Events].
type callEvents struct{ *parts }

func (e callEvents) CallStarted(call llm.Call) { emit(&e.watchers, ToolStart{Call: call}) }

func (e callEvents) CallProgressed(call llm.Call, partial tool.Result) {
	emit(&e.watchers, ToolUpdate{Call: call, Partial: partial})
}

func (e callEvents) CallEnded(call llm.Call, result tool.Result, took time.Duration) {
	emit(&e.watchers, ToolEnd{Call: call, Result: result, Duration: took})
}

func (e callEvents) CallChanged(call live.Status, outcome *tool.Result) {
	emit(&e.watchers, CallUpdate{RunningCall: runningCall(call), Outcome: outcome})
	if e.ward != nil && call.HasAsked {
		for above := range e.ward.parent.lineage {
			emit(&above.watchers, CallUpdate{RunningCall: e.surfaced(call), Outcome: outcome})
		}
	}
}
