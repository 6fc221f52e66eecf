package midturn

import (
	"cmp"
	"context"

	"github.com/midturn/midturn/internal/base/panics"
	"github.com/midturn/midturn/internal/core/compact"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/turn"
	"github.com/midturn/midturn/llm"
)

// Request is one that is about to go to a model, for [Extension.BeforeRequest] to change. Its
// lists are the hook's own. The messages in them are shared: replace one, and never change it.
type Request struct {
	llm.Request
	// Model gets the request. The reply records it, and is priced by it.
	Model   llm.Model
	Purpose Purpose
}

// Purpose says what a [Request] is for.
type Purpose string

// The purposes.
const (
	// ForTurn asks for the conversation's next reply.
	ForTurn Purpose = "turn"
	// ForSummary is a compaction's.
	ForSummary Purpose = "summary"
	// ForAside is a side question.
	ForAside Purpose = "aside"
)

// prepare lets the hooks change a request, and returns the model that is to get it. It is called without the lock.
func (s *Session) prepare(ctx context.Context, req *Request) (info llm.Info, err error) {
	if err := s.extensions.beforeRequest(ctx, s, req); err != nil {
		return info, err
	}
	err = panics.Catch(ctx, "the model", func() error {
		info = req.Model.Info()
		return s.limits.check(info)
	})
	return info, cmp.Or(context.Cause(ctx), err)
}

// stream sends a request that is prepared. Add takes each chunk into the reply. It is called without the lock.
func (s *Session) stream(ctx context.Context, req *Request, reply *turn.Reply, add func(llm.Chunk)) error {
	ctx, end := s.observeRequest(ctx, req, reply)
	err := turn.Stream(ctx, req.Model, &req.Request, add)
	end(err)
	return err
}

// coverage says how much of a request its usage covers, given the error that ended its stream.
func coverage(ctx context.Context, reply *turn.Reply, err error) transcript.Coverage {
	switch {
	case err == nil:
		return transcript.Whole
	case reply.Empty() && ctx.Err() == nil && (modelError(err).Status >= 400 || modelError(err).Kind != llm.Transient):
		return transcript.Refused
	}
	return transcript.Partial
}

// bill adds an estimate to the coverage of a stream that was cut. Most providers tell the usage only at the end.
func bill(ctx context.Context, req *Request, reply *turn.Reply, err error) transcript.Bill {
	bill := transcript.Bill{Coverage: coverage(ctx, reply, err)}
	price := reply.Model().Price
	if bill.Coverage != transcript.Partial || price == (llm.Cost{}) {
		return bill
	}
	told := reply.Partial().Usage
	bill.Estimate = float64(max(reply.Tokens()-told.Output, 0)) * price.Output / 1e6
	if told.Total() == told.Output {
		prompt := compact.SizeOf(req.Messages).Total(compact.Preamble(req.System, req.Tools))
		bill.Estimate += float64(prompt) * price.Input / 1e6
	}
	return bill
}

// asker gets whole replies apart from the conversation, with the session's retries.
type asker struct {
	s       *Session
	model   llm.Model
	retry   Retry
	purpose Purpose
	// spend is given what each request cost that a provider took.
	spend func(*transcript.Expense)
}

// ask is called without the lock.
func (a asker) ask(ctx context.Context, asked *llm.Request) (*llm.Message, error) {
	for retries := 0; ; retries++ {
		message, err := a.askOnce(ctx, &Request{*asked, a.model, a.purpose})
		delay, again := a.retry.delay(err, retries)
		if err == nil || !again || ctx.Err() != nil {
			return message, err
		}
		sleep(ctx, delay)
	}
}

func (a asker) askOnce(ctx context.Context, req *Request) (*llm.Message, error) {
	info, err := a.s.prepare(ctx, req)
	if err != nil {
		return nil, err
	}
	reply := turn.NewReply(info, func(string) bool { return false })
	err = a.s.stream(ctx, req, reply, func(chunk llm.Chunk) { reply.Add(chunk) })
	message, _ := reply.Finished()
	if bill := bill(ctx, req, reply, err); bill.Coverage != transcript.Refused {
		a.spend(&transcript.Expense{Usage: message.Usage, Bill: bill, Kind: string(a.purpose), Model: transcript.ModelChange{Provider: info.Provider, ID: info.ID}})
	}
	if err != nil {
		return nil, err
	}
	return message, nil
}
