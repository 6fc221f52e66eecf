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
	s.store.Lock()
	err := s.store.CheckOpen()
	if err == nil {
		err = s.calls.CancelOneLocked(id) // which does not wait for the store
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
	call := RunningCall{Call: c.Call, Started: c.Started, Partial: c.Partial, Background: c.Background, Detached: c.Detached}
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

// callEvents is the session's [live.Events].
type callEvents struct{ *watchers }

func (e callEvents) CallStarted(call llm.Call) { emit(e.watchers, ToolStart{Call: call}) }

func (e callEvents) CallProgressed(call llm.Call, partial tool.Result) {
	emit(e.watchers, ToolUpdate{Call: call, Partial: partial})
}

func (e callEvents) CallEnded(call llm.Call, result tool.Result, took time.Duration) {
	emit(e.watchers, ToolEnd{Call: call, Result: result, Duration: took})
}

func (e callEvents) CallChanged(call live.Status, outcome *tool.Result) {
	emit(e.watchers, CallUpdate{RunningCall: runningCall(call), Outcome: outcome})
}
