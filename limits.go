package midturn

import (
	"errors"
	"fmt"
	"math"

	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/core/refusal"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/llm"
)

const (
	defaultMaxInputs = 1000
	defaultMaxBytes  = 64 << 20
	defaultMaxJobs   = 32
	// maxRunningCalls keeps one reply from using up the files and processes that other sessions need.
	maxRunningCalls = 64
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
		return refusal.Newf(ErrInvalid, "the limits of %d turns and %v dollars must be 0, for none, or more", l.Turns, l.Cost)
	case l.Cost > 0 && model.Price == llm.Cost{}:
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
