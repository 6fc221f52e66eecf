package acp

import (
	"cmp"
	"maps"
	"slices"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/internal/workspace/tools"
	"github.com/midturn/midturn/internal/workspace/userfiles"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// toolCall describes a call, or what has changed about it.
type toolCall struct {
	Update    tag           `json:"sessionUpdate,omitzero"`
	ID        string        `json:"toolCallId"`
	Title     string        `json:"title,omitzero"`
	Kind      string        `json:"kind,omitzero"`
	Status    string        `json:"status,omitzero"`
	Locations []location    `json:"locations,omitzero"`
	Content   []callContent `json:"content,omitzero"`
	RawInput  jsonx.Raw     `json:"rawInput,omitzero"`
}

const (
	pending    = "pending"
	inProgress = "in_progress"
	completed  = "completed"
	failed     = "failed"
)

type location struct {
	Path string `json:"path"`
	Line int    `json:"line,omitzero"`
}

// callContent is a block, or a diff.
type callContent struct {
	Type    string  `json:"type"`
	Content block   `json:"content,omitzero"`
	Path    string  `json:"path,omitzero"`
	OldText string  `json:"oldText,omitzero"`
	NewText *string `json:"newText,omitzero"`
}

func kindOf(name string) string {
	switch name {
	case "bash":
		return "execute"
	case "read":
		return "read"
	case "edit", "write":
		return "edit"
	case "grep", "find", "ls":
		return "search"
	case tools.AgentName:
		return "think"
	}
	return "other"
}

// shownCall is one that the client sees as open.
type shownCall struct {
	caller
	isJob  bool
	inLine bool // and so shown as pending
}

func (c *shownCall) status() string {
	if c.inLine {
		return pending
	}
	return inProgress
}

func (by caller) describe(call llm.Call) toolCall {
	c := toolCall{ID: call.ID, Title: call.Name, Kind: kindOf(call.Name)}
	if jsonx.Storable(call.Arguments) {
		c.RawInput = jsonx.Raw(call.Arguments)
	}
	switch subject, err := tools.Subject(by.dir, call); {
	case call.Name == tools.AgentName:
		var args tools.AgentArgs
		_ = jsonx.Unmarshal(call.Arguments, &args) // they only adorn
		c.Title = brief(call.Name + " " + args.Description)
	case err != nil:
	case tools.KindOfSubject(call.Name) == tools.CommandSubject:
		c.Title = cmp.Or(subject, call.Name)
	default:
		var args struct {
			Pattern string `json:"pattern"`
			Offset  int    `json:"offset"`
		}
		_ = jsonx.Unmarshal(call.Arguments, &args) // they only adorn
		c.Locations = []location{{subject, max(args.Offset, 0)}}
		if way, inside := userfiles.Below(by.dir, subject); inside {
			subject = way
		}
		if args.Pattern != "" {
			subject = args.Pattern + " in " + subject
		}
		c.Title += " " + subject
	}
	c.Title = by.label + textx.Visible(c.Title) // an editor may keep this one when the call asks
	return c
}

func (s *session) startCall(call llm.Call, by caller) {
	s.calls[call.ID] = &shownCall{caller: by}
	c := by.describe(call)
	c.Update = newCall
	c.Status = inProgress
	s.update(c)
}

// updateCall shows a call that asks, was allowed, or has become a job.
func (s *session) updateCall(call midturn.RunningCall) {
	if s.calls[call.Call.ID] == nil { // it is a sub-agent's, or began before the session was opened
		s.startCall(call.Call, s.callerOf(call))
	}
	shown := s.calls[call.Call.ID]
	shown.isJob = call.Background
	s.showLine()
	if call.Ask != nil {
		s.ask(call)
		return
	}
	s.withdraw(call.Call.ID)
	s.update(toolCall{Update: callUpdate, ID: call.Call.ID, Status: shown.status(), Content: output(call.Partial)})
}

// showLine shows the calls that have come to wait behind another, or no longer do.
func (s *session) showLine() {
	line := map[string]bool{}
	for _, c := range s.Calls() {
		line[c.Call.ID] = c.InLine
	}
	for _, id := range slices.Sorted(maps.Keys(s.calls)) {
		if shown := s.calls[id]; shown.inLine != line[id] {
			shown.inLine = line[id]
			s.update(toolCall{Update: callUpdate, ID: id, Status: shown.status()})
		}
	}
}

func (s *session) endCall(call llm.Call, result tool.Result) {
	s.withdraw(call.ID)
	by := s.ownCaller()
	if shown := s.calls[call.ID]; shown != nil {
		by = shown.caller
	}
	delete(s.calls, call.ID)
	c := toolCall{Update: callUpdate, ID: call.ID, Status: failed, Content: output(result)}
	diffs := s.diffs(call, by.dir)
	if !result.IsError {
		c.Status = completed
		if len(diffs) > 0 {
			c.Content = diffs
			c.Locations = []location{{diffs[0].Path, firstChangedLine(result)}}
		}
	}
	s.update(c)
	s.showLine()
}

func firstChangedLine(result tool.Result) int {
	var details struct {
		Line int `json:"firstChangedLine"`
	}
	_ = jsonx.Unmarshal(result.Details, &details) // only an edit has one
	return max(details.Line, 0)
}

func output(result tool.Result) (content []callContent) {
	for _, b := range result.Content {
		if b.Image != nil {
			content = append(content, callContent{Type: "content", Content: imageBlock(*b.Image)})
		} else if b.Text != "" {
			content = append(content, callContent{Type: "content", Content: textBlock(fenced(b.Text))})
		}
	}
	return content
}
