package protocol

import (
	"context"
	"errors"
	"slices"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/llm"
)

type modelList struct {
	Models []wire.Model `json:"models"`
}

func availableModels(a *app.App) (out modelList) {
	for _, m := range a.Models() {
		out.Models = append(out.Models, wire.FromModel(m))
	}
	return out
}

// setModel takes any id only from a provider that lists none, such as a local server.
func setModel(ctx context.Context, a *app.App, c *wire.Command) (wire.Model, error) {
	if c.Provider == "" || c.ModelID == "" {
		return wire.Model{}, wire.Invalidf(`set_model needs a "provider" and a "modelId"`)
	}
	offered := slices.ContainsFunc(a.Models(), func(m llm.Info) bool { return m.Provider == c.Provider && m.ID == c.ModelID })
	if !offered && slices.ContainsFunc(a.Workspace.Models.List(), func(m llm.Info) bool { return m.Provider == c.Provider }) {
		return wire.Model{}, wire.Invalidf("Model not found: %s/%s (see get_available_models, or add it to models.json)", c.Provider, c.ModelID)
	}
	info, err := a.SetModel(ctx, c.Provider, c.ModelID)
	if err != nil && !offered && !errors.Is(err, midturn.ErrStorage) {
		err = wire.Invalidf("Model not found: %s/%s (%v)", c.Provider, c.ModelID, err)
	}
	return wire.FromModel(info), err
}

type cycledModel struct {
	Model         wire.Model   `json:"model"`
	ThinkingLevel llm.Thinking `json:"thinkingLevel"`
	IsScoped      bool         `json:"isScoped"`
}

func cycleModel(ctx context.Context, a *app.App) (*cycledModel, error) {
	if cycled, err := a.CycleModel(ctx); !cycled || err != nil {
		return nil, err
	}
	state := a.Session().State()
	return &cycledModel{wire.FromModel(state.Model), wire.ThinkingLevel(state), a.Scoped()}, nil
}

// announceThinking returns a function to call after a change of model. The session
// keeps the level that was asked for, so it says nothing if the new model lacks it.
func announceThinking(s *app.Session, emit Emit) func() {
	before := s.State()
	return func() {
		now := s.State()
		if level := wire.ThinkingLevel(now); now.Thinking == before.Thinking && level != wire.ThinkingLevel(before) {
			emit(wire.AppendEvent(nil, midturn.ThinkingChanged{Level: level}))
		}
	}
}

type thinkingLevels struct {
	Levels []llm.Thinking `json:"levels"`
}

type cycledThinking struct {
	Level llm.Thinking `json:"level"`
}

func cycleThinking(ctx context.Context, s *app.Session) (*cycledThinking, error) {
	state := s.State()
	levels := state.Model.ThinkingLevels
	if len(levels) == 0 {
		return nil, nil
	}
	next := levels[(slices.Index(levels, wire.ThinkingLevel(state))+1)%len(levels)]
	return &cycledThinking{next}, s.SetThinking(ctx, next)
}

func toggle(c *wire.Command, set func(on bool) error) error {
	if c.Enabled == nil {
		return wire.Invalidf(`%s needs "enabled": true or false`, c.Type)
	}
	return set(*c.Enabled)
}

type commandList struct {
	Commands []command `json:"commands"`
}

type command struct {
	Name        string     `json:"name"`
	Description string     `json:"description,omitzero"`
	Source      string     `json:"source"`
	SourceInfo  sourceInfo `json:"sourceInfo"`
}

type sourceInfo struct {
	Path   string `json:"path"`
	Source string `json:"source"`
	Scope  string `json:"scope"`
	Origin string `json:"origin"`
}

func listCommands(a *app.App) (out commandList) {
	for _, c := range a.Workspace.Commands() {
		out.Commands = append(out.Commands, command{c.Name, c.Description, c.Source, sourceInfo{c.Path, "local", c.Scope, "top-level"}})
	}
	return out
}
