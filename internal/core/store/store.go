// Package store keeps a session's state and its journal in step.
//
// There are two locks. The store's own guards memory, all of the session's, and is only ever held
// briefly. Whoever changes what is stored must also be the [Writer], and stays so from deciding on a
// change until it is applied. The writer lets go of the lock while the journal works. So a journal that
// hangs holds up other changes, but no reading and no cancelling, and those are all that can happen
// in the middle of a change.
//
// The stores of a session and its sub-agents share the first lock, so that each can read how the others stand. Each has a writer of its own.
//
// A method whose name ends in Locked needs the lock. The others of a Store take it themselves.
package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/midturn/midturn/internal/base/wait"
	"github.com/midturn/midturn/internal/core/checkpoint"
	"github.com/midturn/midturn/internal/core/refusal"
	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/journal"
)

// Owner is told what follows from the store's changes.
type Owner interface {
	// AfterChange is the last that each writer does.
	AfterChange(Writer)
	// FencedLocked says that the journal has another writer by now, so that nothing more can be recorded.
	FencedLocked(err error)
}

// Store is one session's.
type Store struct {
	// These never change.
	Header  *transcript.Header
	ctx     context.Context
	owner   Owner
	journal journal.Journal // only to read, or nil
	keeper  *checkpoint.Keeper
	// Open ends once the session refuses changes.
	Open   context.Context
	refuse context.CancelCauseFunc

	// writing holds a value while there is a writer, who alone uses these.
	writing chan struct{}
	log     *transcript.Log
	guard   *guard // nil with no journal

	*tree
	// State is for the writer to change, and for whoever holds the lock to read.
	State   *state.State
	changed chan struct{} // nil unless someone waits
	waking  bool
	dirty   bool  // a power cut could lose an entry
	unsaved error // why
	syncing *time.Timer
	fenced  bool
	ended   bool

	syncedTally transcript.Tally
}

// tree is what the stores of a session and its sub-agents share.
type tree struct {
	sync.Mutex
	// Untrusted is that of the root's [Loaded].
	Untrusted bool
	// stale is set once any of their journals has another writer. That one has them all.
	stale atomic.Pointer[error]
}

// New goes on from a journal that is folded into s. Its appends see the values of ctx. Once that has
// ended, each is given up after [Patience]. A store with a parent refuses changes when that does.
func New(ctx context.Context, from *Loaded, header *transcript.Header, s *state.State, owner Owner, parent *Store) *Store {
	if parent == nil {
		parent = &Store{tree: &tree{Untrusted: from.Untrusted}, Open: context.Background()}
	}
	store := &Store{Header: header, ctx: context.WithoutCancel(ctx), owner: owner, journal: from.Journal, writing: make(chan struct{}, 1), tree: parent.tree, State: s}
	store.Open, store.refuse = context.WithCancelCause(parent.Open)
	var appendTo func(journal.AppendRequest) error
	if from.Journal != nil {
		store.guard = newGuard(ctx, from.Journal, &store.stale)
		appendTo = store.guard.append
	}
	store.log = transcript.NewLog(appendTo, from.End, header, from.Preface)
	store.keeper = checkpoint.Keep(store.ctx, from.Journal, header.ID, from.Folded)
	return store
}

// AwaitLocked lets go of the lock for as long as pending holds. It looks again at each [Store.SignalLocked], and gives up once the store is closed.
func (s *Store) AwaitLocked(ctx context.Context, pending func() bool) (err error) {
	for err == nil && pending() {
		if s.ended {
			return refusal.ErrClosed
		}
		changed := s.nextChange()
		s.Unlock()
		err = wait.For(ctx, changed)
		s.Lock()
	}
	return err
}

func (s *Store) nextChange() <-chan struct{} {
	if s.changed == nil {
		s.changed = make(chan struct{})
	}
	return s.changed
}

// SignalLocked tells those who wait that something has changed. Each entry does so by itself.
func (s *Store) SignalLocked() {
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}

// WakeLocked is for a change that did not wait to be the writer, such as a cancel. A writer soon does what follows from it.
func (s *Store) WakeLocked() {
	s.SignalLocked()
	if !s.waking {
		s.waking = true
		go s.Write(func(Writer) { s.waking = false })
	}
}

// RefuseLocked ends [Store.Open]. The session's own work can still be recorded.
func (s *Store) RefuseLocked() { s.refuse(refusal.ErrClosed) }

// CheckOpen returns [refusal.ErrClosed] once the session refuses changes. That begins only under the lock.
func (s *Store) CheckOpen() error { return context.Cause(s.Open) }

// Close stores what is left, and closes the journal. Nothing changes after it.
func (s *Store) Close() (err error) {
	s.Write(func(w Writer) {
		err = w.Keep(Synced)
		s.ended = true
		s.SignalLocked()
		if s.syncing != nil {
			s.syncing.Stop()
		}
	})
	if s.guard == nil {
		return err
	}
	patience := Patience
	if err != nil || s.Fenced() {
		patience = 0
	}
	s.keeper.Close(patience)
	return errors.Join(err, s.guard.close())
}

// Flush makes all that has happened safe from a power cut, or says why it is not.
func (s *Store) Flush(ctx context.Context) error {
	s.Lock()
	dirty := s.dirty
	s.Unlock()
	if !dirty {
		return nil
	}
	_, err := Do(ctx, s, func(w Writer) (struct{}, error) { return struct{}{}, w.Keep(Synced) })
	if errors.Is(err, refusal.ErrOutcomeUnknown) {
		return storageError(context.Cause(ctx))
	}
	return err
}

// CheckClose returns an error if closing now would lose what the journal may yet
// take. A session that is fenced off has no such hope.
func (s *Store) CheckClose(ctx context.Context) error {
	if err := s.Flush(ctx); err != nil && !s.Fenced() {
		return err
	}
	return nil
}

// Unsaved returns why the journal lacks something that has happened, or else nil. It never waits.
func (s *Store) Unsaved() error {
	s.Lock()
	defer s.Unlock()
	return s.unsaved
}

// UnsavedLocked is [Store.Unsaved].
func (s *Store) UnsavedLocked() error { return s.unsaved }

// SyncedTallyLocked returns the session's tally at its last sync in this process. No crash can take that back.
func (s *Store) SyncedTallyLocked() transcript.Tally { return s.syncedTally }

// Fenced reports whether another writer has taken the session over. It needs no lock.
func (s *Store) Fenced() bool { return s.stale.Load() != nil }

// UnlessFenced returns a refusal that rests on what is in memory, or else the fence: what that has ended here goes on elsewhere.
func (s *Store) UnlessFenced(refused error) error {
	if stale := s.stale.Load(); stale != nil {
		return storageError(*stale)
	}
	return refused
}

func storageError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, journal.ErrStale):
		return fmt.Errorf("%w (%w): it must be opened again", refusal.ErrStorage, err)
	}
	return fmt.Errorf("%w (%w): free some space, or fix the permissions or the store, then try again", refusal.ErrStorage, err)
}
