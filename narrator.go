package midturn

import (
	"slices"

	"github.com/midturn/midturn/internal/core/inbox"
	"github.com/midturn/midturn/internal/core/state"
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

// queues has the lists of the next [QueueUpdate], for the writer. Events share them and their inputs, so no
// element is ever overwritten, and accepting or delivering an input costs the same however many wait.
type queues struct {
	watchers *watchers
	lists    [2][]*Accepted
}

func (q *queues) add(in *state.Input) {
	list := &q.lists[in.Behavior.Queue()]
	*list = append(*list, new(accepted(in)))
}

func (q *queues) dropFirst(queue inbox.Queue) {
	if q.lists[queue] = q.lists[queue][1:]; len(q.lists[queue]) == 0 {
		q.lists[queue] = nil // or it would hold on to what was delivered
	}
}

// relist follows any other change, of which only the input with this id may have new content.
func (q *queues) relist(inputs *state.Inputs, edited string) {
	kept := map[string]*Accepted{}
	for _, in := range slices.Concat(q.lists[:]...) {
		kept[in.ID] = in
	}
	q.lists = [2][]*Accepted{}
	for _, id := range inputs.Waiting() {
		if in := inputs.Get(id); kept[id] == nil || id == edited {
			q.add(in)
		} else {
			q.lists[in.Behavior.Queue()] = append(q.lists[in.Behavior.Queue()], kept[id])
		}
	}
}

func (q *queues) emit() {
	emit(q.watchers, QueueUpdate{Steering: slices.Clip(q.lists[inbox.Steering]), FollowUp: slices.Clip(q.lists[inbox.FollowUps])})
}
