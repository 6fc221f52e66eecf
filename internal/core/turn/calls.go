package turn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/midturn/midturn/internal/base/jsonx"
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
}

// Runner runs the calls of one turn.
type Runner struct {
	Tools []tool.Tool
	// Allow blocks a call by returning an error.
	Allow func(context.Context, llm.Call) error
	// OnProgress may still be called by a call that was given up.
	OnProgress func(llm.Call, tool.Result)
	// OnEnd is called once for each call, in the order of finishing, by the goroutine that called Run.
	OnEnd func(llm.Call, tool.Result)
}

// Run runs the calls in parallel, and returns one result for each, in call
// order. If ctx ends, the results tell the model its cause.
func (r Runner) Run(ctx context.Context, calls []Call) []*llm.Message {
	results := make([]*llm.Message, len(calls))
	end := func(i int, result tool.Result) {
		results[i] = &llm.Message{
			Role: llm.ToolResult, Time: time.Now(), CallID: calls[i].ID, ToolName: calls[i].Name,
			Content: result.Content, Details: result.Details, IsError: result.IsError,
		}
		r.OnEnd(calls[i].Call, result)
	}
	outcomes, cancelled := r.start(ctx, calls), ctx.Done()
	var givenUp <-chan time.Time
	for slices.Contains(results, nil) {
		select {
		case o := <-outcomes:
			end(o.call, o.result)
		case <-cancelled:
			cancelled, givenUp = nil, time.After(Grace)
		case <-givenUp:
			for i := range calls {
				if results[i] == nil {
					end(i, failure(fmt.Sprintf("Given up: %v. The call did not stop when asked: outcome unknown.", context.Cause(ctx))))
				}
			}
		}
	}
	return results
}

type outcome struct {
	call   int
	result tool.Result
}

// start gives each call a goroutine, which first waits for the call before it on the same resource.
func (r Runner) start(ctx context.Context, calls []Call) <-chan outcome {
	outcomes := make(chan outcome, len(calls))
	lastOn := map[string]chan struct{}{}
	for i, call := range calls {
		t := r.find(call.Name)
		resource, done := resourceOf(t, call), make(chan struct{})
		previous := lastOn[resource]
		if resource != "" {
			lastOn[resource] = done
		}
		go func() {
			result := failure("The tool ended its goroutine without a result.")
			defer close(done)
			defer func() { outcomes <- outcome{i, result} }()
			if previous != nil {
				select {
				case <-previous:
				case <-ctx.Done():
				}
			}
			result = r.call(ctx, t, call)
		}()
	}
	return outcomes
}

func (r Runner) find(name string) tool.Tool {
	if i := slices.IndexFunc(r.Tools, func(t tool.Tool) bool { return t.Spec().Name == name }); i >= 0 {
		return r.Tools[i]
	}
	return nil
}

func resourceOf(t tool.Tool, call Call) (resource string) {
	if ordered, ok := t.(tool.Ordered); ok {
		_ = Guard("", func() error { // Run will meet the same arguments, and report them
			resource = ordered.Resource(call.Arguments)
			return nil
		})
	}
	return resource
}

func (r Runner) call(ctx context.Context, t tool.Tool, call Call) (result tool.Result) {
	if err := r.check(ctx, t, call); err != nil {
		return failure(err.Error())
	}
	err := Guard("the tool", func() (err error) {
		progress := func(partial tool.Result) { r.OnProgress(call.Call, storable(partial)) }
		result, err = t.Run(ctx, tool.Call{ID: call.ID, Arguments: call.Arguments, OnProgress: progress})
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

// check says why a call does not run, if so.
func (r Runner) check(ctx context.Context, t tool.Tool, call Call) error {
	if call.Fault != "" {
		return errors.New(call.Fault)
	}
	if t == nil {
		var names []string
		for _, t := range r.Tools {
			names = append(names, t.Spec().Name)
		}
		return fmt.Errorf("there is no tool named %q; the tools are: %s", call.Name, strings.Join(names, ", "))
	}
	var blocked error
	if ctx.Err() == nil {
		blocked = r.Allow(ctx, call.Call)
	}
	if why := cmp.Or(context.Cause(ctx), blocked); why != nil {
		return fmt.Errorf("not run: %w", why)
	}
	return nil
}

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
