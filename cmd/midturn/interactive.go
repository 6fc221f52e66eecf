package main

import (
	"context"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/frontend/tui"
	"github.com/midturn/midturn/internal/workspace"
)

// interact opens the terminal UI on a session, with these prompts and a hint on what to try.
func interact(ctx context.Context, opts workspace.Options, target app.Target, prompts []midturn.Input, hint string) error {
	// A line on standard error would land in the middle of the UI, so the UI shows the warnings.
	warnings := make(chan string, 1000)
	opts.Warn = func(line string) {
		select {
		case warnings <- line:
		default:
			warn(line)
		}
	}
	defer func() {
		for len(warnings) > 0 {
			warn(<-warnings)
		}
	}()
	a, err := app.Launch(ctx, opts, target)
	if err != nil {
		return err
	}
	defer listenForSenders(a, opts.Warn)()
	return tui.Run(ctx, a, tui.Options{Inputs: prompts, Hint: hint, Warnings: warnings})
}
