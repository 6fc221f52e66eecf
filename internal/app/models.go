package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/internal/workspace/models"
	"github.com/midturn/midturn/llm"
)

// Models lists the models that can be used now, the session's among them.
func (s *Session) Models() []llm.Info {
	list := s.Workspace.Models.List()
	current := s.State().Model
	if !slices.ContainsFunc(list, func(m llm.Info) bool { return sameModel(m, current) }) {
		list = append([]llm.Info{current}, list...)
	}
	return list
}

// ModelsInScope lists those of [Session.Models] that the target's patterns match.
func (s *Session) ModelsInScope() []workspace.Scoped {
	return s.Workspace.InScope(s.target.Models, s.Models())
}

func sameModel(a, b llm.Info) bool { return a.Provider == b.Provider && a.ID == b.ID }

// ChooseModel sends the session's later requests to another model. With no
// provider, id is read as the --model flag is.
func (s *Session) ChooseModel(ctx context.Context, provider, id string) (info llm.Info, err error) {
	err = s.change(func() error {
		if info = s.State().Model; sameModel(info, llm.Info{Provider: provider, ID: id}) {
			return nil // which may be one that no name finds
		}
		model, thinking, err := s.Workspace.Resolve(ctx, provider, id)
		if err != nil {
			return err
		}
		if err := s.SetModel(ctx, model); err != nil {
			return err
		}
		info = model.Info()
		if thinking != "" {
			return s.SetThinking(ctx, thinking)
		}
		return nil
	})
	return info, err
}

// nextModel goes on to the next model, and reports whether there is another.
func (s *Session) nextModel(ctx context.Context) (bool, error) {
	list := s.ModelsInScope()
	current := s.State().Model
	at := slices.IndexFunc(list, func(m workspace.Scoped) bool { return sameModel(m.Info, current) })
	if len(list) == 0 || len(list) == 1 && at == 0 {
		return false, nil
	}
	return true, s.ChooseScoped(ctx, list[(at+1)%len(list)])
}

// ChooseScoped is [Session.ChooseModel] for one of [Session.ModelsInScope], with the level that its pattern names.
func (s *Session) ChooseScoped(ctx context.Context, m workspace.Scoped) error {
	if _, err := s.ChooseModel(ctx, m.Provider, m.ID); err != nil || m.Thinking == "" {
		return err
	}
	return s.SetThinking(ctx, m.Thinking)
}

// firstInScope chooses the model of a new session, if only the scope says anything about it.
func firstInScope(ctx context.Context, w *workspace.Workspace, opts workspace.Options, target Target) (o workspace.Opening, err error) {
	if len(target.Models) == 0 || target.Resumes() || opts.Model != nil || opts.Choice != (models.Choice{}) {
		return o, nil
	}
	list := w.InScope(target.Models, w.Models.List())
	if len(list) == 0 {
		return o, fmt.Errorf("no model that can be used matches %s: see --list-models", strings.Join(target.Models, ","))
	}
	o.Thinking = cmp.Or(opts.Thinking, list[0].Thinking)
	o.Model, _, err = w.Resolve(ctx, list[0].Provider, list[0].ID)
	return o, err
}
