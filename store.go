package midturn

import (
	"github.com/midturn/midturn/internal/core/transcript"
)

// Whatever must outlive the process changes in one way: an entry is appended to
// the journal, and then applied by the same code that folds it on opening. So
// a reopened session is the session that was.

// What someone is told has happened is synced. The rest can be lost to a power
// cut only from the end of the journal, which leaves an earlier, sound state.
const (
	synced   = true
	unsynced = false
)

// commit makes changes that happen only if they are stored.
func (s *Session) commit(sync bool, bodies ...transcript.Body) error {
	if s.ended {
		return ErrClosed
	}
	entries, err := s.log.Commit(s.ctx, sync, bodies...)
	s.apply(entries)
	return storageError(err)
}

// keep records what has happened already. If it cannot be stored now, it still
// counts, and is stored ahead of the next change.
func (s *Session) keep(sync bool, bodies ...transcript.Body) error {
	if s.ended {
		return nil
	}
	entries, err := s.log.Keep(s.ctx, sync, bodies...)
	s.apply(entries)
	return storageError(err)
}

func (s *Session) apply(entries []*transcript.Entry) {
	for _, e := range entries {
		s.fold(e)
		s.conversation.Add(e)
	}
	if len(entries) > 0 {
		s.signalChange()
	}
}

// fold applies what an entry means on whichever branch it is.
func (s *Session) fold(e *transcript.Entry) {
	s.summary.Add(e, s.header.ID)
	switch body := e.Body.(type) {
	case *transcript.Message:
		s.inputs.foldMessage(body)
	case *transcript.Op:
		if body.SessionID != s.header.ID { // it came with a fork, which revives no input
			return
		}
		s.inputs.foldOp(body)
		if body.Kind == transcript.OpStop {
			s.lastErr = s.summary.Err()
		}
	}
}
