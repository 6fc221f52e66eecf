package anthropic_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/anthropic"
)

func Example() {
	ctx := context.Background()
	model := anthropic.New(anthropic.Config{
		Info: llm.Info{
			ID: "claude-sonnet-5", ContextWindow: 1_000_000,
			ThinkingLevels: []llm.Thinking{llm.ThinkingOff, llm.ThinkingLow, llm.ThinkingHigh},
		},
		APIKey: os.Getenv("ANTHROPIC_API_KEY"),
	})
	s, err := midturn.Open(ctx, midturn.Config{Model: model, Thinking: llm.ThinkingLow})
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()
	fmt.Println(s.State().Model.API)
	// Output: anthropic-messages
}
