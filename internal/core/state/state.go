// Package state is all that a session's journal folds into: the conversation, the
// inputs, the open calls and the totals. It is the one reader of what entries mean.
//
// A session that is open and one that is opened again apply the same entries by the
// same code, so they cannot differ. Only [State.Apply] changes what a journal holds.
// Beside that stand the few facts that a crash must forget: which calls have
// started (see [Calls]), and which input is being edited (see [Inputs]).
package state

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/midturn/midturn/internal/core/calls"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/llm"
)

// State is a session after some entry. It is not safe for concurrent use.
type State struct {
	// ID is the session's. An entry that carries another has come with a fork.
	ID string

	// These follow the active branch.
	Conversation transcript.Conversation
	Calls        Calls
	// Deferred are the notes that wait for the turn's end, so that none parts a call from its result.
	Deferred []Note
	// Folder is the last that the model was told the session has moved to, or "".
	Folder string
	// HasBaseline says that there is a [transcript.Baseline] since the last reset.
	HasBaseline bool

	// These count the entries of every branch.
	Inputs   Inputs
	Summary  transcript.Summary
	Children Children
	// Task matters only in a sub-agent.
	Task transcript.Task
	// Scope counts under any session's id, since a copy stays narrowed.
	Scope transcript.Scope
}

// Load folds a whole file into an empty state.
func (s *State) Load(file *transcript.File) {
	if file.Header != nil {
		s.ID = file.Header.ID
	}
	s.Conversation.AddBranch(file.Leaf(), s.applyToBranch)
	for _, e := range file.Entries {
		s.applyToSession(e)
	}
}

// Apply folds in the next entry of the active branch.
func (s *State) Apply(e *transcript.Entry) {
	s.applyToSession(e)
	s.Conversation.Add(e)
	s.applyToBranch(e)
}

func (s *State) applyToSession(e *transcript.Entry) {
	s.Summary.Add(e, s.ID)
	s.Inputs.apply(e, s.ID)
	s.Calls.remember(e, s.ID)
	s.Task.Add(e, s.ID)
	s.Scope = *cmp.Or(transcript.ScopeIn(e), &s.Scope)
	if op, ok := e.Body.(*transcript.Op); ok && op.SessionID == s.ID {
		s.Children.apply(op, &s.Calls)
	}
}

// applyToBranch follows the conversation, which has the entry by now.
func (s *State) applyToBranch(e *transcript.Entry) {
	s.Calls.apply(e, s.ID, &s.Conversation)
	switch op, _ := e.Body.(*transcript.Op); {
	case op == nil:
		s.noteMove(e.Body)
		_, isBaseline := e.Body.(*transcript.Baseline)
		s.HasBaseline = s.HasBaseline || isBaseline
	case op.Kind == transcript.OpReset:
		s.Deferred = nil
		s.Folder = ""
		s.HasBaseline = false
	case op.Kind == transcript.OpFlush:
		s.Deferred = nil
	case op.Kind == transcript.OpHold:
		if note, err := ParseNote(op.Entry); err == nil {
			s.Deferred = append(s.Deferred, note)
			s.noteMove(note.Body.Body)
		}
	}
}

func (s *State) noteMove(body transcript.Body) {
	if note, ok := body.(*transcript.Note); ok {
		s.Folder = cmp.Or(note.MovedTo, s.Folder)
	}
}

// TurnResults returns the messages that close the turn's calls, in call order. Last, if not nil,
// is an outcome that has no entry yet. A call that has none was cut off by a crash.
func (s *State) TurnResults(last *llm.Message) (results []*llm.Message) {
	for _, listed := range s.Calls.Select(func(c calls.Call) bool { return c.InTurn }) {
		c := s.Calls.Get(listed.ID)
		result := cmp.Or(c.Interim, c.Outcome)
		if last != nil && last.CallID == c.ID {
			result = last
		} else if result == nil {
			result = transcript.UnknownOutcome(c.Call)
		}
		if result.AnsweredBy != c.AnsweredBy {
			result = new(*result)
			result.AnsweredBy = c.AnsweredBy
		}
		results = append(results, result)
	}
	return s.Conversation.WithAnswer(results)
}

// Repairs returns the entries that finish the calls which a crash has cut off.
// Parked calls have never started, so they stay, and keep their turn open.
func (s *State) Repairs() []transcript.Body {
	staysOpen := s.Calls.Count(func(c calls.Call) bool { return c.Awaited() && c.Parked }) > 0
	var outcomes []transcript.Body
	for _, call := range s.Calls.Select(calls.Call.Unfinished) {
		if !call.Parked && (call.Job || staysOpen) {
			unknown := transcript.UnknownOutcome(s.Calls.Get(call.ID).Call)
			outcomes = append(outcomes, &transcript.Op{Kind: transcript.OpResult, Result: pijson.FromMessage(unknown)})
		}
	}
	if staysOpen {
		return outcomes
	}
	return slices.Concat(transcript.Messages(s.TurnResults(nil)), outcomes, s.Flush())
}

// Note is an entry of the host's own.
type Note struct {
	Body *transcript.Foreign
	// Entry is as the host wrote it, and Message what it adds to the conversation, or nil.
	Entry   []byte
	Message *llm.Message
}

// ParseNote checks an entry that a host wants to add.
func ParseNote(entry []byte) (Note, error) {
	body, err := transcript.ParseForeign(entry)
	if err != nil {
		return Note{}, err
	}
	note := Note{Body: body, Entry: bytes.Clone(entry)}
	if said, ok := body.Body.(*transcript.Note); ok {
		note.Message = said.Message
	}
	return note, nil
}

// Flush returns the entries that add the deferred notes.
func (s *State) Flush() (entries []transcript.Body) {
	if len(s.Deferred) == 0 {
		return nil
	}
	for _, note := range s.Deferred {
		entries = append(entries, note.Body)
	}
	return append(entries, &transcript.Op{Kind: transcript.OpFlush})
}
