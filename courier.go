package midturn

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/base/panics"
	"github.com/midturn/midturn/internal/base/wait"
	"github.com/midturn/midturn/internal/core/family"
	"github.com/midturn/midturn/internal/core/live"
	"github.com/midturn/midturn/internal/core/run"
	"github.com/midturn/midturn/internal/core/store"
	"github.com/midturn/midturn/internal/core/turn"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// courier carries out one [family.Step] for a child, on a goroutine of its own. It never holds the writers of two sessions at once.
type courier struct{ *ward }

// sendCourierLocked begins the step that is due, if none is under way.
func (wd *ward) sendCourierLocked() {
	if wd.step != family.Wait {
		return
	}
	var do func()
	c := courier{wd}
	s := wd.session
	next, i := family.Next(wd.factsLocked())
	switch {
	case next == family.Open:
		do = c.openPatiently
	case next == family.Give && !wd.yields:
		call := wd.callsLocked()[i]
		steers := s.state.Task.Open
		do = func() { c.give(s, call, steers) }
	case next == family.Resume && wd.parent.children.places.seatedLocked(wd): // else each crash would count against a child that only stood in line
		do = func() { c.resume(s) }
	case next == family.Conclude && c.unsavedLocked() != nil:
		call := wd.callsLocked()[i]
		do = func() { c.concludeOnceSaved(s, call) }
	case next == family.Conclude:
		call := wd.callsLocked()[i]
		result, finishes := c.outcomeLocked(call)
		do = func() { c.conclude(call, result, finishes) }
	case next == family.Close:
		wd.session = nil
		do = func() { wd.parent.reports.add("closing a sub-agent", s.end()) }
	default:
		return
	}
	wd.step = next
	go func() {
		defer c.end()
		do()
	}()
}

func (c courier) end() {
	c.parent.store.Lock()
	defer c.parent.store.Unlock()
	c.step = family.Wait
	c.wakeParentLocked()
}

// patiently outlasts a store's short failure, which would otherwise end the child's work.
func patiently(ctx context.Context, do func() error) error {
	const tries = 5
	err := do()
	for try := 1; errors.Is(err, ErrStorage) && try < tries && wait.Sleep(ctx, store.SyncDelay); try++ {
		err = do()
	}
	return err
}

func (c courier) openPatiently() {
	ctx := c.parent.life
	var s *Session
	err := patiently(ctx, func() (err error) {
		s, err = c.open(ctx)
		return err
	})
	if err == nil {
		c.parent.store.Lock()
		c.passDownLocked()
		c.parent.store.Unlock()
		if err = s.start(ctx); err == nil {
			return
		}
		err = errors.Join(err, s.end())
	}
	if ctx.Err() == nil {
		c.parent.reports.add("opening a sub-agent", err)
	}
	c.parent.store.Lock()
	defer c.parent.store.Unlock()
	c.session = nil
	c.failure = err
}

// open loads the child and restores it. It has yet to be started.
func (c courier) open(ctx context.Context) (*Session, error) {
	parent := c.parent
	cfg := parent.equip(ctx, c.Spec)
	err := panics.Catch(ctx, "the journal", func() (err error) {
		if parent.children.journals == nil {
			return errors.New("it keeps no sub-agents")
		}
		cfg.Journal, err = parent.children.journals.Child(ctx, child.Name(c.ID))
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%w (%w)", ErrStorage, err)
	}
	s, err := restored(ctx, cfg, c.ward)
	if err != nil {
		return nil, err
	}
	parent.store.Lock()
	gone := s.state.Task.CallID == "" && c.Tally.Requests > 0 // to start it again would repeat its work
	if !gone {
		c.session = s
		for _, call := range s.calls.ListLocked() {
			if call.Ask != nil { // those who watch the parent already have yet to hear of it
				callEvents{s.parts}.CallChanged(call, nil)
			}
		}
	}
	parent.store.Unlock()
	if gone {
		return nil, errors.Join(errors.New("its history is missing from the store"), s.end())
	}
	return s, nil
}

// lasting returns a call's context, which also ends when the parent is closed.
func (c courier) lasting(call *live.Call) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(call.Context())
	forget := context.AfterFunc(c.parent.life, func() { cancel(live.ErrClosing) })
	return ctx, func() {
		forget()
		cancel(nil)
	}
}

// give sends the child a call's prompt, under the call's id: as a steer, or as its next task.
func (c courier) give(s *Session, call *live.Call, steers bool) {
	ctx, release := c.lasting(call)
	defer release()
	err := c.parent.store.Flush(ctx) // the call, and the report of the task before
	if k, ok := c.parent.hooks.delegators[c.Tool].(keeper); ok && err == nil && !steers {
		err = panics.Catch(ctx, "the tool", func() error { return k.Begin(ctx, c.Spec) })
	}
	if err == nil {
		a := &arrival{Accepted: Input{ID: call.ID, Text: call.Prompt, FromAgent: true}.unchanged(), fromParent: true, prompt: !steers}
		if steers {
			a.Behavior = AsSteer
		}
		s.store.Write(func(w store.Writer) {
			takes := steers && s.runner.checkTaskLocked() == nil || !steers && s.runner.overLocked()
			if takes && ctx.Err() == nil && c.parent.children.goingLocked() { // else something else is due by now
				_, err = s.admit(w, a)
			}
		})
	}
	if err != nil && ctx.Err() == nil {
		c.conclude(call, turn.NotRun(err), !steers)
	}
}

func (c courier) resume(s *Session) {
	var err error
	s.store.Write(func(w store.Writer) {
		if f := c.factsLocked(); f.Resumable() && f.Going {
			err = s.takeOver(w)
		}
	})
	s.reports.add("resuming a sub-agent", err)
	if errors.Is(err, ErrStorage) { // it stays due
		wait.Sleep(s.life, store.SyncDelay)
	}
}

// outcomeLocked returns the result of a call that is over, and whether that ends a task.
func (c courier) outcomeLocked(call *live.Call) (_ tool.Result, finishes bool) {
	s := c.session
	cause := context.Cause(call.Context())
	switch {
	case s == nil:
		return tool.Result{Content: llm.Text(fmt.Sprintf("The sub-agent cannot be opened: %v. It may have done some of its work.", c.failure)), IsError: true}, false
	case !c.givenLocked(call.ID):
		return turn.NotRun(cause), !s.state.Task.Open && c.callsLocked()[0] == call
	case s.state.Task.CallID != call.ID:
		return tool.Text(fmt.Sprintf("The sub-agent was at work, so the prompt is queued to steer it. Its report is the outcome of the call %s.", s.state.Task.CallID)), false
	}
	var unfinished string
	switch summary := &s.state.Summary; run.Reason(summary.Stopped) {
	case run.Done:
		if err := c.unsavedLocked(); err != nil {
			unfinished = "not all of its work could be saved (" + err.Error() + ")"
		}
	case run.Limited:
		unfinished = "it has reached a limit on turns or cost"
	case run.Failed:
		unfinished = "it failed (" + summary.Error + ")"
	default:
		unfinished = cmp.Or(cause, errChildStopped).Error()
	}
	if left := s.state.Inputs.Len(); left > 0 && !s.stoppingLocked() {
		for above := range c.parent.lineage {
			emit(&above.watchers, warning(fmt.Sprintf("The sub-agent %q has ended, and has not heard what is queued for it (%d). That stays in its queue.", c.Description, left)))
		}
	}
	return tool.Result{Content: llm.Text(s.state.Task.Report(unfinished)), IsError: unfinished != ""}, true
}

var errChildStopped = errors.New("the user stopped it, and may not want it to go on")

// unsavedLocked returns why the child's journal lacks the end of its task, or nil.
func (c courier) unsavedLocked() error {
	if s := c.session; s != nil && !s.state.Task.Open {
		return s.store.UnsavedLocked()
	}
	return nil
}

// concludeOnceSaved keeps from the parent's journal a report that a crash could still take from the child's.
func (c courier) concludeOnceSaved(s *Session, call *live.Call) {
	ctx, release := c.lasting(call)
	defer release()
	if patiently(ctx, func() error { return s.store.Flush(ctx) }) != nil && ctx.Err() != nil && !cancelled(call) {
		return // the parent is closing, and the next process tries again
	}
	c.parent.store.Lock()
	result, finishes := c.outcomeLocked(call)
	c.parent.store.Unlock()
	c.conclude(call, result, finishes)
}

// conclude lets the tool finish the task, and the parent's hooks review the result, and stores that.
func (c courier) conclude(call *live.Call, result tool.Result, finishes bool) {
	parent := c.parent
	ctx, release := c.lasting(call)
	defer release()
	outcome, inTime := turn.Conclude(ctx, func(ctx context.Context) tool.Result {
		if k, ok := parent.hooks.delegators[c.Tool].(keeper); ok && finishes && !parent.store.Fenced() {
			parent.reports.add("finishing a task", panics.Catch(ctx, "the tool", func() error {
				result.Content = append(result.Content, llm.Text(k.Finish(ctx, c.Spec))...)
				return nil
			}))
		}
		result.Content = append(result.Content, llm.Text(call.Remark)...)
		result.Details = fmt.Appendf(nil, `{"sessionId":%s}`, jsonx.AppendString(nil, c.ID))
		return parent.hooks.Review(ctx, call.Call.Call, turn.Storable(result))
	})
	if !inTime && !cancelled(call) { // the parent is closing, and the next process tries again
		return
	}
	parent.observers.EndTask(call.ID, outcome) // while its context still says whether it was cancelled
	parent.store.Write(func(w store.Writer) {
		c.charge(w)
		parent.calls.EndDelegated(w, call, outcome, c.givenLocked(call.ID))
		c.announceLocked()
	})
}
