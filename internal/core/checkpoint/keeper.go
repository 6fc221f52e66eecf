package checkpoint

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/midturn/midturn/internal/base/shelf"
	"github.com/midturn/midturn/journal"
)

// Keeper looks after the checkpoint of an open session, on a goroutine of its own. Nothing waits for it
// but closing, and a failure costs only time. That of a session that can have none is nil, and does nothing.
type Keeper struct {
	journal journal.Journal
	shelf   shelf.Shelf
	ctx     context.Context
	stop    context.CancelFunc
	// retired has every id that the session's state lacks.
	retired atomic.Pointer[table]

	mu sync.Mutex
	// due asks for a new checkpoint, and damaged that it owe nothing to the last.
	due, damaged bool
	// done is nil unless the goroutine runs.
	done chan struct{}
}

// Keep goes on from a journal's fold, and stores the checkpoint that this may have made.
func Keep(ctx context.Context, j journal.Journal, sessionID string, f *Folded) *Keeper {
	k := &Keeper{journal: j, shelf: ShelfOf(j)}
	if k.shelf == nil || !mayHaveOne(sessionID) {
		return nil
	}
	k.ctx, k.stop = context.WithCancel(ctx)
	k.retired.Store(f.retired)
	if f.unsaved != nil {
		k.done = make(chan struct{})
		go k.work(f.unsaved)
		f.unsaved = nil
	}
	return k
}

// MayBeRetired reports whether an input or a call that the state does not know may have had this id. If not, none has.
// It may read from the store, so it is not for under the lock.
func (k *Keeper) MayBeRetired(ctx context.Context, id string) bool {
	if k == nil {
		return false
	}
	found, err := k.retired.Load().has(ctx, id)
	if errors.Is(err, errUnusable) {
		k.ask(true)
	}
	return found || err != nil
}

// Renew is for after an entry that [Shortens].
func (k *Keeper) Renew() {
	if k != nil {
		k.ask(false)
	}
}

func (k *Keeper) ask(damaged bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.due = true
	k.damaged = k.damaged || damaged
	if k.done == nil && k.ctx.Err() == nil {
		k.done = make(chan struct{})
		go k.work(nil)
	}
}

func (k *Keeper) work(unsaved *shelf.Checkpoint) {
	if unsaved != nil {
		_ = k.shelf.Replace(k.ctx, *unsaved)
	}
	for fold := k.next(); fold != nil; fold = k.next() {
		if f, err := fold(k.ctx, k.journal); err == nil && f.unsaved != nil {
			k.retired.Store(f.retired) // first, since the pages of the last are about to go
			_ = k.shelf.Replace(k.ctx, *f.unsaved)
		}
	}
}

// next returns how to make the checkpoint that is due, or else nil, with which the goroutine must end.
func (k *Keeper) next() func(context.Context, journal.Journal) (*Folded, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.due || k.ctx.Err() != nil {
		close(k.done)
		k.done = nil
		return nil
	}
	k.due = false
	if k.damaged {
		k.damaged = false
		return foldAll
	}
	return Fold
}

// Close waits so long for a checkpoint that is under way.
func (k *Keeper) Close(patience time.Duration) {
	if k == nil {
		return
	}
	defer k.stop()
	k.mu.Lock()
	done := k.done
	k.mu.Unlock()
	if done == nil {
		return
	}
	select {
	case <-done:
	case <-time.After(patience):
	}
}
