package tools

import (
	"strings"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/workspace/toolname"
	"github.com/midturn/midturn/llm"
)

// ClaudeInput has the arguments of any built-in tool, under the names that they have in Claude Code.
type ClaudeInput struct {
	Command     string  `json:"command,omitzero"`
	TimeoutMs   float64 `json:"timeout,omitzero"`
	Background  bool    `json:"run_in_background,omitzero"`
	Unsandboxed bool    `json:"dangerouslyDisableSandbox,omitzero"`

	FilePath string  `json:"file_path,omitzero"`
	Offset   int     `json:"offset,omitzero"`
	Limit    int     `json:"limit,omitzero"`
	Content  *string `json:"content,omitzero"`
	// The texts of several edits are joined, so that a guard which knows only of one sees them all.
	OldString *string      `json:"old_string,omitzero"`
	NewString *string      `json:"new_string,omitzero"`
	Edits     []claudeEdit `json:"edits,omitzero"`

	Pattern string `json:"pattern,omitzero"`
	Path    string `json:"path,omitzero"`
	Glob    string `json:"glob,omitzero"`

	Description string `json:"description,omitzero"`
	Prompt      string `json:"prompt,omitzero"`
	AgentType   string `json:"subagent_type,omitzero"`
}

type claudeEdit struct {
	OldString string `json:"old_string"`
	NewString string `json:"new_string"`
}

// ClaudeInputOf reads a call as its tool will, in dir. It reports false for a tool that is not built in, or would refuse the arguments.
func ClaudeInputOf(dir string, call llm.Call) (in ClaudeInput, ok bool) {
	if call.Name == AgentName {
		var args AgentArgs
		err := jsonx.Unmarshal(call.Arguments, &args)
		return ClaudeInput{Description: args.Description, Prompt: args.Prompt, AgentType: toolname.AgentTypeInClaudeCode(args.Type), Background: args.Background}, err == nil
	}
	subject, err := Subject(dir, call)
	if err != nil { // else the arguments decode below too
		return in, false
	}
	switch call.Name {
	case "bash":
		args, _ := decode[bashArgs](call)
		in = ClaudeInput{Command: subject, TimeoutMs: args.Timeout * 1000, Background: args.Background, Unsandboxed: args.Unsandboxed}
	case "read":
		args, _ := decode[readArgs](call)
		in = ClaudeInput{FilePath: subject, Offset: args.Offset, Limit: args.Limit}
	case "write":
		args, _ := decode[writeArgs](call)
		in = ClaudeInput{FilePath: subject, Content: &args.Content}
	case "edit":
		args, _ := decode[editArgs](call)
		in = claudeEdits(subject, args.Edits)
	case "grep":
		args, _ := decode[grepArgs](call)
		in = ClaudeInput{Pattern: args.Pattern, Path: subject, Glob: args.Glob}
	case "find":
		args, _ := decode[findArgs](call)
		in = ClaudeInput{Pattern: args.Pattern, Path: subject}
	default:
		in.Path = subject
	}
	return in, true
}

func claudeEdits(path string, edits []replacement) ClaudeInput {
	in := ClaudeInput{FilePath: path}
	var olds, news []string
	for _, e := range edits {
		in.Edits = append(in.Edits, claudeEdit{e.OldText, e.NewText})
		olds = append(olds, e.OldText)
		news = append(news, e.NewText)
	}
	in.OldString = new(strings.Join(olds, "\n"))
	in.NewString = new(strings.Join(news, "\n"))
	return in
}
