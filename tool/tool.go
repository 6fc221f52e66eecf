// Package tool defines what a model can call, and makes tools of typed Go functions.
package tool

import (
	"context"
	"encoding/json"

	"github.com/midturn/midturn/llm"
)

// Tool is something that a model can call. The calls of one turn run in
// parallel, so a Tool must be safe for concurrent use.
type Tool interface {
	// Spec describes the tool. It must be cheap, and always the same.
	Spec() llm.ToolSpec

	// Run carries out one call. An error or a panic becomes an error result for
	// the model. When an abort or an interrupt cancels ctx, Run has 2 seconds to
	// return; after that the session goes on without it.
	Run(ctx context.Context, call Call) (Result, error)
}

// Ordered is a [Tool] whose calls must not always run in parallel.
type Ordered interface {
	Tool

	// Resource names what a call with these arguments works on, such as the
	// absolute path of a file, or "" for nothing in particular. Calls of one turn
	// that name the same resource run one after another, in call order.
	Resource(arguments json.RawMessage) string
}

// Call is one use of a tool.
type Call struct {
	ID string
	// Arguments is a JSON object, as the model wrote it.
	Arguments json.RawMessage
	// OnProgress, if not nil, receives what [Call.Progress] reports.
	OnProgress func(Result)
}

// Progress shows watchers the result so far. Each report replaces the last.
func (c Call) Progress(partial Result) {
	if c.OnProgress != nil {
		c.OnProgress(partial)
	}
}

// Result is the outcome of a call.
type Result struct {
	// Content holds the text and images that the model is sent.
	Content []llm.Block
	// Details is any JSON value up to 100 levels deep, for the host to show.
	// The model never sees it.
	Details json.RawMessage
	// IsError tells the model that the call failed.
	IsError bool
}

// Text returns a successful result that is one block of text.
func Text(text string) Result {
	return Result{Content: llm.Text(text)}
}
