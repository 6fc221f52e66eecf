package midturn

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/core/compact"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/turn"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// reply is the request of one turn, and what streams back.
type reply struct {
	requests *requester
	request  *Request
	size     compact.Size
	serves   []string
	hasPDFs  bool // the conversation has made text of all other files

	// The store's lock guards these.
	*turn.Reply
	started   bool // watchers have seen it start
	keepsText bool // if an abort cuts it short

	// These belong to stream until it returns.
	tools    []tool.Tool
	preamble int
	fit      int  // how many of the request's first messages are known to hold no file that its model does not take
	shrunk   bool // a hook has taken something out of the request
	sent     bool // so an error is the model's, and not a hook's
	bill     transcript.Bill
}

func newReplyLocked(q *requester) *reply {
	messages, size := q.window.Request()
	return &reply{
		requests: q, request: &Request{q.requestLocked(messages), q.current(), ForTurn}, size: size, serves: q.state.Conversation.Unanswered(),
		Reply: turn.NewReply(q.window.Model(), q.state.Calls.Taken), bill: transcript.Bill{Coverage: transcript.Refused},
		hasPDFs: len(q.state.Conversation.PDFs()) > 0,
	}
}

// stream asks the model, and repairs the calls that it makes.
func (r *reply) stream(ctx context.Context) (err error) {
	if err := r.prepare(ctx); err != nil {
		return err
	}
	r.sent = true
	add := func(chunk llm.Chunk) {
		if chunk.CallID != "" && r.requests.store.MayBeRetired(ctx, chunk.CallID) {
			chunk.CallID = "" // so that it gets a new one
		}
		r.add(chunk)
	}
	if r.bill, err = r.requests.send(ctx, r.request, r.fit, r.serves, r.Reply, add); err == nil {
		r.Repair(ctx, r.tools)
	}
	return err
}

// prepare gives the request its tools, the hooks' changes and the bound of its reply.
func (r *reply) prepare(ctx context.Context) (err error) {
	q := r.requests
	req := r.request
	r.tools, req.Tools, err = q.hooks.Tools(ctx)
	r.preamble = compact.Preamble(req.System, req.Tools)
	if err = cmp.Or(err, context.Cause(ctx)); err != nil {
		return err
	}
	own := req.Request
	info, err := q.prepare(ctx, req)
	if err != nil {
		return err
	}
	if info.PDF || !r.hasPDFs {
		r.fit = len(own.Messages)
	}
	if q.hooks.changeRequests {
		kept := compact.Shared(own.Messages, req.Messages)
		r.fit = min(r.fit, kept)
		added := compact.Preamble(req.System, req.Tools) - r.preamble + compact.SizeOf(req.Messages[kept:]).Guessed - compact.SizeOf(own.Messages[kept:]).Guessed
		r.size.Guessed += max(added, 0)
		r.shrunk = added < 0
		r.tools = offered(r.tools, own.Tools, req.Tools)
		q.store.Lock()
		r.Reply = turn.NewReply(info, q.state.Calls.Taken)
		q.store.Unlock()
	}
	req.MaxTokens = lowerBound(req.MaxTokens, compact.ReplyBound(info, r.size, r.preamble))
	return nil
}

// lowerBound returns the lower of two bounds of a reply, where 0 is none.
func lowerBound(a, b int) int { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// offered returns the tools whose specs a hook has left in a request. No other can be called.
func offered(tools []tool.Tool, specs, left []llm.ToolSpec) (kept []tool.Tool) {
	for i, spec := range specs {
		if slices.ContainsFunc(left, func(other llm.ToolSpec) bool { return other.Name == spec.Name }) {
			kept = append(kept, tools[i])
		}
	}
	return kept
}

func (r *reply) startLocked() {
	if !r.started {
		r.started = true
		emit(&r.requests.watchers, MessageStart{Message: r.Partial()})
	}
}

func (r *reply) add(chunk llm.Chunk) {
	q := r.requests
	q.store.Lock()
	defer q.store.Unlock()
	r.startLocked()
	index, opened := r.Add(chunk)
	if opened {
		block := llm.Block{Type: chunk.Type}
		if call := r.Block(index).Call; call != nil {
			block.Call = &llm.Call{ID: call.ID, Name: call.Name}
		}
		emit(&q.watchers, BlockStart{Index: index, Block: block})
	}
	if index >= 0 && chunk.Text != "" {
		q.watchers.emitDelta(chunk.Type, index, chunk.Text)
	}
}

// finishLocked returns the entry of a reply whose stream has ended with err, its calls, and the failure if that
// counts. An abort or an interrupt that came before this moment wins, even if the stream was complete.
func (r *reply) finishLocked(ctx context.Context, ending, err error) (_ *transcript.Message, list []turn.Call, _ error) {
	r.startLocked()
	if ending != nil || errors.Is(context.Cause(ctx), errInterrupted) {
		if read := r.Interrupted(); ending == nil || r.keepsText && !llmx.Failed(read) {
			return transcript.Reply(read, transcript.Origin{Bill: r.bill, Unrun: r.Tools()}), nil, nil
		}
		return transcript.Reply(r.Failed(llm.StopAborted, ending), transcript.Origin{Bill: r.bill}), nil, nil
	}
	var message *llm.Message
	if err == nil {
		message, list = r.Finished()
		err = r.requests.window.CheckWhole(r.Model(), message)
	}
	if err != nil {
		return transcript.Reply(r.Failed(llm.StopError, err), transcript.Origin{Bill: r.bill}), nil, err
	}
	if len(list) == 0 {
		message.InReplyTo = r.requests.state.Conversation.Answerable()
	}
	for index, block := range message.Content {
		emit(&r.requests.watchers, BlockEnd{Index: index, Block: block})
	}
	return transcript.Reply(message, transcript.Origin{Bill: r.bill, Delegating: r.requests.hooks.delegating(list, r.tools)}), list, nil
}
