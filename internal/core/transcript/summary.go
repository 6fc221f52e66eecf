package transcript

import (
	"errors"

	"github.com/midturn/midturn/llm"
)

// Summary is what the entries of a session add up to, on whichever branch they
// are. An open session and a listing both fold it with [Summary.Add].
type Summary struct {
	Name     string
	Title    Title
	Model    ModelChange
	Thinking llm.Thinking
	Tally
	// Messages counts those of other roles too.
	Messages, UserMessages, Replies, Calls, Results int
	// JustCompacted says that the provider has not counted the context since it was compacted.
	JustCompacted bool

	// Running says that a run has started and not stopped. Stopped and Error are of the last that did.
	Running        bool
	Stopped, Error string
	// WithParent is that stop's: see [Op].
	WithParent bool
	// Waiting says that the run makes no request before an ask is answered.
	Waiting bool
	// Asks says that an ask is open in the tree. Waiting implies it, and only a root keeps track of the others.
	Asks bool
	// Pausing says that a restart must not go on with the run.
	Pausing bool
	// Spent counts from the user's last delivered input or resume, or a parent's last task.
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
	s.Title.add(e.Body)
	if e.isMessage {
		s.Messages++
	}
	switch body := e.Body.(type) {
	case *Message:
		if body.Role == llm.Assistant {
			s.spend(body.Usage, body.Origin.bill())
		}
		if body.Role == llm.User && !body.FromAgent() {
			s.Count(renewal)
		} else if body.BeginsTask() { // only the sub-agent's own limits count anew
			s.Spent = Spent{}
		}
		s.addMessage(Item{Entry: e, Message: body.Message})
	case *Note:
		s.spendIfAny(body.Message.Usage)
	case *Compaction:
		s.spend(body.Usage, Bill{Estimate: body.Estimate})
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
		if body.SessionID == sessionID { // else it came with a fork
			s.addOp(body)
		}
	}
}

var renewal = Tally{Counts: Counts{Renewals: 1}}

func (s *Summary) addOp(op *Op) {
	switch {
	case op.Kind == OpStart, op.Kind == OpWait:
		s.Running = true
		s.Waiting = op.Waiting
		s.Asks = op.Waiting
	case op.Kind == OpAsks:
		s.Asks = op.Open
	case op.Kind == OpStop:
		s.Running = false
		s.Waiting = false
		s.Asks = false
		s.Pausing = false
		s.Stopped = op.Reason
		s.Error = op.Error
		s.WithParent = op.WithParent
		s.crashes.count++
		if op.Reason != "crashed" {
			s.crashes = crashes{}
		}
	case op.Kind == OpPause:
		s.Pausing = s.Running
	case op.Kind == OpResume:
		s.Count(renewal)
		s.Pausing = false
	case op.Kind == OpReset:
		s.Children = 0
	case op.Kind == OpDelegate && op.Spec != nil:
		s.Children++
	case op.Kind == OpCharge && op.Charge != nil:
		s.Count(op.Charge.Tally())
		if op.Charge.Turns > 0 { // the work moves on, and the sub-agent counts its own crashes
			s.crashes = crashes{}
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
			s.Count(Tally{Counts: Counts{Turns: 1}})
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
