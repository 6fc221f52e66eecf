package gemini_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/gemini"
)

func Example() {
	model := gemini.New(gemini.Config{
		Info:   llm.Info{ID: "gemini-3.5-flash", ContextWindow: 1 << 20},
		APIKey: os.Getenv("GEMINI_API_KEY"),
	})
	s, err := midturn.Open(context.Background(), midturn.Config{Model: model})
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()
	fmt.Println(s.State().Model.BaseURL)
	// Output: https://generativelanguage.googleapis.com/v1beta
}
