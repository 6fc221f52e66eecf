// Steer is a host that prompts, steers, follows up, and takes back what was never delivered.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/tool"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	// A build that takes as long as we need to get some words in.
	building, finish := make(chan struct{}), make(chan struct{})
	build := tool.Func("build", "Builds the project.", func(context.Context, struct{}) (string, error) {
		close(building)
		<-finish
		return "2 errors", nil
	})
	model := llmtest.Script( // a real host would use one of the providers under llm/
		llmtest.Use("build", "{}"),
		llmtest.Say("I fixed both, and left the tests alone."),
		llmtest.Say("Summary: two missing imports."),
	)
	s, err := midturn.Open(ctx, midturn.Config{Model: model, Tools: []tool.Tool{build}})
	if err != nil {
		return err
	}
	defer s.Close()
	unsubscribe := s.Subscribe(show)

	if _, err := s.Send(ctx, midturn.Input{Text: "Fix the build."}); err != nil {
		return err
	}
	<-building
	// The follow-up is sent first, and delivered last.
	if _, err := s.FollowUp(ctx, midturn.Input{Text: "Then summarize."}); err != nil {
		return err
	}
	if _, err := s.Steer(ctx, midturn.Input{Text: "Leave the tests alone."}); err != nil {
		return err
	}
	close(finish)
	if err := s.WaitIdle(ctx); err != nil {
		return err
	}
	unsubscribe()

	// Steer never starts a run, so one that comes too late is held for the next.
	late, err := s.Steer(ctx, midturn.Input{Text: "And use tabs."})
	if err != nil {
		return err
	}
	leftovers, err := s.Clear(ctx)
	for _, in := range leftovers {
		fmt.Printf("taken back (held: %t): %s\n", late.Held, in.Typed)
	}
	return err
}

func show(event midturn.Event) {
	if end, ok := event.(midturn.MessageEnd); ok && end.Message.Text() != "" {
		who := map[llm.Role]string{llm.User: "user", llm.Assistant: "model", llm.ToolResult: "tool"}
		fmt.Printf("%s: %s\n", who[end.Message.Role], end.Message.Text())
	}
}
