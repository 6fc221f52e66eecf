package midturn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/midturn/midturn/internal/core/calls"
	"github.com/midturn/midturn/internal/core/order"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// Background makes a job of the call with this id, or with "" of each call that
// the turn waits for, and returns them. The model gets an interim result for each
// and goes on, and a notice when it ends. The run does not settle before that,
// follow-ups wait, and the inputs that are unanswered now stay so.
func (s *Session) Background(ctx context.Context, id string) ([]RunningCall, error) {
	return s.makeJobs(ctx, id, false)
}

// Detach is [Session.Background], also for a call that is a job already, but
// nothing waits for the job. It outlives the run and an abort, and its notice
// goes with the next request without ever causing one.
func (s *Session) Detach(ctx context.Context, id string) ([]RunningCall, error) {
	return s.makeJobs(ctx, id, true)
}

// makeJobs is called without the lock.
func (s *Session) makeJobs(ctx context.Context, id string, detached bool) ([]RunningCall, error) {
	return change(ctx, s, func() (jobs []RunningCall, _ error) {
		chosen := s.calls.table.Select(calls.Call.Awaited)
		if id != "" || s.closed {
			call, err := s.openCall(id)
			if err != nil {
				return nil, err
			}
			chosen = []calls.Call{call}
		}
		if fresh := slices.DeleteFunc(slices.Clone(chosen), calls.Call.OpenJob); !s.calls.table.HasRoom(len(fresh)) {
			return nil, refuse(ErrTooManyJobs, "a session may have %d jobs at a time: let some end, or stop some", s.calls.table.MaxJobs)
		}
		if err := s.storeJobs(chosen, detached); err != nil {
			return nil, err
		}
		for _, call := range chosen {
			jobs = append(jobs, s.calls.describe(call.ID))
		}
		s.moveCalls()
		return jobs, nil
	})
}

func (s *Session) openCall(id string) (calls.Call, error) {
	switch call, open := s.calls.table.Find(id); {
	case s.closed:
		return call, ErrClosed
	case !open || call.State == calls.Done:
		return call, refuse(ErrNotOpen, "no call with the id %.100q is under way", id)
	default:
		return call, nil
	}
}

// storeJobs makes jobs of calls, and announces them. The entries are not synced, since a steer may be waiting.
func (s *Session) storeJobs(chosen []calls.Call, detached bool) error {
	chosen = slices.DeleteFunc(slices.Clone(chosen), func(c calls.Call) bool { return c.Detached || c.Job && !detached })
	var entries []transcript.Body
	for _, call := range chosen {
		op := &transcript.Op{Kind: transcript.OpJob, CallID: call.ID, Detached: detached}
		if c := s.calls.byID[call.ID]; !call.Job {
			op.Result = pijson.FromMessage(resultMessage(c.Call.Call, s.interimResult(c, detached)))
		}
		if !detached {
			op.InputIDs = s.conversation.Unanswered()
		}
		entries = append(entries, op)
	}
	if err := s.commit(unsynced, entries...); err != nil {
		return err
	}
	s.syncSoon()
	for _, call := range chosen {
		c := s.calls.byID[call.ID]
		emit(s, CallUpdate{RunningCall: s.calls.describe(call.ID)})
		if !call.Job {
			emit(s, ToolEnd{Call: c.Call.Call, Result: tool.Result{Content: c.interim.Content, Details: c.interim.Details}, Duration: time.Since(c.began)})
		}
	}
	return nil
}

func (s *Session) interimResult(c *openCall, detached bool) tool.Result {
	advice := "A notice will tell you its outcome. If you have nothing else to do, end your reply: you are woken when it ends."
	if detached {
		advice = "Nothing waits for it. If it ends, a notice comes with a later message."
	}
	result := tool.Text(fmt.Sprintf("The call %s, as the job %s. Do not start it again. %s%s", s.calls.standing(c), c.ID, advice, c.output(glimpse)))
	result.Details = fmt.Appendf(nil, `{%q:{"detached":%t}}`, pijson.JobType, detached) // so that no reader takes it for the outcome
	return result
}

// standing says where an open call is, to follow "the call".
func (o *openCalls) standing(c *openCall) string {
	if listed, _ := o.table.Find(c.ID); listed.Asks() {
		return "has not been carried out, and still waits for its " + c.ask.Kind + " (which no message gives)"
	}
	return "is still under way"
}

// glimpse is how much of a running call's output the model gets without asking for it.
const glimpse = 8 << 10

// output returns what a call has reported, or its last so many bytes, to follow a sentence about it.
func (c *openCall) output(most int) string {
	text := (&llm.Message{Content: c.partial.Content}).Text()
	switch {
	case text == "" || c.private:
		return ""
	case len(text) > most:
		return "\n\nThe end of its output so far:\n" + strings.ToValidUTF8(text[len(text)-most:], "")
	}
	return "\n\nIts output so far:\n" + text
}

var errCancelled = errors.New("the user cancelled this call")

// CancelCall ends one call or job with an error outcome, and waits for that. The run goes on.
func (s *Session) CancelCall(ctx context.Context, id string) error {
	ctx, ticket := order.Take(ctx)
	s.mu.Lock()
	_, err := s.openCall(id)
	if err == nil {
		s.calls.byID[id].cancel(errCancelled) // which does not wait for the store
	}
	s.mu.Unlock()
	if err != nil {
		return err
	}
	ticket.Done()
	return s.awaitCancelled(ctx, id)
}

// awaitCancelled waits for the outcome of a call whose context has ended. It is called without the lock.
func (s *Session) awaitCancelled(ctx context.Context, id string) error {
	return s.asWriter(ctx, func() error {
		s.endIfUnstarted(id)
		return s.stepAsideWhile(ctx, func() bool {
			call, open := s.calls.table.Find(id)
			return open && unfinished(call) && ctx.Value(runKey{}) != s.calls.byID[id] // a call cannot wait for itself
		})
	})
}

// endIfUnstarted ends a call that was cancelled in line or while it asked, and reports whether it was one.
func (s *Session) endIfUnstarted(id string) bool {
	call, open := s.calls.table.Find(id)
	if !open || call.State != calls.InLine && !call.Asks() {
		return false
	}
	c := s.calls.byID[id]
	s.endCall(c, c.unstarted())
	return true
}
