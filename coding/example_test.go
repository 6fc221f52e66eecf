package coding_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/coding"
	"github.com/midturn/midturn/llm/llmtest"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "project")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	// Leave out AgentDir and Model to use the user's own files and default model.
	s, err := coding.Open(ctx, coding.Options{
		Dir:      dir,
		AgentDir: filepath.Join(dir, "agent"),
		Model:    llmtest.Script(llmtest.Use("write", `{"path":"hello.txt","content":"Hello!"}`), llmtest.Say("It is written.")),
	})
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close() // also ends the user's extensions and MCP servers

	receipt, err := s.Send(ctx, midturn.Input{Text: "Write a greeting to hello.txt."})
	if err != nil {
		log.Fatal(err)
	}
	reply, err := receipt.Wait(ctx)
	if err != nil {
		log.Fatal(err)
	}
	greeting, _ := os.ReadFile(filepath.Join(dir, "hello.txt"))
	fmt.Println(reply.Text(), string(greeting))
	// Output: It is written. Hello!
}
