package app

import (
	"context"
	"slices"

	"github.com/midturn/midturn/llm"
)

// Models lists the models that can be used now, the session's among them.
func (a *App) Models() []llm.Info {
	list, current := a.Agent.Models.List(), a.Session().State().Model
	if !slices.ContainsFunc(list, func(m llm.Info) bool { return m.Provider == current.Provider && m.ID == current.ID }) {
		list = append([]llm.Info{current}, list...)
	}
	return list
}

// SetModel sends the session's later requests to another model. With no
// provider, id is read as the --model flag is.
func (a *App) SetModel(ctx context.Context, provider, id string) (llm.Info, error) {
	a.switching.Lock()
	defer a.switching.Unlock()
	model, thinking, err := a.Agent.Resolve(ctx, provider, id)
	if err != nil {
		return llm.Info{}, err
	}
	s := a.Session()
	if err := s.SetModel(ctx, model); err != nil {
		return llm.Info{}, err
	}
	if s.model = model; thinking != "" {
		err = s.SetThinking(ctx, thinking)
	}
	return model.Info(), err
}
