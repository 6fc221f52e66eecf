package midturn

import (
	"cmp"
	"context"
	"fmt"

	"github.com/midturn/midturn/internal/base/wait"
	"github.com/midturn/midturn/internal/core/compact"
	"github.com/midturn/midturn/internal/core/order"
	"github.com/midturn/midturn/internal/core/refusal"
	"github.com/midturn/midturn/internal/core/run"
	"github.com/midturn/midturn/internal/core/store"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/window"
	"github.com/midturn/midturn/internal/provider/memo"
	"github.com/midturn/midturn/llm"
)

// CompactionCause says why a compaction began.
type CompactionCause string

// The causes.
const (
	// Manual is a call of [Session.Compact].
	Manual CompactionCause = "manual"
	// NearLimit is a context that has grown into [Compaction.ReserveTokens].
	NearLimit CompactionCause = "threshold"
	// Overflowed is a request that the provider refused as too long. It is then sent again.
	Overflowed CompactionCause = "overflow"
)

// Compacted describes a finished compaction.
type Compacted struct {
	Summary string
	// FirstKeptEntryID names the journal's entry from which the conversation is kept word for word.
	FirstKeptEntryID          string
	TokensBefore, TokensAfter int
	// Usage is what writing the summary cost.
	Usage llm.Usage
}

// Compact replaces the start of the conversation with a summary, which
// instructions may steer. It is refused while the session is busy.
//
// The session is busy meanwhile. A prompt that is queued during the compaction
// starts a run when it ends; a steer or follow-up alone stays held.
func (s *Session) Compact(ctx context.Context, instructions string) (Compacted, error) {
	ctx, ticket := order.Take(ctx)
	var (
		result  Compacted
		failure error
		done    = make(chan struct{})
	)
	err := s.store.Change(ctx, func(store.Writer) error {
		if err := s.onlyAtTheTop("compacted"); err != nil {
			return err
		}
		if s.stateLocked().Busy() || s.arrivals.stops > 0 {
			return refusal.Newf(ErrBusy, "the session cannot be compacted while it is busy: wait, or abort first")
		}
		if err := s.checkBudgetLocked(); err != nil {
			return err
		}
		plan := s.requests.window.Plan()
		if plan == nil {
			return refusal.Newf(ErrInvalid, "there is nothing to compact: the whole conversation is recent enough to keep")
		}
		plan.Job.Instructions = instructions
		s.runner.occupyLocked(run.CompactingAlone)
		cancel := s.runner.active.cancel
		forget := context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })
		beginCompactionLocked(s.runner.active.work, s.requests, plan, Manual, func(w store.Writer, compacted Compacted, err error) {
			defer close(done)
			forget()
			result = compacted
			failure = err
			s.runner.endCompactionAlone(w)
		})
		return nil
	})
	ticket.Done()
	switch {
	case err != nil:
		return Compacted{}, err
	case !wait.Outlast(ctx, done):
		return Compacted{}, fmt.Errorf("%w (%w)", ErrOutcomeUnknown, context.Cause(ctx))
	}
	return result, failure
}

// beginCompactionLocked has a summary written. The writer that stores it, or its failure, then calls ended.
func beginCompactionLocked(ctx context.Context, q *requester, plan *window.Plan, cause CompactionCause, ended func(store.Writer, Compacted, error)) {
	// The compaction's entry holds the cost of its last request. That of any other is stored before the next starts, so that a budget counts it.
	var last *transcript.Expense
	asker := q.askerLocked(ForSummary, func(expense *transcript.Expense, failed bool) {
		if failed {
			q.spend(expense)
		} else {
			last = expense
		}
	})
	plan.Job.Ask = func(ctx context.Context, req *llm.Request) (*llm.Message, error) {
		if last != nil {
			q.spend(last)
			last = nil
		}
		return asker.ask(ctx, req)
	}
	emit(&q.watchers, CompactionStart{Cause: cause})
	go func() {
		// A memo of its own keeps these requests from displacing the conversation's encoding.
		summary, usage, err := compact.Summarize(memo.With(ctx, nil), plan.Job)
		q.store.Write(func(w store.Writer) {
			entry := new(plan.Entry) // a pointer into the plan would keep its messages in memory
			if err = cmp.Or(context.Cause(ctx), err); err == nil {
				entry.Summary = summary
				entry.Jobs = q.state.Calls.ListJobs()
				entry.Usage = last.Usage
				entry.Estimate = last.Bill.Estimate
				err = w.Commit(store.Synced, entry)
			}
			if err != nil {
				if last != nil {
					w.Note(last)
				}
				emit(&q.watchers, CompactionEnd{Cause: cause, Err: err, Aborted: ctx.Err() != nil})
				ended(w, Compacted{}, err)
				return
			}
			result := Compacted{summary, entry.FirstKept.ID, entry.TokensBefore, q.state.Conversation.Tokens(), usage}
			emit(&q.watchers, CompactionEnd{Cause: cause, Result: new(result)})
			ended(w, result, nil)
		})
	}()
}
