package midturn

import (
	"context"
	"fmt"
	"slices"

	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/llm"
)

// Disposition is what a session did with a new input.
type Disposition string

// The dispositions.
const (
	// Started means that the input began a run, and was delivered at once.
	Started Disposition = "started"
	// Queued means that it had to wait.
	Queued Disposition = "queued"
	// Handled means that a command or an input handler consumed it.
	Handled Disposition = "handled"
)

// Receipt acknowledges an input. With a journal, the input is on disk by then.
type Receipt struct {
	ID          string
	Disposition Disposition
	// State is where the input was when the receipt was made.
	State InputState
	// Held says that the input is queued with no run to take it.
	Held bool
	// Duplicate says that the session knew the input already, and did nothing.
	Duplicate bool

	waiter
	session *Session
	started *run  // the run that sending it began, if any
	failure error // of the command that it ran
}

// waiter has the wait of a receipt that no session of this process has made, such as a host's.
type waiter = private.Cell[interface {
	Wait(ctx context.Context, inputID string) (*llm.Message, error)
}]

func (s *Session) receipt(id string) Receipt {
	in := s.inputs.byID[id]
	receipt := Receipt{ID: id, Disposition: Queued, State: in.State, session: s}
	switch {
	case in.State == InputHandled:
		receipt.Disposition = Handled
	case in.State == InputDelivered && in.Behavior == "":
		receipt.Disposition = Started
	case in.State == InputQueued:
		receipt.Held = !s.willTakeInput()
	}
	return receipt
}

// Receipt returns the receipt of a known input.
func (s internals) Receipt(id string) (_ Receipt, known bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, known := s.inputs.byID[id]; !known {
		return Receipt{}, false
	}
	return s.receipt(id), true
}

// Wait returns the input's answer: the first reply after its delivery that
// finishes with no tool call, or a result that is [tool.Result.Final].
// With a journal, the answer is on disk by then; if
// it could not be stored, it comes with an [ErrStorage].
//
// If there is no answer, the error says why: [ErrHeld] (with the run's error or
// limit), [ErrReturned], [ErrHandled] or [ErrUnanswered]. After ErrHeld,
// Wait may be called again. After a restart, resend the input for a new receipt.
func (r Receipt) Wait(ctx context.Context) (*llm.Message, error) {
	if w := *private.Of(&r); w != nil {
		return w.Wait(ctx, r.ID)
	}
	if r.session == nil {
		return nil, refuse(ErrInvalid, "there is no answer to wait for: the input was not accepted")
	}
	return internals{r.session}.WaitUnless(ctx, r, nil)
}

// WaitUnless is [Receipt.Wait] for someone who must answer the asks too. If
// waiting is not nil, it is returned once the session is [State.Waiting].
func (s internals) WaitUnless(ctx context.Context, r Receipt, waiting error) (*llm.Message, error) {
	if err := r.awaitAnswer(ctx, waiting); err != nil {
		return nil, err
	}
	in, _, err := s.LookupWhole(ctx, r.ID)
	if err != nil {
		return nil, err
	}
	return in.Answer, s.Flush(ctx)
}

func (r Receipt) awaitAnswer(ctx context.Context, waiting error) error {
	s := r.session
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		switch in := s.inputs.byID[r.ID]; {
		case in.Answer != nil || in.answered:
			return nil
		case in.State == InputReturned:
			return ErrReturned
		case in.State == InputHandled:
			return because(ErrHandled, r.failure)
		case in.State == InputDelivered && !slices.Contains(s.conversation.Unanswered(), r.ID):
			return ErrUnanswered
		case s.active == nil && Reason(s.summary.Stopped) == Limited:
			return because(ErrHeld, s.checkLimits())
		case s.active == nil:
			return because(ErrHeld, s.lastErr)
		case s.calledByRun(ctx):
			return ErrDeadlock
		case waiting != nil && s.waiting():
			return waiting
		}
		if err := s.await(ctx, s.nextChange()); err != nil {
			return err
		}
	}
}

func because(kind, cause error) error {
	if cause == nil {
		return kind
	}
	return fmt.Errorf("%w (%w)", cause, kind)
}
