package tui

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/frontend/tui/editor"
	"github.com/midturn/midturn/internal/protocol"
)

// submit is what every send key does.
func (m *model) submit(behavior midturn.Behavior) tea.Cmd {
	if m.editing != nil {
		m.saveEdit(behavior)
		return nil
	}
	draft, opening := m.editor.Draft(), m.editor.Opening()
	if draft.Blank() {
		if urgent(behavior) {
			m.hurry(behavior)
		}
		return nil
	}
	m.history.Take(m.editor)
	cmd, err := m.dispatch(draft, opening, behavior)
	if err != nil {
		m.editor.Prepend(draft)
		m.menu.dismiss(m.editor)
		m.problem = err.Error()
	}
	return cmd
}

// dispatch runs a draft or sends it. Only its opening can make it a command, never a folded paste.
func (m *model) dispatch(d editor.Draft, opening string, behavior midturn.Behavior) (cmd tea.Cmd, err error) {
	args := strings.TrimPrefix(strings.TrimLeftFunc(d.Text, unicode.IsSpace), firstWord(opening))
	switch c, isCommand := findCommand(opening); {
	case isCommand && c.sends != "":
		return nil, m.sendAs(c, editor.Draft{Text: strings.TrimPrefix(args, " "), Images: d.Images})
	case isCommand:
		cmd, err = c.call(m, strings.TrimSpace(args))
	case strings.HasPrefix(opening, "!"):
		err = m.runShell(d.Text)
	case m.unknownCommand(opening):
		err = errUnknownCommand(opening)
	default:
		return nil, m.sendDraft(d, behavior)
	}
	if err == nil {
		m.editor.Prepend(editor.Draft{Images: d.Images}) // they are for the next input
	}
	return cmd, err
}

// sendAs carries out a command that stands for a send key.
func (m *model) sendAs(c command, d editor.Draft) error {
	switch _, nested := findCommand(d.Text); {
	case nested:
		return fmt.Errorf("/%s sends text to the model, and a command cannot wait: type the command alone", c.name)
	case !d.Blank():
		return m.sendDraft(d, c.sends)
	case urgent(c.sends):
		m.hurry(c.sends)
	default:
		return fmt.Errorf("say what to send: /%s %s", c.name, c.takes)
	}
	return nil
}

func (m *model) sendDraft(d editor.Draft, behavior midturn.Behavior) error {
	text, err := m.takenBack.expandIn(d.Text, m.app.Workspace.Prompts.Expand)
	if err != nil {
		return err
	}
	m.takenBack = nil
	m.send(midturn.Input{Text: text, Images: d.Images, Behavior: behavior})
	return nil
}

// send relies on the behavior, not on what the UI last saw: it starts a run or joins one.
func (m *model) send(in midturn.Input) {
	if m.aside != nil && !m.aside.waiting { // the user has moved on
		m.dropAside()
	}
	m.do(func(ctx context.Context, s session) result {
		if _, err := s.Send(s.ticket.In(ctx), in); err != nil {
			return result{back: []editor.Draft{{Text: in.Text, Images: in.Images}}, err: fmt.Errorf("not sent: %w", err)}
		}
		return result{}
	})
}

// hurry sends what waits now: all steering, or else the first follow-up.
func (m *model) hurry(behavior midturn.Behavior) {
	m.try(func(ctx context.Context, s session) error {
		queue := s.Queue()
		if len(queue) == 0 {
			return nil
		}
		steering := slices.DeleteFunc(slices.Clone(queue), isFollowUp)
		return sendNow(ctx, s, queue[max(len(steering)-1, 0)].ID, behavior)
	})
}

func isFollowUp(in midturn.Accepted) bool { return in.Behavior == midturn.AsFollowUp }

func urgent(b midturn.Behavior) bool { return b == midturn.AsNow || b == midturn.AsInterrupt }

// sendNow gives a queued input an urgent behavior, and sees to it that a run is there to take it.
func sendNow(ctx context.Context, s session, id string, behavior midturn.Behavior) error {
	if _, err := s.Edit(ctx, id, midturn.Change{Behavior: behavior}); err != nil {
		return tooLate(err)
	}
	return s.Resume(ctx)
}

func (m *model) stop() {
	m.stopBy(func(ctx context.Context, s session) ([]midturn.Accepted, error) {
		return s.Stop(s.ticket.In(ctx))
	})
}

func (m *model) stopBy(stop func(context.Context, session) ([]midturn.Accepted, error)) {
	started := protocol.UrgeAbort(m.feed.session.Session)
	m.do(func(ctx context.Context, s session) result {
		started()
		returned, err := stop(ctx, s)
		return result{returned: returned, err: err}
	})
}

func (m *model) takeBack() {
	m.do(func(ctx context.Context, s session) result {
		returned, err := s.Clear(ctx)
		return result{returned: returned, err: err}
	})
}

func (m *model) resume() {
	m.try(func(ctx context.Context, s session) error { return s.Resume(s.ticket.In(ctx)) })
}
