package midturn

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/midturn/midturn/internal/core/compact"
	"github.com/midturn/midturn/internal/core/transcript"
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

// compactInRun returns the step that compacts between two turns. Overflow is
// the error that called for it, if one did.
func (s *Session) compactInRun(r *run, plan *compaction, cause CompactionCause, overflow error) step {
	r.cut = nil
	s.startCompaction(r, cause)
	return func() step {
		err := plan.summarize(r.ctx)
		s.beginWriting()
		defer s.endWriting()
		_, err = s.endCompaction(r, plan, cause, err)
		r.compactionFailed = err != nil // near the limit there may still be room, so the run goes on
		if err != nil && overflow != nil {
			return s.shortenAfterOverflow(r, fmt.Errorf("%w; compacting did not help: %w", overflow, err))
		}
		s.forgetAdded(r)
		return s.advance(r)
	}
}

// forgetAdded keeps a long run from holding on to all that its compactions dropped, only to list it in its [AgentEnd].
func (s *Session) forgetAdded(r *run) {
	const most = 16 << 20
	size := 0
	for _, m := range r.added {
		size += contentSize(m.Content)
	}
	if size > most {
		r.added = slices.Clone(r.added[max(len(r.added)-len(s.conversation.Items())+1, 0):])
	}
}

func (s *Session) startCompaction(r *run, cause CompactionCause) {
	r.compacting = true
	emit(s, CompactionStart{Cause: cause})
}

func (s *Session) endCompaction(r *run, plan *compaction, cause CompactionCause, err error) (Compacted, error) {
	r.compacting = false
	if err = cmp.Or(context.Cause(r.ctx), err); err == nil {
		plan.entry.Jobs, plan.entry.Usage = s.calls.listJobs(), plan.last.Usage
		err = s.commit(synced, new(plan.entry)) // a pointer into the plan would keep its messages in memory
	}
	if err != nil && plan.last != nil {
		_ = s.keep(unsynced, plan.last) // it counts all the same, and is stored when it can be
		s.syncSoon()
	}
	if err != nil {
		emit(s, CompactionEnd{Cause: cause, Err: err, Aborted: r.ctx.Err() != nil})
		return Compacted{}, err
	}
	result := Compacted{plan.entry.Summary, plan.entry.FirstKept.ID, plan.entry.TokensBefore, s.conversation.Tokens(), plan.usage}
	emit(s, CompactionEnd{Cause: cause, Result: &result})
	return result, nil
}

// compaction is a summary to write, and the entry that will hold it. It needs no lock.
type compaction struct {
	job   compact.Job
	entry transcript.Compaction
	usage llm.Usage // of all its whole replies
	// last is what the latest request cost. The entry holds that, and the others have their own.
	last *transcript.Expense
}

// planCompaction plans to keep about keep tokens, if that leaves anything to summarize.
func (s *Session) planCompaction(keep int) (*compaction, bool) {
	items := slices.DeleteFunc(slices.Clone(s.conversation.Items()), func(it transcript.Item) bool { return !it.Sent() })
	messages := make([]*llm.Message, len(items))
	for i, it := range items {
		messages[i] = it.Message
	}
	cut := compact.Cut(messages, keep)
	if !slices.ContainsFunc(items[cut:], transcript.Item.Said) { // notes alone would not tell whether a reply is owed
		cut = compact.Cut(messages[:cut], 0)
	}
	if !slices.ContainsFunc(items[:cut], transcript.Item.Said) {
		return nil, false
	}
	plan := &compaction{
		job:   compact.Job{Messages: transcript.ForSummary(items[:cut]), Model: s.info, Brief: s.compaction.Instructions},
		entry: transcript.Compaction{Quotes: transcript.Quotes(items[:cut], s.info.ContextWindow), FirstKept: items[cut].Entry, TokensBefore: s.conversation.Tokens()},
	}
	plan.job.Ask = asker{s, s.model, s.retry, ForSummary, func(expense *transcript.Expense) {
		if plan.last != nil {
			s.spend(plan.last)
		}
		plan.last = expense
	}}.ask
	return plan, true
}

// planAfterOverflow keeps at most half, since the provider knows better than our estimate.
// If that does not help, it keeps only the last turn, which leaves nothing for another try.
func (s *Session) planAfterOverflow(r *run) (*compaction, bool) {
	if !r.overflowed {
		if plan, ok := s.planCompaction(min(s.keepTokens(), s.estimate()/2)); ok {
			return plan, true
		}
	} else if r.compactionFailed {
		return nil, false
	}
	const worthwhile = 200 // tokens, beside those of the last summary
	plan, ok := s.planCompaction(0)
	return plan, ok && compact.SizeOf(plan.job.Messages[1:]).Guessed >= worthwhile
}

// estimate returns the size of the conversation by our own count alone.
func (s *Session) estimate() int { return compact.SizeOf(s.conversation.Request()).Guessed }

func (c *compaction) summarize(ctx context.Context) (err error) {
	// A slot of its own keeps these requests from displacing the conversation's encoding.
	c.entry.Summary, c.usage, err = compact.Summarize(memo.With(ctx, nil), c.job)
	return err
}
