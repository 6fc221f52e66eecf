package midturn

import (
	"cmp"
	"context"
	"fmt"

	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/base/panics"
	"github.com/midturn/midturn/internal/core/compact"
	"github.com/midturn/midturn/internal/core/observe"
	"github.com/midturn/midturn/internal/core/refusal"
	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/internal/core/store"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/turn"
	"github.com/midturn/midturn/internal/core/window"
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

// Charge is what one request has used, for [Extension.OnUsage].
type Charge struct {
	Purpose Purpose
	Model   llm.Info
	Usage   llm.Usage
	// Unreported says that the provider told no usage, or that the stream was cut, so that it may have counted more.
	Unreported bool
}

// requester has the session's choice of model, and sends requests of every purpose.
type requester struct {
	*parts
	system string

	choice
	thinking llm.Thinking
	retry    Retry
	window   window.Window
	asides   int // side questions that are under way
}

func newRequester(ctx context.Context, p *parts, cfg Config) (_ *requester, err error) {
	recorded := &p.state.Summary
	q := &requester{
		parts: p, system: cfg.System, retry: cfg.Retry.withDefaults(),
		thinking: cmp.Or(cfg.Thinking, recorded.Thinking, cfg.Settings.Thinking),
		window:   window.Window{Conversation: &p.state.Conversation, Settings: window.Settings(cfg.Compaction).WithDefaults(), Preamble: compact.Preamble(cfg.System, nil)},
	}
	model := cfg.Model
	if model == nil {
		if model, err = cfg.FindModel(ctx, recorded.Model.Provider, recorded.Model.ID); err != nil {
			return nil, err
		}
	}
	q.chooseLocked(model, model.Info())
	if q.fallback = cfg.Fallback; q.fallback != nil {
		q.fallbackInfo = q.fallback.Info()
		err = q.checkModel(q.fallbackInfo)
	}
	return q, cmp.Or(q.checkModel(q.info), err)
}

// unrecordedLocked returns the entries that bring the journal up to this model and level.
func (q *requester) unrecordedLocked(info llm.Info, level llm.Thinking) (entries []transcript.Body) {
	if model := (transcript.ModelChange{Provider: info.Provider, ID: info.ID}); model != q.state.Summary.Model {
		entries = append(entries, &model)
	}
	if level != "" && level != q.state.Summary.Thinking {
		entries = append(entries, &transcript.ThinkingChange{Level: level})
	}
	return entries
}

// openingLocked returns the entries that begin a run.
func (q *requester) openingLocked() []transcript.Body {
	return append(q.unrecordedLocked(q.info, q.thinking), &transcript.Op{Kind: transcript.OpStart})
}

// record stores a choice. It leaves an unused session unwritten: its first run records the choice.
func (q *requester) record(w store.Writer, info llm.Info, level llm.Thinking) error {
	if w.Unused() {
		return nil
	}
	return w.Commit(store.Synced, q.unrecordedLocked(info, level)...)
}

// checkImagesLocked keeps an image from a model that could only pretend to have seen it.
func (q *requester) checkImagesLocked(in *state.Input, fix string) error {
	if model := q.info; model.TextOnly && len(in.Content.Images) > 0 {
		err := refusal.Newf(ErrInvalid, "%s takes no images: choose a model that does, or %s", llmx.Name(model), fix)
		return refusal.ForUsers(err, "the model takes no images: "+fix)
	}
	return nil
}

// checkPDFsLocked refuses a PDF while its sender can still act. One that meets such a model later becomes a note, and holds nothing up.
func (q *requester) checkPDFsLocked(in *state.Input) error {
	for _, file := range in.Content.Files {
		if file.MIMEType == llmx.PDFType && !q.info.PDF {
			fix := fmt.Sprintf("send the text of %.100q", file.Name)
			err := refusal.Newf(ErrInvalid, "%s takes no PDFs: choose a model that does, or %s", llmx.Name(q.info), fix)
			return refusal.ForUsers(err, "the model takes no PDFs: "+fix)
		}
	}
	return nil
}

func (q *requester) requestLocked(messages []*llm.Message) llm.Request {
	return llm.Request{System: q.system, Messages: messages, Thinking: q.thinking, MaxTokens: q.window.ReplyBound(), SessionID: q.state.ID}
}

// prepare lets the hooks change a request, and returns the model that is to get it.
func (q *requester) prepare(ctx context.Context, req *Request) (info llm.Info, err error) {
	if err := q.hooks.beforeRequest(ctx, req); err != nil {
		return info, err
	}
	if req.Purpose != ForTurn { // no call of theirs is run
		req.RequireTool = ""
	}
	err = panics.Catch(ctx, "the model", func() error {
		info = req.Model.Info()
		return q.checkModel(info)
	})
	return info, cmp.Or(context.Cause(ctx), err)
}

// send streams a prepared request for the inputs that it serves. Add takes each chunk into the reply.
func (q *requester) send(ctx context.Context, req *Request, fit int, serves []string, reply *turn.Reply, add func(llm.Chunk)) (bill transcript.Bill, err error) {
	observed, ends := q.observers.Request(ctx, serves, req.Purpose != ForAside, observe.Request{Request: &req.Request, Model: reply.Model(), Purpose: string(req.Purpose)})
	err = turn.Stream(observed, req.Model, &req.Request, fit, add)
	bill = reply.Bill(ctx, &req.Request, err)
	if q.hooks.countUsage && bill.Coverage != transcript.Refused {
		usage := reply.Partial().Usage
		q.hooks.onUsage(context.WithoutCancel(ctx), Charge{req.Purpose, reply.Model(), usage, transcript.Unreported(usage, bill.Coverage)})
	}
	for _, end := range ends {
		message := reply.Partial()
		if err == nil {
			message, _ = reply.Finished()
		}
		end(observe.Reply{Message: message, Err: err, Unreported: transcript.Unreported(message.Usage, bill.Coverage)})
	}
	return bill, err
}

// spend stores what a request cost that left no message.
func (q *requester) spend(expense *transcript.Expense) {
	q.store.Write(func(w store.Writer) { w.Note(expense) })
}
