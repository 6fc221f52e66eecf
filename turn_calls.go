package midturn

import (
	"cmp"
	"context"
	"time"

	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/internal/core/turn"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// announceCalls announces a reply's calls, and returns the step that starts them.
func (s *Session) announceCalls(r *run, t *activeTurn, list []turn.Call) step {
	began := time.Now()
	for i, call := range list {
		if r.err != nil {
			list[i].Fault = "Not run: the session could not be saved."
		}
		// Each has a context of its own, which ends with the call and not with the turn.
		c := s.calls.byID[call.ID]
		c.began = began
		c.ctx, c.cancel = context.WithCancelCause(context.WithoutCancel(t.ctx))
		emit(s, ToolStart{Call: call.Call})
	}
	if cause := context.Cause(t.ctx); cause != nil { // it came while the reply was on its way to the journal
		s.calls.cancel(cause)
	}
	return func() step {
		for i := range list {
			list[i].Bind(t.tools) // which runs the tool's own code
		}
		s.beginWriting()
		defer s.endWriting()
		for _, call := range list {
			s.calls.byID[call.ID].Call = call
			s.calls.table.Claim(call.ID, call.Resource)
		}
		s.startCalls()
		return nil
	}
}

// startCalls starts those whose turn has come. One that was cancelled in line ends at once as not run.
func (s *Session) startCalls() {
	for _, id := range s.calls.table.Start() {
		c := s.calls.byID[id]
		call := c.Call.Call
		c.Start(c.ctx, turn.Hooks{
			Allow: func(ctx context.Context) error { return s.extensions.allow(ctx, s, call) },
			OnProgress: func(partial tool.Result) {
				s.mu.Lock()
				defer s.mu.Unlock()
				if c.result == nil {
					c.partial = partial
					emit(s, ToolUpdate{Call: call, Partial: partial})
				}
			},
			OnEnd: func(result tool.Result) {
				c.cancel(nil)
				s.beginWriting()
				defer s.endWriting()
				s.endCall(c, result)
			},
		})
	}
}

// endCall stores a call's outcome before anyone is told of it. The last of a turn takes the run on.
func (s *Session) endCall(c *openCall, result tool.Result) {
	message, ended := resultMessage(c.Call.Call, result), ToolEnd{Call: c.Call.Call, Result: result, Duration: time.Since(c.began)}
	defer s.syncSoon()
	if s.calls.table.Unfinished() > 1 {
		// If this fails, so do the turn's results, which end the run; or else they store it.
		_ = s.keep(unsynced, &transcript.Op{Kind: transcript.OpResult, Result: pijson.FromMessage(message)})
		emit(s, ended)
		s.startCalls()
		return
	}
	c.result = message
	r, entries := s.active, s.calls.results()
	r.err = cmp.Or(r.err, s.keep(unsynced, entries...))
	emit(s, ended)
	results := make([]*llm.Message, len(entries))
	for i, entry := range entries {
		results[i] = entry.(*transcript.Message).Message
	}
	s.endTurn(r, results)
	drive(s.advance(r))
}

func resultMessage(call llm.Call, result tool.Result) *llm.Message {
	return &llm.Message{
		Role: llm.ToolResult, Time: time.Now(), CallID: call.ID, ToolName: call.Name,
		Content: result.Content, Details: result.Details, IsError: result.IsError,
	}
}
