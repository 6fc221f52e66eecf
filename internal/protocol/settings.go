package protocol

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/llm"
)

func setMode(set func(Session, context.Context, midturn.Mode) error) Operation {
	return Acts(func(ctx context.Context, s Session, r Request) error {
		return set(s, ctx, midturn.Mode(r.Mode))
	})
}

func setName(ctx context.Context, s Session, r Request) error { return Rename(ctx, s.Session, r.Name) }

const maxName = 4 << 10

// Rename gives a session a display name, on one line.
func Rename(ctx context.Context, s *midturn.Session, name string) error {
	if name = strings.Join(strings.Fields(name), " "); name == "" {
		return fmt.Errorf("%w: a session's name cannot be empty", midturn.ErrInvalid)
	}
	if len(name) > maxName {
		return fmt.Errorf("%w: a session's name may have at most %d bytes", midturn.ErrInvalid, maxName)
	}
	return s.Record(ctx, append(jsonx.AppendString([]byte(`{"type":"session_info","name":`), name), '}'))
}

type thinkingLevels struct {
	Levels []llm.Thinking `json:"levels"`
}

func getThinkingLevels(_ context.Context, s Session, _ Request) (thinkingLevels, error) {
	if levels := s.State().Model.ThinkingLevels; len(levels) > 0 {
		return thinkingLevels{levels}, nil
	}
	return thinkingLevels{[]llm.Thinking{llm.ThinkingOff}}, nil
}

// setThinking sets the model's nearest level. It does nothing if the model does not think.
func setThinking(ctx context.Context, s Session, r Request) error {
	if !slices.Contains(llmx.Levels(), r.Level) {
		return fmt.Errorf("%w: unknown thinking level %q: use one of %v", midturn.ErrInvalid, r.Level, llmx.Levels())
	}
	if level := llmx.Nearest(s.State().Model, r.Level); level != "" {
		return s.SetThinking(ctx, level)
	}
	return nil
}

// NextThinking goes on from the level that the model really uses to its next,
// and returns that. It returns "" if the model does not think.
func NextThinking(ctx context.Context, s *midturn.Session) (llm.Thinking, error) {
	state := s.State()
	levels := state.Model.ThinkingLevels
	if len(levels) == 0 {
		return "", nil
	}
	next := levels[(slices.Index(levels, wire.ThinkingLevel(state))+1)%len(levels)]
	return next, s.SetThinking(ctx, next)
}

type cycledThinking struct {
	Level llm.Thinking `json:"level"`
}

func cycleThinking(ctx context.Context, s Session, _ Request) (*cycledThinking, error) {
	level, err := NextThinking(ctx, s.Session)
	if level == "" {
		return nil, err
	}
	return &cycledThinking{level}, err
}
