package openai_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/openai"
)

// A local server needs no key.
func ExampleNewChat() {
	model := openai.NewChat(openai.Config{
		Info: llm.Info{Provider: "ollama", ID: "qwen3", BaseURL: "http://localhost:11434/v1", TextOnly: true},
	})
	s, err := midturn.Open(context.Background(), midturn.Config{Model: model})
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()
	fmt.Println(s.State().Model.API)
	// Output: openai-completions
}

func ExampleNewResponses() {
	model := openai.NewResponses(openai.Config{
		Info:   llm.Info{ID: "gpt-5.4", ThinkingLevels: []llm.Thinking{llm.ThinkingLow, llm.ThinkingHigh}},
		APIKey: os.Getenv("OPENAI_API_KEY"),
	})
	fmt.Println(model.Info().BaseURL)
	// Output: https://api.openai.com/v1
}
