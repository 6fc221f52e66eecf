package journal_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm/llmtest"
)

func ExampleOpenFile() {
	ctx := context.Background()
	folder, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(folder)

	for range 2 { // as if the program ran twice
		file, err := journal.OpenFile(filepath.Join(folder, "session.jsonl"))
		if err != nil {
			log.Fatal(err)
		}
		s, err := midturn.Open(ctx, midturn.Config{Model: llmtest.Script(), Journal: file})
		if err != nil {
			log.Fatal(err)
		}
		_, _ = s.FollowUp(ctx, midturn.Input{Text: "Remember me."})
		fmt.Println(len(s.Queue()), "queued")
		_ = s.Close() // closes the file too
	}
	// Output:
	// 1 queued
	// 2 queued
}
