package midturn

import (
	"cmp"
	"context"
	"fmt"

	"github.com/midturn/midturn/internal/core/order"
	"github.com/midturn/midturn/internal/core/transcript"
)

// Compact replaces the start of the conversation with a summary, which
// instructions may steer. It is refused while the session is busy.
//
// The session is busy meanwhile. A prompt that is queued during the compaction
// starts a run when it ends; a steer or follow-up alone stays held.
func (s *Session) Compact(ctx context.Context, instructions string) (Compacted, error) {
	ctx, ticket := order.Take(ctx)
	var (
		result  Compacted
		failure error
		done    = make(chan struct{})
	)
	err := s.changeIfOpen(ctx, func() error {
		if s.active != nil || s.stops > 0 || s.turnIsOpen() {
			return refuse(ErrBusy, "the session cannot be compacted while it is busy: wait, or abort first")
		}
		plan, ok := s.planCompaction(s.keepTokens())
		if !ok {
			return refuse(ErrInvalid, "there is nothing to compact: the whole conversation is recent enough to keep")
		}
		plan.job.Instructions = instructions
		r := s.newRun()
		r.manual = true
		s.startCompaction(r, Manual)
		go func() {
			defer close(done)
			defer context.AfterFunc(ctx, func() { r.cancel(context.Cause(ctx)) })()
			result, failure = s.compactAlone(r, plan)
		}()
		return nil
	})
	ticket.Done()
	switch {
	case err != nil:
		return Compacted{}, err
	case !outlast(ctx, done):
		return Compacted{}, fmt.Errorf("%w (%w)", ErrOutcomeUnknown, context.Cause(ctx))
	}
	return result, failure
}

// compactAlone carries out a manual compaction, and starts the run that is due after it. It is called without the lock.
func (s *Session) compactAlone(r *run, plan *compaction) (Compacted, error) {
	err := plan.summarize(r.ctx)
	s.beginWriting()
	defer s.endWriting()
	result, err := s.endCompaction(r, plan, Manual, err)
	owed := r.resumed && s.conversation.OwesReply()
	goOn := s.willTakeInput() && !s.handsOver(r) && s.hasWork(owed)
	if !goOn && s.summary.Running {
		s.report("recording that no run follows a compaction", s.keep(synced, s.noRunAfterCompaction(r)))
	}
	s.release(r)
	if goOn {
		s.report("starting the run after a compaction", s.resume(owed))
	}
	return result, err
}

// runAfterCompaction returns the entry to store with a prompt or a resume that
// comes during a manual compaction. The run that is due counts as started from
// then on, so that a host resumes it after a crash or a shutdown.
func (s *Session) runAfterCompaction() []transcript.Body {
	if s.summary.Running {
		return nil
	}
	return s.opening()
}

// noRunAfterCompaction returns the entry that takes that back.
func (s *Session) noRunAfterCompaction(r *run) *transcript.Op {
	if cmp.Or(r.ending, r.pausing) == Closed {
		return &transcript.Op{Kind: transcript.OpStop, Reason: string(Closed)}
	}
	return &transcript.Op{Kind: transcript.OpStop, Reason: s.summary.Stopped, Error: s.summary.Error}
}
