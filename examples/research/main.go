// Research hands three questions to sub-agents. One of them waits for a person's approval,
// also while the host is down, and is steered meanwhile. The other two are not run again.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

type study struct {
	Title string `json:"title"`
}

func buy(_ context.Context, s study) (string, error) {
	fmt.Println("bought:", s.Title)
	return "A heat pump costs 9,000 euros.", nil
}

// guard is the lead's hook, and so holds for its children too.
func guard(_ context.Context, _ *midturn.Session, call llm.Call) error {
	if call.Name == "buy" {
		return midturn.NeedApproval("Buy " + string(call.Arguments) + "?")
	}
	return nil
}

func open(ctx context.Context, path string) (*midturn.Session, error) {
	file, err := journal.OpenFile(path) // it keeps the children's files in a folder beside its own
	if err != nil {
		return nil, err
	}
	research := midturn.Delegate("research", "Has a researcher answer one question.", midturn.Config{
		System: "Answer the question from studies, in one line.",
		Tools:  []tool.Tool{tool.Func("buy", "Buys a study, and reads it.", buy)},
		Model:  researcherModel(), // without one, it has the lead's
	})
	return midturn.Open(ctx, midturn.Config{
		Model:      leadModel(),
		Tools:      []tool.Tool{research},
		Extensions: []midturn.Extension{{Name: "purchases", BeforeCall: guard}},
		Journal:    file,
	})
}

var question = midturn.Input{ID: "question-1", Text: "Should I get a heat pump?"}

// begin is the host's first life, which ends when only the approval is left.
func begin(ctx context.Context, path string) error {
	s, err := open(ctx, path)
	if err != nil {
		return err
	}
	defer s.Close()
	_, events := s.Watch(ctx)
	if _, err := s.Send(ctx, question); err != nil {
		return err
	}
	for _, err := range events {
		if state := s.State(); err != nil || state.Waiting {
			return err
		} else if !state.Running {
			return errors.Join(errors.New("the run ended without asking"), state.Err)
		}
	}
	return midturn.ErrClosed
}

// finish is its second life, a minute or a week later.
func finish(ctx context.Context, path string) error {
	s, err := open(ctx, path)
	if err != nil {
		return err
	}
	defer s.Close()
	fmt.Println("restarted, with these children:")
	for _, child := range s.Children() {
		fmt.Printf("  %s: %s\n", child.Description, child.State)
	}

	for _, call := range s.Calls() {
		if call.Ask == nil { // the lead's own call, which waits for its child
			continue
		}
		fmt.Println("asked:", call.Ask.Title)
		if err := steer(ctx, s, call.SessionID, "Count the grant too."); err != nil {
			return err
		}
		if _, err := s.Allow(ctx, call.Call.ID); err != nil { // a child's ask is also the lead's
			return err
		}
	}

	receipt, err := s.Send(ctx, question) // a known id changes nothing, and gives the receipt again
	if err != nil {
		return err
	}
	reply, err := receipt.Wait(ctx)
	if err != nil {
		return err
	}
	fmt.Println("lead:", reply.Text())
	return nil
}

// steer talks to one child, which is a session like any other.
func steer(ctx context.Context, lead *midturn.Session, childID, text string) error {
	ctx, release := context.WithCancel(ctx) // the child stays in memory until this ends
	defer release()
	child, err := lead.Child(ctx, childID)
	if err != nil {
		return err
	}
	_, err = child.Steer(ctx, midturn.Input{Text: text})
	return err
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	folder, err := os.MkdirTemp("", "research")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, "question.jsonl")
	if err := begin(ctx, path); err != nil {
		return err
	}
	return finish(ctx, path)
}
