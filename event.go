package midturn

import (
	"encoding/json"
	"log/slog"
	"time"

	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// Event is something that happened in a session: one of the struct types that
// have a Seq method, as a value. More may be added, so ignore those you do not know.
//
// A run goes [AgentStart], turns, [AgentEnd], [Settled]. A turn goes [TurnStart],
// the inputs that it delivers, the reply, its calls, their results, [TurnEnd].
// Every message has a [MessageStart] and a [MessageEnd].
type Event interface {
	// Seq numbers the session's events from 1, anew each time that it is opened.
	// Deltas that were merged for a slow watcher have the number of the last.
	Seq() uint64
	isEvent()
}

// stamp has an event's number, which the replica that decodes an event sets through [private.Of].
type stamp struct{ number } //nolint:unused // private.Of reads it

type number = private.Var[uint64] //nolint:unused // see stamp

func stampOf(seq uint64) (s stamp) {
	s.setSeq(seq)
	return s
}

// Seq returns the event's number.
func (s stamp) Seq() uint64        { return *private.Of(&s) }
func (s stamp) isEvent()           {}
func (s *stamp) setSeq(seq uint64) { *private.Of(s) = seq }

// AgentStart begins a run, and each new try after a failed request.
type AgentStart struct{ stamp }

// AgentEnd ends what an [AgentStart] began.
type AgentEnd struct {
	stamp
	// Messages are those added since. Past 16 MiB, those that were compacted away are left out.
	Messages []*llm.Message
	// WillRetry says that the run goes on, after a wait or a compaction.
	WillRetry bool
}

// Settled ends a run. The session was idle when it was published.
type Settled struct {
	stamp
	Reason Reason
	// Err is set if Reason is [Failed].
	Err error
}

// TurnStart begins a turn.
type TurnStart struct{ stamp }

// TurnEnd ends a turn.
type TurnEnd struct {
	stamp
	Reply   *llm.Message
	Results []*llm.Message
}

// MessageStart begins a message. A reply has no content yet.
type MessageStart struct {
	stamp
	Message *llm.Message
}

// MessageEnd holds a message as it joins the conversation.
type MessageEnd struct {
	stamp
	Message *llm.Message
}

// BlockStart opens the block at Index of the reply that is streaming. It has no
// text or arguments yet.
type BlockStart struct {
	stamp
	Index int
	Block llm.Block
}

// BlockEnd holds a whole block. It comes only if the reply is complete.
type BlockEnd struct {
	stamp
	Index int
	Block llm.Block
}

// TextDelta adds to the text block at Index.
type TextDelta struct {
	stamp
	Index int
	Text  string
}

// ThinkingDelta adds to the thinking block at Index.
type ThinkingDelta struct {
	stamp
	Index int
	Text  string
}

// CallDelta adds to the JSON of the arguments of the call at Index.
type CallDelta struct {
	stamp
	Index int
	Text  string
}

// ToolStart begins a call. The calls of a turn start in call order.
type ToolStart struct {
	stamp
	Call llm.Call
}

// ToolUpdate holds a call's result so far, which replaces the last.
type ToolUpdate struct {
	stamp
	Call    llm.Call
	Partial tool.Result
}

// ToolEnd ends a call, or gives the interim result of one that has become a job.
// The results join the conversation in call order, after the last.
type ToolEnd struct {
	stamp
	Call     llm.Call
	Result   tool.Result
	Duration time.Duration
}

// CallUpdate says that a call asks, was allowed, has become a job or was detached,
// or that such a call is done. A job has a [ToolUpdate] for its output as before.
type CallUpdate struct {
	stamp
	RunningCall
	// Outcome is set once the call is done. If it is a job, a notice takes that to the model.
	Outcome *tool.Result
}

// ChildUpdate holds one of the session's own sub-agents after any change.
type ChildUpdate struct {
	stamp
	Child
	// StateChanged says that the last had another State, or that this is the first.
	StateChanged bool
}

// QueueUpdate holds both queues after a change, oldest first. The lists and
// their inputs are shared, and must not be changed.
type QueueUpdate struct {
	stamp
	Steering, FollowUp []*Accepted
}

// InputUpdate comes once for each change of an input's state.
type InputUpdate struct {
	stamp
	ID    string
	State InputState
}

// RetryStart begins the wait before a failed request is sent again.
type RetryStart struct {
	stamp
	Attempt, MaxAttempts int
	Delay                time.Duration
	Err                  error
}

// RetryEnd ends a series of retries. Err is nil if the last one got through.
type RetryEnd struct {
	stamp
	Attempt int
	Err     error
}

// CompactionStart begins a compaction.
type CompactionStart struct {
	stamp
	Cause CompactionCause
}

// CompactionEnd ends a compaction. Either Result or Err is set.
type CompactionEnd struct {
	stamp
	Cause   CompactionCause
	Result  *Compacted
	Err     error
	Aborted bool
}

// ConversationReset says that the conversation was emptied.
type ConversationReset struct{ stamp }

// ModelChanged says that later requests go to another model.
type ModelChanged struct {
	stamp
	Model llm.Info
}

// ThinkingChanged says that later requests ask for another thinking level.
type ThinkingChanged struct {
	stamp
	Level llm.Thinking
}

// Recorded says that an entry given to [Session.Record] was added.
type Recorded struct {
	stamp
	Entry json.RawMessage
	// Message is what the entry adds to the conversation, or nil.
	Message *llm.Message
}

// Notice is a line for the user that is no part of the conversation.
type Notice struct {
	stamp
	// Source names the extension or other part that speaks.
	Source string
	Level  slog.Level
	Text   string
}
