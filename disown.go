package midturn

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/base/panics"
	"github.com/midturn/midturn/internal/core/calls"
	"github.com/midturn/midturn/internal/core/family"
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
	if cs.parent.runner.waitsForLocked(ctx) {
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
		returned, err := courier{wd}.erase(ctx)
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
func (c courier) erase(ctx context.Context) ([]Accepted, error) {
	parent := c.parent
	parent.store.Lock()
	err := parent.store.AwaitLocked(ctx, func() bool {
		if slices.ContainsFunc(c.callsLocked(), func(call *live.Call) bool { return !cancelled(call) }) { // the model has gone on with it meanwhile
			c.cancelLocked(errDeleted)
		}
		return parent.store.CheckOpen() == nil && (c.step != family.Wait || len(c.callsLocked()) > 0)
	})
	if err = cmp.Or(err, parent.store.CheckOpen()); err != nil {
		parent.store.Unlock()
		return nil, err
	}
	c.step = family.Delete
	var open []*Session
	if c.session != nil {
		open = c.session.treeLocked()
	}
	parent.store.Unlock()
	defer c.end()
	returned, err := handBackFrom(ctx, open)
	if err == nil {
		err = c.remove(ctx)
	}
	return returned, err
}

func (c courier) remove(ctx context.Context) error {
	parent := c.parent
	parent.store.Lock()
	s := c.session
	c.session = nil
	c.failure = ErrNoChild
	parent.store.Unlock()
	var tally transcript.Tally
	if s != nil {
		_ = s.end() // what it could not store would be deleted anyway
		tally = s.store.Summary().Tally
	}
	// An append first: it finds out if the tree has another writer by now, and syncs the end of the child's calls, so that no restart begins them anew.
	err := parent.store.Change(ctx, func(w store.Writer) error {
		used, _ := tally.Since(c.Tally)
		return w.Keep(store.Synced, &transcript.Op{Kind: transcript.OpCharge, Child: c.ID, Charge: used.Charge()})
	})
	if err != nil {
		return err
	}
	err = panics.Catch(ctx, "the journal", func() error { return parent.children.journals.RemoveChild(ctx, child.Name(c.ID)) })
	if err != nil {
		return because(ErrStorage, err)
	}
	return parent.store.Change(ctx, func(w store.Writer) error {
		return w.Commit(store.Unsynced, &transcript.Op{Kind: transcript.OpDisown, Child: c.ID})
	})
}
