package midturn

import (
	"cmp"
	"context"
	"errors"

	"github.com/midturn/midturn/internal/core/order"
)

// Send gives the agent a prompt, and returns once it is accepted.
//
// If the session is idle, the prompt starts a run. If it is busy, the prompt is
// queued by its Behavior, or without one refused with [ErrBusy]. A prompt with
// a behavior never overtakes inputs held in its queue: it goes behind them, and
// the run starts with the oldest. A prompt that arrives while an abort winds
// down waits, and then finds the session idle.
//
// If ctx ends while the journal is slow, the error is [ErrOutcomeUnknown], and
// the receipt has only the input's id.
//
// On its way in, an input meets the extensions' commands, their input handlers,
// and [Config.Expand].
func (s *Session) Send(ctx context.Context, in Input) (Receipt, error) {
	return s.send(ctx, in, "")
}

// Prompt is [Session.Send], and then, only if that started a run, waits for the
// run to stop. If the run fails, its error comes with the input's receipt.
func (s *Session) Prompt(ctx context.Context, in Input) (Receipt, error) {
	receipt, err := s.Send(ctx, in)
	if err != nil || receipt.started == nil {
		return receipt, err
	}
	select {
	case <-receipt.started.done:
		return receipt, receipt.started.err
	case <-ctx.Done():
		return receipt, context.Cause(ctx)
	}
}

// Steer queues an input to be delivered before the next model request. It never
// starts a run: on an idle session the input is held for the next.
func (s *Session) Steer(ctx context.Context, in Input) (Receipt, error) {
	return s.send(ctx, in, AsSteer)
}

// FollowUp queues an input to be delivered when the work is done. It never starts a
// run: on an idle session the input is held for the next.
func (s *Session) FollowUp(ctx context.Context, in Input) (Receipt, error) {
	return s.send(ctx, in, AsFollowUp)
}

// send is the way in for every input. Only is the behavior of one that may
// only be queued, or "" for a prompt.
func (s *Session) send(ctx context.Context, in Input, only Behavior) (Receipt, error) {
	ctx, ticket := order.Take(ctx)
	prompt := only == ""
	if in.Behavior = cmp.Or(in.Behavior, only); !prompt && in.Behavior != only {
		return Receipt{}, refuse(ErrInvalid, "the input asks for %q, and is sent as %q: use Send", in.Behavior, only)
	}
	in, err := in.normalized()
	if err = cmp.Or(err, context.Cause(ctx)); err != nil {
		return Receipt{}, err
	}
	a := &arrival{Accepted: Accepted{Input: in, Typed: in.Text, TypedImages: in.Images}, prompt: prompt, ticket: ticket, sender: s.sender(ctx)}
	if s.extensions.redacts() {
		a.fingerprint = fingerprint(in.Text, in.Images)
	}
	leave, err := s.letIn(a.size())
	if err != nil {
		return Receipt{}, err
	}
	defer leave()
	command, isCommand := s.extensions.command(in)
	receipt, err := change(ctx, s, func() (Receipt, error) {
		if receipt, known, err := s.recognize(ctx, in, ticket); known || err != nil {
			return receipt, err
		}
		if isCommand && !prompt {
			return Receipt{}, command.cannotWait()
		}
		return s.accept(ctx, a, isCommand)
	})
	switch {
	case errors.Is(err, ErrOutcomeUnknown):
		return Receipt{ID: in.ID}, err // which the sender may not know, and needs for a resend
	case err == nil && isCommand && receipt.State == InputHandled && !receipt.Duplicate:
		ticket.Done()
		receipt.failure = s.runCommand(ctx, command)
	}
	return receipt, err
}

// accept takes a new input through its handlers to its place.
func (s *Session) accept(ctx context.Context, a *arrival, isCommand bool) (Receipt, error) {
	consumed, err := s.awaitEntry(ctx, a, isCommand)
	switch {
	case errors.Is(err, errHandedBack):
		return s.receipt(a.ID), nil
	case err != nil:
		return Receipt{}, err
	case !consumed:
		return s.admit(a)
	}
	// Stored first, so that a resend after a crash does not run a command again.
	if err := s.commit(synced, a.unscreened(InputHandled)); err != nil {
		return Receipt{}, err
	}
	emit(s, InputUpdate{ID: a.ID, State: InputHandled})
	return s.receipt(a.ID), nil
}

// recognize answers for an id that the session knows.
func (s *Session) recognize(ctx context.Context, in Input, ticket *order.Ticket) (_ Receipt, known bool, _ error) {
	for twin := s.arrivalOf(in.ID); twin != nil; twin = s.arrivalOf(in.ID) {
		if ctx.Value(arrivalKey{twin}) != nil {
			return Receipt{}, false, ErrDeadlock
		}
		ticket.Yield()
		if err := s.stepAside(ctx, twin.gone); err != nil {
			return Receipt{}, false, err
		}
	}
	first, known := s.inputs.byID[in.ID]
	switch {
	case s.closed:
		return Receipt{}, false, ErrClosed
	case !known:
		return Receipt{}, false, nil
	case first.State == InputReturned:
		return Receipt{}, true, refuse(ErrConflict, "input %q was handed back: send it under a new id", in.ID)
	case !first.isResend(in):
		return Receipt{}, true, refuse(ErrConflict, "input %q was first sent with other content: use a new id, or edit it", in.ID)
	}
	// After a crash, what is known may not have reached the disk yet.
	if err := s.keep(synced); err != nil {
		return Receipt{}, true, err
	}
	receipt := s.receipt(in.ID)
	receipt.Duplicate = true
	return receipt, true, nil
}
