package midturn

import (
	"slices"

	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/internal/core/family"
	"github.com/midturn/midturn/internal/core/live"
	"github.com/midturn/midturn/internal/core/run"
	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/internal/core/store"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/tool"
)

// ward ties one child to its parent. It gathers the [family.Facts] of the two, and passes on what need not wait.
// A [courier] does the rest. The tree's lock guards it.
type ward struct {
	*state.Child
	parent  *Session
	session *Session // nil unless it is open
	failure error    // why it could not be opened

	step family.Step // the one under way
	pins int         // see [Session.Child]
	// resumed says that the parent was, after the user had paused the child.
	resumed bool
	doomed  bool // it is being deleted
	// dormant says that its task came with an untrusted journal, and that the user has yet to go on with the parent.
	dormant bool
	// yields says that calls ahead of its own, which have yet to be handed over, may need the places that are left.
	yields bool
	// needsPlace is the child's own word, and inLine is for [places].
	needsPlace, inLine bool
	shown              Child // to the parent's watchers
}

func (wd *ward) callsLocked() []*live.Call { return wd.parent.calls.HandedToLocked(wd.Child) }

func cancelled(call *live.Call) bool { return call.Context().Err() != nil }

func (wd *ward) factsLocked() family.Facts {
	parent := wd.parent
	f := family.Facts{
		Going: parent.children.goingLocked() && !wd.dormant, Refusing: parent.store.CheckOpen() != nil, Closing: parent.life.Err() != nil,
		Kept: wd.pins > 0 || wd.Left > 0 && wd.failure == nil, Failed: wd.failure != nil,
	}
	s := wd.session
	for _, call := range wd.callsLocked() {
		f.Calls = append(f.Calls, family.Call{Given: wd.givenLocked(call.ID), IsTask: s != nil && s.state.Task.CallID == call.ID, Cancelled: cancelled(call)})
	}
	if s != nil {
		f.Open = true
		f.Task = s.runner.taskLocked()
		f.Idle = s.runner.Phase == run.Idle
		f.Over = s.runner.overLocked()
		f.Interrupted = transcript.CutOff(s.state.Summary.Stopped) || s.state.Summary.WithParent || wd.resumed
		f.Unsettled = s.store.UnsavedLocked() != nil || len(s.children.wards) > 0 || s.requests.asides > 0
	}
	return f
}

// givenLocked reports whether the child is open, and has this call's prompt.
func (wd *ward) givenLocked(callID string) bool {
	return wd.session != nil && wd.session.state.Inputs.Get(callID) != nil
}

func (wd *ward) standingLocked() run.Child {
	if wd == nil || wd.step != family.Wait { // with no ward, its call has only just been stored
		return run.ChildMoves
	}
	f := wd.factsLocked()
	closedWaiting := f.Idle && f.Task == run.TaskOpen && wd.session.runner.opensWaitingLocked()
	return family.Standing(f, closedWaiting || f.Open && wd.session.runner.waitingLocked())
}

func (wd *ward) stateLocked() ChildState {
	if len(wd.callsLocked()) == 0 {
		return ChildEnded
	}
	switch standing := wd.standingLocked(); {
	case standing == run.ChildWaits:
		return ChildWaiting
	case standing == run.ChildHeld:
		return ChildHeld
	case wd.factsLocked().Untasked(), wd.inLine && !wd.parent.children.places.seatedLocked(wd):
		return ChildQueued
	}
	return ChildRunning
}

// seatLocked keeps the child in line for a place from when it is due to work until it stops or waits.
func (wd *ward) seatLocked() {
	starts := wd.step == family.Give || wd.step == family.Resume
	wd.parent.children.places.seatLocked(wd, wd.needsPlace || starts || !wd.yields && wd.factsLocked().Due())
}

func (wd *ward) wakeLocked() {
	if wd.session != nil {
		wd.session.store.WakeLocked() // and that wakes the parent
	} else {
		wd.wakeParentLocked()
	}
}

func (wd *ward) wakeParentLocked() {
	if wd.parent.children.following {
		wd.parent.store.WakeLocked()
	} else {
		wd.parent.store.SignalLocked()
	}
}

// passDownLocked does to the child what has been done to its parent, or to the call that waits for its report.
func (wd *ward) passDownLocked() {
	if wd.session == nil {
		return
	}
	r := wd.session.runner
	task := &r.state.Task
	list := wd.callsLocked()
	i := slices.IndexFunc(list, func(call *live.Call) bool { return call.ID == task.CallID })
	wd.resumed = wd.resumed && task.Open && (r.Phase == run.Idle || r.Pausing != "")
	switch pausing := wd.parent.children.pausingLocked(); {
	case !task.Open || r.abandoned:
	case wd.factsLocked().Orphaned():
		r.endLocked(run.Aborted)
	case r.life.Err() != nil:
		if r.active != nil && r.Ending == "" {
			r.endLocked(run.Closed)
		}
	case pausing == run.Closed, pausing != "" && wd.parent.calls.AwaitedLocked(list[i]):
		r.pauseWithParentLocked(pausing)
	}
}

// unchargedLocked returns what an open child has used, and its parent has yet to store.
func (wd *ward) unchargedLocked() transcript.Tally {
	used, _ := wd.session.summaryLocked().Since(wd.Tally)
	return used
}

// charge has the parent store what the child has used, and whether inputs were left in it.
func (wd *ward) charge(w store.Writer) {
	s := wd.session
	if s == nil || wd.parent.state.Children.Get(wd.ID) == nil {
		return
	}
	// Were the parent's journal ahead of the child's, it would miss what the child uses after a crash, or take its history for lost.
	tally := s.store.SyncedTallyLocked()
	if s.runner.overLocked() && s.store.UnsavedLocked() == nil { // its stop is synced, and it may be closed next
		tally = s.state.Summary.Tally
	}
	used, grown := tally.Since(wd.Tally)
	left := 0
	if !s.state.Task.Open {
		for _, below := range s.treeLocked() {
			left += below.state.Inputs.Len()
		}
	}
	if grown || left != wd.Left {
		w.Note(&transcript.Op{Kind: transcript.OpCharge, Child: wd.ID, Charge: used.Charge(), Left: left})
	}
}

// announceLocked tells the parent's watchers what has changed.
func (wd *ward) announceLocked() {
	now := wd.parent.children.describeLocked(wd.Child)
	if now == wd.shown {
		return
	}
	emit(&wd.parent.watchers, ChildUpdate{Child: now, StateChanged: now.State != wd.shown.State})
	if call := now.LastCall; call != nil && call != wd.shown.LastCall {
		const most = 200
		wd.parent.calls.ProgressLocked(wd.callsLocked()[0], tool.Text(textx.Shorten(textx.OneLine(call.Name+" "+string(call.Arguments)), most)))
	}
	wd.shown = now
}
