package midturn

import (
	"errors"
	"slices"

	"github.com/midturn/midturn/internal/core/calls"
	"github.com/midturn/midturn/internal/core/refusal"
	"github.com/midturn/midturn/internal/core/run"
)

// This file has what a child's run minds beside an ordinary one's: its task, and its place among those at work.

func (r *runner) taskLocked() run.Task {
	switch {
	case r.ward == nil || !r.state.Task.Open:
		return run.NoTask
	case r.abandoned:
		return run.TaskAborted
	}
	return run.TaskOpen
}

// checkTaskLocked refuses an input or a resume that a child would never act on.
func (r *runner) checkTaskLocked() error {
	switch {
	case r.ward == nil || r.taskLocked() == run.TaskOpen:
		return nil
	case r.state.Task.CallID == "":
		return errNoTaskYet
	}
	return r.store.UnlessFenced(errTaskOver)
}

var (
	errNoTaskYet = refusal.Newf(ErrNotOpen, "the sub-agent has not been given its task: resume its parent, or write to that")
	errTaskOver  = refusal.Newf(ErrNotOpen, "the sub-agent has ended, and hears no more: write to its parent, which can go on with it")
	errDismissed = errors.New("the sub-agent's task ended")
)

// dismissLocked ends the jobs and asks that a child has left at its report, since nobody would hear of them.
func (r *runner) dismissLocked() {
	if r.ward != nil && r.Phase == run.Idle && !r.state.Task.Open {
		if r.abandoned { // an abort waits for this
			r.abandoned = false
			r.store.SignalLocked()
		}
		r.calls.CancelLocked(calls.Call.Unfinished, errDismissed)
	}
}

// abandonLocked makes a child's task end as aborted. Unless the parent has only given up the task's
// own call, the prompts that are still on their way go too, or they would start the child again.
func (r *runner) abandonLocked() {
	r.abandoned = true
	if wd := r.ward; !wd.factsLocked().Orphaned() {
		wd.parent.calls.CancelLocked(func(c calls.Call) bool {
			return wd.parent.state.Calls.Get(c.ID).Child == wd.Child && r.state.Inputs.Get(c.ID) == nil
		}, errChildStopped)
		wd.wakeParentLocked()
	}
}

// overLocked reports whether a child has no task, and nothing left of the last.
func (r *runner) overLocked() bool {
	open := func(c calls.Call) bool { return c.Unfinished() || c.InTurn }
	return r.Phase == run.Idle && !r.state.Task.Open && !r.abandoned && r.state.Calls.Count(open) == 0
}

// claimPlaceLocked takes or gives up a child's place, and reports whether the run may work.
func (r *runner) claimPlaceLocked(facts run.Facts) bool {
	wd := r.ward
	if wd == nil {
		return true
	}
	wd.needsPlace = r.NeedsPlace(facts)
	wd.seatLocked()
	return !wd.needsPlace || r.children.places.seatedLocked(wd)
}

func (r *runner) pauseWithParentLocked(reason run.Reason) {
	if r.Phase.Busy() && r.Pausing == "" {
		r.active.withParent = true
		r.pauseLocked(reason)
	}
	if r.Phase.Busy() {
		return
	}
	for _, wd := range r.children.wards { // the user may have resumed one below a child that is held
		if wd.session != nil && slices.ContainsFunc(wd.callsLocked(), r.calls.AwaitedLocked) {
			wd.session.runner.pauseWithParentLocked(reason)
		}
	}
}
