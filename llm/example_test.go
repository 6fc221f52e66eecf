package llm_test

import (
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/llm"
)

// shouter is a whole Model: it repeats the last message, loudly.
type shouter struct{}

func (shouter) Info() llm.Info { return llm.Info{Provider: "example", ID: "shouter"} }

func (shouter) Stream(_ context.Context, req *llm.Request) iter.Seq2[llm.Chunk, error] {
	return func(yield func(llm.Chunk, error) bool) {
		last := req.Messages[len(req.Messages)-1]
		yield(llm.Chunk{Type: llm.TextBlock, Text: strings.ToUpper(last.Text()), Stop: llm.StopDone}, nil)
	}
}

func ExampleModel() {
	ctx := context.Background()
	s, _ := midturn.Open(ctx, midturn.Config{Model: shouter{}})
	defer s.Close()

	receipt, _ := s.Send(ctx, midturn.Input{Text: "hello"})
	answer, _ := receipt.Wait(ctx)
	fmt.Println(answer.Text())
	// Output: HELLO
}
