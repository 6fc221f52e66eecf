package state

import (
	"fmt"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/base/asks"
	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/core/calls"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/llm"
)

// Calls knows the calls whose outcome has yet to reach the conversation. Its table orders
// them. The session tells the table what each works on, and when it starts: neither is stored.
type Calls struct {
	calls.Table
	byID map[string]*Call
	// used has the ordinal of each call that is not retired, so that no id names two. Made is the highest.
	used map[string]int
	made int
	// answers has a hash of each answer that an ask has had, so that a resend is known.
	answers map[askKey]uint64
}

// Call is what the journal says of an open call.
type Call struct {
	llm.Call
	// Interim is the result of a job, and Outcome is how the call ended.
	Interim, Outcome *llm.Message
	// Ask is the last that it has made.
	Ask *asks.Ask
	// AnsweredBy is who gave its last answer.
	AnsweredBy string
	// Serves has the ids of the inputs that were unanswered when the model made the call.
	Serves []string

	// Delegates says that its tool does nothing but hand it to a Child, with a Prompt. Remark goes with its outcome.
	Delegates      bool
	Child          *Child
	Prompt, Remark string
}

// askKey names an ask. A call makes at most one of each kind.
type askKey struct{ call, kind string }

// Get returns the open call with this id, or nil.
func (s *Calls) Get(id string) *Call { return s.byID[id] }

// Ordinal numbers the session's calls from 1. It is 0 for an id that none has had, or that is retired.
func (s *Calls) Ordinal(id string) int { return s.used[id] }

// Taken reports whether a call that is not retired has had this id, or a sub-agent's could be shown under it.
func (s *Calls) Taken(id string) bool { return s.Ordinal(id) > 0 || strings.Contains(id, child.Mark) }

// Reline parks the calls that a crash has cut off before they were handed to their children. They have done nothing.
func (s *Calls) Reline() {
	for id, c := range s.byID {
		switch {
		case c.Prompt != "" && c.Child == nil: // the file is damaged
			s.Unpark(id)
		case c.Delegates && c.Outcome == nil:
			s.Park(id)
		}
	}
}

// Answered reports whether a call's ask of this kind has had its answer.
func (s *Calls) Answered(id, kind string) bool {
	_, known := s.answers[askKey{id, kind}]
	return known
}

// Repeats reports whether an answer says what the first to its ask did.
func (s *Calls) Repeats(answer *transcript.Op) bool {
	first, known := s.answers[askKey{answer.CallID, answer.Answers}]
	return known && first == digestAnswer(answer)
}

// digestAnswer covers what the model would be told, and whether it is asked at all.
func digestAnswer(op *transcript.Op) uint64 {
	if op.Result == nil {
		return 0
	}
	if op.Fingerprint != "" { // a hook may have changed it
		return Content{Text: op.Fingerprint}.digest()
	}
	result := op.Result.Message()
	return Content{Text: fmt.Sprint(ContentOf(result).digest(), result.IsError, result.Final)}.digest()
}

// ListJobs has a line for each job whose outcome the model has not been told.
func (s *Calls) ListJobs() (lines []string) {
	for _, job := range s.Select(calls.Call.IsJob) {
		c := s.byID[job.ID]
		lines = append(lines, fmt.Sprintf("%s: %s %.200s", c.ID, c.Name, c.Arguments))
	}
	return lines
}

// remember notes the ids and answers in an entry of any branch.
func (s *Calls) remember(e *transcript.Entry, sessionID string) {
	switch body := e.Body.(type) {
	case *transcript.Message:
		for _, block := range body.Content {
			if block.Call != nil {
				s.made++
				put(&s.used, block.Call.ID, s.made)
			}
		}
	case *transcript.Op:
		if body.Kind == transcript.OpAnswer && body.SessionID == sessionID {
			put(&s.answers, askKey{body.CallID, body.Answers}, digestAnswer(body))
		}
	}
}

func (s *Calls) apply(e *transcript.Entry, sessionID string, conversation *transcript.Conversation) {
	switch body := e.Body.(type) {
	case *transcript.Op:
		s.applyOp(body)
		if body.SessionID == sessionID { // else Pi has copied it into a fork, where the call must not run too
			s.applyAsk(body)
		} else if c := s.byID[body.CallID]; c != nil {
			c.Delegates = false
		}
	case *transcript.Note:
		if body.Job != nil {
			s.update(s.Report, body.Job.ToolCallID)
		}
		for _, call := range s.Select(calls.Call.Awaited) { // another program went on without it
			s.Unpark(call.ID)
			s.byID[call.ID].Delegates = false
		}
	case *transcript.Message:
		if body.Role == llm.ToolResult {
			s.update(s.Answer, body.CallID)
			return
		}
		for id := range s.byID { // if any has no result yet, another program went on without it
			s.update(s.Answer, id)
		}
		if llmx.Failed(body.Message) {
			return
		}
		for _, call := range body.Calls() {
			if s.byID[call.ID] == nil { // other programs may repeat an id
				s.Add(call.ID)
				delegates := body.Origin != nil && slices.Contains(body.Origin.Delegating, call.ID)
				put(&s.byID, call.ID, &Call{Call: call, Serves: conversation.Unanswered(), Delegates: delegates})
			}
		}
	}
}

func (s *Calls) applyOp(op *transcript.Op) {
	if c := s.byID[op.CallID]; c != nil && op.Kind == transcript.OpAnswer {
		c.AnsweredBy = op.By
	}
	switch {
	case op.Kind == transcript.OpReset:
		for id := range s.byID {
			s.Report(id)
			s.update(s.Answer, id)
		}
	case op.Kind == transcript.OpJob && s.byID[op.CallID] != nil:
		s.MakeJob(op.CallID, op.Detached)
		if op.Result != nil {
			s.byID[op.CallID].Interim = op.Result.Message()
		}
	case op.Result != nil && s.byID[op.Result.ToolCallID] != nil: // its own, or an answer's
		c := s.byID[op.Result.ToolCallID]
		c.Outcome = op.Result.Message()
		c.Outcome.AnsweredBy = c.AnsweredBy
		s.End(op.Result.ToolCallID)
		s.update(s.Report, op.Reports)
	}
}

func (s *Calls) applyAsk(op *transcript.Op) {
	switch c := s.byID[op.CallID]; {
	case op.Kind == transcript.OpBegin:
		for _, id := range op.CallIDs {
			s.Unpark(id)
		}
	case c == nil:
	case op.Kind == transcript.OpAsk && op.Ask != nil:
		c.Ask = op.Ask
		s.Ask(c.ID, op.Resource, op.CallIDs, op.Roles)
	case op.Kind == transcript.OpAnswer && op.Result == nil:
		s.Allow(c.ID)
	case op.Kind == transcript.OpDelegate && op.Text != nil:
		c.Prompt = *op.Text
		c.Remark = op.Remark
		s.Delegate(c.ID)
	}
}

// update changes a call in the table, and forgets it if that has closed it.
func (s *Calls) update(change func(id string), id string) {
	change(id)
	if _, open := s.Find(id); !open {
		delete(s.byID, id)
	}
}
