package midturn

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/midturn/midturn/internal/core/inbox"
	"github.com/midturn/midturn/internal/core/order"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/turn"
)

// Send gives the agent a prompt, and returns once it is accepted.
//
// If the session is idle, the prompt starts a run. If it is busy, the prompt is
// queued by its Behavior, or without one refused with [ErrBusy]. A prompt with
// a behavior never overtakes inputs held in its queue: it goes behind them, and
// the run starts with the oldest. A prompt that arrives while an abort winds
// down waits, and then finds the session idle.
//
// On its way in, an input meets the extensions' commands, their input handlers,
// and [Config.Expand].
func (s *Session) Send(ctx context.Context, in Input) (Receipt, error) {
	return internals{s}.AcceptAt(ctx, nil, in, "")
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
	return internals{s}.AcceptAt(ctx, nil, in, AsSteer)
}

// FollowUp queues an input to be delivered when the work is done. It never starts a
// run: on an idle session the input is held for the next.
func (s *Session) FollowUp(ctx context.Context, in Input) (Receipt, error) {
	return internals{s}.AcceptAt(ctx, nil, in, AsFollowUp)
}

// arrival is an input between its sending and its acceptance. Others see it
// only while it waits: for its turn, a handler, or the end of an abort.
type arrival struct {
	Accepted
	prompt  bool
	ticket  *order.Ticket
	cancel  context.CancelCauseFunc
	gone    chan struct{}
	aborted bool // an abort that was read after it has passed it
}

type arrivalKey struct{ *arrival }

var errHandedBack = errors.New("the input was handed back")

// AcceptAt is the way in for every input. Only is the behavior of one that may
// only be queued, or "" for a prompt.
func (s internals) AcceptAt(ctx context.Context, ticket *order.Ticket, in Input, only Behavior) (Receipt, error) {
	prompt := only == ""
	if in.Behavior = cmp.Or(in.Behavior, only); !prompt && in.Behavior != only {
		return Receipt{}, refuse(ErrInvalid, "the input asks for %q, and is sent as %q: use Send", in.Behavior, only)
	}
	in, err := in.normalized()
	if err = cmp.Or(err, context.Cause(ctx)); err != nil {
		return Receipt{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if receipt, known, err := s.recognize(ctx, in, ticket); known || err != nil {
		return receipt, err
	}
	command, isCommand := s.extensions.command(in.Text)
	if isCommand && !prompt {
		return Receipt{}, command.cannotWait()
	}

	a := &arrival{Accepted: Accepted{Input: in, Typed: in.Text, TypedImages: in.Images}, prompt: prompt, ticket: ticket}
	consumed, err := s.awaitEntry(ctx, a, isCommand)
	switch {
	case errors.Is(err, errHandedBack):
		return s.receipt(in.ID), nil
	case err != nil:
		return Receipt{}, err
	case !consumed:
		return s.admit(a)
	}
	// Stored first, so that a resend after a crash does not run a command again.
	if err := s.commit(synced, a.op(transcript.OpAccept, InputHandled)); err != nil {
		return Receipt{}, err
	}
	emit(s.Session, InputUpdate{ID: in.ID, State: InputHandled})
	receipt := s.receipt(in.ID)
	if isCommand {
		ticket.Done()
		receipt.failure = s.runCommand(ctx, command)
	}
	return receipt, nil
}

func (c invocation) cannotWait() error {
	return refuse(ErrNotQueueable, "/%s is a command, which runs at once and cannot be queued: send it as a prompt", c.Name)
}

// recognize answers for an id that the session knows.
func (s *Session) recognize(ctx context.Context, in Input, ticket *order.Ticket) (_ Receipt, known bool, _ error) {
	for twin := s.arrivalOf(in.ID); twin != nil; twin = s.arrivalOf(in.ID) {
		if ctx.Value(arrivalKey{twin}) != nil {
			return Receipt{}, false, ErrDeadlock
		}
		ticket.Yield()
		if err := s.await(ctx, twin.gone); err != nil {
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
	case first.firstText != in.Text || !sameImages(first.firstImages, in.Images):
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

func (s *Session) arrivalOf(id string) *arrival {
	if i := slices.IndexFunc(s.arriving, func(a *arrival) bool { return a.ID == id }); i >= 0 {
		return s.arriving[i]
	}
	return nil
}

// awaitEntry takes an arrival through whatever it must wait for. An input that waits
// for nothing never lets go of the lock, and so is accepted in one step.
func (s *Session) awaitEntry(ctx context.Context, a *arrival, isCommand bool) (consumed bool, err error) {
	ctx, a.cancel = context.WithCancelCause(context.WithValue(ctx, arrivalKey{a}, true))
	a.gone = make(chan struct{})
	s.arriving = append(s.arriving, a)
	defer func() {
		// Stop and Close cancel under the lock, so they have won if they came at all.
		switch cause := context.Cause(ctx); {
		case a.State == InputReturned:
			err = errHandedBack
		case s.closed:
			err = ErrClosed
		case cause != nil:
			err = cause
		}
		s.arriving = slices.DeleteFunc(s.arriving, func(other *arrival) bool { return other == a })
		a.cancel(nil)
		close(a.gone)
	}()

	if err := s.awaitTurn(ctx, a.ticket); err != nil || isCommand {
		return isCommand, err
	}
	screened, consumed, err := s.screen(ctx, a.Input, a.ticket)
	if err != nil || consumed {
		return consumed, err
	}
	a.Input = screened
	if a.prompt {
		return false, s.awaitWindDown(ctx, a.ticket)
	}
	return false, nil
}

func (s *Session) awaitTurn(ctx context.Context, ticket *order.Ticket) error {
	if !ticket.Waiting() {
		return nil
	}
	ticket.Yield()
	return s.await(ctx, ticket.Turn())
}

// screen runs the input handlers and the expansion without the lock. They get a
// goroutine of their own, so that one that hangs holds nobody once ctx ends.
func (s *Session) screen(ctx context.Context, in Input, ticket *order.Ticket) (Input, bool, error) {
	if s.extensions.hasHandlers() {
		ticket.Yield()
	} else if !s.extensions.expands(in) {
		return in, false, nil
	}
	var (
		screened Input
		consumed bool
		failure  error
		done     = make(chan struct{})
	)
	go func() {
		defer close(done)
		failure = errors.New("an input handler ended its goroutine")
		screened, consumed, failure = s.extensions.screen(ctx, s, in)
	}()
	// If ctx ends first, the goroutine may still write its results, so they are not read.
	if err := s.await(ctx, done); err != nil {
		return in, false, err
	}
	return screened, consumed, cmp.Or(context.Cause(ctx), failure)
}

// admit applies the scheduling table to an input.
func (s *Session) admit(a *arrival) (Receipt, error) {
	mayStart := a.prompt && !a.aborted
	verdict, err := s.inputs.inbox.Admit(a.item(), mayStart, s.active != nil)
	if err != nil {
		return Receipt{}, s.refusalOf(err)
	}
	var started *run
	if verdict == inbox.Start {
		started, err = s.startWith(&a.Accepted, a.aborted)
	} else {
		started, err = s.enqueue(&a.Accepted, mayStart, verdict == inbox.EnqueueAndStart)
	}
	if err != nil {
		return Receipt{}, err
	}
	receipt := s.receipt(a.ID)
	receipt.started = started
	return receipt, nil
}

func (s *Session) enqueue(in *Accepted, prompt, start bool) (*run, error) {
	entries := []transcript.Body{in.op(transcript.OpAccept, InputQueued)}
	if start {
		entries = append(s.opening(), entries...)
	}
	if err := s.commit(synced, entries...); err != nil {
		return nil, err
	}
	s.emitQueue()
	emit(s, InputUpdate{ID: in.ID, State: InputQueued})
	if start {
		return s.launch(s.newRun()), nil
	}
	if r := s.active; r != nil && r.manual && prompt {
		r.prompts = append(r.prompts, in.ID)
	}
	if in.Behavior == AsInterrupt && prompt {
		s.interrupt()
	}
	return nil, nil
}

func (s *Session) refusalOf(err error) error {
	switch limits := &s.inputs.inbox; {
	case errors.Is(err, inbox.ErrBusy):
		return ErrBusy
	case errors.Is(err, inbox.ErrFull):
		return refuse(ErrQueueFull, "the queue is limited to %d inputs and %d bytes, and has no room for this: let some be delivered, or remove some", limits.MaxItems, limits.MaxBytes)
	case errors.Is(err, inbox.ErrOtherQueue):
		return refuse(ErrInvalid, "an input can only go before one in the same queue: change its behavior too")
	}
	return err
}

// runCommand lets go of the lock, since the command may call the session.
func (s *Session) runCommand(ctx context.Context, c invocation) (err error) {
	s.unlocked(func() {
		err = turn.Guard("it", func() error { return c.Run(ctx, s, c.args) })
	})
	if err != nil {
		emit(s, Notice{Source: c.extension, Level: slog.LevelError, Text: "/" + c.Name + " failed: " + err.Error()})
	}
	return err
}
