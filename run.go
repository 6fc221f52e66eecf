package midturn

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/midturn/midturn/internal/core/calls"
	"github.com/midturn/midturn/internal/core/inbox"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/llm"
)

// run is what makes a session busy: a run proper, or a manual compaction.
// The session's lock guards it.
type run struct {
	ctx      context.Context
	cancel   context.CancelCauseFunc
	cut      context.CancelCauseFunc // ends the turn or retry wait under way
	done     chan struct{}
	began    time.Time
	observed observedRun

	// What it has been told.
	ending    Reason // stop now
	pausing   Reason // stop after this turn
	keepsText bool   // of the reply that its ending cuts short
	err       error

	// Where it is.
	owed       bool // the model has something to reply to
	turn       *activeTurn
	retrying   bool // it waits before a retry
	compacting bool
	retries    int

	// What it has tried, so that it does not compact in a loop.
	overflowed       bool // it has compacted after this request overflowed
	compacted        bool // it has tried to since the last reply
	compactionFailed bool
	// omissions are guesses at what the provider refuses. The first is on trial. See leaveOut.
	omissions []transcript.Omission

	// What watchers have been told.
	agentOpen, turnOpen bool
	added               []*llm.Message

	// A manual compaction is followed by a run if a prompt or a resume came during it.
	manual, resumed bool
	prompts         []string
}

// step is the slow part of a run, such as a model request. It is called without
// the lock; when it is over it becomes the writer, records the outcome, and
// returns the next step. It returns nil if the run has settled, or if calls are
// under way: the last of those to end takes the run on.
type step func() step

// hasWork reports whether a run has anything to do or to wait for. Owed says that the model has something to reply to.
func (s *Session) hasWork(owed bool) bool {
	return owed || s.inputs.inbox.Len() > 0 || s.calls.table.Count(calls.Call.Work) > 0 || s.turnIsOpen()
}

func drive(next step) {
	go func() {
		for next != nil {
			next = next()
		}
	}()
}

// advance decides what a run does next. It is the only place where inputs leave
// the queues for the conversation, and since it is the writer, finding them
// empty and going idle is one step.
func (s *Session) advance(r *run) step {
	r.cut = nil
	next := s.inputs.inbox.Next(r.owed || s.calls.table.Count(calls.Call.Work) > 0)
	limited := s.checkLimits() != nil && !s.userIsDue(next)
	switch {
	case r.ending != "" && s.calls.jobsAtWork(): // they are being killed
		return s.idle(r)
	case r.ending != "":
		return s.settle(r, r.ending)
	case r.err != nil:
		return s.settle(r, Failed)
	case r.pausing == "" && !limited && !r.compacted && !r.compactionFailed && s.crowded():
		r.compacted = true
		if plan, ok := s.planCompaction(s.keepTokens()); ok {
			return s.compactInRun(r, plan, NearLimit, nil)
		}
	}
	switch {
	case !s.hasWork(r.owed):
		return s.settle(r, Done)
	case s.handsOver(r) && s.calls.jobsAtWork():
		return s.idle(r)
	case r.pausing != "":
		return s.settle(r, r.pausing)
	case !r.owed && len(next) == 0 && !s.calls.noticeDue():
		return s.idle(r)
	case limited:
		s.warn("Stopped: " + s.checkLimits().Error() + ".")
		return s.settle(r, Limited)
	}
	if r.err = s.deliver(r, next); r.err != nil {
		return s.settle(r, Failed)
	}
	s.fitWindow(r)
	return s.startTurn(r)
}

// idle returns the step that waits, with the run under way, for a job, an answer or the end of an edit.
func (s *Session) idle(r *run) step {
	changed := s.nextChange()
	return func() step {
		<-changed
		s.beginWriting()
		defer s.endWriting()
		return s.advance(r)
	}
}

// deliver opens a turn with the notices of jobs, and then these inputs.
func (s *Session) deliver(r *run, items []inbox.Item) error {
	for _, item := range items {
		if err := s.checkImages(s.inputs.byID[item.ID].Accepted, "edit or remove the queued input"); err != nil {
			return err
		}
	}
	s.openAgent(r)
	s.openTurn(r)
	if notices := s.calls.notices(); len(notices) > 0 {
		if err := s.commit(unsynced, notices...); err != nil {
			return err
		}
		r.owed = true
		s.emitNotices(r, notices)
	}
	// Each update lists the whole queue, so one for each of many inputs would cost their square.
	const mostUpdates = 16
	for i, item := range items {
		message := s.inputs.byID[item.ID].delivery()
		if err := s.commit(unsynced, message); err != nil {
			if i > 0 {
				s.emitQueue()
			}
			return err
		}
		r.owed = true
		if len(items)-i <= mostUpdates {
			s.emitQueue()
		}
		s.observeDelivered(item.ID)
		s.emitDelivery(r, message.Message)
	}
	return nil
}

// settle ends a run.
func (s *Session) settle(r *run, reason Reason) step {
	reason = s.unlessPaused(reason)
	stop := &transcript.Op{Kind: transcript.OpStop, Reason: string(reason)}
	if reason == Failed {
		stop.Error = r.err.Error()
		s.report("the run failed", r.err)
	} else {
		r.err = nil
	}
	s.closeAgent(r, false)
	s.endRetries(r, cmp.Or(r.err, errRetryCancelled))
	entries := []transcript.Body{stop}
	if reason == Closed && s.needsAnswer(r) { // then the run goes on when the session is opened again
		s.markWaiting()
		entries = nil
	}
	if err := s.keep(synced, entries...); err != nil && !errors.Is(r.err, ErrStorage) {
		s.report("recording the end of a run", err)
		s.warn(err.Error())
	}
	s.observeEnd(r, reason)
	s.lastErr = r.err // the error itself, where the journal has only its text
	s.release(r)
	emit(s, Settled{Reason: reason, Err: r.err})
	return nil
}

func (s *Session) release(r *run) {
	if s.leaving { // at once, or the next input would find it idle and begin a run
		s.refuseChanges()
	}
	s.active = nil
	r.cancel(nil)
	close(r.done)
	s.signalChange()
}
