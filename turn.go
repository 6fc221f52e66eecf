package midturn

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/turn"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// activeTurn is one reply and its calls. The session's lock guards it.
type activeTurn struct {
	ctx       context.Context // ended by an interrupt too
	tools     []tool.Tool
	reply     *turn.Reply
	streaming bool         // watchers have seen the reply start, and not end
	message   *llm.Message // the reply, once it has ended
	running   []RunningCall
	notes     []note // wait for the turn's end, so that none parts a call from its result
}

// startTurn returns the step that asks the model for a reply.
func (s *Session) startTurn(r *run) step {
	t := &activeTurn{reply: turn.NewReply(s.info, s.conversation.HasCall)}
	t.ctx, r.cut = context.WithCancelCause(r.ctx)
	r.turn = t
	model := s.model
	req := &llm.Request{System: s.system, Messages: s.conversation.Request(), Thinking: s.thinking, SessionID: s.header.ID}
	return func() step {
		var err error
		if t.tools, req.Tools, err = s.extensions.currentTools(t.ctx); err == nil {
			err = turn.Stream(t.ctx, model, req, func(chunk llm.Chunk) {
				s.mu.Lock()
				defer s.mu.Unlock()
				s.addChunk(t, chunk)
			})
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.endReply(r, t, err)
	}
}

func (s *Session) startReply(t *activeTurn) {
	if !t.streaming {
		t.streaming = true
		emit(s, MessageStart{Message: t.reply.Partial()})
	}
}

func (s *Session) addChunk(t *activeTurn, chunk llm.Chunk) {
	s.startReply(t)
	index, opened := t.reply.Add(chunk)
	if opened {
		block := llm.Block{Type: chunk.Type}
		if call := t.reply.Block(index).Call; call != nil {
			block.Call = &llm.Call{ID: call.ID, Name: call.Name}
		}
		emit(s, BlockStart{Index: index, Block: block})
	}
	if index >= 0 && chunk.Text != "" {
		s.emitDelta(chunk.Type, index, chunk.Text)
	}
}

// endReply stores the reply. An abort or interrupt that came before this moment
// wins, even if the stream was complete.
func (s *Session) endReply(r *run, t *activeTurn, err error) step {
	var calls []turn.Call
	s.startReply(t)
	switch cause := context.Cause(t.ctx); {
	case r.ending != "":
		t.message, err = t.reply.Failed(llm.StopAborted, context.Cause(r.ctx)), nil
	case errors.Is(cause, errInterrupted):
		t.message, err = t.reply.Interrupted(), nil
		r.owed = t.message.StopReason == llm.StopAborted
	case err != nil:
		t.message = t.reply.Failed(llm.StopError, err)
	default:
		t.message, calls = t.reply.Finished()
		r.owed = len(calls) > 0
		if !r.owed {
			t.message.InReplyTo = s.conversation.Unanswered()
		}
		for index, block := range t.message.Content {
			emit(s, BlockEnd{Index: index, Block: block})
		}
	}
	// Synced before its calls start, so that after a crash none runs again.
	r.err = s.keep(len(calls) > 0, &transcript.Message{Message: t.message})
	t.streaming = false
	s.emitMessageEnd(r, t.message)
	if t.message.StopReason != llm.StopError && t.message.StopReason != llm.StopAborted {
		s.endRetries(r, nil)
		r.overflowed, r.compacted = false, false
	}
	if len(calls) > 0 {
		return s.startCalls(r, t, calls)
	}
	s.endTurn(r, t, nil)
	if err != nil && r.err == nil {
		return s.afterFailure(r, err)
	}
	return s.advance(r)
}

// startCalls returns the step that runs a reply's calls.
func (s *Session) startCalls(r *run, t *activeTurn, calls []turn.Call) step {
	began := time.Now()
	for i, call := range calls {
		if r.err != nil {
			calls[i].Fault = "Not run: the session could not be saved."
		}
		t.running = append(t.running, RunningCall{Call: call.Call, Started: began})
		emit(s, ToolStart{Call: call.Call})
	}
	place := func(call llm.Call) int {
		return slices.IndexFunc(t.running, func(c RunningCall) bool { return c.Call.ID == call.ID })
	}
	runner := turn.Runner{
		Tools: t.tools,
		Allow: func(ctx context.Context, call llm.Call) error { return s.extensions.allow(ctx, s, call) },
		OnProgress: func(call llm.Call, partial tool.Result) {
			s.mu.Lock()
			defer s.mu.Unlock()
			if i := place(call); i >= 0 {
				t.running[i].Partial = partial
				emit(s, ToolUpdate{Call: call, Partial: partial})
			}
		},
		OnEnd: func(call llm.Call, result tool.Result) {
			s.mu.Lock()
			defer s.mu.Unlock()
			i := place(call)
			t.running = slices.Delete(t.running, i, i+1)
			emit(s, ToolEnd{Call: call, Result: result, Duration: time.Since(began)})
		},
	}
	return func() step {
		results := runner.Run(t.ctx, calls)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.endTurn(r, t, results)
		return s.advance(r)
	}
}

func (s *Session) endTurn(r *run, t *activeTurn, results []*llm.Message) {
	r.cut(nil)
	for _, result := range results {
		r.err = cmp.Or(r.err, s.keep(unsynced, &transcript.Message{Message: result}))
		emit(s, MessageStart{Message: result})
		s.emitMessageEnd(r, result)
	}
	r.turn, r.turnOpen = nil, false
	emit(s, TurnEnd{Reply: t.message, Results: results})
	for _, n := range t.notes {
		r.err = cmp.Or(r.err, s.keep(unsynced, n.body))
		emit(s, n.event)
	}
}
