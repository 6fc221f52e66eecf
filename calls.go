package midturn

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/midturn/midturn/internal/base/asks"
	"github.com/midturn/midturn/internal/core/calls"
	"github.com/midturn/midturn/internal/core/run"
	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/internal/core/store"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/internal/core/turn"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// liveCalls runs the session's calls, and records what becomes of them. It has
// what only this process knows of each open call; the state has the rest.
type liveCalls struct {
	*parts
	byID map[string]*liveCall
	// running counts the calls that were started and have not returned, also those that a reset has closed.
	running int
	// last is the call that the turn was waiting for alone, once it has returned. The
	// turn's results follow in the same change, so its outcome needs no entry of its own.
	last       *liveCall
	lastResult tool.Result
}

// liveCall has a context of its own, which ends with the call and not with its turn.
type liveCall struct {
	*state.Call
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

// trackLocked follows a change that has opened calls.
func (l *liveCalls) trackLocked() {
	for listed := range l.state.Calls.All() {
		if call := l.state.Calls.Get(listed.ID); l.byID[call.ID] == nil {
			c := &liveCall{Call: call, bound: turn.Call{Call: call.Call}, began: time.Now(), private: l.hooks.reviewResults}
			c.ctx, c.cancel = context.WithCancelCause(context.WithValue(l.ctx, workKey{}, c))
			l.byID[call.ID] = c
		}
	}
}

func (l *liveCalls) isOpenLocked(c *liveCall) bool { return l.state.Calls.Get(c.ID) == c.Call }

func (l *liveCalls) forgetClosedLocked() {
	maps.DeleteFunc(l.byID, func(_ string, c *liveCall) bool { return !l.isOpenLocked(c) })
}

func (l *liveCalls) tallyLocked() run.Calls { return run.Tally(&l.state.Calls.Table, l.viewLocked) }

func (l *liveCalls) viewLocked(listed calls.Call) run.Call {
	c := l.byID[listed.ID]
	if c == l.last {
		listed.State = calls.Done
	}
	if !listed.Unfinished() {
		return run.Call{Call: listed, Told: listed.Job && l.reporterLocked(c.ID) != ""}
	}
	return run.Call{Call: listed, Cancelled: c.ctx.Err() != nil, HasAsked: c.Ask != nil}
}

// reporterLocked returns the call of the job tool that has taken a job's outcome, or "".
func (l *liveCalls) reporterLocked(job string) string {
	for id, c := range l.byID {
		if c.reports == job {
			return id
		}
	}
	return ""
}

func (l *liveCalls) underWayLocked(id string) (calls.Call, error) {
	call, open := l.state.Calls.Find(id)
	if !open || !call.Unfinished() {
		return call, refuse(ErrNotOpen, "no call with the id %.100q is under way", id)
	}
	return call, nil
}

func (l *liveCalls) listLocked() (list []RunningCall) {
	for _, listed := range l.state.Calls.Select(calls.Call.Unfinished) {
		list = append(list, l.describeLocked(listed.ID))
	}
	return list
}

func (l *liveCalls) describeLocked(id string) RunningCall {
	c := l.byID[id]
	listed, _ := l.state.Calls.Find(id)
	call := RunningCall{Call: c.Call.Call, Started: c.began, Partial: c.partial, Background: listed.Job, Detached: listed.Detached}
	if listed.Asks() {
		call.Ask = &Ask{AskKind(c.Ask.Kind), c.Ask.Title, slices.Clone(c.Ask.Options)}
	}
	return call
}

func (l *liveCalls) cancelLocked(wanted func(calls.Call) bool, cause error) {
	for _, listed := range l.state.Calls.Select(wanted) {
		if c := l.byID[listed.ID]; c != nil { // else its reply is being applied just now
			c.cancel(cause)
		}
	}
}

const notSaved = "Not run: the session could not be saved."

// announceLocked announces the calls of a reply. They can start once they are bound, which runs their tools' own code.
func (l *liveCalls) announceLocked(list []turn.Call, tools []tool.Tool, unsaved bool) {
	l.trackLocked()
	for i, call := range list {
		if unsaved {
			list[i].Fault = notSaved
		}
		emit(&l.watchers, ToolStart{Call: call.Call})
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

// start is [run.StartCalls]. A call that was cancelled in line ends at once as not run.
func (l *liveCalls) start(w store.Writer, ready []calls.Call) {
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

func (l *liveCalls) hooksLocked(c *liveCall) turn.Hooks {
	call, approved := c.Call.Call, c.Ask
	hooks := turn.Hooks{
		Approved: approved,
		Observe: func(ctx context.Context) (context.Context, func(tool.Result, bool)) {
			if observer, scope := l.observers.Scope(c.Serves, true); observer != nil {
				return observer.Call(ctx, scope, call)
			}
			return ctx, func(tool.Result, bool) {}
		},
		Tools: func(ctx context.Context) ([]tool.Tool, error) {
			tools, _, err := l.hooks.currentTools(ctx)
			return tools, err
		},
		Allow: func(ctx context.Context) error { return l.hooks.allow(ctx, call, approved != nil) },
		OnProgress: func(partial tool.Result) {
			l.store.Lock()
			defer l.store.Unlock()
			if c.Outcome == nil && l.isOpenLocked(c) {
				c.partial = partial
				emit(&l.watchers, ToolUpdate{Call: call, Partial: partial})
			}
		},
		OnJob: func(detached bool) error {
			_, err := l.makeJobs(c.ctx, call.ID, detached, func(store.Writer) {})
			return err
		},
		OnEnd: func(result tool.Result, ask *asks.Ask) { l.returned(c, result, ask) },
	}
	if l.hooks.reviewResults {
		hooks.Review = func(ctx context.Context, result tool.Result) tool.Result { return l.hooks.review(ctx, call, result) }
	}
	return hooks
}

func (l *liveCalls) returned(c *liveCall, result tool.Result, ask *asks.Ask) {
	if ask == nil {
		c.cancel(nil)
	}
	l.store.Write(func(w store.Writer) {
		l.running--
		l.store.SignalLocked()
		switch {
		case !l.isOpenLocked(c): // a reset has closed it
		case ask != nil:
			l.storeAsk(w, c, ask)
		default:
			l.end(w, c, result)
		}
	})
}

// end has a call's outcome stored before anyone is told of it.
func (l *liveCalls) end(w store.Writer, c *liveCall, result tool.Result) {
	listed, _ := l.state.Calls.Find(c.ID)
	if !listed.Awaited() || l.state.Calls.Count(calls.Call.Awaited) > 1 || c.reports != "" || c.Ask != nil || listed.Parked {
		l.storeOutcome(w, c, result)
		return
	}
	l.last = c
	l.lastResult = result
}

func (l *liveCalls) storeOutcome(w store.Writer, c *liveCall, result tool.Result) {
	w.Note(&transcript.Op{Kind: transcript.OpResult, Result: pijson.FromMessage(resultMessage(c.Call.Call, result)), Reports: c.reports})
	l.emitOutcomeLocked(c, result)
}

func (l *liveCalls) emitOutcomeLocked(c *liveCall, result tool.Result) {
	call := l.describeLocked(c.ID)
	if call.Background || c.Ask != nil {
		emit(&l.watchers, CallUpdate{RunningCall: call, Outcome: &result})
	}
	if !call.Background {
		emit(&l.watchers, c.toolEnd(result))
	}
}

func (c *liveCall) toolEnd(result tool.Result) ToolEnd {
	return ToolEnd{Call: c.Call.Call, Result: result, Duration: time.Since(c.began)}
}

// storeResults closes the turn's calls.
func (l *liveCalls) storeResults(w store.Writer) ([]*llm.Message, error) {
	var last *llm.Message
	if l.last != nil {
		last = resultMessage(l.last.Call.Call, l.lastResult)
	}
	results := l.state.TurnResults(last)
	err := w.Keep(store.Unsynced, transcript.Messages(results)...)
	w.SyncSoon()
	if l.last != nil {
		emit(&l.watchers, l.last.toolEnd(l.lastResult))
		l.last = nil
		l.lastResult = tool.Result{}
	}
	return results, err
}

// withdraw is [run.Withdraw].
func (l *liveCalls) withdraw(w store.Writer) {
	for _, call := range l.state.Calls.Select(func(c calls.Call) bool { return c.Parked && l.viewLocked(c).Cancelled }) {
		c := l.byID[call.ID]
		l.storeOutcome(w, c, c.unstarted())
	}
}

// endIfUnstarted ends a call that was cancelled in line or while it asked, and reports whether it was one.
func (l *liveCalls) endIfUnstarted(w store.Writer, id string) bool {
	call, open := l.state.Calls.Find(id)
	if !open || call.State != calls.InLine && !call.Asks() {
		return false
	}
	c := l.byID[id]
	l.end(w, c, c.unstarted())
	return true
}

func resultMessage(call llm.Call, result tool.Result) *llm.Message {
	return &llm.Message{
		Role: llm.ToolResult, Time: time.Now(), CallID: call.ID, ToolName: call.Name,
		Content: result.Content, Details: result.Details, IsError: result.IsError, Final: result.Final && !result.IsError,
	}
}
