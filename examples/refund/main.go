// Refund lets a large refund wait for a person's approval, also while the host is down.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/tool"
)

type refund struct {
	Order   string `json:"order"`
	Dollars int    `json:"dollars"`
}

// pay knows nothing of approval: it is entered only after that, and only once.
func pay(_ context.Context, r refund, _ tool.Call) (tool.Result, error) {
	fmt.Printf("paid: $%d for order %s\n", r.Dollars, r.Order)
	return tool.Text("refunded"), nil
}

func guard(_ context.Context, _ *midturn.Session, call llm.Call) error {
	if call.Name != "refund" {
		return nil
	}
	var r refund
	if err := json.Unmarshal(call.Arguments, &r); err != nil {
		return err
	}
	if r.Dollars > 100 {
		return midturn.NeedApproval(fmt.Sprintf("Refund $%d for order %s?", r.Dollars, r.Order))
	}
	return nil
}

func open(ctx context.Context, path string, model llm.Model) (*midturn.Session, error) {
	file, err := journal.OpenFile(path)
	if err != nil {
		return nil, err
	}
	refunds := midturn.Extension{Name: "refunds", Tools: []tool.Tool{tool.New("refund", "Pays a customer back.", pay)}, BeforeCall: guard}
	return midturn.Open(ctx, midturn.Config{Model: model, Journal: file, Extensions: []midturn.Extension{refunds}})
}

var ticket = midturn.Input{ID: "ticket-7", Text: "Order A17 arrived broken."}

// takeTicket is the host's first life, which ends with the ask open. It returns the call's id.
func takeTicket(ctx context.Context, path string) (string, error) {
	s, err := open(ctx, path, llmtest.Script(llmtest.Use("refund", `{"order":"A17","dollars":250}`)))
	if err != nil {
		return "", err
	}
	defer s.Close()
	_, events := s.Watch(ctx)
	if _, err := s.Send(ctx, ticket); err != nil {
		return "", err
	}
	for event, err := range events {
		if err != nil {
			return "", err
		}
		switch e := event.(type) {
		case midturn.CallUpdate:
			if e.Ask != nil { // it is on disk by now, so this is the time to tell a person
				fmt.Println("asked:", e.Ask.Title)
				return e.Call.ID, nil
			}
		case midturn.Settled:
			return "", errors.New("the run ended without asking")
		}
	}
	return "", midturn.ErrClosed
}

// approve is its second life, a minute or a week later.
func approve(ctx context.Context, path, callID string) error {
	s, err := open(ctx, path, llmtest.Script(llmtest.Say("Your $250 is on its way.")))
	if err != nil {
		return err
	}
	defer s.Close()
	fmt.Println("restarted, and still waiting:", s.State().Waiting)

	if _, err := s.Allow(ctx, callID); err != nil {
		return err
	}
	receipt, err := s.Send(ctx, ticket) // a known id changes nothing, and gives the receipt again
	if err != nil {
		return err
	}
	reply, err := receipt.Wait(ctx)
	if err != nil {
		return err
	}
	fmt.Println("model:", reply.Text())

	duplicate, err := s.Allow(ctx, callID)
	fmt.Println("a second click is a duplicate:", duplicate)
	return err
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	folder, err := os.MkdirTemp("", "refund")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, "ticket.jsonl")
	callID, err := takeTicket(ctx, path)
	if err != nil {
		return err
	}
	return approve(ctx, path, callID)
}
