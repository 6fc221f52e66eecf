package protocol

import (
	"context"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/wire"
)

func accept(send func(Session, context.Context, midturn.Input) (midturn.Receipt, error)) Operation {
	return Shows(func(ctx context.Context, s Session, r Request) (midturn.Receipt, error) {
		in, err := r.Input()
		if err != nil {
			return midturn.Receipt{}, err
		}
		return send(s, r.Ticket.In(ctx), in)
	}, wire.FromReceipt)
}

// onInput makes an operation on the input that the command names. Its result is a list of that one.
func onInput(do answer[midturn.Accepted]) Operation {
	return Shows(func(ctx context.Context, s Session, r Request) ([]midturn.Accepted, error) {
		if r.InputID == "" {
			return nil, wire.Invalidf(`%s needs an "inputId"`, r.Type)
		}
		in, err := do(ctx, s, r)
		if in.ID == "" {
			return nil, err
		}
		return []midturn.Accepted{in}, err
	}, wire.FromInputs)
}

// getInput has no input, and no error, for an id that the session does not know.
func getInput(ctx context.Context, s Session, r Request) (midturn.Accepted, error) {
	in, _, err := private.Of(s).LookupWhole(ctx, r.InputID)
	return in, err
}

func editInput(ctx context.Context, s Session, r Request) (midturn.Accepted, error) {
	change := midturn.Change{Text: r.Message, Behavior: midturn.Behavior(r.Behavior), Before: r.Before}
	if r.Images != nil {
		images, err := wire.ToImages(*r.Images)
		if err != nil {
			return midturn.Accepted{}, err
		}
		change.Images = &images
	}
	if r.Files != nil {
		files, err := wire.ToFiles(*r.Files)
		if err != nil {
			return midturn.Accepted{}, err
		}
		change.Files = &files
	}
	return s.Edit(r.Ticket.In(ctx), r.InputID, change)
}

func removeInput(ctx context.Context, s Session, r Request) (midturn.Accepted, error) {
	return s.Remove(ctx, r.InputID)
}

func takeBackInput(ctx context.Context, s Session, r Request) (midturn.Accepted, error) {
	return private.Of(s).TakeBack(ctx, r.InputID)
}

func clearQueue(ctx context.Context, s Session, r Request) ([]midturn.Accepted, error) {
	if r.Queue == "" {
		return s.Clear(ctx)
	}
	return s.Clear(ctx, midturn.Queue(r.Queue))
}
