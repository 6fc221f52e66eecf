// Busy shows why a busy agent refuses a plain prompt, and the two ways to fix that.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	finish := make(chan struct{}) // the model is busy until this is closed
	model := &llmtest.Model{Respond: func(_ context.Context, req *llm.Request) llmtest.Reply {
		return llmtest.Reply{Text: fmt.Sprint("delivered ", llmtest.Heard(req)), Until: finish}
	}}
	s, err := midturn.Open(ctx, midturn.Config{Model: model})
	if err != nil {
		return err
	}
	defer s.Close()
	if _, err := s.Send(ctx, midturn.Input{Text: "Port the parser."}); err != nil {
		return err
	}

	// Is this for now, or for afterwards? The session does not guess.
	if _, err := s.Send(ctx, midturn.Input{Text: "Keep the old names."}); errors.Is(err, midturn.ErrBusy) {
		fmt.Println("refused:", err)
	}

	// Give the prompt a behavior. It starts a run or joins one, so it is right in either case.
	steer, err := s.Send(ctx, midturn.Input{Text: "Keep the old names.", Behavior: midturn.AsSteer})
	if err != nil {
		return err
	}
	// Or name the queue, with Steer or FollowUp. Those never start a run.
	followUp, err := s.FollowUp(ctx, midturn.Input{Text: "Then write the tests."})
	if err != nil {
		return err
	}

	close(finish)
	for _, receipt := range []midturn.Receipt{steer, followUp} {
		answer, err := receipt.Wait(ctx)
		if err != nil {
			return err
		}
		fmt.Printf("%s, then: %s\n", receipt.Disposition, answer.Text())
	}
	return nil
}
