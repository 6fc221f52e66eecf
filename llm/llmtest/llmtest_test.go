package llmtest_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/tool"
)

func ExampleScript() {
	ctx := context.Background()
	clock := tool.Func("clock", "Tells the time.", func(context.Context, struct{}) (string, error) { return "noon", nil })
	model := llmtest.Script(llmtest.Use("clock", "{}"), llmtest.Say("Time for lunch."))

	s, _ := midturn.Open(ctx, midturn.Config{Model: model, Tools: []tool.Tool{clock}})
	defer s.Close()
	receipt, _ := s.Send(ctx, midturn.Input{Text: "What time is it?"})
	answer, _ := receipt.Wait(ctx)

	fmt.Println(model.Requests()[1].Messages[2].Text())
	fmt.Println(answer.Text())
	// Output:
	// noon
	// Time for lunch.
}

func TestCheckRejectsWhatProvidersReject(t *testing.T) {
	call := func(id, arguments string) llm.Block {
		return llm.Block{Type: llm.CallBlock, Call: &llm.Call{ID: id, Arguments: []byte(arguments)}}
	}
	messages := map[rune]*llm.Message{
		'u': {Role: llm.User, Content: llm.Text("hi")},
		't': {Role: llm.Assistant, Content: llm.Text("hello")},
		'e': {Role: llm.Assistant, Content: []llm.Block{{Type: llm.ThinkingBlock, Text: "hm"}}},
		'c': {Role: llm.Assistant, Content: []llm.Block{call("1", "{}"), call("2", "{}")}},
		'x': {Role: llm.Assistant, Content: []llm.Block{call("1", `{"cut`)}},
		'1': {Role: llm.ToolResult, CallID: "1"},
		'2': {Role: llm.ToolResult, CallID: "2"},
	}
	for shape, valid := range map[string]bool{
		"u": true, "uutu": true, "uc12": true, "uc12u": true,
		"": false, "ut": false, "ueu": false, "uc1": false, "uc21": false, "uc1u2": false, "u1": false, "ux1": false,
	} {
		var req llm.Request
		for _, letter := range shape {
			req.Messages = append(req.Messages, messages[letter])
		}
		if err := llmtest.Check(&req); (err == nil) != valid {
			t.Errorf("%q: error = %v", shape, err)
		}
	}
}
