package state

import (
	"cmp"

	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/core/calls"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/llm"
)

// This file is for those who read a session's past without opening it.

// OfBranch returns the state of the branch that ends at leaf, without the parts that count every branch.
func OfBranch(leaf *transcript.Entry) *State {
	s := &State{}
	s.Conversation.AddBranch(leaf, s.applyToBranch)
	return s
}

// Fork returns the records of a new session whose conversation is the one that ends at leaf, and then
// more: see [transcript.Copy]. The new session has no open call, and a notice for each job.
func Fork(header *transcript.Header, leaf *transcript.Entry, more ...transcript.Body) ([][]byte, error) {
	s := OfBranch(leaf)
	closing := transcript.Messages(s.TurnResults(nil))
	for _, job := range s.Calls.Select(calls.Call.IsJob) {
		c := s.Calls.Get(job.ID)
		leftBehind := &llm.Message{CallID: c.ID, ToolName: c.Name, IsError: true, Content: llm.Text("The job stayed in the session that this one was copied from: outcome unknown.")}
		closing = append(closing, transcript.Notice(cmp.Or(c.Outcome, leftBehind), true))
	}
	return transcript.Copy(header, leaf, append(closing, more...)...)
}

// Moment is a user's message, a reply, or the outcome of a call.
type Moment struct {
	EntryID string
	*transcript.Message
	// Call is set if the message is that call's outcome.
	Call *llm.Call
}

// Story returns what happened on the branch that ends at leaf since its last reset, in order, whatever was
// compacted. A call's outcome stands once, where it came, and never an interim result. Open has the calls with none.
func Story(leaf *transcript.Entry) (moments []Moment, open map[string]llm.Call) {
	open = map[string]llm.Call{}
	end := func(e *transcript.Entry, outcome *llm.Message) {
		if call, isOpen := open[outcome.CallID]; isOpen && !transcript.IsInterim(outcome) {
			delete(open, call.ID)
			moments = append(moments, Moment{e.ID, &transcript.Message{Message: outcome}, &call})
		}
	}
	for _, e := range leaf.Branch() {
		switch body := e.Body.(type) {
		case *transcript.Message:
			if body.Role == llm.ToolResult {
				end(e, body.Message)
				continue
			}
			moments = append(moments, Moment{EntryID: e.ID, Message: body})
			for _, call := range body.Calls() {
				if !llmx.Failed(body.Message) { // else it never ran
					open[call.ID] = call
				}
			}
		case *transcript.Note:
			if job := body.Job; job != nil { // all that a fork has of a job's outcome
				end(e, &llm.Message{Role: llm.ToolResult, CallID: job.ToolCallID, IsError: job.IsError, Content: llm.Text(transcript.NoticeOutcome(body.Message))})
			}
		case *transcript.Op:
			if body.Result != nil {
				end(e, body.Result.Message())
			} else if body.Kind == transcript.OpReset {
				moments = nil
				clear(open)
			}
		}
	}
	return moments, open
}
