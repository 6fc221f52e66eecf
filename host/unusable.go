package host

import (
	"context"
	"iter"

	"github.com/midturn/midturn/llm"
)

// unusable stands in for a model that a session cannot have. The session opens, and its runs fail with err.
type unusable struct {
	provider, id string
	err          error
}

// Info has a price, so that any limit is taken.
func (u unusable) Info() llm.Info {
	return llm.Info{Provider: u.provider, ID: u.id, Price: llm.Cost{Input: 1}}
}

// Stream sends nothing.
func (u unusable) Stream(context.Context, *llm.Request) iter.Seq2[llm.Chunk, error] {
	return func(yield func(llm.Chunk, error) bool) { yield(llm.Chunk{}, u.err) }
}
