package live

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/core/calls"
	"github.com/midturn/midturn/internal/core/refusal"
	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/internal/core/store"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/internal/core/turn"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// MakeJobs makes a job of the call with this id, or with "" of each that the turn waits for.
func (l *Calls) MakeJobs(w store.Writer, id string, detached bool) (jobs []Status, _ error) {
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
		return nil, refusal.Newf(refusal.ErrTooManyJobs, "a session may have %d jobs at a time: let some end, or stop some", table.MaxJobs)
	}
	if err := l.storeJobs(w, chosen, detached); err != nil {
		return nil, err
	}
	for _, call := range chosen {
		jobs = append(jobs, l.describeLocked(call.ID))
	}
	return jobs, nil
}

var errNow = errors.New("a new message came first")

// MakeWay is [run.MakeWay].
func (l *Calls) MakeWay(w store.Writer) error {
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
func (l *Calls) storeJobs(w store.Writer, chosen []calls.Call, detached bool) error {
	chosen = slices.DeleteFunc(slices.Clone(chosen), func(c calls.Call) bool { return c.Detached || c.Job && !detached })
	var entries []transcript.Body
	for _, call := range chosen {
		op := &transcript.Op{Kind: transcript.OpJob, CallID: call.ID, Detached: detached}
		if c := l.byID[call.ID]; !call.Job {
			op.Result = pijson.FromMessage(turn.Message(c.Call.Call, l.interimLocked(c, detached)))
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
		l.events.CallChanged(l.describeLocked(call.ID), nil)
		if c := l.byID[call.ID]; !call.Job {
			l.emitEnd(c, tool.Result{Content: c.Interim.Content, Details: c.Interim.Details})
		}
	}
	return nil
}

func (l *Calls) interimLocked(c *Call, detached bool) tool.Result {
	advice := "A notice will tell you its outcome. If you have nothing else to do, end your reply: you are woken when it ends."
	if detached {
		advice = "Nothing waits for it. If it ends, a notice comes with a later message."
	}
	text := fmt.Sprintf("The call %s, as the job %s. Do not start it again. %s%s", l.standingLocked(c), c.ID, advice, c.output(glimpse))
	return tool.Result{Content: llm.Text(text), Details: transcript.InterimDetails(detached)}
}

// NoticesLocked returns the notes on the jobs that have ended.
func (l *Calls) NoticesLocked() (notices []transcript.Body) {
	for _, job := range l.state.Calls.Select(func(c calls.Call) bool { return l.viewLocked(c).NeedsNotice() }) {
		notices = append(notices, transcript.Notice(l.byID[job.ID].Outcome, job.Detached))
	}
	return notices
}

// MidwayLocked returns the conversation as a model can be sent it at this moment, and what there is to say of the jobs.
func (l *Calls) MidwayLocked() (messages []*llm.Message, jobs string) {
	messages = l.state.Conversation.RequestWith(func(call llm.Call) *llm.Message {
		c := cmp.Or(l.byID[call.ID], &Call{Call: &state.Call{}})
		return cmp.Or(c.Interim, c.Outcome, turn.Message(call, tool.Text("The call "+l.standingLocked(c)+"."+c.output(glimpse))))
	})
	var text strings.Builder
	for _, job := range l.state.Calls.Select(calls.Call.IsJob) {
		if c := l.byID[job.ID]; c.Outcome != nil {
			fmt.Fprintf(&text, "\n%s\n", transcript.Notice(c.Outcome, true).Message.Text())
		} else {
			fmt.Fprintf(&text, "\nThe job %s %s.%s\n", c.ID, l.standingLocked(c), c.output(glimpse))
		}
	}
	return messages, text.String()
}

// standingLocked says where an open call is, to follow "the call".
func (l *Calls) standingLocked(c *Call) string {
	if listed, _ := l.state.Calls.Find(c.ID); listed.Asks() {
		return "has not been carried out, and still waits for its " + c.Ask.Kind + " (which no message gives)"
	}
	return "is still under way"
}

// glimpse is how much of a running call's output the model gets without asking for it.
const glimpse = 8 << 10

// output returns what a call has reported, or its last so many bytes, to follow a sentence about it.
func (c *Call) output(most int) string {
	text := llmx.Text(c.partial.Content)
	switch {
	case text == "" || c.private:
		return ""
	case len(text) > most:
		return "\n\nThe end of its output so far:\n" + strings.ToValidUTF8(text[len(text)-most:], "")
	}
	return "\n\nIts output so far:\n" + text
}
