package wire

import (
	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/asks"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// Call is a tool call that is open, or has just ended.
type Call struct {
	ToolCallID string    `json:"toolCallId"`
	ToolName   string    `json:"toolName"`
	Args       jsonx.Raw `json:"args"`
	State      string    `json:"state"`
	Background bool      `json:"background,omitzero"`
	Detached   bool      `json:"detached,omitzero"`
	InLine     bool      `json:"inLine,omitzero"`
	Ask        *asks.Ask `json:"ask,omitzero"`
	AnsweredBy string    `json:"answeredBy,omitzero"`
	// SessionID names the descendant whose call it is.
	SessionID string `json:"sessionId,omitzero"`
}

func describeCall(c midturn.RunningCall) Call {
	call := Call{c.Call.ID, c.Call.Name, jsonx.Raw(c.Call.Arguments), "running", c.Background, c.Detached, c.InLine, nil, c.AnsweredBy, c.SessionID}
	if c.Ask != nil {
		call.State, call.Ask = "waiting", &asks.Ask{Kind: string(c.Ask.Kind), Title: c.Ask.Title, Options: c.Ask.Options}
	}
	return call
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
	Type `json:"type"`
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
	Text string `json:"text"`
	// Incomplete says why the text is not a whole answer, if it is not: "length" or "toolUse".
	Incomplete llm.StopReason `json:"incomplete,omitzero"`
	Usage      pijson.Usage   `json:"usage"`
}

// FromAside converts the answer to a side question.
func FromAside(reply *llm.Message) Aside {
	aside := Aside{Text: reply.Text(), Usage: pijson.FromUsage(reply.Usage)}
	if reply.StopReason != llm.StopDone {
		aside.Incomplete = reply.StopReason
	}
	return aside
}

// Flaw is Incomplete in words for a person.
func (a Aside) Flaw() string {
	switch a.Incomplete {
	case "":
		return ""
	case llm.StopToolUse:
		return "the model wanted a tool, and none runs for a side question"
	default:
		return "it was cut off at the model's length limit"
	}
}

// Answer settles an ask: an approval with Allow and maybe a Reason, a result with Content and maybe IsError or Final.
type Answer struct {
	Allow   *bool           `json:"allow,omitzero"`
	Reason  string          `json:"reason,omitzero"`
	Content *pijson.Content `json:"content,omitzero"`
	Details jsonx.Raw       `json:"details,omitzero"`
	IsError bool            `json:"isError,omitzero"`
	Final   bool            `json:"final,omitzero"`
	// By is who gives it.
	By string `json:"by,omitzero"`
}

// Result returns the answer's content, which may only be text and images.
func (a Answer) Result() (tool.Result, error) {
	for i, b := range *a.Content {
		if (b.Type != llm.TextBlock || b.Text == nil) && (b.Type != llm.ImageBlock || len(b.Data) == 0 || b.MIMEType == "") {
			return tool.Result{}, Invalidf(`block %d of the content must be {"type":"text","text":…} or {"type":"image","mimeType":…,"data":…} in base64`, i+1)
		}
	}
	return tool.Result{Content: a.Content.Blocks(), Details: []byte(a.Details), IsError: a.IsError, Final: a.Final}, nil
}

// Answered answers answer_call.
type Answered struct {
	Duplicate bool `json:"duplicate,omitzero"`
}
