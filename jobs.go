package midturn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/core/calls"
	"github.com/midturn/midturn/internal/core/store"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/internal/core/turn"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// Background makes a job of the call with this id, or with "" of each call that
// the turn waits for, and returns them. The model gets an interim result for each
// and goes on, and a notice when it ends. The run does not settle before that,
// follow-ups wait, and the inputs that are unanswered now stay so.
func (s *Session) Background(ctx context.Context, id string) ([]RunningCall, error) {
	return s.calls.makeJobs(ctx, id, false, s.runner.advance)
}

// Detach is [Session.Background], also for a call that is a job already, but
// nothing waits for the job. It outlives the run and an abort, and its notice
// goes with the next request without ever causing one.
func (s *Session) Detach(ctx context.Context, id string) ([]RunningCall, error) {
	return s.calls.makeJobs(ctx, id, true, s.runner.advance)
}

// makeJobs calls stored as the writer, once they are.
func (l *liveCalls) makeJobs(ctx context.Context, id string, detached bool, stored func(store.Writer)) ([]RunningCall, error) {
	return store.Change(ctx, l.store, func(w store.Writer) (jobs []RunningCall, _ error) {
		table := &l.state.Calls
		chosen := table.Select(calls.Call.Awaited)
		if id != "" {
			call, err := l.underWayLocked(id)
			if err != nil {
				return nil, err
			}
			chosen = []calls.Call{call}
		}
		if fresh := slices.DeleteFunc(slices.Clone(chosen), calls.Call.OpenJob); !table.HasRoom(len(fresh)) {
			return nil, refuse(ErrTooManyJobs, "a session may have %d jobs at a time: let some end, or stop some", table.MaxJobs)
		}
		if err := l.storeJobs(w, chosen, detached); err != nil {
			return nil, err
		}
		for _, call := range chosen {
			jobs = append(jobs, l.describeLocked(call.ID))
		}
		stored(w)
		return jobs, nil
	})
}

var errNow = errors.New("a new message came first")

// makeWay is [run.MakeWay].
func (l *liveCalls) makeWay(w store.Writer) error {
	jobs := l.state.Calls.Select(func(c calls.Call) bool { return l.viewLocked(c).BecomesJob() })
	if err := l.storeJobs(w, jobs, false); err != nil {
		return err
	}
	for _, call := range l.state.Calls.Select(calls.Call.Awaited) {
		c := l.byID[call.ID]
		c.cancel(errNow)
		l.storeOutcome(w, c, turn.NotRun(errNow))
	}
	return nil
}

// storeJobs makes jobs of calls, and announces them. The entries are not synced, since a steer may be waiting.
func (l *liveCalls) storeJobs(w store.Writer, chosen []calls.Call, detached bool) error {
	chosen = slices.DeleteFunc(slices.Clone(chosen), func(c calls.Call) bool { return c.Detached || c.Job && !detached })
	var entries []transcript.Body
	for _, call := range chosen {
		op := &transcript.Op{Kind: transcript.OpJob, CallID: call.ID, Detached: detached}
		if c := l.byID[call.ID]; !call.Job {
			op.Result = pijson.FromMessage(resultMessage(c.Call.Call, l.interimLocked(c, detached)))
		}
		if !detached {
			op.InputIDs = l.state.Conversation.Unanswered()
		}
		entries = append(entries, op)
	}
	if err := w.Commit(store.Unsynced, entries...); err != nil {
		return err
	}
	w.SyncSoon()
	for _, call := range chosen {
		emit(&l.watchers, CallUpdate{RunningCall: l.describeLocked(call.ID)})
		if c := l.byID[call.ID]; !call.Job {
			emit(&l.watchers, c.toolEnd(tool.Result{Content: c.Interim.Content, Details: c.Interim.Details}))
		}
	}
	return nil
}

func (l *liveCalls) interimLocked(c *liveCall, detached bool) tool.Result {
	advice := "A notice will tell you its outcome. If you have nothing else to do, end your reply: you are woken when it ends."
	if detached {
		advice = "Nothing waits for it. If it ends, a notice comes with a later message."
	}
	text := fmt.Sprintf("The call %s, as the job %s. Do not start it again. %s%s", l.standingLocked(c), c.ID, advice, c.output(glimpse))
	return tool.Result{Content: llm.Text(text), Details: transcript.InterimDetails(detached)}
}

// noticesLocked returns the notes on the jobs that have ended.
func (l *liveCalls) noticesLocked() (notices []transcript.Body) {
	for _, job := range l.state.Calls.Select(func(c calls.Call) bool { return l.viewLocked(c).NeedsNotice() }) {
		notices = append(notices, transcript.Notice(l.byID[job.ID].Outcome, job.Detached))
	}
	return notices
}

// standingLocked says where an open call is, to follow "the call".
func (l *liveCalls) standingLocked(c *liveCall) string {
	if listed, _ := l.state.Calls.Find(c.ID); listed.Asks() {
		return "has not been carried out, and still waits for its " + c.Ask.Kind + " (which no message gives)"
	}
	return "is still under way"
}

// glimpse is how much of a running call's output the model gets without asking for it.
const glimpse = 8 << 10

// output returns what a call has reported, or its last so many bytes, to follow a sentence about it.
func (c *liveCall) output(most int) string {
	text := (&llm.Message{Content: c.partial.Content}).Text()
	switch {
	case text == "" || c.private:
		return ""
	case len(text) > most:
		return "\n\nThe end of its output so far:\n" + strings.ToValidUTF8(text[len(text)-most:], "")
	}
	return "\n\nIts output so far:\n" + text
}
