package app

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/llm"
)

// commands returns the workspace's table, with the commands that need an app.
func (s *Session) commands() protocol.Table {
	table := slices.Clip(s.Workspace.Table)
	for name, do := range map[string]protocol.Operation{
		"bash":                 protocol.Answers(s.bash),
		"abort_bash":           protocol.Acts(s.abortBash),
		"get_available_models": protocol.Answers(s.availableModels),
		"set_model":            protocol.Answers(s.setModel),
		"cycle_model":          protocol.Answers(s.cycleModel),
		"set_auto_retry":       toggle(s.SetAutoRetry),
		"set_auto_compaction":  toggle(s.SetAutoCompaction),
		"new_session":          protocol.Answers(s.newSession),
		"switch_session":       protocol.Answers(s.switchSession),
		"fork":                 protocol.Answers(s.fork),
		"clone":                protocol.Answers(s.clone),
		"export_html":          protocol.Refuses(wire.Invalidf("export_html is not supported: read get_messages, or give the session's file to `pi --export`")),
	} {
		table = append(table, protocol.Row{Name: name, Via: protocol.Stdio, Traits: protocol.RootOnly, Do: do})
	}
	return table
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

func (s *Session) bash(ctx context.Context, _ protocol.Session, r protocol.Request) (bashResult, error) {
	if r.Script == nil {
		return bashResult{}, wire.Invalidf(`bash needs a "command"`)
	}
	ran, err := s.Bash(r.Ticket.In(ctx), *r.Script, r.ExcludeFromContext, func(chunk string) { r.Emit(wire.AppendBashOutput(nil, r.ID, chunk)) })
	out := bashResult{Output: ran.Output, ExitCode: exitCode(ran), Cancelled: ran.Cancelled, Truncated: ran.Truncated, FullOutputPath: ran.FullOutputPath}
	if ran.SaveErr != nil {
		out.FullOutputError = "the output could not be saved: " + ran.SaveErr.Error()
	}
	return out, err
}

func (s *Session) abortBash(context.Context, protocol.Session, protocol.Request) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	s.stopShellsLocked()
	return nil
}

type switchResult struct {
	Text      *string `json:"text,omitzero"`
	Cancelled bool    `json:"cancelled"`
	wire.Inputs
}

func switched(left []midturn.Accepted, err error) (switchResult, error) {
	return switchResult{Inputs: wire.FromInputs(left)}, err
}

func (s *Session) switchSession(ctx context.Context, _ protocol.Session, r protocol.Request) (switchResult, error) {
	if r.SessionPath == "" {
		return switchResult{}, wire.Invalidf(`switch_session needs a "sessionPath"`)
	}
	return switched(s.switchOrBegin(ctx, r.SessionPath))
}

func (s *Session) fork(ctx context.Context, _ protocol.Session, r protocol.Request) (switchResult, error) {
	text, left, err := s.forkAt(ctx, r.EntryID, nil)
	if errors.Is(err, errNoSuchMessage) {
		err = fmt.Errorf("%w: see get_fork_messages", err)
	}
	return switchResult{Text: &text, Inputs: wire.FromInputs(left)}, err
}

func (s *Session) newSession(ctx context.Context, _ protocol.Session, r protocol.Request) (switchResult, error) {
	return switched(s.New(ctx, r.ParentSession))
}

func (s *Session) clone(ctx context.Context, _ protocol.Session, _ protocol.Request) (switchResult, error) {
	return switched(s.forkWhole(ctx))
}

func toggle(set func(on bool) error) protocol.Operation {
	return protocol.Acts(func(_ context.Context, _ protocol.Session, r protocol.Request) error {
		if r.Enabled == nil {
			return wire.Invalidf(`%s needs "enabled": true or false`, r.Type)
		}
		return set(*r.Enabled)
	})
}

type modelList struct {
	Models []wire.Model `json:"models"`
}

func (s *Session) availableModels(context.Context, protocol.Session, protocol.Request) (out modelList, _ error) {
	for _, m := range s.Models() {
		out.Models = append(out.Models, wire.FromModel(m))
	}
	return out, nil
}

// setModel takes any id only from a provider that lists none, such as a local server.
func (s *Session) setModel(ctx context.Context, _ protocol.Session, r protocol.Request) (wire.Model, error) {
	if r.Provider == "" || r.ModelID == "" {
		return wire.Model{}, wire.Invalidf(`set_model needs a "provider" and a "modelId"`)
	}
	offered := slices.ContainsFunc(s.Models(), func(m llm.Info) bool { return m.Provider == r.Provider && m.ID == r.ModelID })
	if !offered && slices.ContainsFunc(s.Workspace.Models.List(), func(m llm.Info) bool { return m.Provider == r.Provider }) {
		return wire.Model{}, wire.Invalidf("Model not found: %s/%s (see get_available_models, or add it to models.json)", r.Provider, r.ModelID)
	}
	defer s.announceThinking(s.State(), r)
	info, err := s.ChooseModel(ctx, r.Provider, r.ModelID)
	if err != nil && !offered && !errors.Is(err, midturn.ErrStorage) {
		err = wire.Invalidf("Model not found: %s/%s (%v)", r.Provider, r.ModelID, err)
	}
	return wire.FromModel(info), err
}

type cycledModel struct {
	Model         wire.Model   `json:"model"`
	ThinkingLevel llm.Thinking `json:"thinkingLevel"`
	IsScoped      bool         `json:"isScoped"`
}

func (s *Session) cycleModel(ctx context.Context, _ protocol.Session, r protocol.Request) (*cycledModel, error) {
	defer s.announceThinking(s.State(), r)
	if cycled, err := s.nextModel(ctx); !cycled || err != nil {
		return nil, err
	}
	state := s.State()
	return &cycledModel{wire.FromModel(state.Model), wire.ThinkingLevel(state), len(s.target.Models) > 0}, nil
}

// announceThinking follows a change of model. The session keeps the level that
// was asked for, so it says nothing if the new model lacks that one.
func (s *Session) announceThinking(before midturn.State, r protocol.Request) {
	now := s.State()
	if level := wire.ThinkingLevel(now); now.Thinking == before.Thinking && level != wire.ThinkingLevel(before) {
		r.Emit(wire.AppendEvent(nil, midturn.ThinkingChanged{Level: level}))
	}
}
