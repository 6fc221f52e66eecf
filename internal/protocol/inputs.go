package protocol

import (
	"context"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/wire"
)

func send(ctx context.Context, accept func(context.Context, midturn.Input) (midturn.Receipt, error), c *wire.Command) (wire.Receipt, error) {
	in, err := c.Input()
	if err != nil {
		return wire.Receipt{}, err
	}
	receipt, err := accept(ctx, in)
	return wire.FromReceipt(receipt), err
}

func needInputID(c *wire.Command) error {
	if c.InputID == "" {
		return wire.Invalidf(`%s needs an "inputId"`, c.Type)
	}
	return nil
}

// getInput answers with an empty list for an id that the session does not know.
func getInput(s *app.Session, c *wire.Command) (wire.Inputs, error) {
	if in, known := s.Lookup(c.InputID); known {
		return one(in, nil)
	}
	return wire.Inputs{}, needInputID(c)
}

func editInput(ctx context.Context, s *app.Session, c *wire.Command) (wire.Inputs, error) {
	if err := needInputID(c); err != nil {
		return wire.Inputs{}, err
	}
	change := midturn.Change{Text: c.Message, Behavior: midturn.Behavior(c.Behavior), Before: c.Before}
	if c.Images != nil {
		images, err := wire.ToImages(*c.Images)
		if err != nil {
			return wire.Inputs{}, err
		}
		change.Images = &images
	}
	return one(s.Edit(ctx, c.InputID, change))
}

func removeInput(ctx context.Context, s *app.Session, c *wire.Command) (wire.Inputs, error) {
	if err := needInputID(c); err != nil {
		return wire.Inputs{}, err
	}
	return one(s.Remove(ctx, c.InputID))
}

func one(in midturn.Accepted, err error) (wire.Inputs, error) {
	return wire.FromInputs([]midturn.Accepted{in}), err
}

func clearQueue(ctx context.Context, s *app.Session, c *wire.Command) (wire.Cleared, error) {
	if c.Queue == "" {
		return cleared(s.Clear(ctx))
	}
	return cleared(s.Clear(ctx, midturn.Queue(c.Queue)))
}

func cleared(inputs []midturn.Accepted, err error) (wire.Cleared, error) {
	return wire.FromCleared(inputs), err
}
