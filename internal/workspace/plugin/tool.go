package plugin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/base/secret"
	"github.com/midturn/midturn/internal/core/calls"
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
	// maxSchema keeps one tool from filling the context of every request.
	maxSchema = 256 << 10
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
		call.Progress(tool.Text(Head((&llm.Message{Content: partial.Content}).Text())))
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
	if len(schema) > maxSchema || jsonx.DeeperThan(schema, jsonx.MaxDepth) {
		return llm.ToolSpec{}, fmt.Errorf("its parameters must be at most %d KiB, and %d levels deep", maxSchema>>10, jsonx.MaxDepth)
	}
	var keywords map[string]jsonx.Raw
	var outline objectSchema
	if len(schema) > 0 && (jsonx.Unmarshal(schema, &keywords) != nil || jsonx.Unmarshal(schema, &outline) != nil) {
		return llm.ToolSpec{}, errors.New("its parameters must be the JSON Schema of an object")
	}
	// Providers take no choice of shapes at the top, so the model is shown every property.
	outline.flatten()
	maps.DeleteFunc(keywords, func(key string, _ jsonx.Raw) bool {
		return slices.Contains([]string{"type", "properties", "allOf", "anyOf", "oneOf", "not", "enum"}, key)
	})
	for _, property := range slices.Sorted(maps.Keys(outline.Properties)) {
		if !isName(property, ".-") {
			return llm.ToolSpec{}, fmt.Errorf("providers refuse the name of its parameter %.70q", property)
		}
	}
	parameters, err := jsonx.Marshal(struct {
		Type       string               `json:"type"`
		Properties map[string]jsonx.Raw `json:"properties"`
		Rest       map[string]jsonx.Raw `json:",embed"`
	}{"object", outline.Properties, keywords})
	return llm.ToolSpec{Name: name, Description: Head(description), Parameters: parameters}, err
}

type objectSchema struct {
	Properties map[string]jsonx.Raw `json:"properties"`
	AllOf      []objectSchema       `json:"allOf"`
	AnyOf      []objectSchema       `json:"anyOf"`
	OneOf      []objectSchema       `json:"oneOf"`
}

// flatten gathers the properties of all branches. One that they declare differently may have any of those forms.
func (s *objectSchema) flatten() {
	forms := map[string][]jsonx.Raw{}
	for _, branch := range slices.Concat(s.AllOf, s.AnyOf, s.OneOf) {
		branch.flatten()
		for name, form := range branch.Properties {
			if !slices.ContainsFunc(forms[name], func(known jsonx.Raw) bool { return bytes.Equal(known, form) }) {
				forms[name] = append(forms[name], form)
			}
		}
	}
	all := map[string]jsonx.Raw{}
	for name, list := range forms {
		all[name] = list[0]
		if len(list) > 1 {
			all[name], _ = jsonx.Marshal(map[string][]jsonx.Raw{"anyOf": list}) // they have just been decoded
		}
	}
	maps.Copy(all, s.Properties)
	s.Properties = all
}

func isName(name, punctuation string) bool {
	return name != "" && len(name) <= MaxName && strings.Trim(name, letters+"0123456789"+punctuation) == ""
}
