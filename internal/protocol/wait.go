package protocol

import (
	"context"
	"errors"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/wire"
)

// send does not wait. But only the first receipt of a command knows how that ended, so it passes that on.
func send(ctx context.Context, s Session, r Request) (sent wire.Sent, _ error) {
	in, err := r.Input()
	if err != nil {
		return sent, err
	}
	sent.Receipt, err = s.Send(context.WithoutCancel(ctx), in)
	if errors.Is(err, midturn.ErrBusy) { // whose own words name RPC's field
		return sent, wire.Refusef(wire.Busy, `the session is busy: say when it should get this, with a "behavior" of "steer", "followUp", "now" or "interrupt"`)
	}
	if err == nil && sent.Receipt.Disposition == midturn.Handled {
		_, sent.Err = sent.Receipt.Wait(ctx)
	}
	return sent, err
}

func receiptOf(sent wire.Sent) wire.Receipt { return wire.FromReceipt(sent.Receipt) }

// sendAndWait has the receipt even if the wait fails, since the input was accepted.
func sendAndWait(ctx context.Context, s Session, r Request) (wire.Sent, error) {
	sent, err := send(ctx, s, r)
	if err != nil {
		return sent, err
	}
	return s.await(ctx, sent.Receipt)
}

// wait is for an input that was sent earlier.
func wait(ctx context.Context, s Session, r Request) (wire.Sent, error) {
	if err := private.Of(s).Store.RecallInput(ctx, r.InputID); err != nil {
		return wire.Sent{}, err
	}
	receipt, known := private.Of(s).Receipt(r.InputID)
	if !known {
		return wire.Sent{}, NoSuchInput(r.InputID)
	}
	sent, err := s.await(ctx, receipt)
	if err == nil && sent.Answer == nil && sent.Why() == "" {
		err = sent.Err
	}
	return sent, err
}

// NoSuchInput refuses an unknown id.
func NoSuchInput(id string) error {
	return wire.Refusef(wire.NotFound, "no input of this session has the id %q", id)
}

// await waits for an input's answer, but not for a person.
func (s Session) await(ctx context.Context, receipt midturn.Receipt) (sent wire.Sent, _ error) {
	sent.Answer, sent.Err = private.Of(s).WaitUnless(ctx, receipt, wire.ErrWaiting)
	why := sent.Why()
	settled := sent.Err == nil || why == wire.Returned || why == wire.Handled
	switch {
	case errors.Is(sent.Err, midturn.ErrDeadlock):
		return sent, sent.Err
	case !settled && s.Leaving():
		return sent, wire.Refusef(wire.OutcomeUnknown, "the session is moving to another replica: send the input again under its id")
	case why == wire.Waiting:
		sent.Calls = s.Calls()
	}
	sent.Receipt = receipt
	now, _ := private.Of(s).Receipt(receipt.ID)
	sent.Receipt.State = now.State
	sent.Receipt.Held = sent.Receipt.State == midturn.InputQueued && why != wire.Waiting
	return sent, nil
}
