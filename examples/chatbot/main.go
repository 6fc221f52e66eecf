// Chatbot puts each answer under the message that asked for it, also when the
// chat service delivers a message twice, and when the bot restarts in between.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
)

// message is what the chat service delivers, and delivers again until it has an answer.
type message struct{ id, text string }

// bot is one chat thread.
type bot struct{ session *midturn.Session }

func openBot(ctx context.Context, path string, model llm.Model) (bot, error) {
	file, err := journal.OpenFile(path)
	if err != nil {
		return bot{}, err
	}
	s, err := midturn.Open(ctx, midturn.Config{Model: model, Journal: file})
	if err != nil {
		return bot{}, err
	}
	// What a restart cut off is held until the host says to go on.
	return bot{s}, s.Resume(ctx)
}

// receive uses the message's id as the input's, so a second delivery changes
// nothing. With a behavior, the input starts a run or joins one.
func (b bot) receive(ctx context.Context, m message) (midturn.Receipt, error) {
	return b.session.Send(ctx, midturn.Input{ID: m.id, Text: m.text, Behavior: midturn.AsFollowUp, Source: "chat"})
}

// answer would run on a goroutine for each message, and post to the chat.
func (b bot) answer(ctx context.Context, receipt midturn.Receipt) error {
	reply, err := receipt.Wait(ctx)
	if err == nil {
		fmt.Printf("under %s (seen before: %t): %s\n", receipt.ID, receipt.Duplicate, reply.Text())
	}
	return err
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	folder, err := os.MkdirTemp("", "chatbot")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, "thread.jsonl")
	messages := []message{{"m1", "Is main green?"}, {"m2", "Who broke it?"}, {"m3", "Is main green?"}}

	// The bot takes two messages, and goes down before it has answered either.
	b, err := openBot(ctx, path, llmtest.Script(llmtest.Reply{Until: make(chan struct{})}))
	if err != nil {
		return err
	}
	for _, m := range messages[:2] {
		if _, err := b.receive(ctx, m); err != nil {
			return err
		}
	}
	if err := b.session.Close(); err != nil {
		return err
	}

	// It comes back. The service delivers both again, and a new one with the words of the first.
	b, err = openBot(ctx, path, llmtest.Script(llmtest.Say("No."), llmtest.Say("The last merge."), llmtest.Say("It is now.")))
	if err != nil {
		return err
	}
	defer b.session.Close()
	for _, m := range messages {
		receipt, err := b.receive(ctx, m)
		if err != nil {
			return err
		}
		if err := b.answer(ctx, receipt); err != nil {
			return err
		}
	}
	return nil
}
