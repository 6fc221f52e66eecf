package midturn

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/midturn/midturn/internal/base/wait"
	"github.com/midturn/midturn/internal/core/compact"
	"github.com/midturn/midturn/internal/core/order"
	"github.com/midturn/midturn/internal/core/refusal"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/provider/memo"
	"github.com/midturn/midturn/llm"
)

// Aside answers a question about the work at once, in any state, and without
// touching it. It is one separate request with the session's system prompt, tools
// and conversation, so a provider's prompt cache holds. No call of its reply runs,
// and only its usage is stored. The answer is whole if its StopReason is [llm.StopDone]: else it was
// cut off, or the model wanted a tool.
//
// The question first meets the input handlers, with the source "aside". If one consumes it, the error is [ErrHandled].
func (s *Session) Aside(ctx context.Context, question string) (*llm.Message, error) {
	ctx, ticket := order.Take(ctx)
	if strings.TrimSpace(question) == "" {
		return nil, refusal.Newf(ErrInvalid, "the question is empty: give it some text")
	}
	leave, err := s.arrivals.letIn(int64(len(question)))
	if err != nil {
		return nil, err
	}
	defer leave()
	if question, err = screenQuestion(ctx, s.parts, ticket, question); err != nil {
		return nil, err
	}
	release, err := s.takeTurnToAsk(ctx, ticket)
	if err != nil {
		return nil, err
	}
	q := s.requests
	var spending sync.WaitGroup
	s.store.Lock()
	closed := s.store.CheckOpen()
	spent := s.checkBudgetLocked()
	limit := s.reachedLocked(Limits.costReached)
	conversation, jobs := s.calls.MidwayLocked()
	req := q.requestLocked(asideMessages(conversation, jobs, question))
	info := q.window.Model()
	size := q.window.Size()
	size.Guessed += compact.SizeOf(req.Messages[len(s.state.Conversation.Request()):]).Guessed
	asker := q.askerLocked(ForAside, func(expense *transcript.Expense, _ bool) { spending.Go(func() { q.spend(expense) }) })
	q.asides++
	s.store.Unlock()
	defer q.endAside(ctx, &spending, release)
	ticket.Done()
	switch {
	case closed != nil:
		return nil, closed
	case spent != nil:
		return nil, spent
	case limit != nil:
		return nil, refusal.Newf(ErrLimit, "%v: resume the run, or send an input, to count anew", limit)
	}

	// It has the session's values, but a memo of its own, which leaves the conversation's encoding in place.
	asking, cancel := context.WithCancelCause(memo.With(s.ctx, nil))
	defer cancel(nil)
	defer context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })()
	defer context.AfterFunc(s.life, func() { cancel(ErrClosed) })()
	if _, req.Tools, err = s.hooks.Tools(asking); err != nil {
		return nil, err
	}
	req.MaxTokens = lowerBound(req.MaxTokens, compact.ReplyBound(info, size, compact.Preamble(req.System, req.Tools)))
	reply, err := asker.ask(asking, &req)
	if err != nil {
		return nil, err
	}
	reply.Content = slices.DeleteFunc(reply.Content, func(b llm.Block) bool { return b.Call != nil })
	if strings.TrimSpace(reply.Text()) == "" {
		return nil, errors.New("the model gave no answer in words, and no tool runs for a side question: ask again, or send it as a steer")
	}
	return reply, nil
}

// takeTurnToAsk lets one side question at a time spend from a budget. A thousand at once would each find it unspent.
func (p *parts) takeTurnToAsk(ctx context.Context, ticket *order.Ticket) (release func(), _ error) {
	var turn chan struct{}
	for above := range p.lineage {
		turn = cmp.Or(above.asideTurn, turn)
	}
	if turn == nil {
		return func() {}, nil
	}
	ticket.Yield()
	select {
	case turn <- struct{}{}:
		return func() { <-turn }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// screenQuestion passes a question through the input handlers, which may guard what reaches the model.
func screenQuestion(ctx context.Context, p *parts, ticket *order.Ticket, question string) (string, error) {
	if !p.hooks.handleInput {
		return question, nil
	}
	in, err := Input{Text: question, Source: "aside"}.normalized()
	if err != nil {
		return "", err
	}
	ticket.Yield()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(p.life, func() { cancel(ErrClosed) })()
	handled, err := p.hooks.handle(ctx, in.unchanged())
	if handled.consumed {
		err = ErrHandled
	}
	return handled.Text, cmp.Or(context.Cause(ctx), err) // once ctx ends, the later handlers are skipped
}

// endAside waits until its cost is stored, or ctx has ended: the answer is good without that.
func (q *requester) endAside(ctx context.Context, spending *sync.WaitGroup, release func()) {
	stored := make(chan struct{})
	go func() {
		defer close(stored)
		spending.Wait()
		release()
		q.store.Lock()
		defer q.store.Unlock()
		q.asides--
		q.store.WakeLocked() // a child that has ended may have stayed open only for this
	}()
	wait.Outlast(ctx, stored)
}

// asideMessages returns the conversation with the calls as they stand, and then the question.
func asideMessages(conversation []*llm.Message, jobs, question string) []*llm.Message {
	text := "The user has a side question while you work. Answer it briefly, from what you know now. " +
		"No tool will run, your work goes on apart from this, and neither the question nor your answer will be kept.\n" +
		jobs + "\nThe question:\n" + question
	return append(conversation, &llm.Message{Role: llm.User, Content: llm.Text(text), Time: time.Now()})
}
