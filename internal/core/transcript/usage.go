package transcript

import (
	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/llm"
)

// Bill says how far the usage of a request can be trusted.
type Bill struct {
	Coverage Coverage `json:"usage,omitzero"`
	// Estimate is what a request may have cost beyond its usage, in dollars. Only limits count it.
	Estimate float64 `json:"estimate,omitzero"`
}

// Coverage says how much of a request its usage covers.
type Coverage string

// The coverages.
const (
	// Whole is that of a stream that came to its end.
	Whole Coverage = ""
	// Partial is that of one that was cut, so that the provider may have counted more.
	Partial Coverage = "partial"
	// Refused is that of a request that no provider took.
	Refused Coverage = "refused"
)

// Reply returns the entry of a reply, with what [Origin] says of one.
func Reply(m *llm.Message, origin Origin) *Message {
	if len(origin.Unrun) > 0 || len(origin.Delegating) > 0 {
		return &Message{m, &origin}
	}
	return &Message{m, origin.origin()}
}

func (b Bill) origin() *Origin {
	if b == (Bill{}) {
		return nil
	}
	return &Origin{Bill: b}
}

func (o *Origin) bill() Bill {
	if o == nil {
		return Bill{}
	}
	return o.Bill
}

// Unreported reports whether a provider took a request, and did not say all that it used.
func Unreported(usage llm.Usage, coverage Coverage) bool {
	return coverage == Partial || coverage == Whole && usage == llm.Usage{}
}

// Tally is what a session has used, with its sub-agents.
type Tally struct {
	// Usage counts every request, also those that were compacted away.
	Usage llm.Usage
	Counts
}

// Counts is a [Tally] without its usage.
type Counts struct {
	Requests   int `json:"requests,omitzero"`
	Unreported int `json:"unreported,omitzero"`
	Unpriced   int `json:"unpriced,omitzero"`
	// Turns counts the replies that did not fail, and Blind the whole ones with no usage. Estimate sums that of each [Bill].
	Turns    int     `json:"turns,omitzero"`
	Blind    int     `json:"blind,omitzero"`
	Estimate float64 `json:"estimate,omitzero"`
	// Renewals counts the user's delivered inputs and resumes, from each of which limits count anew.
	Renewals int `json:"renewals,omitzero"`
	// Children counts the sub-agents since the last reset.
	Children int `json:"children,omitzero"`
}

// Plus returns two tallies together.
func (t Tally) Plus(other Tally) Tally { return t.combine(other, llmx.Add, llmx.Add) }

// Since returns what has been added to an earlier tally, and whether anything has.
func (t Tally) Since(earlier Tally) (_ Tally, grown bool) {
	if t.Requests <= earlier.Requests && t.Renewals <= earlier.Renewals && t.Children <= earlier.Children {
		return Tally{}, false
	}
	return t.combine(earlier, excess, excess), true
}

// excess is never negative, though a power cut may take the end of a sub-agent's journal and leave what its parent had counted.
func excess[N int | float64](a, b N) N { return max(a-b, 0) }

func (t Tally) combine(other Tally, count func(a, b int) int, dollars func(a, b float64) float64) Tally {
	t.Usage = llmx.Combine(t.Usage, other.Usage, count, dollars)
	t.Requests = count(t.Requests, other.Requests)
	t.Unreported = count(t.Unreported, other.Unreported)
	t.Unpriced = count(t.Unpriced, other.Unpriced)
	t.Turns = count(t.Turns, other.Turns)
	t.Blind = count(t.Blind, other.Blind)
	t.Estimate = dollars(t.Estimate, other.Estimate)
	t.Renewals = count(t.Renewals, other.Renewals)
	t.Children = count(t.Children, other.Children)
	return t
}

// Charge is a [Tally] as a parent stores it.
type Charge struct {
	Usage pijson.Usage `json:"usage"`
	Counts
}

// Charge returns the tally's stored form.
func (t Tally) Charge() *Charge { return &Charge{pijson.FromUsage(t.Usage), t.Counts} }

// Tally converts it back.
func (c *Charge) Tally() Tally { return Tally{c.Usage.Usage(), c.Counts} }

// Spent is what a run's limits count.
type Spent struct {
	Turns int
	Cost  float64
	// Unknown says that a provider has sent a whole reply with no usage.
	Unknown bool
}

// Count adds what the session has used, or one of its sub-agents.
func (s *Summary) Count(used Tally) {
	s.Tally = s.Plus(used)
	if used.Renewals > 0 {
		s.Spent = Spent{}
	}
	s.Spent.Turns += used.Turns
	s.Spent.Cost += used.Usage.Cost.Total() + used.Estimate
	s.Spent.Unknown = s.Spent.Unknown || used.Blind > 0
}

func (s *Summary) spend(usage llm.Usage, bill Bill) {
	used := Tally{usage, Counts{Requests: 1, Estimate: bill.Estimate}}
	switch {
	case bill.Coverage == Refused:
		return
	case bill.Coverage == Partial:
		used.Unreported = 1
	case Unreported(usage, bill.Coverage):
		used.Unreported = 1
		used.Blind = 1
	case usage.Cost.Total() == 0:
		used.Unpriced = 1
	}
	s.Count(used)
}

// spendIfAny is for an entry that need not come from a request.
func (s *Summary) spendIfAny(usage llm.Usage) {
	if usage != (llm.Usage{}) {
		s.spend(usage, Bill{})
	}
}
