package socket

import (
	"context"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/internal/workspace/sandbox"
)

var (
	errOnlySends = wire.Refusef(wire.Forbidden, "a command in the sandbox can only send input, and only to its own session")
	errStranger  = wire.Refusef(wire.Forbidden, "the agent cannot tell that the sender is outside the sandbox: send as its user and group, and from its container")
)

// confined is what a socket offers to a command in the sandbox. It embeds nothing, so that it gains no method by accident.
type confined struct {
	offer offer
	mark  sandbox.Mark
}

// List describes the command's own session, which may be a sub-agent's.
func (c confined) List(ctx context.Context, _ wire.Page) (wire.Listing, error) {
	roots, err := c.offer.List(ctx, wire.Page{})
	if err != nil {
		return wire.Listing{}, err
	}
	for _, root := range roots.Sessions {
		if own, found := c.ownIn(root.ID); found {
			return wire.Listing{Sessions: []wire.Description{own}}, nil
		}
	}
	return wire.Listing{}, c.refusal()
}

// ownIn searches a session and those below it that have not ended.
func (c confined) ownIn(id string) (_ wire.Description, found bool) {
	s, release, err := c.offer.Local(id)
	if err != nil { // it has just gone
		return wire.Description{}, false
	}
	defer release()
	if sandbox.MarkFor(id) == c.mark {
		return s.Describe(), true
	}
	for _, below := range s.Children() {
		if below.State == midturn.ChildEnded {
			continue
		}
		if own, found := c.ownIn(below.SessionID); found {
			return own, true
		}
	}
	return wire.Description{}, false
}

// Do takes an input for the command's own session, as the agent's whatever it says.
func (c confined) Do(ctx context.Context, id string, r protocol.Request) (protocol.Result, error) {
	switch {
	case sandbox.MarkFor(id) != c.mark || r.SessionID != nil || !protocol.Commands.Find(r.Type).Is(protocol.Sends):
		return nil, c.refusal()
	case midturn.Behavior(r.StreamingBehavior) == midturn.AsInterrupt: // which kills calls and withdraws asks
		return nil, wire.Refusef(wire.Forbidden, `a command in the sandbox cannot interrupt: send it as "now"`)
	}
	r.FromAgent = true
	return c.offer.Do(ctx, id, r)
}

func (c confined) refusal() error {
	if c.mark == 0 {
		return errStranger
	}
	return errOnlySends
}

func (c confined) Watch(context.Context, string, func(error)) (midturn.Snapshot, protocol.Events, error) {
	return midturn.Snapshot{}, nil, c.refusal()
}

func (c confined) Stream(context.Context, string, protocol.Client) error { return c.refusal() }

func (c confined) Create(context.Context, wire.Creation) (wire.Description, bool, error) {
	return wire.Description{}, false, c.refusal()
}

func (c confined) Delete(context.Context, string) ([]midturn.Accepted, error) {
	return nil, c.refusal()
}
