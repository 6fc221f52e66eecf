package midturn

import (
	"context"
	"iter"
)

// WatchWithAlarm is Watch for a reader that may be stuck in a write for good, and so would
// never get to the [ErrTooSlow] behind its events. Alarm is called with that at once.
func (s internals) WatchWithAlarm(ctx context.Context, alarm func(error)) (Snapshot, iter.Seq2[Event, error]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	reader := s.addWatcher()
	guard := s.addWatcher() // second, so that it wakes after the reader has been given each event
	drop := func() {
		s.dropWatcher(reader)
		s.dropWatcher(guard)
	}
	forget := context.AfterFunc(ctx, drop)
	go func() {
		defer s.dropWatcher(guard)
		guard.drain(func(Event, error) bool {
			err := reader.failure()
			if err != nil {
				alarm(err)
			}
			return err == nil
		})
	}()
	return s.snapshot(), func(yield func(Event, error) bool) {
		defer forget()
		defer drop()
		reader.drain(yield)
	}
}

func (w *watcher) failure() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}
