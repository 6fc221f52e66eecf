package main

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/frontend/demo"
	"github.com/midturn/midturn/internal/frontend/tui"
	"github.com/midturn/midturn/internal/workspace"
)

const demoHelp = `Usage: midturn demo

Runs a scripted model that reads this folder with the real tools, slowly enough
to talk to, and starts two sub-agents that you can steer. It needs no key, changes
no file and saves nothing. With no terminal it sends a follow-up, two steers and
a question of its own, and prints what happened.`

const demoHint = "This is a scripted model, with real read-only tools. While it works, type the name of a file and " +
	"press Enter to steer it there, or press Ctrl+Q to queue a follow-up. Ctrl+S is heard at once, even during a slow step."

// demoPace is the wait before each word: time enough to type a line.
const demoPace = 220 * time.Millisecond

// demoSlowStep is time enough to ask a question, and to read its answer.
const demoSlowStep = 20 * time.Second

func runDemo(ctx context.Context, args []string) error {
	if err := newFlagSet(demoHelp).parseBare("demo", args); err != nil {
		return err
	}
	return playDemo(ctx, nil)
}

// playDemo queues the prompts after the demo's own task, if there is a terminal.
func playDemo(ctx context.Context, prompts []midturn.Input) error {
	// An empty agent directory keeps the user's settings and extensions out of it.
	empty, err := os.MkdirTemp("", "midturn-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(empty)
	opts, target := workspace.Options{AgentDir: empty, Tools: demo.Tools(), Warn: warn}, app.Target{Unsaved: true}
	if onTerminal() {
		opts.Model, opts.Extensions = demo.Model(".", demoPace), []midturn.Extension{demo.SlowStep(".", demoSlowStep)}
		target.Listen = listenForSenders
		return interact(ctx, opts, target, tui.Options{Inputs: append([]midturn.Input{{Text: demo.Task}}, prompts...), Hint: demoHint})
	}
	player := &demo.Player{Dir: ".", Out: os.Stdout}
	opts.Model, opts.Extensions = demo.Model(".", 0), []midturn.Extension{player.Extension()}
	a, err := app.Launch(ctx, opts, target)
	if err != nil {
		return err
	}
	return errors.Join(player.Play(ctx, a.Current().Session.Session), a.Close())
}
