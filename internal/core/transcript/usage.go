package transcript

import (
	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/llm"
)

// Bill says how far the usage of a request can be trusted.
type Bill struct {
	Coverage Coverage `json:"usage,omitzero"`
	// Estimate is what a stream that was cut may have cost beyond its usage, in dollars. Only a run's limit counts it.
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

// Reply returns the entry of a reply.
func Reply(m *llm.Message, bill Bill, unrun []string) *Message {
	if len(unrun) > 0 {
		return &Message{m, &Origin{Bill: bill, Unrun: unrun}}
	}
	return &Message{m, bill.origin()}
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

// Spent is what a run's limits count.
type Spent struct {
	Turns int
	Cost  float64
	// Unknown says that a provider has sent a whole reply with no usage.
	Unknown bool
}

func (s *Summary) spend(usage llm.Usage, bill Bill) {
	if bill.Coverage == Refused {
		return
	}
	s.Requests++
	s.Usage = llmx.Sum(s.Usage, usage)
	s.Spent.Cost += usage.Cost.Total() + bill.Estimate
	if Unreported(usage, bill.Coverage) {
		s.Unreported++
		s.Spent.Unknown = s.Spent.Unknown || bill.Coverage == Whole
	} else if usage.Cost.Total() == 0 {
		s.Unpriced++
	}
}

// spendIfAny is for an entry that need not come from a request.
func (s *Summary) spendIfAny(usage llm.Usage) {
	if usage != (llm.Usage{}) {
		s.spend(usage, Bill{})
	}
}
