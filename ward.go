package midturn

import (
	"slices"

	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/internal/core/live"
	"github.com/midturn/midturn/internal/core/run"
	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/internal/core/store"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/tool"
)

// ward ties one child to its parent, and says what is due between the two. Whatever is due follows
// from their journals alone, so a crash can come at any point. The tree's lock guards it.
type ward struct {
	*state.Child
	parent  *Session
	session *Session // nil unless it is open
	failure error    // why it could not be opened

	chore chore // the one under way
	pins  int   // see [Session.Child]
	// resumed says that the parent was, after the user had paused the child.
	resumed bool
	doomed  bool // it is being deleted
	// yields says that calls ahead of its own, which have yet to be handed over, may need the places that are left.
	yields bool
	// needsPlace is the child's own word, and inLine is for [places].
	needsPlace, inLine bool
	shown              Child // to the parent's watchers
}

// chore is one slow thing to do for a child. It gets a goroutine, and a child has one at a time.
type chore int

const (
	noChore chore = iota
	opening
	giving     // a call's prompt
	resuming   // after a pause or a restart
	concluding // a call
	closing
	erasing
)

func (wd *ward) callsLocked() []*live.Call { return wd.parent.calls.HandedToLocked(wd.Child) }

func cancelled(call *live.Call) bool { return call.Context().Err() != nil }

// wantedLocked reports whether the child belongs in memory. One with a queue stays, so that a stop can hand that back.
func (wd *ward) wantedLocked() bool {
	return wd.pins > 0 || wd.Left > 0 && wd.failure == nil || len(wd.callsLocked()) > 0
}

// nextLocked returns the chore that is due, and the call that it is for.
func (wd *ward) nextLocked() (chore, *live.Call) {
	if wd.session == nil {
		return wd.nextUnopenedLocked()
	}
	s := wd.session
	task := &s.state.Task
	over := s.runner.overLocked()
	for i, call := range wd.callsLocked() {
		given := wd.givenLocked(call.ID)
		switch {
		case wd.parent.life.Err() != nil && !cancelled(call): // that is for the next process
		case given && (task.CallID != call.ID || over), !given && cancelled(call):
			return concluding, call
		case !wd.parent.children.goingLocked():
		case given && wd.resumableLocked():
			return resuming, call
		case !given && i == 0 && over, !given && i > 0 && s.runner.checkTaskLocked() == nil:
			return giving, call
		}
	}
	if over && !wd.wantedLocked() && s.store.UnsavedLocked() == nil && len(s.children.wards) == 0 && s.requests.asides == 0 {
		return closing, nil
	}
	return noChore, nil
}

func (wd *ward) nextUnopenedLocked() (chore, *live.Call) {
	list := wd.callsLocked()
	switch i := slices.IndexFunc(list, cancelled); {
	case i >= 0 && wd.failure != nil:
		return concluding, list[i]
	case i < 0 && wd.parent.store.CheckOpen() != nil: // that is for the next process
		return noChore, nil
	case wd.failure == nil && wd.wantedLocked():
		return opening, nil
	case len(list) > 0:
		return concluding, list[0]
	}
	return noChore, nil
}

// resumableLocked reports whether the child has stopped only because its parent or its process did.
func (wd *ward) resumableLocked() bool {
	s := wd.session
	summary := &s.state.Summary
	return s.runner.Phase == run.Idle && s.runner.checkTaskLocked() == nil && (transcript.CutOff(summary.Stopped) || summary.WithParent || wd.resumed)
}

// standingLocked is what the parent's run goes by.
func (wd *ward) standingLocked() run.Child {
	if wd == nil || wd.chore != noChore { // with no ward, its call has only just been stored
		return run.ChildMoves
	}
	if next, _ := wd.nextLocked(); next != noChore {
		return run.ChildMoves
	}
	if wd.session == nil {
		return run.ChildHeld
	}
	r := wd.session.runner
	switch idle := r.Phase == run.Idle; {
	case r.waitingLocked(), idle && r.opensWaitingLocked() && r.checkTaskLocked() == nil: // it was closed so
		return run.ChildWaits
	case idle && (r.checkTaskLocked() == nil || r.overLocked()):
		return run.ChildHeld
	}
	return run.ChildMoves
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
	case wd.untaskedLocked(), wd.inLine && !wd.parent.children.places.seatedLocked(wd):
		return ChildQueued
	}
	return ChildRunning
}

// givenLocked reports whether the child is open, and has this call's prompt.
func (wd *ward) givenLocked(callID string) bool {
	return wd.session != nil && wd.session.state.Inputs.Get(callID) != nil
}

// orphanedLocked reports whether the child has a task whose report nobody waits for.
func (wd *ward) orphanedLocked() bool {
	if wd.session == nil {
		return false
	}
	task := &wd.session.state.Task
	return task.Open && !slices.ContainsFunc(wd.callsLocked(), func(call *live.Call) bool { return call.ID == task.CallID && !cancelled(call) })
}

// withholdsLocked reports whether a call has yet to end that was cancelled before the child got its prompt.
func (wd *ward) withholdsLocked() bool {
	return slices.ContainsFunc(wd.callsLocked(), func(call *live.Call) bool { return cancelled(call) && !wd.givenLocked(call.ID) })
}

// untaskedLocked reports whether the child has yet to be given the task that its parent waits for.
func (wd *ward) untaskedLocked() bool {
	list := wd.callsLocked()
	return len(list) > 0 && !wd.givenLocked(list[0].ID)
}

// seatLocked keeps the child in line for a place from when it is due to work until it stops or waits.
func (wd *ward) seatLocked() {
	cs := wd.parent.children
	due := wd.untaskedLocked() || wd.session != nil && wd.resumableLocked()
	cs.places.seatLocked(wd, wd.needsPlace || wd.chore == giving || wd.chore == resuming || due && !wd.yields && cs.goingLocked())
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
	case wd.orphanedLocked():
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
