package midturn

import (
	"cmp"
	"context"
	"errors"

	"github.com/midturn/midturn/internal/core/calls"
	"github.com/midturn/midturn/internal/core/inbox"
	"github.com/midturn/midturn/internal/core/order"
	"github.com/midturn/midturn/internal/core/refusal"
	"github.com/midturn/midturn/internal/core/run"
	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/internal/core/store"
	"github.com/midturn/midturn/internal/core/transcript"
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
		return Receipt{}, refusal.Newf(ErrInvalid, "the input asks for %q, and is sent as %q: use Send", in.Behavior, only)
	}
	named := in.ID != ""
	in, err := in.normalized()
	if err = cmp.Or(err, context.Cause(ctx)); err != nil {
		return Receipt{}, err
	}
	a := &arrival{Accepted: in.unchanged(), prompt: prompt, command: s.hooks.command(in), ticket: ticket, senders: s.observers.Senders(ctx)}
	if s.hooks.redact {
		a.fingerprint = in.content().Fingerprint()
	}
	leave, err := s.arrivals.letIn(a.stored().Size())
	if err != nil {
		return Receipt{}, err
	}
	defer leave()
	if named {
		if err := s.store.RecallInput(ctx, in.ID); err != nil {
			return Receipt{}, err
		}
	}
	receipt, err := store.Change(ctx, s.store, func(w store.Writer) (Receipt, error) { return s.accept(ctx, w, a) })
	switch {
	case errors.Is(err, ErrOutcomeUnknown):
		return Receipt{ID: in.ID}, err // which the sender may not know, and needs for a resend
	case err == nil && a.command != nil && receipt.State == InputHandled && !receipt.Duplicate:
		ticket.Done()
		receipt.failure = a.command.run(ctx, s)
	}
	return receipt, err
}

// accept takes an input through its handlers to its place.
func (s *Session) accept(ctx context.Context, w store.Writer, a *arrival) (Receipt, error) {
	if err := s.arrivals.awaitTwin(ctx, w, a); err != nil {
		return Receipt{}, err
	}
	if first := s.state.Inputs.Get(a.ID); first != nil {
		return s.recognize(w, first, a.content())
	}
	if err := s.runner.checkTaskLocked(); err != nil {
		return Receipt{}, err
	}
	if a.command != nil && !a.prompt {
		return Receipt{}, a.command.cannotWait()
	}
	if err := s.checkBudgetLocked(); err != nil && a.command == nil { // it could never be answered
		return Receipt{}, err
	}
	consumed, err := s.arrivals.enter(ctx, w, a, func(ctx context.Context) error { return s.awaitWindDown(ctx, w, a.ticket) })
	switch {
	case errors.Is(err, errHandedBack):
		return s.receiptLocked(a.ID), nil
	case err != nil:
		return Receipt{}, err
	case !consumed:
		return s.admit(w, a)
	}
	// Stored first, so that a resend after a crash does not run a command again.
	if err := w.Commit(store.Synced, a.stored().Unscreened(state.Handled)); err != nil {
		return Receipt{}, err
	}
	emit(&s.watchers, InputUpdate{ID: a.ID, State: InputHandled})
	return s.receiptLocked(a.ID), nil
}

// recognize answers for an id that the session knows.
func (s *Session) recognize(w store.Writer, first *state.Input, sent state.Content) (Receipt, error) {
	switch {
	case first.Place == state.Returned:
		return Receipt{}, refusal.Newf(ErrConflict, "input %q was handed back: send it under a new id", first.ID)
	case !first.WasSentWith(sent):
		return Receipt{}, refusal.Newf(ErrConflict, "input %q was first sent with other content: use a new id, or edit it", first.ID)
	}
	// After a crash, what is known may not have reached the disk yet.
	if err := w.Keep(store.Synced); err != nil {
		return Receipt{}, err
	}
	receipt := s.receiptLocked(first.ID)
	receipt.Duplicate = true
	return receipt, nil
}

// admit applies the scheduling table to an input.
func (s *Session) admit(w store.Writer, a *arrival) (Receipt, error) {
	r := s.runner
	if err := r.checkTaskLocked(); err != nil && !a.fromParent {
		return Receipt{}, err
	}
	facts := r.factsLocked()
	mayStart := a.prompt && !a.aborted
	if a.Behavior == "" && r.onlyChildrenHoldTurnLocked(facts) {
		a.Behavior = AsNow
	}
	in := a.stored()
	midTurn := !r.Phase.Busy() && facts.TurnOpen() // so the run that a prompt starts is as busy as the one that stopped
	// A follow-up waits for jobs, but those that the user has aborted are over.
	jobsFirst := facts.Jobs > run.JobsEnded || facts.NoticeDue && facts.Stopped != run.Aborted
	verdict, err := s.state.Inputs.Admit(in.Item(), mayStart, r.Phase.Busy() || midTurn, jobsFirst)
	switch {
	case midTurn && errors.Is(err, inbox.ErrBusy):
		err = refusal.Newf(ErrBusy, "the session has stopped in the middle of a turn whose calls wait: resume or abort it, or give the prompt a behavior")
	case err != nil:
		err = inboxRefusal(&s.state.Inputs.Inbox, err)
	case a.prompt: // queued, it would stop the run
		err = s.requests.checkImagesLocked(in, "send it without the image")
	}
	if err = cmp.Or(err, s.requests.checkPDFsLocked(in)); err != nil {
		return Receipt{}, err
	}
	starts := verdict != inbox.Enqueue || midTurn && mayStart
	if verdict == inbox.Start {
		err = s.startWith(w, a)
	} else {
		err = s.enqueue(w, a, starts, !jobsFirst)
	}
	if err != nil {
		return Receipt{}, err
	}
	if !starts {
		return s.receiptLocked(a.ID), nil
	}
	started := r.active
	r.advance(w)
	receipt := s.receiptLocked(a.ID)
	receipt.started = started
	return receipt, nil
}

// onlyChildrenHoldTurnLocked reports whether a restart has left a turn open for sub-agents, where it would have ended any other slow call.
// A sender that knows of none finds the session idle, so its bare prompt is delivered at once, and they go on as jobs.
func (r *runner) onlyChildrenHoldTurnLocked(facts run.Facts) bool {
	isOther := func(c calls.Call) bool { return c.Awaited() && !r.state.Calls.Get(c.ID).Delegates }
	return !r.Phase.Busy() && facts.TurnOpen() && transcript.CutOff(facts.Stopped) && r.state.Calls.Count(isOther) == 0
}

// startWith begins a run with a prompt that never waits in a queue.
func (s *Session) startWith(w store.Writer, a *arrival) error {
	a.Behavior = ""
	r := s.runner
	prompt := a.stored().Delivery()
	notices := s.calls.NoticesLocked() // they are older than the prompt
	// A parent sends its prompt again if that is lost.
	if err := r.begin(w, !a.fromParent, append(notices, prompt)...); err != nil {
		return err
	}
	s.observers.Accepted(&s.state, a.ID, a.senders)
	s.observers.Delivered(s.state.Inputs.Get(a.ID))
	r.enterLocked(false)
	if a.aborted {
		r.endLocked(run.Aborted)
	}
	if step, _ := run.Next(r.Run, r.allFactsLocked()); step == run.BeginTurn { // the prompt belongs to its turn, unless something comes between
		r.narrator.openTurnLocked()
	}
	r.narrator.noticesLocked(notices)
	r.narrator.deliveryLocked(prompt.Message)
	return nil
}

// enqueue stores an input in its queue, and with starts also the start of a run.
func (s *Session) enqueue(w store.Writer, a *arrival, starts, forQueue bool) error {
	r := s.runner
	entry := a.stored().Op(transcript.OpAccept, state.Queued)
	var err error
	switch {
	case starts:
		err = r.begin(w, store.Synced, entry)
	case a.prompt && !a.aborted && r.Phase == run.CompactingAlone:
		if err = w.Commit(store.Synced, append(r.dueAfterCompactionLocked(), entry)...); err == nil {
			r.active.prompts = append(r.active.prompts, a.ID)
		}
	default:
		err = w.Commit(store.Synced, entry)
	}
	if err != nil {
		return err
	}
	s.observers.Accepted(&s.state, a.ID, a.senders)
	s.queues.add(s.state.Inputs.Get(a.ID))
	s.queues.emit()
	emit(&s.watchers, InputUpdate{ID: a.ID, State: InputQueued})
	if starts {
		r.enterLocked(forQueue)
	}
	r.TryAgain()
	return nil
}
