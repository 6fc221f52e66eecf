package wire

import (
	"cmp"
	"encoding/json"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/llm"
)

// Decode returns as much of a Go value as its record has.
func Decode[T any](record jsonx.Raw) (v T, err error) {
	switch to := any(&v).(type) {
	case *Sent:
		*to, err = decode(record, Outcome.sent)
	case *[]midturn.Accepted:
		*to, err = decode(record, Inputs.Accepted)
	case *[]midturn.RunningCall:
		*to, err = decode(record, Calls.running)
	default:
		err = jsonx.Unmarshal(record, &v)
	}
	return v, err
}

func decode[R, T any](data jsonx.Raw, convert func(R) T) (T, error) {
	var record R
	err := jsonx.Unmarshal(data, &record)
	return convert(record), err
}

func (o Outcome) sent() Sent {
	s := Sent{Receipt: midturn.Receipt{ID: o.InputID, Disposition: o.Disposition, State: o.State, Held: o.Held, Duplicate: o.Duplicate}}
	if o.Answer != nil {
		s.Answer = o.Answer.Message()
	}
	if why := cmp.Or(o.Unanswered, o.Warning); why != nil {
		if why.Code == Failed && o.Answer == nil {
			why.Code = Handled
		}
		s.Err = &remoteError{Text: why.Message, Causes: []Code{why.Code}}
	}
	return s
}

// Accepted converts the inputs back.
func (list Inputs) Accepted() (inputs []midturn.Accepted) {
	for _, in := range list.Inputs {
		input := midturn.Input{ID: in.InputID, Text: in.Text, Images: in.Images.Images(), Files: in.Files.Files(), Source: in.Source, Meta: json.RawMessage(in.Meta), FromAgent: in.FromAgent}
		if in.Behavior != "prompt" {
			input.Behavior = in.Behavior
		}
		inputs = append(inputs, midturn.Accepted{Input: input, State: in.State, Typed: *cmp.Or(in.Typed, &in.Text), TypedImages: input.Images, TypedFiles: input.Files, SessionID: in.SessionID})
	}
	return inputs
}

func (list Calls) running() (calls []midturn.RunningCall) {
	for _, c := range list.Calls {
		call := midturn.RunningCall{Call: llm.Call{ID: c.ToolCallID, Name: c.ToolName, Arguments: json.RawMessage(c.Args)}, Background: c.Background, Detached: c.Detached, InLine: c.InLine, AnsweredBy: c.AnsweredBy, SessionID: c.SessionID}
		if c.Ask != nil {
			call.Ask = &midturn.Ask{Kind: midturn.AskKind(c.Ask.Kind), Title: c.Ask.Title, Options: c.Ask.Options}
		}
		calls = append(calls, call)
	}
	return calls
}
