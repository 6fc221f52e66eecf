package protocol

import (
	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/protocol/redact"
	"github.com/midturn/midturn/llm"
)

// View is what a handler has its users get beyond what package redact leaves. The zero value adds nothing.
type View struct {
	// Source is given to the user's inputs, and shown on those that have it, so that a handler can tell its own.
	Source string `json:"source,omitzero"`
	// Thinking shows the model's, in a history and a watch.
	Thinking bool `json:"thinking,omitzero"`
}

func (v View) input(in midturn.Accepted) midturn.Accepted {
	shown := redact.Input(in)
	if in.Source == v.Source {
		shown.Source = in.Source
	}
	return shown
}

func (v View) message(m *llm.Message) *llm.Message {
	shown := redact.Message(m)
	if !v.Thinking || m == nil || m.Role != llm.Assistant {
		return shown
	}
	for i, b := range m.Content { // each has kept its place
		if b.Type == llm.ThinkingBlock && !b.Redacted {
			shown.Content[i].Text = b.Text
		}
	}
	return shown
}

func (v View) snapshot(s midturn.Snapshot) midturn.Snapshot {
	return midturn.Snapshot{
		State: redact.State(s.State), Messages: redact.All(s.Messages, v.message), Reply: v.message(s.Reply),
		Calls: redact.All(s.Calls, redact.Call), Queue: redact.All(s.Queue, v.input),
	}
}

func (v View) event(event midturn.Event) midturn.Event {
	if _, thinks := event.(midturn.ThinkingDelta); thinks && v.Thinking {
		return event
	}
	return redact.Event(event)
}
