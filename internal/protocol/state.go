package protocol

import (
	"os"
	"slices"
	"strings"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/protocol/redact"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/llm"
)

func getState(s Session) wire.State {
	return wire.FromState(s.State(), private.Of(s).Store.Path())
}

// Describe describes a session as it is now.
func (s Session) Describe() wire.Description {
	state := s.State()
	d := wire.Description{ID: state.ID, Parent: child.Parent(state.ID), Cwd: private.Of(s).Dir(), Running: wire.Working(state), Waiting: state.Waiting, Meta: s.Meta, Owner: s.Owner}
	summary := private.Of(s).Store.Summary()
	d.Title = summary.Title.Text
	d.Name = state.Name
	d.Asks = slices.ContainsFunc(s.Calls(), func(c midturn.RunningCall) bool { return c.Ask != nil })
	if !d.Running {
		d.Stopped = midturn.Reason(summary.Stopped)
		d.Error = summary.Error
	}
	if file, err := os.Stat(private.Of(s).Store.Path()); err == nil {
		d.Modified = file.ModTime().UTC()
	}
	if s.user != nil {
		return redact.Description(d, s.user.Meta)
	}
	return d
}

type lastText struct {
	Text *string `json:"text"`
}

func lastAssistantText(s Session) lastText {
	for _, m := range slices.Backward(s.Snapshot().Messages) {
		if m.Role != llm.Assistant {
			continue
		}
		if text := strings.TrimSpace(m.Text()); text != "" {
			return lastText{&text}
		}
	}
	return lastText{}
}

type stats struct {
	SessionFile       string        `json:"sessionFile,omitzero"`
	SessionID         string        `json:"sessionId"`
	UserMessages      int           `json:"userMessages"`
	AssistantMessages int           `json:"assistantMessages"`
	ToolCalls         int           `json:"toolCalls"`
	ToolResults       int           `json:"toolResults"`
	TotalMessages     int           `json:"totalMessages"`
	Tokens            tokens        `json:"tokens"`
	Cost              float64       `json:"cost"`
	Requests          int           `json:"requests"`
	Unreported        int           `json:"unreportedRequests,omitzero"`
	Unpriced          int           `json:"unpricedRequests,omitzero"`
	ContextUsage      *contextUsage `json:"contextUsage,omitzero"`
}

type tokens struct {
	Input      int `json:"input"`
	Output     int `json:"output"`
	CacheRead  int `json:"cacheRead"`
	CacheWrite int `json:"cacheWrite"`
	Total      int `json:"total"`
}

// contextUsage has no tokens or percent between a compaction and the next reply.
type contextUsage struct {
	Tokens        *int     `json:"tokens"`
	ContextWindow int      `json:"contextWindow"`
	Percent       *float64 `json:"percent"`
}

func getStats(s Session) stats {
	state := s.State()
	t := private.Of(s).Store.Summary()
	u := t.Usage
	out := stats{
		SessionFile: private.Of(s).Store.Path(), SessionID: state.ID,
		UserMessages: t.UserMessages, AssistantMessages: t.Replies, ToolCalls: t.Calls, ToolResults: t.Results, TotalMessages: t.Messages,
		Tokens: tokens{u.Input, u.Output, u.CacheRead, u.CacheWrite, u.Total()}, Cost: u.Cost.Total(),
		Requests: t.Requests, Unreported: t.Unreported, Unpriced: t.Unpriced,
	}
	if window := state.Model.ContextWindow; window > 0 {
		out.ContextUsage = &contextUsage{ContextWindow: window}
		if !t.JustCompacted {
			out.ContextUsage.Tokens = &state.ContextTokens
			out.ContextUsage.Percent = new(100 * float64(state.ContextTokens) / float64(window))
		}
	}
	return out
}
