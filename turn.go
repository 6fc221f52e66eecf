package midturn

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/core/compact"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/turn"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// activeTurn is one reply and its calls. The session's lock guards it.
type activeTurn struct {
	ctx       context.Context // ended by an interrupt too
	tools     []tool.Tool
	preamble  int
	shrunk    bool // a hook has taken something out of the request
	sent      bool // so an error is the model's, and not a hook's
	reply     *turn.Reply
	bill      transcript.Bill
	streaming bool         // watchers have seen the reply start, and not end
	message   *llm.Message // the reply, once it has ended
	grace     *time.Timer  // see makeWay
	graceOver bool
}

// startTurn returns the step that asks the model for a reply.
func (s *Session) startTurn(r *run) step {
	t := &activeTurn{reply: turn.NewReply(s.info, s.calls.taken), bill: transcript.Bill{Coverage: transcript.Refused}}
	t.ctx, r.cut = context.WithCancelCause(r.ctx)
	r.turn = t
	req := &Request{llm.Request{System: s.system, Messages: s.conversation.Request(), Thinking: s.thinking, MaxTokens: s.replyBound, SessionID: s.header.ID}, s.model, ForTurn}
	size := s.conversation.Size()
	if len(r.omissions) > 0 {
		req.Messages = s.conversation.RequestWithout(r.omissions[0])
		size = compact.SizeOf(req.Messages)
	}
	return func() step {
		err := s.prepareTurn(t, req, size)
		if err == nil {
			t.sent = true
			err = s.stream(t.ctx, req, t.reply, func(chunk llm.Chunk) {
				s.mu.Lock()
				defer s.mu.Unlock()
				s.addChunk(t, chunk)
			})
			t.bill = bill(t.ctx, req, t.reply, err)
		}
		if err == nil {
			t.reply.Repair(t.ctx, t.tools)
		}
		s.beginWriting()
		defer s.endWriting()
		s.preamble = t.preamble
		return s.endReply(r, t, err)
	}
}

// prepareTurn gives a request of this size its tools, the hooks' changes and the bound of its reply. It is called without the lock.
func (s *Session) prepareTurn(t *activeTurn, req *Request, size compact.Size) (err error) {
	t.tools, req.Tools, err = s.extensions.currentTools(t.ctx)
	t.preamble = compact.Preamble(req.System, req.Tools)
	if err = cmp.Or(err, context.Cause(t.ctx)); err != nil {
		return err
	}
	own := req.Request
	info, err := s.prepare(t.ctx, req)
	if err != nil {
		return err
	}
	if s.extensions.hasRequestHooks() {
		added := compact.Preamble(req.System, req.Tools) - t.preamble + compact.Growth(own.Messages, req.Messages)
		size.Guessed, t.shrunk, t.tools = size.Guessed+max(added, 0), added < 0, offered(t.tools, own.Tools, req.Tools)
		s.mu.Lock()
		t.reply = turn.NewReply(info, s.calls.taken)
		s.mu.Unlock()
	}
	req.MaxTokens = lowerBound(req.MaxTokens, compact.ReplyBound(info, size, t.preamble))
	return nil
}

// offered returns the tools whose specs a hook has left in a request. No other can be called.
func offered(tools []tool.Tool, specs, left []llm.ToolSpec) (kept []tool.Tool) {
	for i, spec := range specs {
		if slices.ContainsFunc(left, func(other llm.ToolSpec) bool { return other.Name == spec.Name }) {
			kept = append(kept, tools[i])
		}
	}
	return kept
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
	var list []turn.Call
	s.startReply(t)
	switch cause := context.Cause(t.ctx); {
	case r.ending != "":
		t.message, err = t.reply.Failed(llm.StopAborted, context.Cause(r.ctx)), nil
		if read := t.reply.Interrupted(); r.keepsText && !llmx.Failed(read) {
			t.message = read
		}
	case errors.Is(cause, errInterrupted):
		t.message, err = t.reply.Interrupted(), nil
		r.owed = t.message.StopReason == llm.StopAborted
	case err != nil:
		t.message = t.reply.Failed(llm.StopError, err)
	default:
		t.message, list = t.reply.Finished()
		if s.ranOutOfContext(r, t) {
			t.message, err = t.reply.Failed(llm.StopError, errRanOutOfContext), errRanOutOfContext
			break
		}
		r.owed = len(list) > 0
		if !r.owed {
			t.message.InReplyTo = s.conversation.Answerable()
		}
		for index, block := range t.message.Content {
			emit(s, BlockEnd{Index: index, Block: block})
		}
	}
	var unrun []string
	if t.message.Interrupted {
		unrun = t.reply.Tools()
	}
	gotThrough := !llmx.Failed(t.message)
	if gotThrough {
		s.confirmOmission(r)
		s.checkPromptWasRead(t)
	}
	// Synced before its calls start, so that after a crash none runs again.
	r.err = s.keep(len(list) > 0, transcript.Reply(t.message, t.bill, unrun))
	t.streaming = false
	s.emitMessageEnd(r, t.message)
	if gotThrough {
		s.endRetries(r, nil)
		r.overflowed, r.compacted = false, false
	}
	if len(list) > 0 {
		return s.announceCalls(r, t, list)
	}
	s.endTurn(r, nil)
	if err != nil && r.err == nil {
		return s.afterFailure(r, t, err)
	}
	return s.advance(r)
}

// endTurn announces the results, which are stored by now, and adds the notes that waited for them.
func (s *Session) endTurn(r *run, results []*llm.Message) {
	t := r.turn
	r.cut(nil)
	if t.grace != nil {
		t.grace.Stop()
	}
	for _, result := range results {
		emit(s, MessageStart{Message: result})
		s.emitMessageEnd(r, result)
	}
	r.turn, r.turnOpen = nil, false
	emit(s, TurnEnd{Reply: t.message, Results: results})
	r.err = cmp.Or(r.err, s.flushNotes())
}
