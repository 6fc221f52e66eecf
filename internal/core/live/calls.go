// Package live runs a session's calls, and records what becomes of them: their asks, their
// jobs and their outcomes. It does what it is told, and never decides on the run.
//
// A method that is given a [store.Writer] is the writer's. One whose name ends in Locked needs the store's lock.
package live

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/midturn/midturn/internal/base/asks"
	"github.com/midturn/midturn/internal/core/calls"
	"github.com/midturn/midturn/internal/core/observe"
	"github.com/midturn/midturn/internal/core/refusal"
	"github.com/midturn/midturn/internal/core/run"
	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/internal/core/store"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/internal/core/turn"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// Hooks are the session's extensions. They are never called under the lock.
type Hooks interface {
	Tools(context.Context) ([]tool.Tool, []llm.ToolSpec, error)
	// Allow blocks a call by returning an error, which may be an [asks.Ask].
	Allow(ctx context.Context, call llm.Call, approved bool) error
	// Review changes a result, if there are any that Reviews.
	Review(context.Context, llm.Call, tool.Result) tool.Result
	Reviews() bool
	// Withholds says that the model may see nothing of a call that Review has not.
	Withholds() bool
}

// Events publishes what becomes of calls. It is called under the lock.
type Events interface {
	CallStarted(llm.Call)
	CallProgressed(call llm.Call, partial tool.Result)
	// CallEnded has the result for the call's turn.
	CallEnded(llm.Call, tool.Result, time.Duration)
	// CallChanged is for a call that asks or is a job, or was.
	CallChanged(call Status, outcome *tool.Result)
}

// Status is a call that has yet to end, as it stands.
type Status struct {
	Call                 llm.Call
	Started              time.Time
	Partial              tool.Result
	Background, Detached bool
	Ask                  *asks.Ask // while it waits for an answer
	HasAsked             bool
	AnsweredBy           string
}

// WorkKey marks the context of a call with its [*Call]. A session marks that of a run too.
type WorkKey struct{}

// Calls has what only this process knows of each open call. The state has the rest.
type Calls struct {
	ctx       context.Context
	store     *store.Store
	state     *state.State
	hooks     Hooks
	events    Events
	children  Children
	observers *observe.Tracker

	byID map[string]*Call
	// running counts the calls that were started and have not returned, also those that a reset has closed.
	running int
	// last is the call that the turn was waiting for alone, once it has returned. The
	// turn's results follow in the same change, so its outcome needs no entry of its own.
	last       *Call
	lastResult tool.Result
}

// Call has a context of its own, which ends with the call and not with its turn.
type Call struct {
	*state.Call
	// Untrusted says that it came with a journal that may be anyone's. The others say that its ask, and the answer to that, did too.
	Untrusted, UntrustedAsk, UntrustedAnswer bool

	ctx    context.Context
	cancel context.CancelCauseFunc

	bound   turn.Call // to its tool
	began   time.Time
	partial tool.Result
	// private keeps partial from the model, since no hook has seen it.
	private bool
	// reports names the job whose outcome this call of the job tool has taken, which spares that job its notice.
	// It is stored in one entry with this call's own outcome, so no crash finds the job told twice, or not at all.
	reports string
}

// New returns the calls of a session, whose contexts have the values of ctx.
func New(ctx context.Context, store *store.Store, hooks Hooks, events Events, children Children, observers *observe.Tracker) *Calls {
	l := &Calls{ctx: ctx, store: store, state: store.State, hooks: hooks, events: events, children: children, observers: observers, byID: map[string]*Call{}}
	l.trackLocked() // nobody else has the store yet
	for listed := range l.state.Calls.All() {
		c := l.byID[listed.ID]
		c.Untrusted = store.Untrusted
		c.UntrustedAsk = c.Untrusted && c.Ask != nil
		c.UntrustedAnswer = c.UntrustedAsk && !listed.Asks()
	}
	return l
}

// trackLocked follows a change that has opened calls.
func (l *Calls) trackLocked() {
	for listed := range l.state.Calls.All() {
		if call := l.state.Calls.Get(listed.ID); l.byID[call.ID] == nil {
			c := &Call{Call: call, bound: turn.Call{Call: call.Call}, began: time.Now(), private: l.hooks.Withholds()}
			c.renewContext(l.ctx)
			l.byID[call.ID] = c
		}
	}
}

func (c *Call) renewContext(values context.Context) {
	c.ctx, c.cancel = context.WithCancelCause(context.WithValue(values, WorkKey{}, c))
}

func (l *Calls) isOpenLocked(c *Call) bool { return l.state.Calls.Get(c.ID) == c.Call }

// AwaitedLocked reports whether the session's work waits for the call.
func (l *Calls) AwaitedLocked(c *Call) bool {
	listed, _ := l.state.Calls.Find(c.ID)
	return l.isOpenLocked(c) && listed.Unfinished() && !listed.Detached
}

// RunningLocked reports whether any call has a goroutine.
func (l *Calls) RunningLocked() bool { return l.running > 0 }

// ForgetClosedLocked follows every change.
func (l *Calls) ForgetClosedLocked() {
	if len(l.byID) > l.state.Calls.Len() {
		maps.DeleteFunc(l.byID, func(_ string, c *Call) bool { return !l.isOpenLocked(c) })
	}
}

// TallyLocked says how the open calls stand together.
func (l *Calls) TallyLocked() run.Calls { return run.Tally(&l.state.Calls.Table, l.viewLocked) }

func (l *Calls) viewLocked(listed calls.Call) run.Call {
	if l.last != nil && l.last.ID == listed.ID {
		listed.State = calls.Done
	}
	if !listed.Unfinished() {
		return run.Call{Call: listed, Told: listed.Job && l.reporterLocked(listed.ID) != ""}
	}
	if listed.State == calls.InLine && !listed.Parked && !listed.Job { // most of a long reply's, of which nothing more matters
		return run.Call{Call: listed}
	}
	c := l.byID[listed.ID]
	view := run.Call{Call: listed, Cancelled: c.ctx.Err() != nil, HasAsked: c.Ask != nil}
	if listed.IsDelegated() {
		view.Child = l.children.StandingLocked(c.Child)
	}
	return view
}

// reporterLocked returns the call of the job tool that has taken a job's outcome, or "".
func (l *Calls) reporterLocked(job string) string {
	for id, c := range l.byID {
		if c.reports == job {
			return id
		}
	}
	return ""
}

func (l *Calls) underWayLocked(id string) (calls.Call, error) {
	call, open := l.state.Calls.Find(id)
	if !open || !call.Unfinished() {
		return call, refusal.Newf(refusal.ErrNotOpen, "no call with the id %.100q is under way", id)
	}
	return call, nil
}

// ListLocked returns the calls that have yet to end, in call order.
func (l *Calls) ListLocked() (list []Status) {
	for _, listed := range l.state.Calls.Select(calls.Call.Unfinished) {
		list = append(list, l.describeLocked(listed.ID))
	}
	return list
}

func (l *Calls) describeLocked(id string) Status {
	c := l.byID[id]
	listed, _ := l.state.Calls.Find(id)
	call := Status{Call: c.Call.Call, Started: c.began, Partial: c.partial, Background: listed.Job, Detached: listed.Detached, HasAsked: c.Ask != nil, AnsweredBy: c.AnsweredBy}
	if listed.Asks() {
		call.Ask = c.Ask
	}
	return call
}

// CancelLocked tells calls of some kind to end. The model reads the cause.
func (l *Calls) CancelLocked(wanted func(calls.Call) bool, cause error) {
	for _, listed := range l.state.Calls.Select(wanted) {
		if c := l.byID[listed.ID]; c != nil { // else the write that has opened it has just been fenced off
			c.cancel(cause)
		}
	}
}

// ErrClosing is the cause with which a close cancels work.
var ErrClosing = errors.New("the session was closed, outcome unknown")

const notSaved = "Not run: the session could not be saved."

// AnnounceLocked announces the calls of a reply. They can start once they are bound, which runs their tools' own code.
func (l *Calls) AnnounceLocked(list []turn.Call, tools []tool.Tool, unsaved bool) {
	l.trackLocked()
	for i, call := range list {
		if unsaved {
			list[i].Fault = notSaved
		}
		l.events.CallStarted(call.Call)
	}
	go func() {
		for i := range list {
			list[i].Bind(tools)
		}
		l.store.Write(func(store.Writer) {
			for _, call := range list {
				if c := l.byID[call.ID]; c != nil { // else it was cancelled meanwhile
					c.bound = call
					l.state.Calls.Claim(call.ID, call.Resource, call.Role)
				}
			}
		})
	}()
}

// Start is [run.StartCalls]. A call that was cancelled in line ends at once as not run.
func (l *Calls) Start(w store.Writer, ready []calls.Call) {
	table := &l.state.Calls
	for _, call := range ready {
		table.Start(call.ID)
	}
	for _, call := range ready {
		c := l.byID[call.ID]
		if job := table.Holder(c.ID); job != "" {
			holder, _ := table.Find(job)
			c.bound.Fault = fmt.Sprintf("Not run: the job %s is still working on %s. Wait for its notice, or stop it.", job, holder.Resource)
		}
		if call.Parked { // after a crash, it must not count as one that has never started
			c.began = time.Now()
			if err := w.Commit(store.Synced, &transcript.Op{Kind: transcript.OpBegin, CallIDs: []string{c.ID}}); err != nil {
				c.bound.Fault = notSaved
			}
		}
		l.running++
		c.bound.Start(c.ctx, l.hooksLocked(c))
	}
}

func (l *Calls) hooksLocked(c *Call) turn.Hooks {
	call := c.Call.Call
	approved := c.Ask
	hooks := turn.Hooks{
		Approved: approved,
		Observe: func(ctx context.Context) (context.Context, func(turn.End)) {
			ctx, observed := l.observers.Call(ctx, c.Serves, call)
			return ctx, func(end turn.End) {
				if end.Task != nil {
					observed.Delegate()
				} else {
					observed.End(end.Result, end.Ask != nil)
				}
			}
		},
		Tools: func(ctx context.Context) ([]tool.Tool, error) {
			tools, _, err := l.hooks.Tools(ctx)
			return tools, err
		},
		Allow: func(ctx context.Context) error { return l.hooks.Allow(ctx, call, approved != nil) },
		OnProgress: func(partial tool.Result) {
			l.store.Lock()
			defer l.store.Unlock()
			l.ProgressLocked(c, partial)
		},
		OnJob: func(detached bool) error {
			_, err := store.Change(c.ctx, l.store, func(w store.Writer) ([]Status, error) { return l.MakeJobs(w, call.ID, detached) })
			return err
		},
		OnEnd: func(end turn.End) { l.returned(c, end) },
	}
	if l.hooks.Reviews() {
		hooks.Review = func(ctx context.Context, result tool.Result) tool.Result { return l.hooks.Review(ctx, call, result) }
	}
	return hooks
}

// ProgressLocked replaces the result so far of a call that has yet to end.
func (l *Calls) ProgressLocked(c *Call, partial tool.Result) {
	if c.Outcome == nil && l.isOpenLocked(c) {
		c.partial = partial
		l.events.CallProgressed(c.Call.Call, partial)
	}
}

func (l *Calls) returned(c *Call, end turn.End) {
	if !end.Parks() {
		c.cancel(nil)
	}
	l.store.Write(func(w store.Writer) {
		l.running--
		l.store.SignalLocked()
		switch {
		case !l.isOpenLocked(c): // a reset has closed it
			l.observers.EndTaskSoon(c.ID, turn.NotRun(errReset))
		case end.Ask != nil:
			l.storeAsk(w, c, end.Ask)
		case end.Task != nil:
			l.storeTask(w, c, end.Task)
		default:
			l.end(w, c, end.Result)
		}
	})
}

// end has a call's outcome stored before anyone is told of it.
func (l *Calls) end(w store.Writer, c *Call, result tool.Result) {
	listed, _ := l.state.Calls.Find(c.ID)
	if !listed.Awaited() || l.state.Calls.Count(calls.Call.Awaited) > 1 || c.reports != "" || c.Ask != nil || listed.Parked {
		l.storeOutcome(w, c, result)
		return
	}
	l.observers.EndTaskSoon(c.ID, result)
	l.last = c
	l.lastResult = result
}

func (l *Calls) storeOutcome(w store.Writer, c *Call, result tool.Result) {
	l.keepOutcome(w, store.Unsynced, c, result)
}

// keepOutcome leaves it to the next write to tell of a failure, as [store.Writer.Note] does.
func (l *Calls) keepOutcome(w store.Writer, sync bool, c *Call, result tool.Result) {
	l.observers.EndTaskSoon(c.ID, result)
	_ = w.Keep(sync, &transcript.Op{Kind: transcript.OpResult, Result: pijson.FromMessage(turn.Message(c.Call.Call, result)), Reports: c.reports})
	w.SyncSoon()
	l.emitOutcomeLocked(c, result)
}

func (l *Calls) emitOutcomeLocked(c *Call, result tool.Result) {
	call := l.describeLocked(c.ID)
	if call.Background || c.Ask != nil {
		l.events.CallChanged(call, &result)
	}
	if !call.Background {
		l.emitEnd(c, result)
	}
}

func (l *Calls) emitEnd(c *Call, result tool.Result) {
	l.events.CallEnded(c.Call.Call, result, time.Since(c.began))
}

// StoreResults closes the turn's calls.
func (l *Calls) StoreResults(w store.Writer) ([]*llm.Message, error) {
	var last *llm.Message
	if l.last != nil {
		last = turn.Message(l.last.Call.Call, l.lastResult)
	}
	results := l.state.TurnResults(last)
	err := w.Keep(store.Unsynced, transcript.Messages(results)...)
	w.SyncSoon()
	if l.last != nil {
		l.emitEnd(l.last, l.lastResult)
		l.last = nil
		l.lastResult = tool.Result{}
	}
	return results, err
}

// Withdraw is [run.Withdraw].
func (l *Calls) Withdraw(w store.Writer) {
	for _, call := range l.state.Calls.Select(func(c calls.Call) bool { return c.Parked && !c.IsDelegated() && l.viewLocked(c).Cancelled }) {
		c := l.byID[call.ID]
		l.storeOutcome(w, c, c.unstarted())
	}
}

// EndIfUnstarted ends a call that was cancelled in line or while it asked, and reports whether it was one.
func (l *Calls) EndIfUnstarted(w store.Writer, id string) bool {
	call, open := l.state.Calls.Find(id)
	if !open || call.State != calls.InLine && !call.Asks() {
		return false
	}
	c := l.byID[id]
	l.end(w, c, c.unstarted())
	return true
}

var errCancelled = errors.New("the user cancelled this call")

// CancelOneLocked tells a call to end. One that has not started needs [Calls.EndIfUnstarted] too.
func (l *Calls) CancelOneLocked(id string) error {
	_, err := l.underWayLocked(id)
	if err == nil {
		l.byID[id].cancel(errCancelled)
	}
	return err
}

// AwaitEnd waits for the outcome of a call that was cancelled, unless ctx is its own.
func (l *Calls) AwaitEnd(ctx context.Context, w store.Writer, id string) error {
	return w.StepAsideWhile(ctx, func() bool {
		_, over := l.underWayLocked(id)
		return over == nil && ctx.Value(WorkKey{}) != l.byID[id]
	})
}

var errReset = errors.New("the conversation was emptied")

// KillLocked ends calls that a reset has closed, with no notice.
func (l *Calls) KillLocked(closed []Status) {
	for _, call := range closed {
		l.byID[call.Call.ID].cancel(errReset)
		l.events.CallChanged(call, &tool.Result{Content: llm.Text(errReset.Error()), IsError: true})
	}
}
