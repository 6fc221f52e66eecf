package midturn

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/core/refusal"
	"github.com/midturn/midturn/internal/core/run"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/llm"
)

const (
	defaultMaxInputs = 1000
	defaultMaxBytes  = 64 << 20
	defaultMaxJobs   = 32
	defaultDepth     = 1
	defaultWorking   = 8
	defaultChildren  = 1000
	// maxRunningCalls keeps one reply from using up the files and processes that other sessions need.
	maxRunningCalls = 64
)

// Limits bound both queues together, the jobs, the sub-agents and the runs. A zero field takes its default.
type Limits struct {
	// Inputs is 1,000 by default.
	Inputs int
	// Bytes counts text, images, files, source and meta. It is 64 MiB by default.
	Bytes int64
	// Jobs counts those that have yet to end. It is 32 by default.
	Jobs int

	// These three bound the sub-agents of a whole tree, and count only at its top. Depth is 1 by default, so that
	// no child has children. Working is how many work at once, by default 8: the others wait their turn.
	// Children is how many there are until a reset, by default 1,000.
	Depth, Working, Children int

	// Turns and Cost, in dollars, count from the last delivered input that is not [Input.FromAgent], or [Session.Resume],
	// and by default have no limit. Once either is reached no request starts, so the last
	// may pass Cost, and the run stops as [Limited]. Cost needs a model with a price,
	// and counts as reached after a whole reply of which the provider reports no usage. A stream that was cut counts by an estimate.
	// Both count a session's sub-agents with it, and anew from the user's input to any of them.
	Turns int
	Cost  float64

	// Budget bounds the dollars of the session's whole life, with its sub-agents, summaries and side questions. Nothing starts it anew,
	// but it can be higher at the next [Open]. Once it is spent no request starts: a run stops as [Limited], and inputs are refused with [ErrLimit].
	// The requests that were under way may pass it. It needs a model with a price, and counts by an estimate what a provider does not report.
	Budget float64
}

func (l Limits) depth() int    { return cmp.Or(l.Depth, defaultDepth) }
func (l Limits) working() int  { return cmp.Or(l.Working, defaultWorking) }
func (l Limits) children() int { return cmp.Or(l.Children, defaultChildren) }

// checkModel refuses one for which a limit of the session, or of one above it, could not hold.
func (p *parts) checkModel(model llm.Info) error {
	for above := range p.lineage {
		if err := above.limits.check(model); err != nil {
			return err
		}
	}
	return nil
}

// summaryLocked returns the session's, with what its children have used and it has yet to store.
func (p *parts) summaryLocked() transcript.Summary {
	summary := p.state.Summary
	for _, wd := range p.children.wards {
		if wd.session != nil {
			summary.Count(wd.unchargedLocked())
		}
	}
	return summary
}

// reachedLocked returns the error of the first limit that the session, or one above it, has reached.
func (p *parts) reachedLocked(reached func(Limits, transcript.Spent) error) error {
	for above := range p.lineage {
		if above.limits.Turns == 0 && above.limits.Cost == 0 {
			continue
		}
		spent := above.summaryLocked().Spent
		for _, s := range above.treeLocked() {
			if r := s.runner; r.Phase == run.Replying || r.active != nil && r.active.delivering {
				spent.Turns++
			}
		}
		if err := reached(above.limits, spent); err != nil {
			return err
		}
	}
	return nil
}

// checkBudgetLocked fails once that of the session, or of one above it, is spent.
func (p *parts) checkBudgetLocked() error {
	for above := range p.lineage {
		if budget := above.limits.Budget; budget > 0 {
			if used := above.summaryLocked(); used.Usage.Cost.Total()+used.Estimate >= budget {
				err := refusal.Newf(ErrLimit, "the session has spent its budget of $%v: go on in a new one", budget)
				return refusal.ForUsers(err, "the session has spent its budget: go on in a new one")
			}
		}
	}
	return nil
}

func (l Limits) check(model llm.Info) error {
	switch {
	case l.Turns < 0 || l.Cost < 0 || math.IsNaN(l.Cost):
		return refusal.Newf(ErrInvalid, "the limits of %d turns and %v dollars must be 0, for none, or more", l.Turns, l.Cost)
	case !(l.Budget >= 0):
		return refusal.Newf(ErrInvalid, "the budget of %v dollars must be 0, for none, or more", l.Budget)
	case l.Cost+l.Budget > 0 && model.Price == llm.Cost{}:
		return refusal.Newf(ErrInvalid, "%s has no price, so a limit on cost cannot hold: give the model one, or limit the turns", llmx.Name(model))
	}
	return nil
}

// costReached returns an error once a run has reached its limit on cost.
func (l Limits) costReached(spent transcript.Spent) error {
	switch {
	case l.Cost > 0 && spent.Cost >= l.Cost:
		return fmt.Errorf("the run has reached its limit on cost ($%v)", l.Cost)
	case l.Cost > 0 && spent.Unknown:
		return errors.New("the provider reported no usage, so the limit on cost cannot hold (limit the turns instead)")
	}
	return nil
}

// reached returns an error that names the limit which a run has reached, if any.
func (l Limits) reached(spent transcript.Spent) error {
	if l.Turns > 0 && spent.Turns >= l.Turns {
		return fmt.Errorf("the run has reached its limit on turns (%d)", l.Turns)
	}
	return l.costReached(spent)
}
