package midturn

import (
	"context"
	"time"

	"github.com/midturn/midturn/internal/base/panics"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm"
)

// internals is a Session as midturn's own packages get it from [private.Of].
type internals struct{ *Session }

type door = private.Door[internals]

// Header returns the first line of the session's file.
func (s internals) Header() *transcript.Header { return s.header }

// Dir returns the working folder.
func (s internals) Dir() string { return s.dir }

// Path returns the session's file, or "" if its journal is no file.
func (s internals) Path() string {
	if file, ok := s.journal.(*journal.File); ok {
		return file.Path()
	}
	return ""
}

// Model returns the model of the next request.
func (s internals) Model() llm.Model {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.model
}

// Summary returns what the session's entries add up to.
func (s internals) Summary() transcript.Summary {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.summary
}

// Seen returns what the model last saw of a file, and whether that result has yet to reach it.
func (s internals) Seen(path string) (_ transcript.Seen, pending bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	seen := s.conversation.Seen(path)
	_, pending = s.calls.table.Find(seen.CallID)
	return seen, pending
}

// FirstNamed is [transcript.Conversation.FirstNamed].
func (s internals) FirstNamed(name string) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.conversation.FirstNamed(name)
}

// File reads all that the session has stored, each entry with its line. It takes no lock.
func (s internals) File(ctx context.Context) (file *transcript.File, _ error) {
	if s.journal == nil {
		return nil, refuse(ErrInvalid, "the session stores no history: open it with a journal")
	}
	err := panics.Catch(s.ctx, "the journal", func() (err error) {
		file, err = transcript.Read(s.journal.Read(ctx, journal.ReadRequest{}), true)
		return err
	})
	return file, err
}
