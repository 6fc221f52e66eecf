package host

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"unicode/utf8"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/internal/protocol/httpapi"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// A host's own refusals. Test for them, and for those of package midturn, with [errors.Is].
var (
	// ErrNotFound refuses an id that no session, or no input, has.
	ErrNotFound = wire.ErrNotFound
	// ErrNoRoom refuses to open a session while [Config.MaxSessions] others are in use.
	ErrNoRoom = wire.ErrNoRoom
	// ErrWaiting means that an input has no answer because a call waits for one: see [Host.Calls].
	ErrWaiting = errors.New("a call waits for an answer: give it, and wait again")
)

// Create makes a session. A known id is no error if each field that is set in
// spec is the session's, and otherwise [midturn.ErrConflict].
//
// An id is a letter or digit, and up to 127 letters, digits and . _ : @ -
func (h *Host) Create(ctx context.Context, id string, spec Spec) (created bool, _ error) {
	if id == "" {
		return false, wire.Invalidf("the session needs an id")
	}
	_, status, err := call[wire.Description](ctx, h, http.MethodPost, httpapi.SessionsPath, spec.creation(id))
	return status == http.StatusCreated, err
}

// Send is [midturn.Session.Send]. It creates a session that is missing, with an empty [Spec].
// The receipt has the input's id even with an error, so that the input can be sent again.
func (h *Host) Send(ctx context.Context, id string, in midturn.Input) (midturn.Receipt, error) {
	if !utf8.ValidString(in.ID) { // JSON would make one id of several
		return midturn.Receipt{ID: in.ID}, wire.Invalidf("an input id must be UTF-8 text")
	}
	body := httpapi.NewInput{
		Message: in.Text, Images: wire.FromImages(in.Images), Behavior: in.Behavior,
		InputID: cmp.Or(in.ID, transcript.NewID()), Source: in.Source, Meta: jsonx.Raw(in.Meta),
	}
	r, _, err := call[wire.Receipt](ctx, h, http.MethodPost, pathOf(id, "inputs"), body)
	if errors.Is(err, ErrNotFound) {
		if _, err = h.Create(ctx, id, Spec{}); err == nil {
			r, _, err = call[wire.Receipt](ctx, h, http.MethodPost, pathOf(id, "inputs"), body)
		}
	}
	return midturn.Receipt{ID: body.InputID, Disposition: r.Disposition, State: r.State, Held: r.Held, Duplicate: r.Duplicate}, err
}

// Wait is [midturn.Receipt.Wait], at any time after the input was sent. It does not wait for asks: see [ErrWaiting].
func (h *Host) Wait(ctx context.Context, id, inputID string) (*llm.Message, error) {
	outcome, _, err := call[httpapi.Outcome](ctx, h, http.MethodGet, pathOf(id, "inputs", inputID, "answer"), none{})
	switch {
	case err != nil:
		return nil, err
	case outcome.Answer == nil && outcome.Unanswered.Code == httpapi.Waiting:
		return nil, ErrWaiting // whose advice fits Go
	case outcome.Answer == nil:
		return nil, unanswered{outcome.Unanswered}
	case outcome.Warning != nil:
		return outcome.Answer.Message(), outcome.Warning
	}
	return outcome.Answer.Message(), nil
}

// unanswered is why an input has no answer.
type unanswered struct{ *wire.Refusal }

func (u unanswered) Unwrap() error {
	return map[wire.Code]error{
		httpapi.Held: midturn.ErrHeld, httpapi.Returned: midturn.ErrReturned, httpapi.Unanswered: midturn.ErrUnanswered,
		httpapi.Handled: midturn.ErrHandled, wire.Failed: midturn.ErrHandled,
	}[u.Code]
}

// Calls is [midturn.Session.Calls], without their times and their output so far.
func (h *Host) Calls(ctx context.Context, id string) (calls []midturn.RunningCall, _ error) {
	list, _, err := call[wire.Calls](ctx, h, http.MethodGet, pathOf(id, "calls"), none{})
	for _, c := range list.Calls {
		running := midturn.RunningCall{Call: llm.Call{ID: c.ToolCallID, Name: c.ToolName, Arguments: json.RawMessage(c.Args)}, Background: c.Background, Detached: c.Detached}
		if c.Ask != nil {
			running.Ask = &midturn.Ask{Kind: midturn.AskKind(c.Ask.Kind), Title: c.Ask.Title, Options: c.Ask.Options}
		}
		calls = append(calls, running)
	}
	return calls, err
}

// Allow is [midturn.Session.Allow].
func (h *Host) Allow(ctx context.Context, id, callID string) (duplicate bool, _ error) {
	return h.answer(ctx, id, callID, wire.Answer{Allow: new(true)})
}

// Deny is [midturn.Session.Deny].
func (h *Host) Deny(ctx context.Context, id, callID, reason string) (duplicate bool, _ error) {
	return h.answer(ctx, id, callID, wire.Answer{Allow: new(false), Reason: reason})
}

// Answer is [midturn.Session.Answer].
func (h *Host) Answer(ctx context.Context, id, callID string, result tool.Result) (duplicate bool, _ error) {
	return h.answer(ctx, id, callID, wire.Answer{
		Content: new(pijson.FromBlocks(result.Content)), Details: jsonx.Raw(result.Details), IsError: result.IsError, Final: result.Final,
	})
}

func (h *Host) answer(ctx context.Context, id, callID string, a wire.Answer) (bool, error) {
	answered, _, err := call[wire.Answered](ctx, h, http.MethodPost, pathOf(id, "calls", callID, "answer"), a)
	return answered.Duplicate, err
}

// Stop is [midturn.Session.Stop]. Once begun it outlasts ctx, so that the inputs that it hands back are not lost.
func (h *Host) Stop(ctx context.Context, id string) (returned []midturn.Accepted, _ error) {
	list, _, err := call[wire.Inputs](toTheEnd(ctx), h, http.MethodPost, pathOf(id, "stop"), none{})
	return accepted(list), err
}

// Delete is [Host.Stop], and removes the session for good. If it fails, it still returns the inputs that it has handed back.
func (h *Host) Delete(ctx context.Context, id string) (returned []midturn.Accepted, _ error) {
	result, _, err := call[httpapi.PartlyDeleted](toTheEnd(ctx), h, http.MethodDelete, pathOf(id), none{})
	if result.Code != "" {
		err = &result.Refusal
	}
	return accepted(result.Inputs), err
}

// toTheEnd returns a context that, unless it has ended already, never does.
func toTheEnd(ctx context.Context) context.Context {
	if ctx.Err() != nil {
		return ctx
	}
	return context.WithoutCancel(ctx)
}

func accepted(list wire.Inputs) (inputs []midturn.Accepted) {
	for _, in := range list.Inputs {
		images := in.Images.Images()
		input := midturn.Input{ID: in.InputID, Text: in.Text, Images: images, Source: in.Source, Meta: json.RawMessage(in.Meta)}
		if in.Behavior != "prompt" {
			input.Behavior = in.Behavior
		}
		inputs = append(inputs, midturn.Accepted{Input: input, State: in.State, Typed: *cmp.Or(in.Typed, &in.Text), TypedImages: images})
	}
	return inputs
}

// Resume is [midturn.Session.Resume].
func (h *Host) Resume(ctx context.Context, id string) error {
	_, _, err := call[none](ctx, h, http.MethodPost, pathOf(id, "resume"), none{})
	return err
}
