package window

import (
	"slices"

	"github.com/midturn/midturn/internal/core/compact"
	"github.com/midturn/midturn/internal/core/transcript"
)

// Plan is a summary to write, and the entry that will hold it. It shares nothing that can change.
type Plan struct {
	Job   compact.Job
	Entry transcript.Compaction
}

// Plan plans a compaction. It returns nil if there is nothing to summarize.
func (w *Window) Plan() *Plan { return w.plan(w.keep()) }

// PlanNearLimit is [Window.Plan] for a window that is [Window.Crowded], which it then no longer is.
func (w *Window) PlanNearLimit() *Plan {
	w.compacted = nearLimit
	return w.Plan()
}

// planAfterOverflow keeps at most half, since the provider knows better than our estimate.
// If that does not help, it keeps only the last turn, which leaves nothing for another try.
func (w *Window) planAfterOverflow() *Plan {
	if w.compacted != afterOverflow {
		if plan := w.plan(min(w.keep(), w.estimate()/2)); plan != nil {
			return plan
		}
	} else if w.compactionFailed {
		return nil
	}
	const worthwhile = 200 // tokens, beside those of the last summary
	if plan := w.plan(0); plan != nil && compact.SizeOf(plan.Job.Messages[1:]).Guessed >= worthwhile {
		return plan
	}
	return nil
}

// keep returns how much stays word for word, by our estimate: at most half of what the preamble leaves below the threshold.
func (w *Window) keep() int {
	keep := w.Settings.KeepRecentTokens
	if w.model.ContextWindow != 0 {
		keep = min(keep, max((w.threshold()-w.Preamble)/2, w.threshold()/8))
	}
	if guessed := w.Preamble + w.estimate(); w.size() > guessed { // this model's tokens are smaller than ours
		return int(float64(keep) * float64(guessed) / float64(w.size()))
	}
	return keep
}

func (w *Window) plan(keep int) *Plan {
	items := slices.DeleteFunc(slices.Clone(w.Conversation.Items()), func(it transcript.Item) bool { return !it.Sent() })
	messages := transcript.MessagesOf(items)
	cut := compact.Cut(messages, keep)
	if !slices.ContainsFunc(items[cut:], transcript.Item.Said) { // notes alone would not tell whether a reply is owed
		cut = compact.Cut(messages[:cut], 0)
	}
	if !slices.ContainsFunc(items[:cut], transcript.Item.Said) {
		return nil
	}
	return &Plan{
		compact.Job{Messages: transcript.ForSummary(items[:cut]), Model: w.model, Brief: w.Settings.Instructions},
		transcript.Compaction{Quotes: transcript.Quotes(items[:cut], w.model.ContextWindow), FirstKept: items[cut].Entry, TokensBefore: w.Conversation.Tokens()},
	}
}
