package midturn

import (
	"context"
	"errors"
	"slices"

	"github.com/midturn/midturn/internal/base/panics"
)

// Shutdown closes the session gently. It refuses new input, and lets the turn under way
// and the jobs that are not detached finish until ctx ends. If the journal is failing
// and ctx has a deadline, it tries again until then. Then it calls [Session.Close].
func (s *Session) Shutdown(ctx context.Context) error {
	s.mu.Lock()
	if s.calledByRun(ctx) {
		s.mu.Unlock()
		return ErrDeadlock
	}
	s.refuseChanges()
	s.pause(Closed)
	s.mu.Unlock()
	// As the writer, it also finds a run whose start was on its way to the journal.
	cutShort := s.asWriter(ctx, func() error {
		s.pause(Closed)
		return s.stepAsideWhile(ctx, func() bool { return s.active != nil || s.calls.jobsAtWork() })
	})
	_, bounded := ctx.Deadline()
	for bounded && ctx.Err() == nil && (internals{s}).CheckClose(ctx) != nil {
		sleep(ctx, syncDelay)
	}
	return errors.Join(cutShort, s.Close())
}

// Close cancels the run and every job, waits for them, and closes the extensions and the journal.
// Open asks stay open in the journal, and the queues held, and can still be read. Watchers get the
// events that came before, and Close waits for listeners as unsubscribing does, and for the logger.
//
// A journal that does not answer is given up after 5 seconds. If Close returns
// [ErrStorage], the end of the conversation may be missing from the journal.
func (s *Session) Close() error {
	err := s.close()
	s.mu.Lock()
	watchers := slices.Clone(s.watchers)
	s.mu.Unlock()
	for _, w := range watchers {
		w.awaitListener()
	}
	s.reports.flush()
	return err
}

// shutDown is called once, without the lock.
func (s *Session) shutDown() error {
	s.mu.Lock()
	s.refuseChanges()
	s.cancel(Closed)
	s.calls.cancel(notParked, errClosing)
	s.endLife()
	s.mu.Unlock()
	if s.store != nil {
		s.store.Hurry()
	}
	s.beginWriting()
	busy := func() bool { return s.active != nil || s.calls.live > 0 || s.asides > 0 || s.endingCalls() }
	_ = s.stepAsideWhile(s.ctx, busy) // that context never ends
	s.endWriting()

	if o := s.observed.Load(); o != nil {
		o.ending.Wait()
	}
	var errs []error
	for _, ext := range slices.Backward(s.extensions.list) {
		if ext.Close != nil {
			errs = append(errs, panics.Catch(s.ctx, "closing extension "+ext.Name, ext.Close))
		}
	}
	errs = append(errs, s.end())
	if s.store != nil { // the session has ended, so no writer uses it any more
		errs = append(errs, s.store.Close())
	}
	return errors.Join(errs...)
}

// end stores what is left, and lets the watchers finish. It is called without the lock.
func (s *Session) end() error {
	s.beginWriting()
	defer s.endWriting()
	err := s.keep(synced)
	s.ended = true
	if s.syncing != nil {
		s.syncing.Stop()
	}
	for _, w := range s.watchers {
		w.end()
	}
	return err
}

func (s *Session) refuseChanges() {
	s.closed = true
	for _, a := range s.arriving {
		a.cancel(ErrClosed)
	}
}
