package midturn

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/midturn/midturn/internal/core/inbox"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/llm"
)

const (
	defaultMaxInputs = 1000
	defaultMaxBytes  = 64 << 20
)

// Limits bound both queues together, the jobs and the runs. A zero field takes its default.
type Limits struct {
	// Inputs is 1,000 by default.
	Inputs int
	// Bytes counts text, images, source and meta. It is 64 MiB by default.
	Bytes int64
	// Jobs counts those that have yet to end. It is 32 by default.
	Jobs int

	// Turns and Cost, in dollars, count from the last delivered input that is not [Input.FromAgent], or [Session.Resume],
	// and by default have no limit. Once either is reached no request starts, so the last
	// may pass Cost, and the run stops as [Limited]. Cost needs a model with a price,
	// and counts as reached after a whole reply of which the provider reports no usage. A stream that was cut counts by an estimate.
	Turns int
	Cost  float64
}

func (l Limits) check(model llm.Info) error {
	switch {
	case l.Turns < 0 || l.Cost < 0 || math.IsNaN(l.Cost):
		return refuse(ErrInvalid, "the limits of %d turns and %v dollars must be 0, for none, or more", l.Turns, l.Cost)
	case l.Cost > 0 && model.Price == llm.Cost{}:
		return refuse(ErrInvalid, "%s/%s has no price, so a limit on cost cannot hold: give the model one, or limit the turns", model.Provider, model.ID)
	}
	return nil
}

// checkCost returns an error once the run has reached its limit on cost.
func (s *Session) checkCost() error {
	switch limit, spent := s.limits.Cost, s.summary.Spent; {
	case limit > 0 && spent.Cost >= limit:
		return fmt.Errorf("the run has reached its limit on cost ($%v)", limit)
	case limit > 0 && spent.Unknown:
		return errors.New("the provider reported no usage, so the limit on cost cannot hold (limit the turns instead)")
	}
	return nil
}

// checkLimits returns an error that names the limit which the run has reached, if any.
func (s *Session) checkLimits() error {
	if limit := s.limits.Turns; limit > 0 && s.summary.Spent.Turns >= limit {
		return fmt.Errorf("the run has reached its limit on turns (%d)", limit)
	}
	return s.checkCost()
}

// userIsDue reports whether an input that counts the limits anew is among the next, or in their queue behind the agent's own.
func (s *Session) userIsDue(next []inbox.Item) bool {
	return len(next) > 0 && slices.ContainsFunc(s.inputs.lists[next[0].Behavior.Queue()], func(in *Accepted) bool { return !in.FromAgent })
}

// countAnew returns the entry to store with a resume, if any.
func (s *Session) countAnew() []transcript.Body {
	if s.limits.Turns == 0 && s.limits.Cost == 0 && !s.summary.Pausing && !s.conversation.Stopped() {
		return nil
	}
	return []transcript.Body{&transcript.Op{Kind: transcript.OpResume}}
}
