package acp

import (
	"context"
	"errors"

	"github.com/midturn/midturn"
)

type steered struct {
	Outcome string `json:"outcome"`
	Reason  string `json:"reason,omitzero"`
}

func (s *session) steer(ctx context.Context, r request) error {
	in, p, err := s.readInput(r, midturn.AsSteer)
	if err != nil {
		return err
	}
	idleBehavior := p.Meta.Steering.IdleBehavior
	if idleBehavior != nil && *idleBehavior != "promptRequired" {
		return errorf(invalidParams, `"idleBehavior" must be "promptRequired", or left out`)
	}
	if own, _ := builtin(in.Text); own != "" {
		return errorf(invalidParams, "/%s is a command, which cannot steer: send it as a prompt", own)
	}
	outcome, err := s.sendSteer(ctx, r, in, idleBehavior == nil)
	s.conn.respond(r.id, outcome, err)
	return nil
}

func (s *session) sendSteer(ctx context.Context, r request, in midturn.Input, mayStart bool) (steered, error) {
	notTaken := steered{"promptRequired", "noRunningTurn"}
	idle := !s.State().Running && !r.ticket.Waiting() // a prompt before it may still be on its way in
	send := s.Steer
	if mayStart {
		send = s.Send
	} else if idle {
		return notTaken, nil
	}
	switch receipt, err := send(r.ticket.In(ctx), in); {
	case err != nil:
		return steered{}, err
	case receipt.State == midturn.InputReturned: // a cancel has passed it, and shown it
		return steered{Outcome: "failed"}, nil
	case receipt.Held && !mayStart: // the run has just ended
		if _, err := s.Remove(ctx, in.ID); err != nil && !errors.Is(err, midturn.ErrNotQueued) {
			return steered{}, err
		}
		return notTaken, nil
	case receipt.Disposition == midturn.Started, idle && receipt.Disposition == midturn.Queued: // behind held ones
		return steered{Outcome: "startedNewTurn"}, nil
	}
	return steered{Outcome: "injected"}, nil
}
