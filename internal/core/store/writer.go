package store

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/midturn/midturn/internal/base/wait"
	"github.com/midturn/midturn/internal/core/checkpoint"
	"github.com/midturn/midturn/internal/core/refusal"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/journal"
)

// Writer is the right to change what is stored. Whoever is given one also holds the
// lock, except during its methods. It is good until the function that got it returns.
type Writer struct{ s *Store }

// What someone is told has happened is synced. The rest can be lost to a power
// cut only from the end of the journal, which leaves an earlier, sound state.
const (
	Synced   = true
	Unsynced = false
)

// SyncDelay keeps a sync off the way of a steer that follows a call's outcome. It is also the pace of retries on a full disk.
const SyncDelay = time.Second

// Write calls f as the writer, however long that takes. It is for the session's own work.
func (s *Store) Write(f func(Writer)) {
	w := s.begin()
	defer w.end()
	f(w)
}

// Do calls f as the writer, for a caller who waits until ctx ends. F has a goroutine
// of its own, so that it can finish when its caller has stopped waiting.
func Do[T any](ctx context.Context, s *Store, f func(Writer) (T, error)) (none T, _ error) {
	var (
		result  T
		err     error
		claimed atomic.Bool // by f to begin, or by its caller to call it off
		done    = make(chan struct{})
		left    = make(chan struct{})
	)
	go func() {
		select {
		case s.writing <- struct{}{}:
		case <-left:
			return
		}
		s.Lock()
		w := Writer{s}
		defer w.end()
		if !claimed.Swap(true) {
			result, err = f(w)
			close(done)
		}
	}()
	if wait.Outlast(ctx, done) {
		return result, err
	}
	close(left)
	if claimed.Swap(true) {
		return none, fmt.Errorf("%w (%w)", refusal.ErrOutcomeUnknown, context.Cause(ctx))
	}
	return none, fmt.Errorf("%w: its store has not answered (%w); nothing was changed, so try again", refusal.ErrStorage, context.Cause(ctx))
}

// Change is [Do] for a change that a closed session refuses.
func Change[T any](ctx context.Context, s *Store, f func(Writer) (T, error)) (T, error) {
	return Do(ctx, s, func(w Writer) (none T, _ error) {
		if err := s.CheckOpen(); err != nil {
			return none, err
		}
		return f(w)
	})
}

// Change is [Change] with no result.
func (s *Store) Change(ctx context.Context, f func(Writer) error) error {
	_, err := Change(ctx, s, func(w Writer) (struct{}, error) { return struct{}{}, f(w) })
	return err
}

// CatchUp returns once the change that is under way has been applied, or ctx ends. Others may have read its entries in the journal already.
func (s *Store) CatchUp(ctx context.Context) {
	select {
	case s.writing <- struct{}{}:
		<-s.writing
	case <-ctx.Done():
	}
}

func (s *Store) begin() Writer {
	s.writing <- struct{}{}
	s.Lock()
	return Writer{s}
}

func (w Writer) end() {
	s := w.s
	if !s.ended {
		s.owner.AfterChange(w)
	}
	if s.journal != nil { // only now, since the change may have had to hand inputs back whole
		s.State.Forget()
	}
	s.Unlock()
	<-s.writing
}

// StepAside lets other changes happen until done is closed.
func (w Writer) StepAside(ctx context.Context, done <-chan struct{}) error {
	w.end()
	defer w.s.begin()
	return wait.For(ctx, done)
}

// StepAsideWhile lets other changes happen for as long as pending holds.
func (w Writer) StepAsideWhile(ctx context.Context, pending func() bool) (err error) {
	for err == nil && pending() {
		err = w.StepAsideOnce(ctx)
	}
	return err
}

// StepAsideOnce lets other changes happen until there has been one.
func (w Writer) StepAsideOnce(ctx context.Context) error {
	if w.s.ended {
		return refusal.ErrClosed
	}
	return w.StepAside(ctx, w.s.nextChange())
}

// Commit makes changes that happen only if they are stored.
func (w Writer) Commit(sync bool, bodies ...transcript.Body) error {
	if w.s.ended {
		return refusal.ErrClosed
	}
	return w.write(w.s.log.Commit, sync, bodies)
}

// Keep records what has happened already. If it cannot be stored now, it still
// counts, and is stored as soon as it can be.
func (w Writer) Keep(sync bool, bodies ...transcript.Body) error {
	if w.s.ended {
		return w.s.unsaved
	}
	return w.write(w.s.log.Keep, sync, bodies)
}

// Note is [Writer.Keep] for what nobody waits to hear of. It is synced soon. If it
// cannot be stored, whatever is stored next fails too, and tells of that.
func (w Writer) Note(bodies ...transcript.Body) {
	_ = w.Keep(Unsynced, bodies...)
	w.SyncSoon()
}

// write applies nothing until it has the lock back. So the entries, and
// the events that its caller then emits, are one step to a watcher.
func (w Writer) write(appendAll func(bool, ...transcript.Body) ([]*transcript.Entry, error), sync bool, bodies []transcript.Body) error {
	s := w.s
	s.Unlock()
	entries, err := appendAll(sync, bodies...)
	s.Lock()
	for _, e := range entries {
		s.State.Apply(e)
		s.SignalLocked()
		if checkpoint.Shortens(e) {
			s.keeper.Renew()
		}
	}
	err = storageError(err)
	if s.dirty = s.log.Dirty(); !s.dirty {
		s.syncedTally = s.State.Summary.Tally
	}
	switch {
	case errors.Is(err, journal.ErrStale):
		s.owner.FencedLocked(err)
		if !s.fenced { // this may be the last that the writer does
			s.WakeLocked()
		}
		s.fenced = true
	case s.log.Behind(), err != nil: // a sync also clears unsaved, for which nothing else may come
		w.SyncSoon()
	}
	if !s.dirty { // only a sync shows that the journal works again
		s.unsaved = nil
	} else if err != nil {
		s.unsaved = err
	}
	return err
}

// SyncSoon syncs after [SyncDelay], and tries again at that pace.
func (w Writer) SyncSoon() {
	s := w.s
	if s.syncing != nil || !s.dirty {
		return
	}
	s.syncing = time.AfterFunc(SyncDelay, func() {
		s.Write(func(w Writer) {
			s.syncing = nil
			_ = w.Keep(Synced) // which comes back here if it fails
		})
	})
}

// Unused reports whether the session has no entry yet.
func (w Writer) Unused() bool { return w.s.log.Empty() }
