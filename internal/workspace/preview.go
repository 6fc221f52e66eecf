package workspace

import (
	"context"
	"slices"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/core/refusal"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/wire"
)

// Preview returns the diff that one of a session's calls would make once it is approved, in the folder of the agent that asks.
// It reads no file for any other call, which the rules may be about to deny.
func (w *Workspace) Preview(ctx context.Context, s *midturn.Session, call midturn.RunningCall) (string, error) {
	if call.Ask == nil || call.Ask.Kind != midturn.ForApproval {
		return "", nil
	}
	if call.SessionID != "" {
		ctx, release := context.WithCancel(ctx)
		defer release()
		child, err := s.Child(ctx, call.SessionID)
		if err != nil {
			return "", err
		}
		s = child
	}
	files := w.Files
	files.Dir = private.Of(s).Dir()
	return files.Preview(call.Call)
}

type preview struct {
	Diff string `json:"diff,omitzero"`
	// Error says why there is no diff.
	Error string `json:"error,omitzero"`
}

func (w *Workspace) previewCall(ctx context.Context, s protocol.Session, r protocol.Request) (preview, error) {
	if r.ToolCallID == "" {
		return preview{}, wire.Invalidf(`preview_call needs a "toolCallId"`)
	}
	calls := s.Calls()
	i := slices.IndexFunc(calls, func(c midturn.RunningCall) bool { return c.Call.ID == r.ToolCallID && c.Ask != nil })
	if i < 0 {
		return preview{}, refusal.Newf(midturn.ErrNotOpen, "no call with the id %.200q asks: see get_calls", r.ToolCallID)
	}
	diff, err := w.Preview(ctx, s.Session, calls[i])
	if err != nil {
		return preview{Error: err.Error()}, nil //nolint:nilerr // it is the answer
	}
	return preview{Diff: diff}, nil
}
