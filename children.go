package midturn

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/midturn/midturn/internal/core/family"
	"github.com/midturn/midturn/internal/core/refusal"
	"github.com/midturn/midturn/internal/core/run"
	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/internal/core/store"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/journal"
)

// children is a session's side of its sub-agents. The tree shares one lock, so a parent is
// never told anything: each change of a child wakes it, and it looks at how the child stands.
type children struct {
	*parts
	parent   *Session
	journals journal.Parent
	places   *places // the tree's

	// wards has those that need anything of this process, in call order.
	wards []*ward
	byID  map[*state.Child]*ward
	// following lasts from the session's start until it closes its children.
	following bool
}

func (cs *children) wardLocked(c *state.Child) *ward {
	if cs.byID[c] == nil {
		wd := &ward{Child: c, parent: cs.parent}
		if len(wd.callsLocked()) == 0 { // watchers know it as it is
			wd.shown = cs.describeLocked(c)
		}
		i, _ := slices.BinarySearchFunc(cs.wards, c.Ordinal, func(other *ward, ordinal int) int { return cmp.Compare(other.Ordinal, ordinal) })
		cs.wards = slices.Insert(cs.wards, i, wd)
		cs.byID[c] = wd
	}
	return cs.byID[c]
}

// AdoptLocked is for the calls.
func (cs *children) AdoptLocked(c *state.Child) {
	if wd := cs.wardLocked(c); !wd.doomed {
		wd.failure = nil
		wd.dormant = false
	}
}

// StandingLocked is for the calls.
func (cs *children) StandingLocked(c *state.Child) run.Child { return cs.byID[c].standingLocked() }

// MayAwaitLocked is for the calls. A child that waited for its own would keep the place that they need.
func (cs *children) MayAwaitLocked(c *state.Child) bool {
	return cs.ward == nil && cs.StandingLocked(c) == run.ChildMoves
}

// CheckRoomLocked is for the calls.
func (cs *children) CheckRoomLocked() error {
	root := cs.root()
	if most := root.limits.children(); root.summaryLocked().Children >= most {
		return refusal.Newf(ErrLimit, "the session has had %d sub-agents, which is the most: go on with an earlier one by its id, or do the work yourself", most)
	}
	return nil
}

func (cs *children) describeLocked(c *state.Child) Child {
	d := Child{SessionID: c.ID, CallID: c.CallID, Description: c.Description, Type: c.Type, State: ChildEnded, Cost: c.Tally.Usage.Cost.Total(), Queued: c.Left}
	wd := cs.byID[c]
	if wd == nil {
		return d
	}
	d.State = wd.stateLocked()
	if s := wd.session; s != nil {
		d.Cost += wd.unchargedLocked().Usage.Cost.Total()
		d.Queued = s.state.Inputs.Len()
		if d.State != ChildEnded && !wd.factsLocked().Untasked() {
			d.LastCall = s.state.Task.LastCall
		}
	}
	return d
}

// pin keeps a child open until ctx ends, and waits until it is open and has any task that is on its way.
func (cs *children) pin(ctx context.Context, id string) (*Session, error) {
	cs.store.Lock()
	defer cs.store.Unlock()
	c := cs.state.Children.Get(id)
	if c == nil {
		return nil, noChild(id)
	}
	wd := cs.wardLocked(c)
	wd.pins++
	context.AfterFunc(ctx, func() {
		cs.store.Lock()
		defer cs.store.Unlock()
		if wd.pins--; !wd.factsLocked().Wanted() {
			wd.wakeParentLocked()
		}
	})
	if wd.session == nil && !wd.doomed {
		wd.failure = nil
		wd.wakeParentLocked()
	}
	err := cs.store.AwaitLocked(ctx, func() bool {
		if wd.session == nil {
			return wd.failure == nil && cs.following && cs.store.CheckOpen() == nil
		}
		f := wd.factsLocked()
		return wd.step == family.Open || f.Untasked() && f.Going && cs.following
	})
	if wd.session == nil {
		return nil, cmp.Or(err, cs.store.CheckOpen(), wd.failure, ErrClosed)
	}
	return wd.session, err
}

// follow ends each change of the parent: it does what is due for each child.
func (cs *children) follow(w store.Writer) {
	if !cs.following || len(cs.wards) == 0 {
		return
	}
	coming := cs.parent.calls.UndelegatedLocked(cs.places.most)
	for _, wd := range slices.Clone(cs.wards) {
		wd.charge(w)
		wd.passDownLocked()
		ahead, _ := slices.BinarySearch(coming, wd.Ordinal)
		wd.yields = ahead > 0 && !wd.inLine && len(cs.places.line)+ahead >= cs.places.most
		wd.seatLocked()
		wd.sendCourierLocked()
		wd.announceLocked()
	}
	cs.wards = slices.DeleteFunc(cs.wards, func(wd *ward) bool {
		spent := wd.session == nil && wd.step == family.Wait && !wd.inLine && !wd.doomed && !wd.factsLocked().Wanted()
		if spent {
			delete(cs.byID, wd.Child)
		}
		return spent
	})
}

// passDownLocked lets a cancel or a pause reach the children at once, whatever keeps the parent's writer.
func (cs *children) passDownLocked() {
	for _, wd := range cs.wards {
		wd.passDownLocked()
	}
}

// goingLocked reports whether the parent lets its children start and go on.
func (cs *children) goingLocked() bool {
	r := cs.parent.runner
	switch {
	case cs.pausingLocked() != "" || r.Ending != "" || cs.store.Fenced():
		return false
	case r.Phase.Running():
		return true
	}
	stopped := run.Reason(cs.state.Summary.Stopped)
	held := stopped == run.Paused || transcript.CutOff(stopped)
	for call := range cs.state.Calls.All() { // as for any job
		if call.Awaited() || held && call.Work() {
			return false
		}
	}
	return !r.Restored
}

// pausingLocked returns why the children must stop after their turns, or "".
func (cs *children) pausingLocked() run.Reason {
	if cs.parent.runner.Pausing == "" && (cs.parent.runner.leaving || cs.store.CheckOpen() != nil) {
		return run.Closed
	}
	return cs.parent.runner.Pausing
}

// stopLocked returns the open sessions below whose queues a stop hands back. If there are any, it aborts first, so that no report starts a turn.
func (cs *children) stopLocked(detachedToo bool) (below []*Session) {
	for _, wd := range cs.wards {
		if list := wd.callsLocked(); len(list) > 0 && !cs.parent.calls.AwaitedLocked(list[0]) {
			if !detachedToo {
				continue
			}
			wd.cancelLocked(errAborted)
		}
		if wd.session != nil {
			below = append(below, wd.session.treeLocked()...)
		}
	}
	if len(below) > 0 {
		cs.parent.runner.endLocked(run.Aborted)
	}
	return below
}

// resumeLocked lets those go on too that the user has paused one by one.
func (cs *children) resumeLocked() {
	cs.rouseLocked()
	for _, s := range cs.treeLocked()[1:] {
		s.children.rouseLocked()
		s.ward.resumed = s.state.Task.Open
		if s.runner.Phase.Running() { // one that opened waiting may have an urgent input
			s.runner.TryAgain()
		}
		s.ward.wakeLocked()
	}
}

// rouseLocked is for when the user goes on with the session.
func (cs *children) rouseLocked() {
	for _, wd := range cs.wards {
		wd.dormant = false
	}
}

// reopen opens those whose work or queue a restart has cut off, so that the parent is restored with their asks.
func (cs *children) reopen(ctx context.Context) {
	cs.store.Lock()
	cs.state.Calls.Reline()
	for listed := range cs.state.Calls.All() {
		if c := cs.state.Calls.Get(listed.ID).Child; c != nil && listed.IsDelegated() {
			cs.wardLocked(c).dormant = cs.store.Untrusted
		}
	}
	for _, c := range cs.state.Children.All() {
		if c.Left > 0 {
			cs.wardLocked(c)
		}
	}
	wards := slices.Clone(cs.wards)
	cs.store.Unlock()
	for _, wd := range wards {
		_, _ = courier{wd}.open(ctx) // a later step tries again, and tells of the failure
	}
}

// start follows the start of the parent's extensions, whose hooks the children need.
func (cs *children) start(ctx context.Context) error {
	cs.store.Lock()
	var open []*Session
	for _, wd := range cs.wards {
		if wd.session == nil {
			continue
		}
		open = append(open, wd.session)
		wd.passDownLocked()
		if run.Reason(cs.state.Summary.Stopped) == run.Paused && !cs.parent.runner.Phase.Busy() { // a crash came before the pause had reached it
			wd.session.runner.pauseWithParentLocked(run.Paused)
		}
	}
	cs.store.Unlock()
	for _, s := range open {
		if err := s.start(ctx); err != nil {
			return err
		}
	}
	return nil
}

// close waits for the steps under way, and closes each child that is open.
func (cs *children) close() error {
	cs.store.Lock()
	cs.following = false
	_ = cs.store.AwaitLocked(cs.ctx, func() bool { // that context never ends
		return slices.ContainsFunc(cs.wards, func(wd *ward) bool { return wd.step != family.Wait })
	})
	wards := slices.Clone(cs.wards)
	cs.store.Unlock()
	errs := make([]error, len(wards))
	var closing sync.WaitGroup
	for i, wd := range wards {
		if wd.session != nil {
			closing.Go(func() { errs[i] = wd.session.end() })
		}
	}
	closing.Wait()
	cs.store.Write(func(w store.Writer) {
		for _, wd := range wards {
			wd.charge(w)
		}
		if r := cs.parent.runner; len(wards) > 0 && cs.state.Summary.Running && !r.opensWaitingLocked() { // a child got its answer as the run was left waiting
			w.Note(&transcript.Op{Kind: transcript.OpStop, Reason: string(r.unlessPausedLocked(run.Closed))})
		}
	})
	return errors.Join(errs...)
}
