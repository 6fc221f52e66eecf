package plugin

import (
	"context"
	"fmt"
	"strings"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/base/secret"
	"github.com/midturn/midturn/internal/core/calls"
	"github.com/midturn/midturn/internal/workspace/shell"
	"github.com/midturn/midturn/internal/workspace/tools"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

const (
	// MaxName is the length of the longest name that every provider takes.
	MaxName = 64
	// MaxTools bounds the tools of one plugin. No provider takes as many.
	MaxTools = 1000
	// MaxDeclared bounds the bytes in which a plugin declares them.
	MaxDeclared = 8 << 20
	// maxDetails bounds what a result adds to the session beside its content.
	maxDetails = 4 << 20
)

const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

// Tool is a tool that a plugin carries out.
type Tool struct {
	Declared llm.ToolSpec
	Call     func(context.Context, tool.Call) (tool.Result, error)
	// Secrets are hidden before a result is cut or saved.
	Secrets *secret.Set
}

// Spec returns the declaration.
func (t Tool) Spec() llm.ToolSpec { return t.Declared }

// CallRole makes a call wait for the edits before it in its turn, since any plugin may read their files.
func (Tool) CallRole() calls.Role { return calls.Observes }

// Run makes the call, and fits its progress and its result.
func (t Tool) Run(ctx context.Context, call tool.Call) (tool.Result, error) {
	fitted := call
	fitted.OnProgress = func(partial tool.Result) {
		call.Progress(tool.Text(shell.Head(llmx.Text(partial.Content))))
	}
	result, err := tools.RunHiding(ctx, t.Secrets, t.Call, fitted)
	if err != nil {
		if ctx.Err() != nil {
			return tool.Result{}, err
		}
		result = tool.Result{Content: llm.Text(err.Error()), IsError: true}
	}
	result.Content = Fit(ctx, result.Content)
	if len(result.Details) > maxDetails {
		note := fmt.Sprintf("[The result's details were left out: they are larger than %d MiB.]", maxDetails>>20)
		result.Content, result.Details = append(result.Content, llm.Text(note)...), nil
	}
	return result, nil
}

// Declare returns a declaration that every provider takes. One that a provider
// refused would fail each request, whether or not the tool was wanted.
func Declare(name, description string, schema jsonx.Raw) (llm.ToolSpec, error) {
	if !isName(name, "-") || !strings.Contains(letters, name[:1]) {
		return llm.ToolSpec{}, fmt.Errorf("its name must be a letter and up to %d more letters, digits, _ or -", MaxName-1)
	}
	fitted, err := parameters(schema)
	if err != nil {
		return llm.ToolSpec{}, err
	}
	return llm.ToolSpec{Name: name, Description: shell.Head(description), Parameters: fitted}, nil
}

func isName(name, punctuation string) bool {
	return name != "" && len(name) <= MaxName && strings.Trim(name, letters+"0123456789"+punctuation) == ""
}
