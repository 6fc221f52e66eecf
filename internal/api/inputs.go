package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/jsonx"
	"github.com/midturn/midturn/internal/pijson"
	"github.com/midturn/midturn/internal/wire"
)

// NewInput is the body that sends an input. StreamingBehavior is RPC's name for Behavior.
type NewInput struct {
	Message           string       `json:"message"`
	Images            []wire.Image `json:"images,omitzero"`
	Behavior          string       `json:"behavior,omitzero"`
	StreamingBehavior string       `json:"streamingBehavior,omitzero"`
	InputID           string       `json:"inputId,omitzero"`
	Source            string       `json:"source,omitzero"`
	Meta              jsonx.Raw    `json:"meta,omitzero"`
}

// Outcome is a receipt and, if the sender waited, the answer or why there is none.
type Outcome struct {
	wire.Receipt
	Answer     *pijson.Message `json:"answer,omitzero"`
	Unanswered *Refusal        `json:"unanswered,omitzero"`
}

// Why an accepted input has no answer.
const (
	Held       wire.Code = "held"
	Returned   wire.Code = "returned"
	Handled    wire.Code = "handled"
	Unanswered wire.Code = "unanswered"
)

func (s *Session) sendInput(w http.ResponseWriter, r *http.Request) error {
	wait, err := strconv.ParseBool(cmp.Or(r.URL.Query().Get("wait"), strconv.FormatBool(r.URL.Query().Has("wait"))))
	if err != nil {
		return wire.Invalidf("wait must be true or false")
	}
	in, err := decode[NewInput](w, r)
	if err != nil {
		return err
	}
	id, idErr := agree("Idempotency-Key", r.Header.Get("Idempotency-Key"), "inputId", in.InputID)
	behavior, behaviorErr := agree("behavior", in.Behavior, "streamingBehavior", in.StreamingBehavior)
	if err := cmp.Or(idErr, behaviorErr); err != nil {
		return err
	}
	c := wire.Command{Type: "prompt", Message: &in.Message, Images: &in.Images, StreamingBehavior: behavior, InputID: id, Source: in.Source, Meta: in.Meta}
	send := s.prompt
	if wait {
		send = s.promptAndWait
	}
	outcome, err := send(r, c)
	switch {
	case err != nil:
		return err
	case wait || outcome.Duplicate:
		return Reply(w, http.StatusOK, outcome)
	}
	return Reply(w, http.StatusAccepted, outcome)
}

// agree returns a value that may be given under either of two names.
func agree(name, value, otherName, other string) (string, error) {
	if value != "" && other != "" && value != other {
		return "", wire.Invalidf("%s is %q but %s is %q: give only one", name, value, otherName, other)
	}
	return cmp.Or(value, other), nil
}

func (s *Session) prompt(r *http.Request, c wire.Command) (outcome Outcome, err error) {
	data, err := s.do(r, c)
	if err != nil {
		return outcome, err
	}
	err = jsonx.Unmarshal(data, &outcome.Receipt)
	return outcome, err
}

// promptAndWait needs the receipt itself, where the prompt command gives only its JSON.
func (s *Session) promptAndWait(r *http.Request, c wire.Command) (Outcome, error) {
	in, err := c.Input()
	if err != nil {
		return Outcome{}, err
	}
	receipt, err := s.Send(context.WithoutCancel(r.Context()), in)
	if err != nil {
		return Outcome{}, err
	}
	answer, err := receipt.Wait(r.Context())
	if now, known := s.Lookup(receipt.ID); known {
		receipt.State, receipt.Held = now.State, now.State == midturn.InputQueued
	}
	outcome := Outcome{Receipt: wire.FromReceipt(receipt)}
	if answer != nil {
		outcome.Answer = pijson.FromMessage(answer)
	} else {
		outcome.Unanswered = &Refusal{whyUnanswered(err), err.Error()}
	}
	return outcome, nil
}

func whyUnanswered(err error) wire.Code {
	switch {
	case errors.Is(err, midturn.ErrHeld):
		return Held
	case errors.Is(err, midturn.ErrReturned):
		return Returned
	case errors.Is(err, midturn.ErrHandled):
		return Handled
	}
	return Unanswered
}

func (s *Session) clearQueue(w http.ResponseWriter, r *http.Request) error {
	return s.answer(w, r, wire.Command{Type: "clear_queue", Queue: r.URL.Query().Get("queue")})
}

type change struct {
	Message  *string       `json:"message"`
	Images   *[]wire.Image `json:"images"`
	Behavior string        `json:"behavior"`
	Before   string        `json:"before"`
}

func (s *Session) editInput(w http.ResponseWriter, r *http.Request) error {
	c, err := decode[change](w, r)
	if err != nil {
		return err
	}
	return s.answerForInput(w, r, wire.Command{Type: "edit_input", Message: c.Message, Images: c.Images, Behavior: c.Behavior, Before: c.Before})
}

func onInput(command string) action {
	return func(s *Session, w http.ResponseWriter, r *http.Request) error {
		return s.answerForInput(w, r, wire.Command{Type: command})
	}
}

// answerForInput answers a command about the input that the path names.
func (s *Session) answerForInput(w http.ResponseWriter, r *http.Request, c wire.Command) error {
	c.InputID = r.PathValue("inputId")
	if _, known := s.Lookup(c.InputID); !known {
		return Refusalf(NotFound, "no input of this session has the id %q", c.InputID)
	}
	return s.answer(w, r, c)
}
