package acp

import (
	"cmp"
	"context"
	"slices"

	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/llm"
)

// option is a setting that the editor offers as a menu.
type option struct {
	ID       string   `json:"id"`
	Name     string   `json:"name"`
	Category string   `json:"category"`
	Type     string   `json:"type"`
	Current  string   `json:"currentValue"`
	Choices  []choice `json:"options"`

	set func(ctx context.Context, value string) error
}

type choice struct {
	Value       string `json:"value"`
	Name        string `json:"name"`
	Description string `json:"description,omitzero"`
}

type optionsUpdate struct {
	Update  tag      `json:"sessionUpdate"`
	Options []option `json:"configOptions"`
}

func (s *session) options() []option {
	options := []option{s.approvalsOption(), s.sandboxOption(), s.modelOption()}
	if thinking := s.thinkingOption(); len(thinking.Choices) > 0 {
		options = append(options, thinking)
	}
	return options
}

func (s *session) showOptions() { s.update(optionsUpdate{"config_option_update", s.options()}) }

func (s *session) modelOption() option {
	current := s.State().Model
	o := option{ID: "model", Name: "Model", Category: "model", Type: "select", Current: llmx.Name(current)}
	models := s.ModelsInScope()
	if !slices.ContainsFunc(models, func(m workspace.Scoped) bool { return llmx.Name(m.Info) == o.Current }) {
		models = slices.Insert(models, 0, workspace.Scoped{Info: current})
	}
	for _, m := range models {
		o.Choices = append(o.Choices, choice{llmx.Name(m.Info), cmp.Or(m.Name, m.ID), m.Provider})
	}
	o.set = func(ctx context.Context, value string) error { return s.ChooseScoped(ctx, models[o.index(value)]) }
	return o
}

func (s *session) thinkingOption() option {
	state := s.State()
	o := option{ID: "thinking", Name: "Thinking", Category: "thought_level", Type: "select", Current: string(wire.ThinkingLevel(state))}
	for _, level := range state.Model.ThinkingLevels {
		o.Choices = append(o.Choices, choice{Value: string(level), Name: string(level)})
	}
	o.set = func(ctx context.Context, value string) error { return s.SetThinking(ctx, llm.Thinking(value)) }
	return o
}

func (o option) index(value string) int {
	return slices.IndexFunc(o.Choices, func(c choice) bool { return c.Value == value })
}

func (s *session) setOption(ctx context.Context, r request) error {
	p, err := decode[struct {
		ConfigID string `json:"configId"`
		Value    string `json:"value"`
	}](r.params)
	if err != nil {
		return err
	}
	options := s.options()
	i := slices.IndexFunc(options, func(o option) bool { return o.ID == p.ConfigID })
	if i < 0 || options[i].index(p.Value) < 0 {
		return errorf(invalidParams, `the session has no option %.100q with the value %.200q: choose from its "configOptions"`, p.ConfigID, p.Value)
	}
	before := s.modes().Current
	err = options[i].set(ctx, p.Value)
	s.showMode(before)
	s.conn.respond(r.id, opened{ConfigOptions: s.options()}, err)
	return nil
}
