package protocol

import (
	"context"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/core/order"
	"github.com/midturn/midturn/internal/wire"
)

func compact(ctx context.Context, s *app.Session, c *wire.Command) (*wire.Compacted, error) {
	_, unticketed := order.Take(ctx) // the command keeps its place until the compaction has begun
	if err := s.Abort(unticketed); err != nil {
		return nil, err
	}
	result, err := s.Compact(ctx, c.CustomInstructions)
	return wire.FromCompacted(result), err
}

// abortRetry holds the queues, as any abort does: they are not spent on a provider that fails.
func abortRetry(ctx context.Context, s *app.Session) error {
	if !s.State().Retrying {
		return nil
	}
	return s.Abort(ctx)
}

type bashResult struct {
	Output         string `json:"output"`
	ExitCode       *int   `json:"exitCode,omitzero"`
	Cancelled      bool   `json:"cancelled"`
	Truncated      bool   `json:"truncated"`
	FullOutputPath string `json:"fullOutputPath,omitzero"`
	// FullOutputError says why a truncated output has no path.
	FullOutputError string `json:"fullOutputError,omitzero"`
}

func bash(ctx context.Context, a *app.App, c *wire.Command, emit Emit) (bashResult, error) {
	if c.Command == nil {
		return bashResult{}, wire.Invalidf(`bash needs a "command"`)
	}
	r, err := a.Bash(ctx, *c.Command, c.ExcludeFromContext, func(chunk string) { emit(wire.AppendBashOutput(nil, c.ID, chunk)) })
	out := bashResult{Output: r.Output, Cancelled: r.Cancelled, Truncated: r.Truncated, FullOutputPath: r.FullOutputPath}
	if !r.Cancelled {
		out.ExitCode = &r.ExitCode
	}
	if r.Truncated && r.FullOutputPath == "" {
		out.FullOutputError = r.Note
	}
	return out, err
}

type switchResult struct {
	Text      *string `json:"text,omitzero"`
	Cancelled bool    `json:"cancelled"`
	wire.Inputs
}

func switched(left []midturn.Accepted, err error) (switchResult, error) {
	return switchResult{Inputs: wire.FromInputs(left)}, err
}

func switchSession(ctx context.Context, a *app.App, c *wire.Command) (switchResult, error) {
	if c.SessionPath == "" {
		return switchResult{}, wire.Invalidf(`switch_session needs a "sessionPath"`)
	}
	return switched(a.SwitchOrBegin(ctx, c.SessionPath))
}

func fork(ctx context.Context, a *app.App, c *wire.Command) (switchResult, error) {
	text, left, err := a.Fork(ctx, c.EntryID)
	return switchResult{Text: &text, Inputs: wire.FromInputs(left)}, err
}
