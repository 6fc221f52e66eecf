package httpapi

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/internal/wire"
)

// NewInput is the body that sends an input.
type NewInput struct {
	Message   string           `json:"message"`
	Images    []wire.Image     `json:"images,omitzero"`
	Behavior  midturn.Behavior `json:"behavior,omitzero"`
	InputID   string           `json:"inputId,omitzero"`
	Source    string           `json:"source,omitzero"`
	Meta      jsonx.Raw        `json:"meta,omitzero"`
	FromAgent bool             `json:"fromAgent,omitzero"`
}

// Outcome is a receipt and, if the sender waited, the answer or why there is none.
type Outcome struct {
	wire.Receipt
	Answer     *pijson.Message `json:"answer,omitzero"`
	Unanswered *wire.Refusal   `json:"unanswered,omitzero"`
	// Calls are the open ones, if the session is waiting.
	Calls []wire.Call `json:"calls,omitempty"`
	// Warning says why the answer is not stored yet.
	Warning *wire.Refusal `json:"warning,omitzero"`
}

// Why an accepted input has no answer. It is [wire.Failed] if it was a command that failed.
const (
	Held       wire.Code = "held"
	Returned   wire.Code = "returned"
	Handled              = wire.Handled
	Unanswered wire.Code = "unanswered"
	Waiting    wire.Code = "waiting"
)

var errWaiting = errors.New("a call waits for an answer: give it, and send the input again under its id to wait on")

func (s session) sendInput(w http.ResponseWriter, r *http.Request) error {
	wait, err := flag(r.URL.Query(), "wait")
	if err != nil {
		return err
	}
	in, err := readInput(w, r)
	if err != nil {
		return err
	}
	receipt, err := s.Send(context.WithoutCancel(r.Context()), in)
	switch {
	case errors.Is(err, midturn.ErrBusy): // whose own words name RPC's field
		return wire.Refusef(wire.Busy, `the session is busy: say when it should get this, with a "behavior" of "steer", "followUp", "now" or "interrupt"`)
	case err != nil:
		return err
	case wait:
		return s.awaitAnswer(w, r, receipt)
	case receipt.Duplicate:
		return Reply(w, http.StatusOK, wire.FromReceipt(receipt))
	}
	return Reply(w, http.StatusAccepted, wire.FromReceipt(receipt))
}

// readInput reads a body as RPC's prompt command.
func readInput(w http.ResponseWriter, r *http.Request) (midturn.Input, error) {
	in, err := Decode[NewInput](w, r)
	if err != nil {
		return midturn.Input{}, err
	}
	c := wire.Command{Message: &in.Message, Images: &in.Images, StreamingBehavior: string(in.Behavior), InputID: in.InputID, Source: in.Source, Meta: in.Meta, FromAgent: in.FromAgent}
	if err := adoptKey(&c, r); err != nil {
		return midturn.Input{}, err
	}
	return c.Input()
}

// KeyHeader may give the id of an input.
const KeyHeader = "Idempotency-Key"

// adoptKey makes the Idempotency-Key, if there is one, the id of the command's input.
func adoptKey(c *wire.Command, r *http.Request) error {
	key := r.Header.Get(KeyHeader)
	if key != "" && c.InputID != "" && key != c.InputID {
		return wire.Invalidf("Idempotency-Key is %q but inputId is %q: give only one", key, c.InputID)
	}
	c.InputID = cmp.Or(key, c.InputID)
	return nil
}

// getAnswer waits for the answer of an input that was sent earlier.
func (s session) getAnswer(w http.ResponseWriter, r *http.Request) error {
	receipt, known := private.Of(s).Receipt(r.PathValue("inputId"))
	if !known {
		return noSuchInput(r.PathValue("inputId"))
	}
	return s.awaitAnswer(w, r, receipt)
}

func noSuchInput(id string) error {
	return wire.Refusef(wire.NotFound, "no input of this session has the id %q", id)
}

func (s session) awaitAnswer(w http.ResponseWriter, r *http.Request, receipt midturn.Receipt) error {
	answer, err := private.Of(s).WaitUnless(r.Context(), receipt, errWaiting)
	settled := errors.Is(err, midturn.ErrReturned) || errors.Is(err, midturn.ErrHandled)
	waitFailed := answer == nil && whyUnanswered(err) == Unanswered && !errors.Is(err, midturn.ErrUnanswered) && r.Context().Err() == nil
	switch {
	case errors.Is(err, midturn.ErrDeadlock):
		return err
	case err != nil && !settled && s.Leaving != nil && s.Leaving():
		return wire.Refusef(wire.OutcomeUnknown, "the session is moving to another replica: send the input again under its id")
	case waitFailed && r.Method != http.MethodPost: // whose sender must get its receipt
		return err
	}
	now, _ := private.Of(s).Receipt(receipt.ID)
	receipt.State = now.State
	receipt.Held = receipt.State == midturn.InputQueued && !errors.Is(err, errWaiting)
	outcome := Outcome{Receipt: wire.FromReceipt(receipt)}
	if errors.Is(err, errWaiting) {
		outcome.Calls = wire.FromCalls(s.Calls()).Calls
	}
	if answer == nil {
		outcome.Unanswered = &wire.Refusal{Code: whyUnanswered(err), Message: err.Error()}
		return Reply(w, http.StatusOK, outcome)
	}
	outcome.Answer = pijson.FromMessage(answer)
	if err != nil {
		outcome.Warning = &wire.Refusal{Code: wire.CodeOf(err), Message: err.Error()}
	}
	return Reply(w, http.StatusOK, outcome)
}

func whyUnanswered(err error) wire.Code {
	switch {
	case errors.Is(err, errWaiting):
		return Waiting
	case errors.Is(err, midturn.ErrHeld):
		return Held
	case errors.Is(err, midturn.ErrReturned):
		return Returned
	case err == midturn.ErrHandled: //nolint:errorlint // only a command that failed wraps it
		return Handled
	case errors.Is(err, midturn.ErrHandled):
		return wire.Failed
	}
	return Unanswered
}

func (s session) clearQueue(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	if query.Has("queue") && query.Get("queue") == "" {
		return wire.Invalidf("queue is empty: give steering or followUp, or leave it out to clear both")
	}
	return s.answer(w, r, wire.Command{Type: "clear_queue", Queue: query.Get("queue")})
}

type change struct {
	Message  *string       `json:"message"`
	Images   *[]wire.Image `json:"images"`
	Behavior string        `json:"behavior"`
	Before   string        `json:"before"`
}

func (s session) editInput(w http.ResponseWriter, r *http.Request) error {
	c, err := Decode[change](w, r)
	if err != nil {
		return err
	}
	return s.answerForInput(w, r, wire.Command{Type: "edit_input", Message: c.Message, Images: c.Images, Behavior: c.Behavior, Before: c.Before})
}

func onInput(command string) action {
	return func(s session, w http.ResponseWriter, r *http.Request) error {
		return s.answerForInput(w, r, wire.Command{Type: command})
	}
}

// answerForInput answers a command about the input that the path names.
func (s session) answerForInput(w http.ResponseWriter, r *http.Request, c wire.Command) error {
	c.InputID = r.PathValue("inputId")
	if _, known := private.Of(s).Receipt(c.InputID); !known {
		return noSuchInput(c.InputID)
	}
	return s.answer(w, r, c)
}
