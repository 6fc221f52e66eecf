package tui

import (
	"context"
	"errors"
	"fmt"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/frontend/tui/editor"
	"github.com/midturn/midturn/tool"
)

var errSettled = errors.New("too late: that was answered or withdrawn meanwhile")

// option is one way to answer an ask.
type option struct {
	label  string
	rule   string // is saved first
	prompt string // asks for text first
	give   func(ctx context.Context, s session, written string) error
}

func (a *ask) options() []option {
	if a.Ask.Kind == midturn.ForApproval {
		return approvalOptions(a.Call.ID, a.forecast.rule)
	}
	return resultOptions(a.Call.ID, a.Ask.Options)
}

func approvalOptions(id, rule string) []option {
	allow := func(ctx context.Context, s session, _ string) error {
		_, err := s.Allow(ctx, id)
		return err
	}
	deny := func(ctx context.Context, s session, reason string) error {
		_, err := s.Deny(ctx, id, reason)
		return err
	}
	options := []option{{label: "Allow once", give: allow}}
	if rule != "" {
		options = append(options, option{label: "Allow from now on in this project:", rule: rule, give: allow})
	}
	return append(options, option{label: "Deny", give: deny}, option{label: "Deny, and say why", prompt: "Why not?", give: deny})
}

func resultOptions(id string, offered []string) (options []option) {
	answer := func(ctx context.Context, s session, written string) error {
		_, err := s.Answer(ctx, id, tool.Text(written))
		return err
	}
	for _, label := range offered {
		options = append(options, option{label: label, give: func(ctx context.Context, s session, _ string) error { return answer(ctx, s, label) }})
	}
	cancel := func(ctx context.Context, s session, _ string) error {
		return s.CancelCall(s.ticket.In(ctx), id)
	}
	return append(options, option{label: "Write an answer", prompt: "Your answer", give: answer}, option{label: "Give no answer", give: cancel})
}

// answer gives the selected option, and returns the keys to the editor.
func (m *model) answer(written editor.Draft) {
	a, rules := m.answering.ask, m.app.Workspace.Rules
	chosen := a.options()[m.answering.at]
	m.answering = nil
	if !m.asks.waits(a) {
		m.editor.Prepend(written)
		m.problem = errSettled.Error()
		return
	}
	a.answered = true
	m.do(func(ctx context.Context, s session) (r result) {
		var err error
		if chosen.rule != "" { // first, so that the calls that follow this one find it
			if err = rules.Save(chosen.rule); err == nil {
				r.note = "Allowed from now on in this project: " + chosen.rule
			}
		}
		if err == nil {
			err = chosen.give(ctx, s, written.Text)
		}
		switch {
		case err == nil:
			return r
		case errors.Is(err, midturn.ErrNotOpen), errors.Is(err, midturn.ErrConflict):
			r.err = errSettled
		default:
			r.err = fmt.Errorf("not answered: %w", err)
		}
		r.back, r.then = []editor.Draft{written}, func() { a.answered = false }
		return r
	})
}
