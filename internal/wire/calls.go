package wire

import (
	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
)

// Call is a tool call that is open, or has just ended.
type Call struct {
	ToolCallID string    `json:"toolCallId"`
	ToolName   string    `json:"toolName"`
	Args       jsonx.Raw `json:"args"`
	State      string    `json:"state"`
	Background bool      `json:"background,omitzero"`
	Detached   bool      `json:"detached,omitzero"`
}

func describeCall(c midturn.RunningCall) Call {
	return Call{c.Call.ID, c.Call.Name, jsonx.Raw(c.Call.Arguments), "running", c.Background, c.Detached}
}

// Calls is a list of calls in call order.
type Calls struct {
	Calls []Call `json:"calls"`
}

// FromCalls converts a list of calls.
func FromCalls(calls []midturn.RunningCall) (out Calls) {
	for _, c := range calls {
		out.Calls = append(out.Calls, describeCall(c))
	}
	return out
}

type callUpdate struct {
	Type string `json:"type"`
	Call
	// A job's outcome may wait long for its notice, so its end tells a client at once.
	Result  *toolResult `json:"result,omitzero"`
	IsError *bool       `json:"isError,omitzero"`
}

func fromCallUpdate(e midturn.CallUpdate) callUpdate {
	update := callUpdate{Type: "call_update", Call: describeCall(e.RunningCall)}
	if e.Outcome != nil {
		update.State, update.Result, update.IsError = "done", fromResult(*e.Outcome), &e.Outcome.IsError
	}
	return update
}

// runningCall is a call in a snapshot.
type runningCall struct {
	Call
	PartialResult *toolResult `json:"partialResult"`
}

// Aside answers a side question.
type Aside struct {
	Text  string       `json:"text"`
	Usage pijson.Usage `json:"usage"`
}
