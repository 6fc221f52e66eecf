package main

import (
	"context"
	"errors"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/agent"
	"github.com/midturn/midturn/internal/app"
)

// interact opens the terminal UI on a session, with these prompts and a hint on what to try.
func interact(ctx context.Context, opts agent.Options, target app.Target, _ []midturn.Input, _ string) error {
	a, err := open(ctx, opts, target)
	if err != nil {
		return err
	}
	defer listenForSenders(a, opts.Warn)()
	return errors.Join(usage("this build has no terminal UI: use -p or --mode rpc"), a.Close())
}
