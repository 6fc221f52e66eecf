package midturn

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/base/panics"
	"github.com/midturn/midturn/internal/core/calls"
	"github.com/midturn/midturn/internal/core/live"
	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/internal/core/store"
	"github.com/midturn/midturn/internal/core/transcript"
)

var errDeleted = errors.New("the user deleted it")

// disown stops these children, hands back their queues, and deletes them. Their journals go
// first: a crash may leave a child that is listed and cannot be opened, but none that is kept unseen.
func (cs *children) disown(ctx context.Context, list ...*state.Child) (all []Accepted, _ error) {
	cs.store.Lock()
	if cs.runner.waitsForLocked(ctx) {
		cs.store.Unlock()
		return nil, ErrDeadlock
	}
	var wards []*ward
	for _, c := range list {
		wd := cs.wardLocked(c)
		wards = append(wards, wd)
		wd.doomed = true
		defer wd.spare()
		wd.cancelLocked(errDeleted)
	}
	cs.store.Unlock()
	for _, wd := range wards {
		returned, err := wd.erase(ctx)
		all = append(all, returned...)
		if err != nil {
			return all, err
		}
	}
	return all, cs.store.Flush(ctx)
}

// spare lets a child go on as before, if it is still there.
func (wd *ward) spare() {
	wd.parent.store.Lock()
	defer wd.parent.store.Unlock()
	wd.doomed = false
	wd.wakeParentLocked()
}

func (wd *ward) cancelLocked(cause error) {
	wd.parent.calls.CancelLocked(func(c calls.Call) bool { return wd.parent.state.Calls.Get(c.ID).Child == wd.Child }, cause)
	wd.passDownLocked()
	wd.wakeParentLocked()
}

// erase waits until the child has stopped, hands back its queues, and deletes it.
func (wd *ward) erase(ctx context.Context) ([]Accepted, error) {
	parent := wd.parent
	parent.store.Lock()
	err := parent.store.AwaitLocked(ctx, func() bool {
		if slices.ContainsFunc(wd.callsLocked(), func(call *live.Call) bool { return !cancelled(call) }) { // the model has gone on with it meanwhile
			wd.cancelLocked(errDeleted)
		}
		return parent.store.CheckOpen() == nil && (wd.chore != noChore || len(wd.callsLocked()) > 0)
	})
	if err = cmp.Or(err, parent.store.CheckOpen()); err != nil {
		parent.store.Unlock()
		return nil, err
	}
	wd.chore = erasing
	var open []*Session
	if wd.session != nil {
		open = wd.session.treeLocked()
	}
	parent.store.Unlock()
	defer wd.endChore()
	returned, err := handBackFrom(ctx, open)
	if err == nil {
		err = wd.remove(ctx)
	}
	return returned, err
}

func (wd *ward) remove(ctx context.Context) error {
	parent := wd.parent
	parent.store.Lock()
	s := wd.session
	wd.session = nil
	wd.failure = ErrNoChild
	parent.store.Unlock()
	var tally transcript.Tally
	if s != nil {
		_ = s.end() // what it could not store would be deleted anyway
		tally = s.store.Summary().Tally
	}
	// An append first: it finds out if the tree has another writer by now, and syncs the end of the child's calls, so that no restart begins them anew.
	err := parent.store.Change(ctx, func(w store.Writer) error {
		used, _ := tally.Since(wd.Tally)
		return w.Commit(store.Synced, &transcript.Op{Kind: transcript.OpCharge, Child: wd.ID, Charge: used.Charge()})
	})
	if err != nil {
		return err
	}
	err = panics.Catch(ctx, "the journal", func() error { return parent.children.journals.RemoveChild(ctx, child.Name(wd.ID)) })
	if err != nil {
		return because(ErrStorage, err)
	}
	return parent.store.Change(ctx, func(w store.Writer) error {
		return w.Commit(store.Unsynced, &transcript.Op{Kind: transcript.OpDisown, Child: wd.ID})
	})
}
