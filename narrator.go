package midturn

import (
	"slices"

	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/llm"
)

// narrator publishes a run's events in their brackets: see [Event].
type narrator struct {
	watchers            *watchers
	agentOpen, turnOpen bool
	added               []*llm.Message // since the [AgentStart]
}

func (n *narrator) openAgentLocked() {
	if !n.agentOpen {
		n.agentOpen = true
		emit(n.watchers, AgentStart{})
	}
}

func (n *narrator) closeAgentLocked(willRetry bool) {
	if n.agentOpen {
		emit(n.watchers, AgentEnd{Messages: n.added, WillRetry: willRetry})
	}
	*n = narrator{watchers: n.watchers}
}

func (n *narrator) openTurnLocked() {
	n.openAgentLocked()
	if !n.turnOpen {
		n.turnOpen = true
		emit(n.watchers, TurnStart{})
	}
}

func (n *narrator) closeTurnLocked(reply *llm.Message, results []*llm.Message) {
	n.messagesLocked(results...)
	n.turnOpen = false
	emit(n.watchers, TurnEnd{Reply: reply, Results: results})
}

func (n *narrator) deliveryLocked(m *llm.Message) {
	emit(n.watchers, InputUpdate{ID: m.InputID, State: InputDelivered})
	n.messagesLocked(m)
}

func (n *narrator) noticesLocked(notices []transcript.Body) {
	for _, notice := range notices {
		n.messagesLocked(notice.(*transcript.Note).Message)
	}
}

func (n *narrator) messagesLocked(messages ...*llm.Message) {
	for _, m := range messages {
		emit(n.watchers, MessageStart{Message: m})
		n.endLocked(m)
	}
}

// endLocked ends a message that has been started.
func (n *narrator) endLocked(m *llm.Message) {
	if n.agentOpen {
		n.added = append(n.added, m)
	}
	emit(n.watchers, MessageEnd{Message: m})
}

// forgetCompactedLocked keeps a long run from holding on to all that its compactions dropped,
// only to list it in its [AgentEnd]. The conversation has so many messages left, with the summary.
func (n *narrator) forgetCompactedLocked(left int) {
	const most = 16 << 20
	size := 0
	for _, m := range n.added {
		size += contentSize(m.Content)
	}
	if size > most {
		n.added = slices.Clone(n.added[max(len(n.added)-left+1, 0):])
	}
}
