package protocol

import (
	"context"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/wire"
)

func accept(send func(*midturn.Session, context.Context, midturn.Input) (midturn.Receipt, error)) Operation {
	return Answers(func(ctx context.Context, s *midturn.Session, r Request) (wire.Receipt, error) {
		in, err := r.Input()
		if err != nil {
			return wire.Receipt{}, err
		}
		receipt, err := send(s, r.Ticket.In(ctx), in)
		return wire.FromReceipt(receipt), err
	})
}

func getQueue(_ context.Context, s *midturn.Session, _ Request) (wire.Inputs, error) {
	return wire.FromInputs(s.Queue()), nil
}

func needInputID(r Request) error {
	if r.InputID == "" {
		return wire.Invalidf(`%s needs an "inputId"`, r.Type)
	}
	return nil
}

// getInput answers with an empty list for an id that the session does not know.
func getInput(ctx context.Context, s *midturn.Session, r Request) (wire.Inputs, error) {
	if in, known, err := private.Of(s).LookupWhole(ctx, r.InputID); known {
		return one(in, err)
	}
	return wire.Inputs{}, needInputID(r)
}

func editInput(ctx context.Context, s *midturn.Session, r Request) (wire.Inputs, error) {
	if err := needInputID(r); err != nil {
		return wire.Inputs{}, err
	}
	change := midturn.Change{Text: r.Message, Behavior: midturn.Behavior(r.Behavior), Before: r.Before}
	if r.Images != nil {
		images, err := wire.ToImages(*r.Images)
		if err != nil {
			return wire.Inputs{}, err
		}
		change.Images = &images
	}
	return one(s.Edit(r.Ticket.In(ctx), r.InputID, change))
}

func removeInput(ctx context.Context, s *midturn.Session, r Request) (wire.Inputs, error) {
	if err := needInputID(r); err != nil {
		return wire.Inputs{}, err
	}
	return one(s.Remove(ctx, r.InputID))
}

func one(in midturn.Accepted, err error) (wire.Inputs, error) {
	return wire.FromInputs([]midturn.Accepted{in}), err
}

func clearQueue(ctx context.Context, s *midturn.Session, r Request) (wire.Cleared, error) {
	if r.Queue == "" {
		return cleared(s.Clear(ctx))
	}
	return cleared(s.Clear(ctx, midturn.Queue(r.Queue)))
}

func cleared(inputs []midturn.Accepted, err error) (wire.Cleared, error) {
	return wire.FromCleared(inputs), err
}
