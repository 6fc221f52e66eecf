package wire

import (
	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/jsonx"
)

// Child is a sub-agent, as its parent sees it.
type Child struct {
	SessionID   string             `json:"sessionId"`
	ToolCallID  string             `json:"toolCallId"`
	Description string             `json:"description"`
	Type        string             `json:"type"`
	State       midturn.ChildState `json:"state"`
	Cost        float64            `json:"cost"`
	Pending     int                `json:"pendingMessageCount,omitzero"`
}

func fromChild(c midturn.Child) Child {
	return Child{c.SessionID, c.CallID, c.Description, c.Type, c.State, c.Cost, c.Queued}
}

// Children answers get_children, in call order.
type Children struct {
	Children []Child `json:"children"`
}

// FromChildren converts a list of children.
func FromChildren(children []midturn.Child) (out Children) {
	for _, c := range children {
		out.Children = append(out.Children, fromChild(c))
	}
	return out
}

// childUpdate nests the child, which has a type of its own.
type childUpdate struct {
	Type  `json:"type"`
	Child Child `json:"child"`
}

// AppendOfChild appends a record with the id of the descendant that it is of, without a line end. For nil it appends nothing.
func AppendOfChild(dst []byte, sessionID string, record Record) []byte {
	if record == nil {
		return dst
	}
	dst = appendRecord(dst, record)
	dst = append(dst[:len(dst)-len("}")], `,"sessionId":`...)
	return append(jsonx.AppendString(dst, sessionID), '}')
}
