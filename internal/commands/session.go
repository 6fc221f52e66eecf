package commands

import (
	"context"
	"slices"
	"strings"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/jsonx"
	"github.com/midturn/midturn/internal/order"
	"github.com/midturn/midturn/internal/transcript"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/llm"
)

type messages struct {
	Messages []jsonx.Raw `json:"messages"`
}

// getMessages reads the journal, which has the fields that other programs wrote too.
func getMessages(ctx context.Context, s *app.Session) (out messages, err error) {
	file, err := s.Transcript(ctx)
	if err != nil {
		return out, err
	}
	for _, item := range transcript.Fold(file.Leaf()).Items() {
		message, err := item.JSON()
		if err != nil {
			return out, err
		}
		out.Messages = append(out.Messages, message)
	}
	return out, nil
}

type lastText struct {
	Text *string `json:"text"`
}

func lastAssistantText(s *app.Session) lastText {
	for _, m := range slices.Backward(s.Snapshot().Messages) {
		if m.Role != llm.Assistant {
			continue
		}
		if text := strings.TrimSpace(m.Text()); text != "" {
			return lastText{&text}
		}
	}
	return lastText{}
}

func compact(ctx context.Context, s *app.Session, c *wire.Command) (*wire.Compacted, error) {
	_, unticketed := order.Take(ctx) // the command keeps its place until the compaction has begun
	if err := s.Abort(unticketed); err != nil {
		return nil, err
	}
	result, err := s.Compact(ctx, c.CustomInstructions)
	return wire.FromCompacted(result), err
}

type switchResult struct {
	Cancelled bool `json:"cancelled"`
	wire.Inputs
}

func switched(left []midturn.Accepted, err error) (switchResult, error) {
	return switchResult{Inputs: wire.FromInputs(left)}, err
}

func switchSession(ctx context.Context, a *app.App, c *wire.Command) (switchResult, error) {
	if c.SessionPath == "" {
		return switchResult{}, wire.Invalidf(`switch_session needs a "sessionPath"`)
	}
	return switched(a.Switch(ctx, c.SessionPath))
}
