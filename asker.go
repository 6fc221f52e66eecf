package midturn

import (
	"cmp"
	"context"

	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/base/wait"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/turn"
	"github.com/midturn/midturn/llm"
)

// asker gets whole replies apart from the conversation, with the session's models and retries as they were when it was made.
type asker struct {
	requests *requester
	choice
	retry   Retry
	purpose Purpose
	serves  []string
	// spend is given what each request cost that a provider took.
	spend func(_ *transcript.Expense, failed bool)
}

func (q *requester) askerLocked(purpose Purpose, spend func(*transcript.Expense, bool)) *asker {
	return &asker{q, q.choice, q.retry, purpose, q.state.Conversation.Unanswered(), spend}
}

func (a *asker) ask(ctx context.Context, asked *llm.Request) (*llm.Message, error) {
	for retries := 0; ; retries++ {
		message, sentTo, err := a.once(ctx, &Request{*asked, a.current(), a.purpose})
		if err == nil {
			return message, nil
		}
		switch delay, again := a.retry.delay(err, retries); {
		case again && wait.Sleep(ctx, delay):
		case ctx.Err() == nil && llmx.Failure(err).Kind != llm.Overflow && a.fallBack(sentTo, err): // a summary is then asked for in smaller parts
			a.requests.warn(a.warning())
			retries = -1
		default:
			return nil, cmp.Or(context.Cause(ctx), a.explain(err))
		}
	}
}

// once returns the zero model if it has sent no request.
func (a *asker) once(ctx context.Context, req *Request) (_ *llm.Message, sentTo llm.Info, _ error) {
	q := a.requests
	q.store.Lock()
	err := q.checkBudgetLocked()
	q.store.Unlock()
	if err != nil {
		return nil, sentTo, err
	}
	info, err := q.prepare(ctx, req)
	if err != nil {
		return nil, sentTo, err
	}
	reply := turn.NewReply(info, func(string) bool { return false })
	bill, err := q.send(ctx, req, 0, a.serves, reply, func(chunk llm.Chunk) { reply.Add(chunk) })
	message, _ := reply.Finished()
	if bill.Coverage != transcript.Refused {
		a.spend(&transcript.Expense{Usage: message.Usage, Bill: bill, Kind: string(a.purpose), Model: transcript.ModelChange{Provider: info.Provider, ID: info.ID}}, err != nil)
	}
	return message, info, err
}
