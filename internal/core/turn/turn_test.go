package turn

import (
	"context"
	"encoding/json"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// files is an ordered tool whose calls run until their gate is closed. A call's arguments name its file.
type files struct {
	mu      sync.Mutex
	started []string
	gates   map[string]chan struct{}
}

func (*files) Spec() llm.ToolSpec                        { return llm.ToolSpec{Name: "write"} }
func (*files) Resource(arguments json.RawMessage) string { return string(arguments) }

func (f *files) Run(ctx context.Context, call tool.Call) (tool.Result, error) {
	f.mu.Lock()
	f.started = append(f.started, call.ID)
	f.mu.Unlock()
	select {
	case <-f.gates[call.ID]:
	case <-ctx.Done():
	}
	return tool.Text(call.ID), nil
}

func (f *files) running() string {
	synctest.Wait()
	return strings.Join(slices.Sorted(slices.Values(f.started)), "")
}

func runner(t tool.Tool, ended *[]string) Runner {
	return Runner{
		Tools: []tool.Tool{t},
		Allow: func(context.Context, llm.Call) error { return nil },
		OnEnd: func(call llm.Call, _ tool.Result) { *ended = append(*ended, call.ID) },
	}
}

func write(id, file string) Call {
	return Call{Call: llm.Call{ID: id, Name: "write", Arguments: []byte(file)}}
}

func TestCallsRunInParallelExceptOnOneFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &files{gates: map[string]chan struct{}{"a": make(chan struct{}), "b": make(chan struct{})}}
		ctx, cancel := context.WithCancelCause(t.Context())
		var ended []string
		results := make(chan []*llm.Message)
		go func() {
			results <- runner(f, &ended).Run(ctx, []Call{write("a", "x"), write("b", "y"), write("c", "x"), write("d", "x")})
		}()
		for _, step := range []struct{ running, finish string }{{"ab", "b"}, {"ab", "a"}, {"abc", ""}} {
			if got := f.running(); got != step.running {
				t.Errorf("started %q, want %q", got, step.running)
			}
			if step.finish != "" {
				close(f.gates[step.finish])
			}
		}
		cancel(errors.New("enough"))
		var texts []string
		for _, result := range <-results {
			texts = append(texts, strings.SplitN(result.Text(), ".", 2)[0])
		}
		if want := []string{"a", "b", "c\nCut short: enough", "not run: enough"}; !slices.Equal(texts, want) || ended[0] != "b" {
			t.Errorf("results %q, want %q; ended in the order %v", texts, want, ended)
		}
	})
}

func TestAToolCannotBreakTheTurn(t *testing.T) {
	for want, run := range map[string]func() tool.Result{
		"without a result": func() tool.Result { runtime.Goexit(); return tool.Result{} },
		"kept": func() tool.Result {
			return tool.Result{Details: []byte("{"), Content: []llm.Block{{Type: llm.ImageBlock}, {Type: llm.CallBlock}, {Type: llm.TextBlock, Text: "kept"}}}
		},
	} {
		odd := tool.New("write", "", func(context.Context, struct{}, tool.Call) (tool.Result, error) { return run(), nil })
		result := runner(odd, new([]string)).Run(t.Context(), []Call{write("a", "{}")})[0]
		if len(result.Content) != 1 || !strings.Contains(result.Text(), want) || result.Details != nil {
			t.Errorf("result = %+v, want %q", result, want)
		}
	}
}

func TestEachCallGetsAnIDOfItsOwn(t *testing.T) {
	reply := NewReply(llm.Info{}, func(id string) bool { return id == "old" })
	for i, id := range []string{"new", "new", "", "old"} {
		reply.Add(llm.Chunk{Type: llm.CallBlock, Index: i, CallID: id, ToolName: "ls"})
	}
	message, calls := reply.Finished()
	seen := map[string]bool{"": true, "old": true}
	for _, call := range calls {
		if seen[call.ID] || call.Fault != "" || string(call.Arguments) != "{}" {
			t.Errorf("call = %+v", call)
		}
		seen[call.ID] = true
	}
	if calls[0].ID != "new" || message.StopReason != llm.StopToolUse {
		t.Errorf("message = %+v", message)
	}
}

func TestCostComesFromThePriceUnlessTheProviderTells(t *testing.T) {
	for told, want := range map[llm.Cost]float64{{}: 2 + 5, {Input: 0.5}: 0.5} {
		reply := NewReply(llm.Info{Price: llm.Cost{Input: 2, Output: 10}}, nil)
		reply.Add(llm.Chunk{Usage: &llm.Usage{Input: 1_000_000, Output: 500_000, Cost: told}})
		if got := reply.Partial().Usage.Cost.Total(); got != want {
			t.Errorf("cost = %v, want %v", got, want)
		}
	}
}
