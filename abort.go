package midturn

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/midturn/midturn/internal/core/calls"
	"github.com/midturn/midturn/internal/core/order"
	"github.com/midturn/midturn/internal/core/transcript"
)

// The causes with which a turn's context ends. The model reads them in the
// results of the calls that they cut short.
var (
	errAborted     = errors.New(transcript.StoppedByUser)
	errInterrupted = errors.New("a new message interrupted it")
	errReset       = errors.New("the conversation was emptied")
	errFenced      = errors.New("another writer took the session over")
	errClosing     = errors.New("the session was closed, outcome unknown")
)

// Cancel aborts the run or compaction under way, with the jobs that are not
// detached, and does not wait for them to end. The queues are held: nothing more is taken from them.
func (s *Session) Cancel() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cancel(Aborted)
}

// Abort is [Session.Cancel], and then waits for the run to end, until ctx does.
// It works on a full disk, and never waits for an input handler.
func (s *Session) Abort(ctx context.Context) error {
	ctx, ticket := order.Take(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.calledByRun(ctx) {
		return ErrDeadlock
	}
	s.cancel(Aborted)
	for _, a := range s.arriving {
		a.aborted = a.aborted || a.ticket != nil && ticket != nil
	}
	ticket.Done()
	return s.awaitAborted(ctx)
}

// Stop clears both queues and aborts in one step, which is what Esc does. It
// returns the inputs in delivery order, and then any that were still in a handler.
// A run that a crash or Close had cut off counts as [Aborted] from then on.
//
// If the journal cannot store that, the run is still aborted, and the inputs
// stay queued. If ctx ends during the wait, they come with its error.
func (s *Session) Stop(ctx context.Context) ([]Accepted, error) {
	ctx, ticket := order.Take(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.calledByRun(ctx) {
		return nil, ErrDeadlock
	}
	// If the store is slow, the cancel goes ahead alone. No run starts until the rest is done, so the two are still one step.
	s.stops++
	s.mu.Unlock()
	early := time.AfterFunc(20*time.Millisecond, s.Cancel)
	returned, err := change(ctx, s, func() ([]Accepted, error) {
		early.Stop()
		s.cancel(Aborted)
		return s.handBackAll(ctx)
	})
	s.mu.Lock()
	s.stops--
	s.signalChange()
	ticket.Done()
	return returned, cmp.Or(err, s.awaitAborted(ctx))
}

// Escape is Stop for a user who has been reading the reply: its text so far stays in the conversation, as after an interrupt.
func (s internals) Escape(ctx context.Context) ([]Accepted, error) {
	s.mu.Lock()
	if r := s.active; r != nil && r.ending == "" {
		r.keepsText = true
	}
	s.mu.Unlock()
	return s.Stop(ctx)
}

// handBackAll is the part of a stop that is stored.
func (s *Session) handBackAll(ctx context.Context) (returned []Accepted, err error) {
	// A handler that calls Stop is not asking for its own input back.
	arrivals := slices.DeleteFunc(slices.Clone(s.arriving), func(a *arrival) bool {
		return a.State == InputReturned || ctx.Value(arrivalKey{a}) != nil
	})
	s.inputs.inbox.Editing = ""
	if err = s.giveUpCutOffRun(Aborted); err == nil {
		returned, err = s.handBack(transcript.OpReturn, s.inputs.waitingIDs(), arrivals)
	}
	if err != nil {
		for _, a := range arrivals {
			a.cancel(err)
		}
	}
	return returned, err
}

func (s *Session) cancel(reason Reason) {
	cause := errAborted
	if reason == Closed {
		cause = errClosing
	}
	switch r := s.active; {
	case r == nil:
		s.missed = reason
	case r.ending == "":
		r.ending = reason
		r.cancel(cause)
	}
	keepsParked := reason == Closed || s.life.Err() != nil
	s.calls.cancel(func(c calls.Call) bool { return !c.Detached && (!c.Parked || !keepsParked) }, cause)
	s.nudge()
	s.signalChange()
}
