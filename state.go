package midturn

import (
	"context"
	"math"
	"time"

	"github.com/midturn/midturn/internal/core/inbox"
	"github.com/midturn/midturn/internal/core/run"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// Reason says why a run stopped. After any but Done, the queues may hold inputs.
type Reason string

// The reasons.
const (
	Done    Reason = "done"
	Aborted Reason = "aborted"
	Paused  Reason = "paused"
	Failed  Reason = "error"
	Closed  Reason = "closed"
	// Limited means that the run has reached [Limits.Turns], [Limits.Cost] or [Limits.Budget].
	Limited Reason = "limit"
	// Crashed is found on opening a session whose last run never stopped.
	Crashed Reason = "crashed"
)

// State is a session at one moment.
type State struct {
	ID, Name string
	// Seq is the number of the last event so far.
	Seq uint64

	Model                      llm.Info
	Thinking                   llm.Thinking
	SteeringMode, FollowUpMode Mode
	Retry                      Retry
	Compaction                 Compaction

	// Running is true during a run, and Retrying during its waits before a retry.
	Running, Retrying bool
	// Compacting is true during a compaction, in a run or outside one.
	Compacting bool
	// Waiting is true during a run that only the answer to an [Ask] can move on.
	Waiting bool
	// Pausing is true if the run will stop after this turn.
	Pausing bool
	// MidTurn is true if a run has stopped while calls of its turn wait. Resume or abort it to go on.
	MidTurn bool
	// Stopped says why the last run stopped, also after reopening. It is empty
	// before the first has. Err is that run's error, if it failed.
	Stopped Reason
	Err     error

	// Messages counts the conversation, and Queued the inputs that wait.
	Messages, Queued int
	// ContextTokens is the provider's last count, plus an estimate of what came since.
	ContextTokens int
}

// Busy reports whether a prompt without a behavior would be refused, or, if a restart has left only sub-agents in the turn, sent [AsNow].
func (s State) Busy() bool { return s.Running || s.Compacting || s.MidTurn }

// Snapshot is all that a watcher needs to follow a session from its events.
type Snapshot struct {
	State State
	// Messages is the conversation, failed replies too. A summary or a recorded
	// note stands in it as a user message.
	Messages []*llm.Message
	// Reply is the reply that is streaming, or nil.
	Reply *llm.Message
	// Calls are those that have yet to end, jobs and asks too. The outcome of one that has ended
	// comes as a message: its result when the turn ends, or a job's notice before the next request.
	Calls []RunningCall
	// Queue holds the waiting inputs in delivery order.
	Queue []Accepted
}

// RunningCall is a tool call that has yet to end.
type RunningCall struct {
	Call    llm.Call
	Started time.Time
	Partial tool.Result
	// Background marks a job, which its turn does not wait for. Nothing waits for one that is Detached.
	Background, Detached bool
	// InLine says that it cannot start before another call has ended. No event tells of that, so a [CallUpdate] never has it.
	InLine bool
	// Ask is set while the call waits for an answer.
	Ask *Ask
	// AnsweredBy is who gave its last answer, if that was said: see [WithAnswerer].
	AnsweredBy string
	// SessionID is set if it is a sub-agent's. Call.ID is then one that no other call of the tree has.
	SessionID string
}

// State returns the session's state.
func (s *Session) State() State {
	s.store.Lock()
	defer s.store.Unlock()
	return s.stateLocked()
}

// Calls returns the calls and jobs that have yet to end, in call order, and then those of its sub-agents that ask or have asked.
func (s *Session) Calls() []RunningCall {
	s.store.Lock()
	defer s.store.Unlock()
	return s.callsLocked()
}

// Snapshot returns the session's state with its conversation and its queue.
func (s *Session) Snapshot() Snapshot {
	s.store.Lock()
	defer s.store.Unlock()
	return s.snapshotLocked(allMessages)
}

func (s *Session) stateLocked() State {
	q := s.requests
	r := s.runner
	folded := &s.state
	facts := r.factsLocked()
	return State{
		ID: folded.ID, Name: folded.Summary.Name, Seq: s.watchers.last(),
		Model: q.info, Thinking: q.thinking, Retry: q.retry, Compaction: Compaction(q.window.Settings),
		SteeringMode: s.modeLocked(inbox.Steering), FollowUpMode: s.modeLocked(inbox.FollowUps),
		Running: r.Phase.Running(), Retrying: r.Phase == run.Retrying, Compacting: r.Phase == run.Compacting || r.Phase == run.CompactingAlone,
		Waiting: r.Waiting(facts), Pausing: r.Phase.Busy() && r.Pausing != "", MidTurn: !r.Phase.Busy() && facts.TurnOpen(),
		Stopped: Reason(facts.Stopped), Err: r.errLocked(),
		Messages: len(folded.Conversation.Items()), Queued: folded.Inputs.Len(), ContextTokens: folded.Conversation.Tokens(),
	}
}

func (s *Session) modeLocked(queue inbox.Queue) Mode {
	if s.state.Inputs.TakeAll[queue] {
		return All
	}
	return OneAtATime
}

const allMessages = math.MaxInt

// snapshotLocked has only the last so many messages.
func (s *Session) snapshotLocked(last int) Snapshot {
	items := s.state.Conversation.Items()
	snapshot := Snapshot{
		State: s.stateLocked(), Messages: transcript.MessagesOf(items[max(len(items)-last, 0):]),
		Calls: s.callsLocked(), Queue: s.acceptedLocked(s.state.Inputs.Waiting()),
	}
	if r := s.runner; r.Phase == run.Replying && r.active.reply.started {
		snapshot.Reply = r.active.reply.Partial()
	}
	return snapshot
}

// History returns the whole conversation from the journal, as it was said: also the messages
// that a summary has replaced or that were shortened, and no summary. It begins after the last [Session.Reset].
func (s *Session) History(ctx context.Context) ([]*llm.Message, error) {
	file, err := s.store.File(ctx)
	if err != nil {
		return nil, err
	}
	return transcript.History(file.Leaf()), nil
}

// Totals is what all of a session's requests have used: those of turns, summaries and side
// questions, also if they failed, were cut short or were compacted away.
type Totals struct {
	llm.Usage
	// Requests counts those that a provider took. One that it refused outright used nothing.
	Requests int
	// Unreported counts those of which it told no usage, or only the start, and Unpriced
	// those with tokens and no cost. With any of either, the real cost may be higher.
	Unreported, Unpriced int
}

// Usage returns the session's totals with its sub-agents', which outlive a restart.
func (s *Session) Usage() Totals {
	s.store.Lock()
	defer s.store.Unlock()
	summary := s.summaryLocked()
	return Totals{summary.Usage, summary.Requests, summary.Unreported, summary.Unpriced}
}
