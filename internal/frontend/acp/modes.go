package acp

import (
	"context"
	"log/slog"

	"github.com/midturn/midturn/internal/workspace/sandbox"
)

// A session has two options, sandbox and approvals, so that an editor which sets one again by itself leaves the other alone.
// Its modes are the same as one list, for editors that show no options.

const (
	planMode  = "plan"
	asksFirst = "ask"
	byRules   = "rules"
)

func (s *session) approvalsOption() option {
	o := option{ID: "approvals", Name: "Approvals", Category: "mode", Type: "select", Current: byRules, Choices: []choice{
		{asksFirst, "Ask first", "Commands, changes to files and MCP calls ask, unless a rule allows them"},
		// Zed saves each choice as the default of later sessions, which look to us like a choice made anew.
		{byRules, "Run without asking (may persist)", "Only the sandbox and your own ask and deny rules hold. Zed keeps this for later sessions, in every project, until you choose Ask first"},
	}}
	if s.askFirst.Load() {
		o.Current = asksFirst
	}
	o.set = func(_ context.Context, value string) error {
		s.askFirst.Store(value == asksFirst)
		return nil
	}
	return o
}

func (s *session) sandboxOption() option {
	setting := s.Guard.Setting()
	o := option{ID: "sandbox", Name: "Sandbox", Category: "mode", Type: "select", Current: string(setting.Mode), Choices: []choice{
		{planMode, "Plan", "The model reads and proposes, and changes nothing until you choose another mode"},
		{string(sandbox.ReadOnly), "Read-only", "Nothing can be changed, and no other host reached"},
		{string(sandbox.Workspace), "Workspace", "The project can be changed, and what leaves it asks"},
		{string(sandbox.Off), "No sandbox (may persist)", "Calls reach whatever you can, credentials too. Zed keeps this for later sessions, in every project, until you choose another"},
	}}
	if setting.Plan {
		o.Current = planMode
	}
	o.set = func(ctx context.Context, value string) error {
		switch value {
		case o.Current: // to say so again names no mode
			return nil
		case planMode:
			return s.setSandbox(ctx, sandbox.Planning())
		}
		return s.setSandbox(ctx, sandbox.Setting{Mode: sandbox.Mode(value), Named: true})
	}
	return o
}

func (s *session) setSandbox(ctx context.Context, setting sandbox.Setting) error {
	wasOff := s.Guard.Setting().Mode == sandbox.Off
	err := s.SetSandbox(ctx, setting)
	if why := sandbox.Missing(); err == nil && wasOff && why != "" { // else the session's start has said so
		s.notice(slog.LevelWarn, "Commands are not confined, since "+why+". Each asks first.")
	}
	return err
}

type modes struct {
	Current   string `json:"currentModeId"`
	Available []mode `json:"availableModes"`
}

type mode struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Description string `json:"description"`
}

type modeUpdate struct {
	Update  tag    `json:"sessionUpdate"`
	Current string `json:"currentModeId"`
}

// modes lists the sandbox's choices, with those of the approvals in place of workspace.
func (s *session) modes() (m modes) {
	box := s.sandboxOption()
	approvals := s.approvalsOption()
	for _, c := range box.Choices {
		choices := []choice{c}
		if c.Value == string(sandbox.Workspace) {
			choices = approvals.Choices
		}
		for _, c := range choices {
			m.Available = append(m.Available, mode{c.Value, c.Name, c.Description})
		}
	}
	if m.Current = box.Current; m.Current == string(sandbox.Workspace) {
		m.Current = approvals.Current
	}
	return m
}

func (s *session) setMode(ctx context.Context, r request) error {
	p, err := decode[struct {
		ModeID string `json:"modeId"`
	}](r.params)
	if err != nil {
		return err
	}
	box := s.sandboxOption()
	approvals := s.approvalsOption()
	before := s.modes().Current
	switch {
	case box.index(p.ModeID) >= 0:
		err = box.set(ctx, p.ModeID)
	case approvals.index(p.ModeID) >= 0:
		if err = box.set(ctx, string(sandbox.Workspace)); err == nil {
			err = approvals.set(ctx, p.ModeID)
		}
	default:
		return errorf(invalidParams, `the session has no mode %.100q: give plan, read-only, ask, rules or off as "modeId"`, p.ModeID)
	}
	s.showMode(before)
	s.showOptions()
	s.conn.respond(r.id, struct{}{}, err)
	return nil
}

// showMode tells the client of the mode, if that is another by now.
func (s *session) showMode(before string) {
	if now := s.modes().Current; now != before {
		s.update(modeUpdate{"current_mode_update", now})
	}
}
