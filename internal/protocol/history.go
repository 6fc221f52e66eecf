package protocol

import (
	"context"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/llm"
)

// fromHistory answers from the journal, which has the other branches, and the fields that other programs wrote.
func fromHistory[T any](ctx context.Context, s *app.Session, answer func(*transcript.File) (T, error)) (none T, _ error) {
	file, err := s.Transcript(ctx)
	if err != nil {
		return none, err
	}
	return answer(file)
}

type messages struct {
	Messages []jsonx.Raw `json:"messages"`
}

func getMessages(file *transcript.File) (out messages, err error) {
	for _, item := range transcript.Fold(file.Leaf()).Items() {
		message, err := item.JSON()
		if err != nil {
			return out, err
		}
		out.Messages = append(out.Messages, message)
	}
	return out, nil
}

type lastText struct {
	Text *string `json:"text"`
}

func lastAssistantText(s *app.Session) lastText {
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

type forkMessages struct {
	Messages []forkMessage `json:"messages"`
}

type forkMessage struct {
	EntryID string `json:"entryId"`
	Text    string `json:"text"`
}

func getForkMessages(file *transcript.File) (out forkMessages, _ error) {
	for _, point := range app.ForkPoints(file) {
		if text := point.Message.Text(); text != "" {
			out.Messages = append(out.Messages, forkMessage{point.Entry.ID, text})
		}
	}
	return out, nil
}

type entries struct {
	Entries []jsonx.Raw `json:"entries"`
	LeafID  jsonx.Raw   `json:"leafId"`
}

func entriesSince(id string) func(*transcript.File) (entries, error) {
	return func(file *transcript.File) (entries, error) {
		out, list := entries{LeafID: leafID(file)}, file.Entries
		if id != "" {
			since := file.Find(id)
			if since == nil {
				return out, wire.Invalidf("Entry not found: %s", id)
			}
			list = list[since.Index:]
		}
		for _, e := range list {
			entry, err := e.JSON()
			if err != nil {
				return out, err
			}
			out.Entries = append(out.Entries, entry)
		}
		return out, nil
	}
}

func getTree(file *transcript.File) (jsonx.Raw, error) {
	data, err := file.AppendTree([]byte(`{"tree":`))
	return append(append(append(data, `,"leafId":`...), leafID(file)...), '}'), err
}

func leafID(file *transcript.File) jsonx.Raw {
	if leaf := file.Leaf(); leaf != nil {
		return jsonx.AppendString(nil, leaf.ID)
	}
	return jsonx.Raw("null")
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

func getStats(ctx context.Context, s *app.Session) (stats, error) {
	file, err := s.Transcript(ctx)
	if err != nil {
		return stats{}, err
	}
	state, t := s.State(), file.Totals()
	out := stats{
		SessionFile: s.Path, SessionID: state.ID,
		UserMessages: t.UserMessages, AssistantMessages: t.Replies, ToolCalls: t.Calls, ToolResults: t.Results, TotalMessages: t.Messages,
		Tokens: tokens{t.Usage.Input, t.Usage.Output, t.Usage.CacheRead, t.Usage.CacheWrite, t.Usage.Total()}, Cost: t.Usage.Cost.Total(),
	}
	if window := state.Model.ContextWindow; window > 0 {
		if out.ContextUsage = (&contextUsage{ContextWindow: window}); !file.Leaf().JustCompacted() {
			out.ContextUsage.Tokens, out.ContextUsage.Percent = &state.ContextTokens, new(100*float64(state.ContextTokens)/float64(window))
		}
	}
	return out, nil
}
