package midturn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/base/wait"
	"github.com/midturn/midturn/internal/core/calls"
	"github.com/midturn/midturn/internal/core/inbox"
	"github.com/midturn/midturn/internal/core/run"
	"github.com/midturn/midturn/internal/core/store"
	"github.com/midturn/midturn/internal/core/window"
	"github.com/midturn/midturn/llm"
)

// This file has the steps of a run from one turn to the next. Each sets the phase that follows.

func (r *runner) beginStepLocked(phase run.Phase) {
	r.Phase = phase
	r.active.step, r.active.cut = context.WithCancelCause(r.active.work)
}

// beginTurn delivers what is due, and asks the model.
func (r *runner) beginTurn(w store.Writer) {
	r.active.delivering = true
	err := r.deliver(w, r.dueLocked(r.factsLocked()))
	if err == nil {
		r.edit(w, r.requests.window.Fit())
		r.edit(w, r.requests.window.CheckPDFs())
	}
	r.active.delivering = false
	if err != nil {
		r.Err = err
		return
	}
	r.ForQueue = false
	r.beginStepLocked(run.Replying)
	r.active.reply = newReplyLocked(r.requests)
	go func(ctx context.Context, reply *reply) {
		err := reply.stream(ctx)
		r.store.Write(func(w store.Writer) { r.endReply(w, err) })
	}(r.active.step, r.active.reply)
}

// deliver opens a turn with the notices of jobs, and then these inputs. It is the only place where inputs leave the queues for the conversation.
func (r *runner) deliver(w store.Writer, due []inbox.Item) error {
	for _, item := range due {
		if err := r.requests.checkImagesLocked(r.state.Inputs.Get(item.ID), "edit or remove the queued input"); err != nil {
			return err
		}
	}
	r.narrator.openTurnLocked()
	if notices := r.calls.NoticesLocked(); len(notices) > 0 {
		if err := w.Commit(store.Unsynced, notices...); err != nil {
			return err
		}
		r.narrator.noticesLocked(notices)
	}
	// Each update lists the whole queue, so one for each of many inputs would cost their square.
	const mostUpdates = 16
	for i, item := range due {
		delivery := r.state.Inputs.Get(item.ID).Delivery()
		if err := w.Commit(store.Unsynced, delivery); err != nil {
			if i > 0 {
				r.queues.emit()
			}
			return err
		}
		r.queues.dropFirst(item.Behavior.Queue())
		if len(due)-i <= mostUpdates {
			r.queues.emit()
		}
		r.observers.Delivered(r.state.Inputs.Get(item.ID))
		r.narrator.deliveryLocked(delivery.Message)
	}
	return nil
}

func (r *runner) edit(w store.Writer, change window.Change) {
	for _, edit := range change.Edits {
		_ = w.Keep(store.Unsynced, edit) // a reply follows, and fails as this does
	}
	if change.Warning != "" {
		r.warn(change.Warning)
	}
}

// endReply stores the reply, whose stream has ended with err.
func (r *runner) endReply(w store.Writer, err error) {
	reply := r.active.reply
	window := &r.requests.window
	window.Preamble = reply.preamble
	entry, list, err := reply.finishLocked(r.active.step, r.endingLocked(), err)
	gotThrough := !llmx.Failed(entry.Message)
	if gotThrough {
		r.edit(w, window.GotThrough())
	}
	if gotThrough && !reply.shrunk {
		r.edit(w, window.CheckRead(r.requests.system, entry.Message))
	}
	r.Err = w.Keep(len(list) > 0, entry) // synced before its calls start, so that after a crash none runs again
	r.active.reply = nil
	r.Unchecked = gotThrough && r.hooks.checkAnswers
	r.narrator.endLocked(entry.Message)
	if gotThrough {
		r.endRetriesLocked(nil)
	}
	if len(list) > 0 {
		r.Phase = run.Calling
		r.calls.AnnounceLocked(list, reply.tools, r.Err != nil)
		if cause := context.Cause(r.active.step); cause != nil { // it came while the reply was on its way to the journal
			r.calls.CancelLocked(calls.Call.Awaited, cause)
		}
		return
	}
	r.endTurn(w, nil)
	if err != nil && r.Err == nil && r.Ending == "" {
		r.afterFailure(w, reply, err)
	}
}

// endingLocked returns why the run is ending, or nil.
func (r *runner) endingLocked() error {
	if r.Ending == "" {
		return nil
	}
	return context.Cause(r.active.work)
}

// nowGrace is the time of [run.BeginGrace].
const nowGrace = 50 * time.Millisecond

func (r *runner) beginGraceLocked() {
	r.Grace = run.InGrace
	turn := r.active.step
	time.AfterFunc(nowGrace, func() {
		r.store.Write(func(w store.Writer) {
			if r.active == nil || r.active.step != turn || r.Grace != run.InGrace {
				return
			}
			r.Grace = run.GraceOver
			r.advance(w)
			if r.Grace == run.GraceOver { // the turn goes on, and a later input gets a grace of its own
				r.Grace = run.NoGrace
			}
		})
	})
}

// endCalls closes a turn that waits for no call any more. A run may have left it open.
func (r *runner) endCalls(w store.Writer) {
	results, err := r.calls.StoreResults(w)
	if r.Phase == run.Calling {
		r.Err = cmp.Or(r.Err, err)
		r.endTurn(w, results)
		return
	}
	r.narrator.messagesLocked(results...) // no run starts before they are stored
	_ = r.addDeferredNotes(w)
}

// endTurn announces the results, which are stored by now, and adds the notes that waited for them.
func (r *runner) endTurn(w store.Writer, results []*llm.Message) {
	r.active.cut(nil)
	r.Phase = run.Deciding
	r.Grace = run.NoGrace
	r.narrator.closeTurnLocked(r.state.Conversation.LastReply(), results)
	r.Err = cmp.Or(r.Err, r.addDeferredNotes(w))
}

func (r *runner) addDeferredNotes(w store.Writer) error {
	notes := r.state.Deferred
	if len(notes) == 0 || r.calls.TallyLocked().TurnOpen() {
		return nil
	}
	err := w.Keep(store.Unsynced, r.state.Flush()...)
	for _, note := range notes {
		emit(&r.watchers, Recorded{Entry: note.Entry, Message: note.Message})
	}
	return err
}

// checkLocked shows the hooks an answer.
func (r *runner) checkLocked() {
	r.Unchecked = false
	r.waitForLocked(run.Checking, r.hooks.beforeStop)
}

// waitForLocked spends a phase between two turns on work that a cut ends.
func (r *runner) waitForLocked(phase run.Phase, work func(context.Context)) {
	r.beginStepLocked(phase)
	go func(ctx context.Context) {
		defer r.store.Write(func(store.Writer) {
			r.active.cut(nil)
			r.Phase = run.Deciding
		})
		work(ctx)
	}(r.active.step)
}

// afterFailure prepares another try of a failed request, or else fails the run.
func (r *runner) afterFailure(w store.Writer, failed *reply, err error) {
	delay, again := r.requests.retry.delay(err, r.active.retries)
	switch {
	case again && r.Pausing != "": // a resume asks again
	case again:
		r.waitToRetryLocked(delay, err)
	case !failed.sent: // a hook's error may be another model's, which says nothing of this conversation
		r.Err = err
	default:
		r.mend(w, r.requests.window.Refused(err), failed.Model(), err)
	}
}

func (r *runner) mend(w store.Writer, remedy *window.Remedy, failed llm.Info, err error) {
	if remedy == nil {
		r.failLocked(failed, err)
		return
	}
	r.edit(w, remedy.Change)
	r.narrator.closeAgentLocked(true)
	r.compactLocked(remedy.Plan, err)
}

func (r *runner) waitToRetryLocked(delay time.Duration, err error) {
	r.active.retries++
	r.narrator.closeAgentLocked(true)
	emit(&r.watchers, RetryStart{Attempt: r.active.retries, MaxAttempts: r.requests.retry.Attempts, Delay: delay, Err: err})
	r.waitForLocked(run.Retrying, func(ctx context.Context) { wait.Sleep(ctx, delay) })
}

var errRetryCancelled = errors.New("the retry was cancelled")

func (r *runner) endRetriesLocked(err error) {
	if r.active.retries > 0 {
		emit(&r.watchers, RetryEnd{Attempt: r.active.retries, Err: err})
		r.active.retries = 0
	}
}

// compactLocked compacts between two turns, if there is a plan. Overflow is the error that called for it, if one did.
func (r *runner) compactLocked(plan *window.Plan, overflow error) {
	if plan == nil {
		return
	}
	cause := NearLimit
	if overflow != nil {
		cause = Overflowed
	}
	r.Phase = run.Compacting
	beginCompactionLocked(r.active.work, r.requests, plan, cause, func(w store.Writer, _ Compacted, err error) {
		r.Phase = run.Deciding
		r.requests.window.Compacted(err) // near the limit there may still be room, so the run goes on
		r.narrator.forgetCompactedLocked(len(r.state.Conversation.Items()))
		if err != nil && overflow != nil && r.Ending == "" && r.checkBudgetLocked() == nil { // a spent budget is no cause to cut results short
			err = fmt.Errorf("%w; compacting did not help: %w", overflow, err)
			r.mend(w, r.requests.window.WithoutCompaction(err), r.requests.window.Model(), err)
		}
	})
}
