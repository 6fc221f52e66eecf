package llmx

import (
	"errors"

	"github.com/midturn/midturn/llm"
)

// Failure returns the model's error in err. Any other counts as a rejection.
func Failure(err error) *llm.Error {
	if failure, ok := errors.AsType[*llm.Error](err); ok {
		return failure
	}
	return &llm.Error{Kind: llm.Rejected}
}

// Unsent is the failure of a request that never reached a server, and so has cost nothing.
type Unsent struct{ Err error }

func (u Unsent) Error() string { return u.Err.Error() }
func (u Unsent) Unwrap() error { return u.Err }

// Whole is the failure of a reply whose stream came to its end, so that no more of its usage is to be told.
type Whole struct{ Err error }

func (w Whole) Error() string { return w.Err.Error() }
func (w Whole) Unwrap() error { return w.Err }
