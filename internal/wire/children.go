package wire

import "github.com/midturn/midturn"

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
