package midturn_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/tool"
)

// echo returns a model that says what it heard. Its replies stay open until proceed is closed.
func echo(proceed <-chan struct{}) llm.Model {
	return &llmtest.Model{Respond: func(_ context.Context, req *llm.Request) llmtest.Reply {
		return llmtest.Reply{Text: fmt.Sprint("heard ", llmtest.Heard(req)), Until: proceed}
	}}
}

func Example() {
	ctx, proceed := context.Background(), make(chan struct{})
	s, err := midturn.Open(ctx, midturn.Config{Model: echo(proceed)})
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()
	s.Subscribe(func(e midturn.Event) {
		if end, ok := e.(midturn.TurnEnd); ok {
			fmt.Println(end.Reply.Text())
		}
	})

	for _, in := range []midturn.Input{
		{Text: "Read go.mod."},
		{Text: "Then summarize both.", Behavior: midturn.AsFollowUp},
		{Text: "Read go.sum too.", Behavior: midturn.AsSteer},
	} {
		if _, err := s.Send(ctx, in); err != nil {
			log.Fatal(err)
		}
	}
	close(proceed)
	if err := s.WaitIdle(ctx); err != nil {
		log.Fatal(err)
	}
	// Output:
	// heard [Read go.mod.]
	// heard [Read go.sum too.]
	// heard [Then summarize both.]
}

func ExampleSession_Send() {
	ctx := context.Background()
	s, _ := midturn.Open(ctx, midturn.Config{Model: echo(make(chan struct{}))})
	defer s.Close()

	receipt, _ := s.Send(ctx, midturn.Input{Text: "Fix the build."})
	fmt.Println(receipt.Disposition)

	_, err := s.Send(ctx, midturn.Input{Text: "Leave the tests alone."})
	fmt.Println(errors.Is(err, midturn.ErrBusy))

	receipt, _ = s.Send(ctx, midturn.Input{Text: "Leave the tests alone.", Behavior: midturn.AsSteer})
	fmt.Println(receipt.Disposition)
	// Output:
	// started
	// true
	// queued
}

func ExampleSession_Stop() {
	ctx := context.Background()
	s, _ := midturn.Open(ctx, midturn.Config{Model: echo(make(chan struct{}))})
	defer s.Close()
	_, _ = s.Send(ctx, midturn.Input{Text: "Fix the build."})
	_, _ = s.FollowUp(ctx, midturn.Input{Text: "Then commit."})

	unsent, _ := s.Stop(ctx)
	fmt.Println(s.State().Stopped, "with", unsent[0].Typed)
	// Output: aborted with Then commit.
}

func ExampleSession_Edit() {
	ctx := context.Background()
	s, _ := midturn.Open(ctx, midturn.Config{Model: echo(nil)})
	defer s.Close()
	_, _ = s.FollowUp(ctx, midturn.Input{ID: "a", Text: "Commit."})
	_, _ = s.FollowUp(ctx, midturn.Input{ID: "b", Text: "Run a test."})

	_, _ = s.Edit(ctx, "b", midturn.Change{Text: new("Run the tests."), Before: "a"})
	for _, in := range s.Queue() {
		fmt.Println(in.Text)
	}
	// Output:
	// Run the tests.
	// Commit.
}

func ExampleSession_Watch() {
	ctx := context.Background()
	s, _ := midturn.Open(ctx, midturn.Config{Model: echo(nil)})
	defer s.Close()

	_, events := s.Watch(ctx)
	_, _ = s.Send(ctx, midturn.Input{Text: "Hello."})
	for event, err := range events {
		if err != nil {
			log.Fatal(err)
		}
		switch e := event.(type) {
		case midturn.TextDelta:
			fmt.Print(e.Text)
		case midturn.Settled:
			return
		}
	}
	// Output: heard [Hello.]
}

// A queue outlives its process. Resending an input counts once, and gives a new receipt to wait on.
func ExampleReceipt_Wait() {
	ctx := context.Background()
	config := midturn.Config{Model: echo(nil), Journal: &journal.Memory{}} // or journal.OpenFile
	question := midturn.Input{ID: "message-17", Text: "Is it green?"}

	s, _ := midturn.Open(ctx, config)
	_, _ = s.FollowUp(ctx, question)
	_ = s.Close()

	s, _ = midturn.Open(ctx, config)
	defer s.Close()
	receipt, _ := s.FollowUp(ctx, question)
	_ = s.Resume(ctx)
	answer, _ := receipt.Wait(ctx)
	fmt.Println(receipt.Duplicate, answer.Text(), answer.InReplyTo)
	// Output: true heard [Is it green?] [message-17]
}

func ExampleExtension() {
	ctx := context.Background()
	polite := midturn.Extension{
		Name: "polite",
		OnInput: func(_ context.Context, _ *midturn.Session, in midturn.Input) (midturn.Decision, error) {
			in.Text += ", please"
			return midturn.Rewrite(in), nil
		},
	}
	s, _ := midturn.Open(ctx, midturn.Config{Model: echo(nil), Extensions: []midturn.Extension{polite}})
	defer s.Close()

	receipt, _ := s.Send(ctx, midturn.Input{Text: "Fix the build"})
	answer, _ := receipt.Wait(ctx)
	fmt.Println(answer.Text())
	// Output: heard [Fix the build, please]
}

// The lead hands a question to a sub-agent, which the user steers while it works.
func ExampleDelegate() {
	ctx := context.Background()
	working, proceed := make(chan struct{}), make(chan struct{})
	search := tool.Func("search", "Searches the web.", func(context.Context, struct{}) (string, error) {
		close(working)
		<-proceed
		return "Lyon, Nice, Turin", nil
	})
	research := midturn.Delegate("research", "Has a researcher answer one question.", midturn.Config{
		System: "Answer in one line.",
		Tools:  []tool.Tool{search},
		Model:  llmtest.Script(llmtest.Use("search", "{}"), llmtest.Say("Turin.")),
	})
	lead := llmtest.Script(llmtest.Use("research", `{"description":"Cities","prompt":"Find a city near the Alps."}`), llmtest.Say("Go to Turin."))
	s, _ := midturn.Open(ctx, midturn.Config{Model: lead, Tools: []tool.Tool{research}})
	defer s.Close()

	receipt, _ := s.Send(ctx, midturn.Input{Text: "Plan a trip."})
	<-working
	listed := s.Children()[0]
	fmt.Println(listed.Description, "is", listed.State)

	inUse, release := context.WithCancel(ctx)
	defer release()
	child, _ := s.Child(inUse, listed.SessionID)
	steer, _ := child.Steer(ctx, midturn.Input{Text: "Only in Italy."})
	close(proceed)

	report, _ := steer.Wait(ctx)
	answer, _ := receipt.Wait(ctx)
	fmt.Println(report.Text())
	fmt.Println(answer.Text())
	// Output:
	// Cities is running
	// Turin.
	// Go to Turin.
}
