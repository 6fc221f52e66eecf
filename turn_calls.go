package midturn

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/midturn/midturn/internal/base/asks"
	"github.com/midturn/midturn/internal/core/calls"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/internal/core/turn"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// announceCalls announces a reply's calls, and returns the step that starts them.
func (s *Session) announceCalls(r *run, t *activeTurn, list []turn.Call) step {
	for i, call := range list {
		if r.err != nil {
			list[i].Fault = notSaved
		}
		s.prepareCall(s.calls.byID[call.ID])
		emit(s, ToolStart{Call: call.Call})
	}
	if cause := context.Cause(t.ctx); cause != nil { // it came while the reply was on its way to the journal
		s.calls.cancel(calls.Call.Awaited, cause)
	}
	return func() step {
		for i := range list {
			list[i].Bind(t.tools) // which runs the tool's own code
		}
		s.beginWriting()
		defer s.endWriting()
		for _, call := range list {
			if c := s.calls.byID[call.ID]; c != nil { // else it was cancelled meanwhile
				c.Call = call
				s.calls.table.Claim(call.ID, call.Resource, call.Role)
			}
		}
		s.moveCalls()
		return nil
	}
}

// prepareCall gives a call a context of its own, which ends with the call and not with the turn.
func (s *Session) prepareCall(c *openCall) {
	c.began, c.private = time.Now(), s.extensions.reviews()
	c.ctx, c.cancel = context.WithCancelCause(context.WithValue(s.ctx, runKey{}, c))
}

// moveCalls does what follows from any change to the calls: it makes way for an
// input that cannot wait, starts the next calls, or ends the turn and takes the run on.
func (s *Session) moveCalls() {
	if s.ended {
		return
	}
	s.withdraw()
	if !s.makeWay() {
		s.startCalls()
	}
	switch r := s.active; {
	case r == nil:
		s.endCallsAtRest()
	case r.turn == nil || r.turn.message == nil:
	case s.turnIsOpen():
		s.leaveTurn(r)
	default:
		s.endCalls(r, nil)
	}
}

// startCalls starts those whose turn has come. One that was cancelled in line ends at once as not run.
func (s *Session) startCalls() {
	for _, call := range s.calls.table.Start(s.holds) {
		c := s.calls.byID[call.ID]
		if job := s.calls.table.Holder(c.ID); job != "" {
			holder, _ := s.calls.table.Find(job)
			c.Fault = fmt.Sprintf("Not run: the job %s is still working on %s. Wait for its notice, or stop it.", job, holder.Resource)
		}
		if call.Parked { // after a crash, it must not count as one that has never started
			c.began = time.Now()
			if err := s.commit(synced, &transcript.Op{Kind: transcript.OpBegin, CallIDs: []string{c.ID}}); err != nil {
				c.Fault = notSaved
			}
		}
		s.calls.live++
		c.Start(c.ctx, s.callHooks(c))
	}
}

const notSaved = "Not run: the session could not be saved."

func (s *Session) callHooks(c *openCall) turn.Hooks {
	call, approved := c.Call.Call, c.ask != nil
	var review func(context.Context, tool.Result) tool.Result
	if s.extensions.reviews() {
		review = func(ctx context.Context, result tool.Result) tool.Result {
			return s.extensions.review(ctx, s, call, result)
		}
	}
	return turn.Hooks{
		Approved: c.ask,
		Review:   review,
		Observe: func(ctx context.Context) (context.Context, func(tool.Result, bool)) {
			if observer, scope := s.scope(ctx); observer != nil {
				return observer.Call(ctx, scope, call)
			}
			return ctx, func(tool.Result, bool) {}
		},
		Tools: func(ctx context.Context) ([]tool.Tool, error) {
			tools, _, err := s.extensions.currentTools(ctx)
			return tools, err
		},
		Allow: func(ctx context.Context) error { return s.extensions.allow(ctx, s, call, approved) },
		OnProgress: func(partial tool.Result) {
			s.mu.Lock()
			defer s.mu.Unlock()
			if c.outcome == nil && s.calls.byID[call.ID] == c {
				c.partial = partial
				emit(s, ToolUpdate{Call: call, Partial: partial})
			}
		},
		OnJob: func(detached bool) error {
			_, err := s.makeJobs(c.ctx, call.ID, detached)
			return err
		},
		OnEnd: func(result tool.Result, ask *asks.Ask) {
			if ask == nil {
				c.cancel(nil)
			}
			s.beginWriting()
			defer s.endWriting()
			s.calls.live--
			s.signalChange()
			switch {
			case s.calls.byID[call.ID] != c: // a reset has closed it
			case ask != nil:
				s.storeAsk(c, ask)
			default:
				s.endCall(c, result)
			}
		},
	}
}

// endCall stores a call's outcome before anyone is told of it.
func (s *Session) endCall(c *openCall, result tool.Result) {
	defer s.syncSoon()
	listed, _ := s.calls.table.Find(c.ID)
	if !listed.Awaited() || s.calls.table.Count(calls.Call.Awaited) > 1 || c.reports != "" || c.ask != nil || listed.Parked {
		s.storeOutcome(c, result)
		s.moveCalls()
		return
	}
	// The turn's results follow at once, so this one needs no entry of its own.
	c.outcome = resultMessage(c.Call.Call, result)
	s.endCalls(s.active, &ToolEnd{Call: c.Call.Call, Result: result, Duration: time.Since(c.began)})
}

func (s *Session) storeOutcome(c *openCall, result tool.Result) {
	// If this fails, it is stored ahead of the turn's results or the job's notice, or else those fail too.
	_ = s.keep(unsynced, &transcript.Op{Kind: transcript.OpResult, Result: pijson.FromMessage(resultMessage(c.Call.Call, result)), Reports: c.reports})
	s.syncSoon()
	s.emitOutcome(c, result)
}

func (s *Session) emitOutcome(c *openCall, result tool.Result) {
	call := s.calls.describe(c.ID)
	if call.Background || c.ask != nil {
		emit(s, CallUpdate{RunningCall: call, Outcome: &result})
	}
	if !call.Background {
		emit(s, ToolEnd{Call: call.Call, Result: result, Duration: time.Since(c.began)})
	}
}

// endCalls ends a turn that waits for no call any more, and takes the run on. Last is announced once it is stored.
func (s *Session) endCalls(r *run, last *ToolEnd) {
	results := s.turnResults()
	r.err = cmp.Or(r.err, s.keep(unsynced, transcript.Messages(results)...))
	r.owed = s.conversation.OwesReply()
	if last != nil {
		emit(s, *last)
	}
	s.endTurn(r, results)
	s.startCalls() // a job may have been in line behind the last
	drive(s.advance(r))
}

// endCallsAtRest closes a turn that a run has left open, if it waits for no call any more.
func (s *Session) endCallsAtRest() {
	if s.turnIsOpen() || s.calls.table.Count(inTurn) == 0 {
		return
	}
	results := s.turnResults()
	_ = s.keep(unsynced, transcript.Messages(results)...) // no run starts before they are stored
	for _, result := range results {
		emit(s, MessageStart{Message: result})
		emit(s, MessageEnd{Message: result})
	}
	_ = s.flushNotes()
	s.syncSoon()
}

// turnResults returns the messages that close the turn.
func (s *Session) turnResults() []*llm.Message { return s.conversation.WithAnswer(s.calls.results()) }

func resultMessage(call llm.Call, result tool.Result) *llm.Message {
	return &llm.Message{
		Role: llm.ToolResult, Time: time.Now(), CallID: call.ID, ToolName: call.Name,
		Content: result.Content, Details: result.Details, IsError: result.IsError, Final: result.Final && !result.IsError,
	}
}
