package midturn

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/midturn/midturn/internal/core/calls"
	"github.com/midturn/midturn/internal/core/inbox"
	"github.com/midturn/midturn/internal/core/live"
	"github.com/midturn/midturn/internal/core/observe"
	"github.com/midturn/midturn/internal/core/run"
	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/internal/core/store"
	"github.com/midturn/midturn/internal/core/transcript"
)

// runner carries out what [run.Next] says. Every writer ends by letting it advance, so no change
// can leave a step undone, and the parts below never call it. Whatever is slow gets a goroutine, which becomes the
// writer when it is over, records the outcome, and so takes the run on.
type runner struct {
	*parts
	requests *requester
	calls    *live.Calls
	narrator narrator

	run.Run
	active *activity // nil when idle

	leaving   bool  // for another host: see HandOver
	abandoned bool  // a child's task is to end as aborted
	failure   error // the last run's error itself, of which the journal has only the text
}

// activity is what a run, or a compaction alone, has beside its phase.
type activity struct {
	work   context.Context
	cancel context.CancelCauseFunc
	done   chan struct{}
	err    error // the run's, once done is closed

	// step is the context of the turn, or of the wait before a retry. Cut ends it.
	step    context.Context
	cut     context.CancelCauseFunc
	reply   *reply // nil unless Replying
	retries int
	// delivering says that a request is about to leave, which the limits of a tree must count already.
	delivering bool
	// withParent says that a child pauses only because its parent does.
	withParent bool

	// A compaction alone is followed by a run if a resume came during it, or a prompt that still waits.
	resumed bool
	prompts []string
}

// AfterChange is for the store.
func (r *runner) AfterChange(w store.Writer) {
	r.markWaiting(w, r.advance(w))
	r.children.follow(w)
	r.markAsks(w)
	r.calls.ForgetClosedLocked()
	if r.ward != nil {
		r.ward.wakeParentLocked()
	}
}

// advance takes steps until it must wait, and returns the facts then. A writer calls it early if its caller is to see the steps taken.
// Only a writer advances, so finding the queues empty and going idle is one step.
func (r *runner) advance(w store.Writer) run.Facts {
	for {
		r.dismissLocked()
		facts := r.allFactsLocked()
		facts.Placeless = !r.claimPlaceLocked(facts)
		facts.Ready = r.state.Calls.Ready(func(call calls.Call) bool { return run.MayStart(r.Run, facts, call) })
		step, reason := run.Next(r.Run, facts)
		r.Restored = r.Restored && step == run.Wait
		switch step {
		case run.Wait:
			return facts
		case run.Withdraw:
			r.calls.Withdraw(w)
		case run.Cut:
			r.active.cut(errInterrupted)
			r.calls.CancelLocked(calls.Call.Awaited, errInterrupted)
		case run.BeginGrace:
			r.beginGraceLocked()
		case run.MakeWay:
			if r.calls.MakeWay(w) != nil { // on a full disk the input could not be delivered either
				r.Grace = run.NoWay
			}
		case run.StartCalls:
			r.calls.Start(w, facts.Ready)
		case run.EndTurn:
			r.endCalls(w)
		case run.LeaveTurn:
			r.endTurn(w, nil)
			r.stop(w, reason)
		case run.Compact:
			r.compactLocked(r.requests.window.PlanNearLimit(), nil)
		case run.Check:
			r.checkLocked()
		case run.BeginTurn:
			r.beginTurn(w)
		case run.Stop:
			r.stop(w, reason)
		case run.EndTask:
			r.reports.add("recording the end of a task", w.Keep(store.Synced, &transcript.Op{Kind: transcript.OpStop, Reason: string(reason)}))
		}
	}
}

// factsLocked leaves out what only [run.Next] needs. A parent reads this of each child at every change.
func (r *runner) factsLocked() run.Facts {
	summary := &r.state.Summary
	f := run.Facts{Calls: r.calls.TallyLocked(), Closing: r.life.Err() != nil, Stopped: run.Reason(summary.Stopped), Task: r.taskLocked()}
	f.Owed = !r.ForQueue && r.state.Conversation.OwesReply()
	f.Cut = r.active != nil && r.active.step != nil && r.active.step.Err() != nil
	f.HandsOver = r.leaving && r.Pausing == run.Closed && !summary.Pausing
	f.Input = run.InputOf(&r.state.Inputs.Inbox, r.dueLocked(f))
	return f
}

// allFactsLocked adds whether the next turn may begin, for which it looks at the whole tree.
func (r *runner) allFactsLocked() run.Facts {
	f := r.factsLocked()
	if r.Phase == run.Deciding {
		f.Steered = len(r.state.Inputs.Items(inbox.Steering)) > 0
		f.Crowded = r.requests.window.Crowded()
		f.Limited = r.reachedLocked(Limits.reached) != nil && !r.userIsDueLocked(r.dueLocked(f)) || r.checkBudgetLocked() != nil
	}
	return f
}

// dueLocked returns the inputs that the next turn delivers.
func (r *runner) dueLocked(f run.Facts) []inbox.Item {
	return r.state.Inputs.Next(f.Owed || f.Jobs > run.NoJobs || f.TurnOpen())
}

// userIsDueLocked reports whether an input that counts the limits anew is due, or in that queue behind the agent's own.
func (r *runner) userIsDueLocked(due []inbox.Item) bool {
	return len(due) > 0 && slices.ContainsFunc(r.state.Inputs.Waiting(due[0].Behavior.Queue()), func(id string) bool { return !r.state.Inputs.Get(id).FromAgent })
}

func (r *runner) waitingLocked() bool { return r.state.Calls.Len() > 0 && r.Waiting(r.factsLocked()) }

// markWaiting keeps the journal's end saying whether the session would open waiting. Only listings read that.
func (r *runner) markWaiting(w store.Writer, facts run.Facts) {
	if waiting := r.state.Summary.Waiting; r.Phase.Running() && r.NeedsAnswer(facts) != waiting {
		_ = w.Keep(store.Unsynced, &transcript.Op{Kind: transcript.OpWait, Waiting: !waiting})
	}
}

// markAsks keeps a root's journal saying whether an ask is open in its tree where the run does not wait: a job's, a child's, or a paused run's.
func (r *runner) markAsks(w store.Writer) {
	summary := &r.state.Summary
	if r.ward != nil || summary.Waiting {
		return
	}
	open := slices.ContainsFunc(r.treeLocked(), func(s *Session) bool { return s.state.Calls.Count(calls.Call.Asks) > 0 })
	// While the tree opens or closes, a child that asks may be missing from it.
	whole := r.life.Err() == nil && (r.children.following || len(r.children.wards) == 0)
	if open != summary.Asks && (open || whole) {
		_ = w.Keep(store.Unsynced, &transcript.Op{Kind: transcript.OpAsks, Open: open})
	}
}

// opensWaitingLocked reports whether an idle session's journal ends in a run that only needs an answer.
func (r *runner) opensWaitingLocked() bool {
	summary := &r.state.Summary
	return summary.Running && !summary.Pausing && (run.Run{Phase: run.Deciding}).NeedsAnswer(r.factsLocked())
}

// onlyWaitsLocked reports whether a run that began now would do nothing before an answer comes.
func (r *runner) onlyWaitsLocked() bool {
	facts := r.factsLocked()
	begun := run.Run{Phase: run.Deciding}
	if facts.TurnOpen() {
		begun.Phase = run.Calling
	}
	return begun.Waiting(facts)
}

// restore finishes the record of a run that was cut off, or goes on with it if it was waiting for an answer.
func (r *runner) restore(w store.Writer) {
	err := w.Keep(store.Unsynced, r.state.Repairs()...)
	switch {
	case !r.state.Summary.Running:
	case r.opensWaitingLocked() && (!r.store.Untrusted || r.onlyWaitsLocked()):
		r.occupyLocked(run.Starting)
		r.enterLocked(false)
	default:
		err = w.Keep(store.Unsynced, &transcript.Op{Kind: transcript.OpStop, Reason: string(r.unlessPausedLocked(run.Crashed))})
	}
	r.Restored = true
	r.reports.add("recording a crash", err)
}

func (r *runner) occupyLocked(phase run.Phase) {
	r.Run = run.Run{Phase: phase}
	r.active = &activity{done: make(chan struct{})}
	r.active.work, r.active.cancel = context.WithCancelCause(context.WithValue(r.ctx, live.WorkKey{}, r.active))
}

func (r *runner) releaseLocked() {
	if r.leaving { // at once, or the next input would find it idle and begin a run
		r.store.RefuseLocked()
	}
	if q := r.requests; q.failure != nil {
		q.chooseLocked(q.model, q.info)
	}
	r.active.cancel(nil)
	close(r.active.done)
	r.active = nil
	r.Run = run.Run{}
	r.store.SignalLocked()
}

// begin stores the start of a run together with these entries. The caller announces what came before the run, and enters it.
func (r *runner) begin(w store.Writer, sync bool, entries ...transcript.Body) error {
	r.occupyLocked(run.Starting)
	err := w.Commit(sync, append(r.requests.openingLocked(), entries...)...)
	if err != nil {
		r.releaseLocked()
		return err
	}
	r.children.rouseLocked()
	return nil
}

// enterLocked makes a run of what was starting. If an earlier run has left its turn open, that is now this one's.
func (r *runner) enterLocked(forQueue bool) {
	r.Phase = run.Deciding
	r.requests.window.BeginRun()
	r.observeRunLocked()
	r.narrator.openAgentLocked()
	if r.calls.TallyLocked().TurnOpen() {
		r.beginStepLocked(run.Calling)
		r.narrator.openTurnLocked()
		return
	}
	r.ForQueue = forQueue
}

// observeRunLocked tells the observers that a run begins. A child's is part of the call that waits for its report.
func (r *runner) observeRunLocked() {
	observed := observe.Run{Began: time.Now(), Model: r.requests.window.Model()}
	var task *observe.Call
	if wd := r.ward; wd != nil {
		observed.Agent = cmp.Or(wd.Type, wd.Tool)
		for _, call := range wd.callsLocked() {
			if call.ID == r.state.Task.CallID {
				task = wd.parent.observers.Task(call.Context(), call.Serves, call.Call.Call)
			}
		}
	}
	r.observers.BeginRun(observed, task)
}

// goOn resumes, and stores these entries with that.
func (r *runner) goOn(w store.Writer, entries ...transcript.Body) error {
	if !r.Phase.Busy() {
		return cmp.Or(r.resume(w, false, entries...), r.resumeDetached(w))
	}
	if entries = append(r.dueAfterCompactionLocked(), entries...); len(entries) > 0 {
		if err := w.Commit(store.Synced, entries...); err != nil {
			return err
		}
	}
	if r.store.CheckOpen() == nil { // else the pause is Shutdown's
		r.Pausing = ""
		r.active.withParent = false
		r.active.resumed = true
	}
	r.TryAgain()
	if r.leaving {
		r.pauseLocked(run.Closed)
	}
	return nil
}

// resume begins a run with no new input, if there is anything to do.
func (r *runner) resume(w store.Writer, forQueue bool, entries ...transcript.Body) error {
	if !r.factsLocked().HasWork() {
		r.Restored = false // so what is detached goes on
		return nil
	}
	if err := r.begin(w, store.Synced, entries...); err != nil {
		return err
	}
	r.enterLocked(forQueue)
	r.advance(w)
	return nil
}

// resumeDetached lets detached children go on, though there is nothing to begin a run for.
func (r *runner) resumeDetached(w store.Writer) error {
	if r.ward != nil || r.Phase.Busy() || r.factsLocked().HasWork() || r.state.Calls.Count(calls.Call.IsDelegated) == 0 {
		return nil
	}
	r.Restored = false
	if stopped := r.state.Summary.Stopped; run.Reason(stopped) != run.Paused && !transcript.CutOff(stopped) {
		return nil
	}
	return w.Commit(store.Synced, &transcript.Op{Kind: transcript.OpStop, Reason: string(run.Done)})
}

// dueAfterCompactionLocked returns the entries to store with a prompt or a resume that comes during a compaction
// alone. The run that is due counts as started from then on, so that a host resumes it after a crash or a shutdown.
func (r *runner) dueAfterCompactionLocked() []transcript.Body {
	if r.Phase != run.CompactingAlone || r.state.Summary.Running {
		return nil
	}
	return r.requests.openingLocked()
}

// endCompactionAlone starts the run that is due, or stores that none follows after all.
func (r *runner) endCompactionAlone(w store.Writer) {
	facts := r.factsLocked()
	forQueue := !r.active.resumed
	goOn := r.willTakeInputLocked() && !facts.HandsOver && facts.HasWork()
	if summary := &r.state.Summary; !goOn && summary.Running {
		stop := &transcript.Op{Kind: transcript.OpStop, Reason: summary.Stopped, Error: summary.Error}
		if cmp.Or(r.Ending, r.Pausing) == run.Closed {
			stop = &transcript.Op{Kind: transcript.OpStop, Reason: string(run.Closed)}
		}
		r.reports.add("recording that no run follows a compaction", w.Keep(store.Synced, stop))
	}
	r.releaseLocked()
	if goOn {
		r.reports.add("starting the run after a compaction", r.resume(w, forQueue))
	}
}

// stop ends a run.
func (r *runner) stop(w store.Writer, reason run.Reason) {
	reason = r.unlessPausedLocked(reason)
	entry := &transcript.Op{Kind: transcript.OpStop, Reason: string(reason)}
	switch reason {
	case run.Failed:
		r.active.err = r.Err
		entry.Error = r.active.err.Error()
		r.reports.add("the run failed", r.active.err)
	case run.Limited: // a parent has a child's in its report
		emit(&r.watchers, warning("Stopped: "+cmp.Or(r.checkBudgetLocked(), r.reachedLocked(Limits.reached)).Error()+"."))
	case run.Paused:
		entry.WithParent = r.active.withParent && !r.state.Summary.Pausing
	default:
	}
	r.narrator.closeAgentLocked(false)
	r.endRetriesLocked(cmp.Or(r.active.err, errRetryCancelled))
	entries := []transcript.Body{entry}
	if facts := r.factsLocked(); reason == run.Closed && r.NeedsAnswer(facts) { // then the run goes on when the session is opened again
		r.markWaiting(w, facts)
		entries = nil
	}
	if err := w.Keep(store.Synced, entries...); err != nil && !errors.Is(r.active.err, ErrStorage) {
		r.reports.add("recording the end of a run", err)
		r.warn(err.Error())
	}
	r.failure = r.active.err
	r.observers.EndRun(string(reason), r.failure)
	r.releaseLocked()
	emit(&r.watchers, Settled{Reason: Reason(reason), Err: r.failure})
}

// unlessPausedLocked returns why a run has stopped. One that was pausing was not cut off.
func (r *runner) unlessPausedLocked(reason run.Reason) run.Reason {
	if r.state.Summary.Pausing && transcript.CutOff(reason) {
		return run.Paused
	}
	return reason
}

// errLocked returns the last run's error, if it failed.
func (r *runner) errLocked() error {
	if stored := r.state.Summary.Err(); stored != nil {
		return cmp.Or(r.failure, stored)
	}
	return nil
}

// The causes with which work is cancelled. The model reads them in the results of the calls that they cut short.
var (
	errAborted     = errors.New(transcript.StoppedByUser)
	errInterrupted = errors.New("a new message interrupted it")
	errFenced      = errors.New("another writer took the session over")
)

// endLocked cancels the activity, and the calls that are not detached. A close keeps the parked ones.
func (r *runner) endLocked(reason run.Reason) {
	cause := errAborted
	if reason == run.Closed {
		cause = live.ErrClosing
	}
	if r.active != nil && r.Ending == "" {
		r.Ending = reason
		r.active.cancel(cause)
	}
	if r.ward != nil && reason == run.Aborted {
		r.abandonLocked()
	}
	closing := r.life.Err() != nil
	r.calls.CancelLocked(func(c calls.Call) bool { return !c.Detached && (!c.Parked || !closing) }, cause)
	r.children.passDownLocked()
	r.store.WakeLocked()
}

func (r *runner) pauseLocked(reason run.Reason) {
	if r.Phase.Busy() && r.Pausing == "" {
		r.Pausing = reason
		r.store.WakeLocked()
	}
	r.children.passDownLocked()
}

// finishTurnLocked lets the turn under way finish, also that of a run which is just starting, and then waits for as long as more holds.
func (r *runner) finishTurnLocked(ctx context.Context, more func() bool) error {
	return r.store.AwaitLocked(ctx, func() bool {
		r.pauseLocked(run.Closed)
		return r.Phase != run.Idle || more()
	})
}

// FencedLocked is for the store. It ends all work of the tree, since none could be recorded.
func (r *runner) FencedLocked(err error) {
	if r.ward != nil {
		r.ward.parent.runner.FencedLocked(err)
	}
	if r.active != nil {
		r.Err = err
		r.active.cancel(errFenced)
	}
	r.calls.CancelLocked(calls.Call.Unfinished, errFenced)
	r.children.passDownLocked()
}

// willTakeInputLocked reports whether what is queued will be delivered without a further prompt or resume.
func (r *runner) willTakeInputLocked() bool {
	switch {
	case !r.Phase.Busy() || r.Ending != "" || r.Pausing != "" && !r.factsLocked().HandsOver:
		return false
	case r.Phase == run.CompactingAlone:
		return r.active.resumed || slices.ContainsFunc(r.active.prompts, func(id string) bool { return r.state.Inputs.Get(id).Place == state.Queued })
	}
	return true
}

// waitsForLocked reports whether ctx is that of something that the session's work waits for.
func (r *runner) waitsForLocked(ctx context.Context) bool {
	switch caller := ctx.Value(live.WorkKey{}).(type) {
	case *activity:
		if caller == r.active {
			return true
		}
	case *live.Call:
		if r.calls.AwaitedLocked(caller) {
			return true
		}
	default:
		return false
	}
	return slices.ContainsFunc(r.children.wards, func(wd *ward) bool {
		return wd.session != nil && slices.ContainsFunc(wd.callsLocked(), r.calls.AwaitedLocked) && wd.session.runner.waitsForLocked(ctx)
	})
}
