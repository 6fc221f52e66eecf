package hooks

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/workspace/toolname"
	"github.com/midturn/midturn/internal/workspace/tools"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// This file has the events of a call.

// occasionOf describes a call as Claude Code would. A matcher may use its names or ours.
func (r *runner) occasionOf(e event, s *midturn.Session, call llm.Call) (o occasion, filePath string) {
	names := slices.Concat(toolname.InClaudeCode(call.Name), []string{cmp.Or(r.SpelledName(call.Name), call.Name), call.Name})
	o = occasion{input: input{Event: e, ToolName: names[0], ToolUseID: call.ID, ToolInput: jsonx.Raw(call.Arguments)}, session: s, names: names, call: call}
	if in, ok := tools.ClaudeInputOf(private.Of(s).Dir(), call); ok {
		o.ToolInput, _ = jsonx.Marshal(in) // it has nothing that could fail
		filePath = in.FilePath
	}
	return o, filePath
}

// beforeCall blocks a call that a guard could not check. No hook lifts a rule or opens the sandbox.
func (r *runner) beforeCall(ctx context.Context, s *midturn.Session, call llm.Call) error {
	o, _ := r.occasionOf(beforeCall, s, call)
	verdicts := r.fire(ctx, o)
	r.record(ctx, o, gather(verdicts, contextOf))
	if halted(verdicts) {
		s.Pause()
	}
	refusal := gather(verdicts, func(v verdict) string {
		switch {
		case v.blocks:
			return objection(v)
		case v.failure != nil:
			return "The call could not be checked, and only the user can mend the hook: " + v.failure.Error()
		case v.halts:
			return "It has stopped the run."
		case changes(v.updatedInput, o.ToolInput): // what is shown, judged and run stays one call
			return "It wants this call in its place, so make that: " + r.fit(string(v.updatedInput))
		}
		return ""
	})
	if refusal != "" {
		return errors.New(refusal)
	}
	if len(r.unread) == 0 && !slices.ContainsFunc(verdicts, func(v verdict) bool { return v.asks }) {
		return nil
	}
	title := []string{r.Guard.Title(s, call)}
	for _, path := range r.unread {
		title = append(title, "The hooks in "+textx.OneLine(path)+" cannot be read, and may guard this.")
	}
	for _, v := range verdicts {
		if v.asks && v.reason != "" {
			title = append(title, "A hook says: "+textx.OneLine(v.reason))
		}
	}
	return midturn.NeedApproval(strings.Join(title, "\n"))
}

// changes reports whether a hook's arguments say anything else than the call's.
func changes(updated, given jsonx.Raw) bool {
	var want, have map[string]jsontext.Value
	if len(updated) == 0 {
		return false
	}
	if jsonx.Unmarshal(updated, &want) != nil || jsonx.Unmarshal(given, &have) != nil {
		return true
	}
	for key, value := range want {
		other := have[key]
		if key != "description" && (value.Canonicalize() != nil || other.Canonicalize() != nil || string(value) != string(other)) {
			return true
		}
	}
	return false
}

// afterCall adds what the hooks say to the result. One that fails takes nothing away.
func (r *runner) afterCall(ctx context.Context, s *midturn.Session, call llm.Call, result tool.Result) (tool.Result, error) {
	o, filePath := r.occasionOf(afterCall, s, call)
	text := llmx.Text(result.Content)
	switch {
	case result.IsError:
		o.Event = afterFailure
		o.Error = text
	case tools.KindOfSubject(call.Name) == tools.CommandSubject:
		o.ToolResponse = &toolResponse{Success: true, Stdout: &text}
	default:
		o.ToolResponse = &toolResponse{Success: true, FilePath: filePath, Content: text}
	}
	verdicts := r.fire(ctx, o)
	if halted(verdicts) {
		s.Pause()
	}
	if slices.ContainsFunc(verdicts, func(v verdict) bool { return v.updatesOutput }) { // it may be taking a secret out
		return result, errors.New("a hook wants to change the result, which only an extension can: leave out updatedToolOutput")
	}
	if words := gather(verdicts, func(v verdict) string { return strings.TrimSpace(objection(v) + "\n" + v.context) }); words != "" {
		result.Content = slices.Concat(result.Content, llm.Text("\n\n"+labelled(o.Event, words)))
	}
	return result, nil
}
