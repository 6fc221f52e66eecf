package turn

import (
	"context"
	"runtime"
	"strings"
	"testing"

	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

func TestAToolCannotBreakTheTurn(t *testing.T) {
	for want, run := range map[string]func() tool.Result{
		"without a result": func() tool.Result { runtime.Goexit(); return tool.Result{} },
		"kept": func() tool.Result {
			return tool.Result{Details: []byte("{"), Content: []llm.Block{{Type: llm.ImageBlock}, {Type: llm.CallBlock}, {Type: llm.TextBlock, Text: "kept"}}}
		},
	} {
		odd := tool.New("write", "", func(context.Context, struct{}, tool.Call) (tool.Result, error) { return run(), nil })
		call, ended := Call{Call: llm.Call{Name: "write", Arguments: []byte("{}")}}, make(chan tool.Result)
		call.Bind([]tool.Tool{odd})
		call.Start(t.Context(), Hooks{Allow: func(context.Context) error { return nil }, OnEnd: func(end End) { ended <- end.Result }})
		result := <-ended
		if len(result.Content) != 1 || !strings.Contains(result.Content[0].Text, want) || result.Details != nil {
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
