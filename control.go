package midturn

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/midturn/midturn/internal/core/order"
	"github.com/midturn/midturn/internal/core/run"
	"github.com/midturn/midturn/internal/core/store"
	"github.com/midturn/midturn/internal/core/transcript"
)

// Cancel aborts the run or compaction under way, with the jobs and sub-agents that are not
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
// It returns the inputs in delivery order, then any that were still in a handler, and then those of its sub-agents.
// A run that a crash or Close had cut off counts as [Aborted] from then on.
//
// If a journal cannot store that, the run is still aborted, and its inputs stay queued.
// Those that were handed back come with the error, also that of a ctx which ends during the wait.
func (s *Session) Stop(ctx context.Context) ([]Accepted, error) { return s.stop(ctx, false) }

// StopAll is Stop for a session that is to be deleted, so it spares no detached child.
func (s internals) StopAll(ctx context.Context) ([]Accepted, error) { return s.stop(ctx, true) }

func (s *Session) stop(ctx context.Context, detachedToo bool) ([]Accepted, error) {
	ctx, ticket := order.Take(ctx)
	s.store.Lock()
	defer s.store.Unlock()
	if s.runner.waitsForLocked(ctx) {
		return nil, ErrDeadlock
	}
	// If the store is slow, the cancel goes ahead alone. No run starts until the rest is done, so the two are still one step.
	s.arrivals.stops++
	below := s.children.stopLocked(detachedToo)
	s.store.Unlock()
	aborted := false
	early := time.AfterFunc(20*time.Millisecond, func() {
		s.store.Lock()
		defer s.store.Unlock()
		if !aborted { // else the run that it finds may be the next
			s.runner.endLocked(run.Aborted)
		}
	})
	theirs, theirErr := handBackFrom(ctx, below)
	returned, err := store.Do(ctx, s.store, func(w store.Writer) ([]Accepted, error) {
		early.Stop()
		aborted = true
		return s.handBackAll(ctx, w)
	})
	s.store.Lock()
	s.arrivals.stops--
	s.store.SignalLocked()
	ticket.Done()
	return append(returned, theirs...), cmp.Or(err, theirErr, s.awaitAbortedLocked(ctx))
}

// handBackFrom stops these sub-agents, and returns their inputs. One that has been closed had none.
func handBackFrom(ctx context.Context, sessions []*Session) (all []Accepted, failure error) {
	for _, s := range sessions {
		returned, err := store.Do(ctx, s.store, func(w store.Writer) ([]Accepted, error) { return s.handBackAll(ctx, w) })
		for _, in := range returned {
			in.SessionID = s.state.ID
			all = append(all, in)
		}
		if !errors.Is(err, ErrClosed) {
			failure = cmp.Or(failure, err)
		}
	}
	return all, failure
}

// stoppingLocked reports whether the session's queue is about to be handed back, by a stop or a deletion at or above it.
func (s *Session) stoppingLocked() bool {
	return s.arrivals.stops > 0 || s.ward != nil && (s.ward.doomed || s.ward.parent.stoppingLocked())
}

// handBackAll is the writer's part of a stop.
func (s *Session) handBackAll(ctx context.Context, w store.Writer) (returned []Accepted, err error) {
	s.runner.endLocked(run.Aborted)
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
	err := s.store.AwaitLocked(ctx, func() bool {
		return aborted != nil && aborted == s.runner.active || s.calls.TallyLocked().Aborting() || s.runner.abandoned && s.life.Err() == nil
	})
	if wd := s.ward; wd != nil && err == nil { // of a task that it never got, only the parent can store the end
		err = wd.parent.store.AwaitLocked(ctx, func() bool { return wd.factsLocked().Withholds() })
	}
	return err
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
// and acted on at the resume. Its sub-agents pause too. It returns at once, and does nothing to an idle session.
func (s *Session) Pause() {
	s.store.Lock()
	defer s.store.Unlock()
	s.runner.pauseLocked(run.Paused)
}

// Resume goes on after a run has stopped early, and returns once the new run has
// started. It asks the model again if the conversation ends in a user message
// or a tool result or a job has ended, and otherwise delivers what is next. During a run it cancels
// a pending pause. With nothing to do, it does nothing. A run that a spent [Limits.Budget] has stopped gets [ErrLimit].
func (s *Session) Resume(ctx context.Context) error {
	ctx, ticket := order.Take(ctx)
	return s.store.Change(ctx, func(w store.Writer) error {
		if err := s.awaitWindDown(ctx, w, ticket); err != nil {
			return err
		}
		if err := s.runner.checkTaskLocked(); err != nil {
			return err
		}
		if err := s.checkBudgetLocked(); err != nil && !s.runner.Phase.Busy() && Reason(s.state.Summary.Stopped) == Limited {
			return err // the run would only stop again
		}
		s.children.resumeLocked()
		if s.limits.Turns == 0 && s.limits.Cost == 0 && s.ward == nil && !s.state.Summary.Pausing && !s.state.Conversation.Stopped() {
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
