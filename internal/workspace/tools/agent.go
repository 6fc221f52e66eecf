package tools

import (
	"context"
	"fmt"
	"strings"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/base/repair"
	"github.com/midturn/midturn/internal/core/calls"
	"github.com/midturn/midturn/tool"
)

// AgentName is that of the tool that starts sub-agents.
const AgentName = "agent"

// AgentArgs are its arguments.
type AgentArgs struct {
	Description string `json:"description" jsonschema:"A few words, for the user"`
	Prompt      string `json:"prompt" jsonschema:"The whole task, and what to report"`
	Type        string `json:"type,omitempty"`
	Background  bool   `json:"background,omitempty" jsonschema:"Go on meanwhile. The report comes as a notice"`
	Worktree    bool   `json:"worktree,omitempty" jsonschema:"Give it its own Git worktree and branch, from HEAD"`
	ID          string `json:"id,omitempty" jsonschema:"An earlier agent call's id, to steer that agent or go on with it"`
}

// Agent is the tool as the model sees it. What a call starts is for the workspace to say.
type Agent struct{ tool.Tool }

// NewAgent returns the tool. Types has a line for each.
func NewAgent(types string, start func(context.Context, AgentArgs) (string, error)) Agent {
	const description = "Gives a task to a sub-agent, which sees nothing of this conversation, and returns its report. " +
		"Use it for a wide search, or several at once for separate parts of a large task. Do small things yourself. Types:"
	return Agent{tool.Func(AgentName, description+types, start)}
}

// CallRole lets a sub-agent see the edits that its turn made before it.
func (Agent) CallRole() calls.Role { return calls.Observes }

// RepairArguments takes those of other agents' like tools.
func (t Agent) RepairArguments(arguments jsonx.Raw) (jsonx.Raw, error) {
	arguments, err := readIsolation(arguments)
	if err != nil {
		return nil, err
	}
	return translate(t.Spec(), arguments)
}

// readIsolation turns that argument into worktree. As a stray it would let the child work in its parent's checkout.
func readIsolation(arguments jsonx.Raw) (jsonx.Raw, error) {
	arguments, err := repair.Arguments(arguments, jsonx.Raw(`{"properties":{"isolation":{"type":"string"}}}`))
	if err != nil {
		return nil, err
	}
	var args struct {
		Rest      jsonx.Raw `json:",embed"`
		Isolation string    `json:"isolation,omitzero"`
		Worktree  jsonx.Raw `json:"worktree,omitzero"`
	}
	if !decodes(arguments, &args) || args.Isolation == "" {
		return arguments, nil
	}
	switch strings.ToLower(strings.TrimSpace(args.Isolation)) {
	case "worktree", "true":
		args.Worktree = jsonx.Raw("true")
	case "none", "false":
	default:
		return nil, fmt.Errorf("there is no isolation %.100q: give worktree, or leave it out", args.Isolation)
	}
	args.Isolation = ""
	return jsonx.Marshal(args)
}
