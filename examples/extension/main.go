// Extension adds an input handler, a command, a tool and a guard to a session.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/tool"
)

type deployArgs struct {
	Target string `json:"target" jsonschema:"staging or production"`
}

var deployer = midturn.Extension{
	Name: "deployer",

	OnInput: func(_ context.Context, _ *midturn.Session, in midturn.Input) (midturn.Decision, error) {
		switch {
		case in.Source == "ci" && strings.HasPrefix(in.Text, "ok"):
			return midturn.Consume(), nil // not worth the model's time
		case in.Text == "ship":
			in.Text = "Deploy to production, or else to staging."
			return midturn.Rewrite(in), nil
		}
		return midturn.Pass(), nil
	},

	// A command runs at once, also while the agent is busy, and never reaches the model.
	Commands: []midturn.Command{{
		Name: "size", Description: "Count the messages",
		Run: func(_ context.Context, s *midturn.Session, _ string) error {
			s.Notify(midturn.Notice{Source: "deployer", Text: fmt.Sprint(s.State().Messages, " messages")})
			return nil
		},
	}},

	Tools: []tool.Tool{tool.Func("deploy", "Deploys the project.", func(_ context.Context, args deployArgs) (string, error) {
		return "deployed to " + args.Target, nil
	})},

	BeforeCall: func(_ context.Context, _ *midturn.Session, call llm.Call) error {
		if call.Name == "deploy" && strings.Contains(string(call.Arguments), "production") {
			return errors.New("production is frozen")
		}
		return nil
	},
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	model := llmtest.Script(
		llmtest.Use("deploy", `{"target":"production"}`),
		llmtest.Use("deploy", `{"target":"staging"}`),
		llmtest.Say("It is on staging."),
	)
	s, err := midturn.Open(ctx, midturn.Config{Model: model, Extensions: []midturn.Extension{deployer}})
	if err != nil {
		return err
	}
	defer s.Close()
	s.Subscribe(show)

	for _, in := range []midturn.Input{{Text: "ok  all tests pass", Source: "ci"}, {Text: "ship"}, {Text: "/size"}} {
		if _, err := s.Prompt(ctx, in); err != nil {
			return err
		}
	}
	return nil
}

func show(event midturn.Event) {
	switch e := event.(type) {
	case midturn.InputUpdate:
		fmt.Println("an input is", e.State)
	case midturn.MessageEnd:
		if text := e.Message.Text(); text != "" {
			fmt.Printf("  %s: %s\n", e.Message.Role, text)
		}
	case midturn.Notice:
		fmt.Printf("  %s: %s\n", e.Source, e.Text)
	}
}
