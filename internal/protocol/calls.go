package protocol

import (
	"cmp"
	"context"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/internal/wire"
)

func getCalls(_ context.Context, s *midturn.Session, _ Request) (wire.Calls, error) {
	return wire.FromCalls(s.Calls()), nil
}

func background(ctx context.Context, s *midturn.Session, r Request) (wire.Calls, error) {
	makeJobs := s.Background
	if r.Detach {
		makeJobs = s.Detach
	}
	jobs, err := makeJobs(ctx, r.ToolCallID)
	return wire.FromCalls(jobs), err
}

func cancelCall(ctx context.Context, s *midturn.Session, r Request) error {
	if r.ToolCallID == "" {
		return wire.Invalidf(`cancel_call needs a "toolCallId"`)
	}
	return private.Of(s).CancelCallAt(ctx, r.Ticket, r.ToolCallID)
}

func aside(ctx context.Context, s *midturn.Session, r Request) (wire.Aside, error) {
	reply, err := private.Of(s).AsideAt(ctx, r.Ticket, *cmp.Or(r.Message, new(string)))
	if err != nil {
		return wire.Aside{}, err
	}
	return wire.Aside{Text: reply.Text(), Usage: pijson.FromUsage(reply.Usage)}, nil
}
