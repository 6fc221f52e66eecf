package midturn

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/midturn/midturn/internal/core/order"
	"github.com/midturn/midturn/internal/core/run"
	"github.com/midturn/midturn/internal/core/store"
	"github.com/midturn/midturn/internal/core/transcript"
)

// Cancel aborts the run or compaction under way, with the jobs that are not
// detached, and does not wait for them to end. The queues are held: nothing more is taken from them.
func (s *Session) Cancel() {
	s.store.Lock()
	defer s.store.Unlock()
	s.runner.endLocked(run.Aborted)
}

// Abort is [Session.Cancel], and then waits for the run to end, until ctx does.
// It works on a full disk, and never waits for an input handler.
func (s *Session) Abort(ctx context.Context) error {
	ctx, ticket := order.Take(ctx)
	s.store.Lock()
	defer s.store.Unlock()
	if s.runner.waitsForLocked(ctx) {
		return ErrDeadlock
	}
	s.runner.endLocked(run.Aborted)
	for _, a := range s.arrivals.waiting { // those with a ticket were read before this abort, so they must not start a run after it
		a.aborted = a.aborted || a.ticket != nil && ticket != nil
	}
	ticket.Done()
	return s.awaitAbortedLocked(ctx)
}

// Stop clears both queues and aborts in one step. A reply that it cuts short is left out of later requests.
// It returns the inputs in delivery order, and then any that were still in a handler.
// A run that a crash or Close had cut off counts as [Aborted] from then on.
//
// If the journal cannot store that, the run is still aborted, and the inputs
// stay queued. If ctx ends during the wait, they come with its error.
func (s *Session) Stop(ctx context.Context) ([]Accepted, error) {
	ctx, ticket := order.Take(ctx)
	s.store.Lock()
	defer s.store.Unlock()
	if s.runner.waitsForLocked(ctx) {
		return nil, ErrDeadlock
	}
	// If the store is slow, the cancel goes ahead alone. No run starts until the rest is done, so the two are still one step.
	s.arrivals.stops++
	s.store.Unlock()
	early := time.AfterFunc(20*time.Millisecond, s.Cancel)
	returned, err := store.Do(ctx, s.store, func(w store.Writer) ([]Accepted, error) {
		early.Stop()
		s.runner.endLocked(run.Aborted)
		return s.handBackAll(ctx, w)
	})
	s.store.Lock()
	s.arrivals.stops--
	s.store.SignalLocked()
	ticket.Done()
	return returned, cmp.Or(err, s.awaitAbortedLocked(ctx))
}

// handBackAll is the part of a stop that is stored.
func (s *Session) handBackAll(ctx context.Context, w store.Writer) (returned []Accepted, err error) {
	// A handler that calls Stop is not asking for its own input back.
	arriving := slices.DeleteFunc(slices.Clone(s.arrivals.waiting), func(a *arrival) bool {
		return a.State == InputReturned || ctx.Value(arrivalKey{a}) != nil
	})
	s.state.Inputs.Editing = ""
	if err = cmp.Or(s.store.CheckOpen(), s.giveUpCutOffRun(w, run.Aborted)); err == nil {
		returned, err = s.handBack(w, transcript.OpReturn, s.state.Inputs.Waiting(), arriving)
	}
	if err != nil {
		for _, a := range arriving {
			a.cancel(err)
		}
	}
	return returned, err
}

// giveUpCutOffRun keeps a host from going on with a run that a crash or a shutdown has cut off.
func (s *Session) giveUpCutOffRun(w store.Writer, reason run.Reason) error {
	if s.runner.Phase.Busy() || s.store.CheckOpen() != nil || !transcript.CutOff(s.state.Summary.Stopped) {
		return nil
	}
	return w.Commit(store.Synced, &transcript.Op{Kind: transcript.OpStop, Reason: string(reason)})
}

// awaitAbortedLocked waits for what a cancel has ended. An idle session may have had jobs and asks.
func (s *Session) awaitAbortedLocked(ctx context.Context) error {
	var aborted *activity
	if s.runner.Phase.Busy() {
		aborted = s.runner.active
	}
	return s.store.AwaitLocked(ctx, func() bool {
		return aborted != nil && aborted == s.runner.active || s.calls.TallyLocked().Aborting()
	})
}

// awaitWindDown lets the writer wait until no run is being aborted, and no stop is half done.
func (s *Session) awaitWindDown(ctx context.Context, w store.Writer, ticket *order.Ticket) error {
	for r := s.runner; ; {
		open := s.calls.TallyLocked()
		if s.arrivals.stops == 0 && r.Ending == "" && (r.Phase.Busy() || !open.TurnOpen() || !open.Aborting()) {
			return s.store.CheckOpen()
		}
		if r.waitsForLocked(ctx) {
			return ErrDeadlock
		}
		ticket.Yield()
		if err := w.StepAsideOnce(ctx); err != nil {
			return err
		}
	}
}

// Pause lets the turn under way finish, tools included, and then stops the run
// with the queues held. It waits for no answer to an ask: one that comes is stored,
// and acted on at the resume. It returns at once, and does nothing to an idle session.
func (s *Session) Pause() {
	s.store.Lock()
	defer s.store.Unlock()
	s.runner.pauseLocked(run.Paused)
}

// Resume goes on after a run has stopped early, and returns once the new run has
// started. It asks the model again if the conversation ends in a user message
// or a tool result or a job has ended, and otherwise delivers what is next. During a run it cancels
// a pending pause. With nothing to do, it does nothing.
func (s *Session) Resume(ctx context.Context) error {
	ctx, ticket := order.Take(ctx)
	return s.store.Change(ctx, func(w store.Writer) error {
		if err := s.awaitWindDown(ctx, w, ticket); err != nil {
			return err
		}
		limits := s.requests.limits
		if limits.Turns == 0 && limits.Cost == 0 && !s.state.Summary.Pausing && !s.state.Conversation.Stopped() {
			return s.runner.goOn(w)
		}
		return s.runner.goOn(w, &transcript.Op{Kind: transcript.OpResume})
	})
}

// WaitIdle waits until no run or compaction is under way.
func (s *Session) WaitIdle(ctx context.Context) error {
	s.store.Lock()
	defer s.store.Unlock()
	if s.runner.Phase.Busy() && s.runner.waitsForLocked(ctx) {
		return ErrDeadlock
	}
	return s.store.AwaitLocked(ctx, func() bool { return s.runner.Phase.Busy() })
}
