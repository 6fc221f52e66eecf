package wire

import (
	"cmp"
	"errors"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/llm"
)

// Why an accepted input has no answer. It is also [Handled], or [Failed] if it was a command that failed.
const (
	Held       Code = "held"
	Returned   Code = "returned"
	Unanswered Code = "unanswered"
	Waiting    Code = "waiting"
)

// ErrWaiting ends a wait that only the answer to an ask could move on.
var ErrWaiting = errors.New("a call waits for an answer: give it, and wait again")

// Sent is a receipt and, if the sender waited, what [midturn.Receipt.Wait] returned.
type Sent struct {
	Receipt midturn.Receipt
	Answer  *llm.Message
	Err     error
	// Calls are the open ones, if Err is [ErrWaiting].
	Calls []midturn.RunningCall
}

// Why returns the code that explains Err, or "" if it was the wait itself that failed.
func (s Sent) Why() Code {
	for _, code := range []Code{Waiting, Held, Returned, Handled, Unanswered} {
		if errors.Is(s.Err, causes()[code]) {
			return code
		}
	}
	return ""
}

// Outcome is the record of a [Sent].
type Outcome struct {
	Receipt
	Answer     *pijson.Message `json:"answer,omitzero"`
	Unanswered *Refusal        `json:"unanswered,omitzero"`
	Calls      []Call          `json:"calls,omitempty"`
	// Warning says why the answer is not stored yet.
	Warning *Refusal `json:"warning,omitzero"`
}

// FromSent converts the end of a wait.
func FromSent(s Sent) Outcome {
	out := Outcome{Receipt: FromReceipt(s.Receipt), Calls: FromCalls(s.Calls).Calls}
	switch why := s.Why(); {
	case s.Answer != nil:
		out.Answer = pijson.FromMessage(s.Answer)
		out.Warning = RefusalOf(s.Err)
	case why == Waiting:
		out.Unanswered = &Refusal{why, "a call waits for an answer: give it, and send the input again under its id to wait on"}
	case why == Handled && s.Err != midturn.ErrHandled: //nolint:errorlint // only a command that failed wraps it
		out.Unanswered = &Refusal{Failed, s.Err.Error()}
	default:
		out.Unanswered = &Refusal{cmp.Or(why, Unanswered), s.Err.Error()}
	}
	return out
}
