// Package observe is how midturn's own tracing and metrics follow a session.
package observe

import (
	"context"
	"time"

	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// Observer is told of the work of a session and its sub-agents, never under their lock. Each
// method that begins something returns the context for it, and the function that ends it.
type Observer interface {
	// Sender returns what is to be kept of the context with which an input is sent.
	Sender(ctx context.Context) context.Context
	// Run is called ahead of a run's first request or call.
	Run(in Scope, run Run) (context.Context, func(reason string, err error))
	Request(ctx context.Context, in Scope, req Request) (context.Context, func(Reply))
	// Call lasts until the call has its result, or else waits: for an answer, or for its sub-agent while the session closes.
	Call(ctx context.Context, in Scope, call llm.Call) (context.Context, func(result tool.Result, waits bool))
}

// Scope is what some work is for.
type Scope struct {
	SessionID string
	// Within is the context that the observer returned for what the work is part of, or nil.
	// That is its run, or for a sub-agent's run the parent's call.
	Within context.Context
	Inputs []Input
}

// Run is one as it begins.
type Run struct {
	Began time.Time
	Model llm.Info
	// Agent is a sub-agent's type, or else its tool. It is empty at the top.
	Agent string
}

// Input is one that is being served, and that was sent to this process.
type Input struct {
	// Sender is what [Observer.Sender] returned.
	Sender context.Context
	// Behavior is empty if it began a run.
	Behavior string
	// Waited is the time from its acceptance to its delivery. Only the first scope that has the input is Fresh.
	Waited time.Duration
	Fresh  bool
}

// Request is one as the model gets it.
type Request struct {
	*llm.Request
	Model   llm.Info
	Purpose string
}

// Reply is how a request ended. Its message is what had come by then.
type Reply struct {
	Message *llm.Message
	Err     error
	// Unreported says that the provider took the request, and did not say all that it used.
	Unreported bool
}
