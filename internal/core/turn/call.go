package turn

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/base/panics"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// Grace is how long a cancelled call has to return before it is given up.
const Grace = 2 * time.Second

// Call is a tool call to carry out.
type Call struct {
	llm.Call
	// Fault, if not empty, is the call's error result: it must not run.
	Fault string
	// Resource is what the call works on, as a [tool.Ordered] names it.
	Resource string

	tool tool.Tool
}

// Bind finds the call's tool, and asks that for the call's resource.
func (c *Call) Bind(tools []tool.Tool) {
	var names []string
	for _, t := range tools {
		name := t.Spec().Name
		if name == c.Name {
			c.tool = t
		}
		names = append(names, name)
	}
	if c.tool == nil && c.Fault == "" {
		c.Fault = fmt.Sprintf("there is no tool named %.100q; the tools are: %s", c.Name, strings.Join(names, ", "))
	}
	if ordered, ok := c.tool.(tool.Ordered); ok {
		_ = panics.Catch("", func() error { // Run will meet the same arguments, and report them
			c.Resource = ordered.Resource(c.Arguments)
			return nil
		})
	}
}

// Hooks are told how a call goes, each on whichever goroutine.
type Hooks struct {
	// Allow blocks the call by returning an error.
	Allow func(context.Context) error
	// OnProgress may still be called by a call that was given up.
	OnProgress func(tool.Result)
	OnJob      func(detached bool) error
	// OnEnd is called exactly once.
	OnEnd func(tool.Result)
}

// Start runs a bound call on a goroutine of its own. If ctx ends, the result tells the model its cause.
func (c Call) Start(ctx context.Context, hooks Hooks) {
	var ended atomic.Bool
	end := func(result tool.Result) {
		if !ended.Swap(true) {
			hooks.OnEnd(result)
		}
	}
	returned := make(chan struct{})
	forget := context.AfterFunc(ctx, func() {
		select {
		case <-returned:
		case <-time.After(Grace):
			end(failure(fmt.Sprintf("Given up: %v. The call did not stop when asked: outcome unknown.", context.Cause(ctx))))
		}
	})
	go func() {
		result := failure("The tool ended its goroutine without a result.")
		defer func() {
			forget()
			close(returned)
			end(result)
		}()
		result = c.run(ctx, hooks)
	}()
}

func (c Call) run(ctx context.Context, hooks Hooks) (result tool.Result) {
	if c.Fault != "" {
		return failure(c.Fault)
	}
	var blocked error
	if ctx.Err() == nil {
		blocked = hooks.Allow(ctx)
	}
	if why := cmp.Or(context.Cause(ctx), blocked); why != nil {
		return NotRun(why)
	}
	err := panics.Catch("the tool", func() (err error) {
		progress := func(partial tool.Result) { hooks.OnProgress(storable(partial)) }
		result, err = c.tool.Run(ctx, tool.Call{ID: c.ID, Arguments: c.Arguments, OnProgress: progress, OnJob: hooks.OnJob})
		return err
	})
	result = storable(result)
	switch cause := context.Cause(ctx); {
	case cause != nil:
		return withError(result, fmt.Sprintf("Cut short: %v. The call may have done some or all of its work.", cause))
	case err != nil:
		return withError(result, err.Error())
	}
	return result
}

// NotRun returns the result of a call that never started.
func NotRun(why error) tool.Result { return failure("not run: " + why.Error()) }

func failure(text string) tool.Result { return withError(tool.Result{}, text) }

func withError(result tool.Result, text string) tool.Result {
	result.Content, result.IsError = append(result.Content, llm.Text(text)...), true
	return result
}

// storable returns a copy of a result without what no file or provider would take.
func storable(result tool.Result) tool.Result {
	result.Content = slices.DeleteFunc(slices.Clone(result.Content), func(b llm.Block) bool {
		return (b.Type != llm.TextBlock || b.Text == "") && (b.Type != llm.ImageBlock || b.Image == nil)
	})
	if result.Details = slices.Clone(result.Details); !jsonx.Storable(result.Details) {
		result.Details = nil
	}
	return result
}
