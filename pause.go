package midturn

import (
	"context"
	"slices"

	"github.com/midturn/midturn/internal/core/order"
	"github.com/midturn/midturn/internal/core/transcript"
)

// Pause lets the turn under way finish, tools included, and then stops the run
// with the queues held. It waits for no answer to an ask: one that comes is stored,
// and acted on at the resume. It returns at once, and does nothing to an idle session.
func (s *Session) Pause() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pause(Paused)
}

func (s *Session) pause(reason Reason) {
	if r := s.active; r != nil && r.pausing == "" {
		r.pausing = reason
		if r.retrying {
			r.cut(nil) // no turn is under way
		}
		s.nudge()
		s.signalChange()
	}
}

// Resume goes on after a run has stopped early, and returns once the new run has
// started. It asks the model again if the conversation ends in a user message
// or a tool result or a job has ended, and otherwise delivers what is next. During a run it cancels
// a pending pause. With nothing to do, it does nothing.
func (s *Session) Resume(ctx context.Context) error {
	ctx, ticket := order.Take(ctx)
	return s.goOn(ctx, ticket, s.countAnew)
}

// goOn resumes, and stores the entries that with returns. It is called without the lock.
func (s *Session) goOn(ctx context.Context, ticket *order.Ticket, with func() []transcript.Body) error {
	return s.changeIfOpen(ctx, func() error {
		if err := s.awaitWindDown(ctx, ticket); err != nil {
			return err
		}
		entries := with()
		switch r := s.active; {
		case s.closed:
			return ErrClosed
		case r == nil:
			return s.resume(s.conversation.OwesReply(), entries...)
		case r.manual:
			entries = append(s.runAfterCompaction(), entries...)
		}
		if len(entries) > 0 {
			if err := s.commit(synced, entries...); err != nil {
				return err
			}
		}
		if !s.closed { // else the pause is Shutdown's
			s.active.pausing, s.active.resumed = "", true
		}
		if s.leaving {
			s.pause(Closed)
		}
		return nil
	})
}

// willTakeInput reports whether what is queued will be delivered without a further prompt or resume.
func (s *Session) willTakeInput() bool {
	r := s.active
	switch {
	case r == nil || r.ending != "" || r.pausing != "" && !s.handsOver(r):
		return false
	case r.manual:
		return r.resumed || slices.ContainsFunc(r.prompts, func(id string) bool { return s.inputs.byID[id].State == InputQueued })
	}
	return true
}
