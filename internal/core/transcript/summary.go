package transcript

import (
	"errors"

	"github.com/midturn/midturn/llm"
)

// Summary is what the entries of a session add up to, on whichever branch they
// are. An open session and a listing both fold it with [Summary.Add].
type Summary struct {
	Name     string
	Model    ModelChange
	Thinking llm.Thinking
	// Usage counts every request, also those that were compacted away.
	Usage                          llm.Usage
	Requests, Unreported, Unpriced int
	// Messages counts those of other roles too.
	Messages, UserMessages, Replies, Calls, Results int
	// JustCompacted says that the provider has not counted the context since it was compacted.
	JustCompacted bool

	// Running says that a run has started and not stopped. Stopped and Error are of the last that did.
	Running        bool
	Stopped, Error string
	// Waiting says that the run makes no request before an ask is answered.
	Waiting bool
	// Pausing says that a restart must not go on with the run.
	Pausing bool
	// Spent counts from the user's last delivered input or resume.
	Spent Spent

	crashes crashes
}

// crashes counts those since the last turn that finished.
type crashes struct {
	// A turn's results come one by one, and any may show that it was cut. So the count at its start is kept.
	count, atReply int
	cut            bool
}

// Crashes returns how often the run has crashed since it last finished a turn.
func (s *Summary) Crashes() int { return s.crashes.count }

// Add folds in the next entry of the session with this id.
func (s *Summary) Add(e *Entry, sessionID string) {
	if e.isMessage {
		s.Messages++
	}
	switch body := e.Body.(type) {
	case *Message:
		if body.Role == llm.Assistant {
			s.spend(body.Usage, body.Origin.bill())
		}
		if body.Role == llm.User && !body.FromAgent() {
			s.Spent = Spent{}
		}
		s.addMessage(Item{Entry: e, Message: body.Message})
	case *Note:
		s.spendIfAny(body.Message.Usage)
	case *Compaction:
		s.spend(body.Usage, Bill{})
		s.JustCompacted = true
	case *Expense:
		s.spend(body.Usage, body.Bill)
	case *ModelChange:
		s.Model = *body
	case *ThinkingChange:
		s.Thinking = body.Level
	case *Rename:
		s.Name = body.Name
	case *Op:
		switch {
		case body.SessionID != sessionID: // it came with a fork
		case body.Kind == OpStart, body.Kind == OpWait:
			s.Running, s.Waiting = true, body.Waiting
		case body.Kind == OpStop:
			s.Running, s.Waiting, s.Pausing, s.Stopped, s.Error = false, false, false, body.Reason, body.Error
			s.crashes.count++
			if body.Reason != "crashed" {
				s.crashes = crashes{}
			}
		case body.Kind == OpPause:
			s.Pausing = s.Running
		case body.Kind == OpResume:
			s.Spent, s.Pausing = Spent{}, false
		}
	}
}

func (s *Summary) addMessage(it Item) {
	switch it.Message.Role {
	case llm.User:
		s.UserMessages++
	case llm.Assistant:
		s.Replies++
		if !it.Failed() {
			s.Spent.Turns++
		}
		calls := len(it.Message.Calls())
		s.Calls += calls
		s.crashes.atReply, s.crashes.cut = s.crashes.count, false
		if calls == 0 && !it.Failed() {
			s.crashes.count = 0
		}
		s.JustCompacted = s.JustCompacted && (it.Message.Usage.Total() == 0 || it.Failed())
	case llm.ToolResult:
		s.Results++
		s.crashes.cut = s.crashes.cut || string(it.Message.Details) == cutOffDetails
		s.crashes.count = 0
		if s.crashes.cut {
			s.crashes.count = s.crashes.atReply
		}
	}
}

// CutOff reports whether a run that stopped for this reason was ended by a crash or a shutdown.
func CutOff[R ~string](reason R) bool { return reason == "crashed" || reason == "closed" }

// Err returns the last run's error, if it failed.
func (s *Summary) Err() error {
	if s.Error == "" {
		return nil
	}
	return errors.New(s.Error)
}
