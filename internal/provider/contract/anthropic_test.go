package contract

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// messagesAPI is Anthropic's.
type messagesAPI struct{}

type messagesBlock struct {
	Type      string          `json:"type"`
	Text      string          `json:"text"`
	Thinking  string          `json:"thinking"`
	Signature string          `json:"signature"`
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Input     jsontext.Value  `json:"input"`
	ToolUseID string          `json:"tool_use_id"`
	IsError   bool            `json:"is_error"`
	Content   []messagesBlock `json:"content"`
	Source    object          `json:"source"`
	Cache     object          `json:"cache_control"`
}

type messagesMessage struct {
	Role    string          `json:"role"`
	Content []messagesBlock `json:"content"`
}

func (messagesAPI) read(model string, header http.Header, body []byte) ([]entry, error) {
	var req struct {
		Model     string `json:"model"`
		Stream    bool   `json:"stream"`
		MaxTokens int    `json:"max_tokens"`
		Thinking  struct {
			Type    string `json:"type"`
			Budget  int    `json:"budget_tokens"`
			Display string `json:"display"`
		} `json:"thinking"`
		Output   object            `json:"output_config"`
		System   []messagesBlock   `json:"system"`
		Tools    []object          `json:"tools"`
		Messages []messagesMessage `json:"messages"`
	}
	err := strictly(body, &req)
	switch budgeted := req.Thinking.Type == "enabled"; {
	case err != nil:
		return nil, err
	case header.Get("X-Api-Key") != key || header.Get("Anthropic-Version") == "" || req.Model != model || !req.Stream || req.MaxTokens == 0:
		return nil, errors.New("wrong key or model, or no version, stream or max_tokens")
	case bytes.Count(body, []byte(`"cache_control"`)) > 4:
		return nil, errors.New("more than 4 cache marks")
	case budgeted && (req.Thinking.Budget < 1024 || req.Thinking.Budget >= req.MaxTokens):
		return nil, errors.New("budget_tokens must be at least 1024, and below max_tokens")
	case budgeted && !loopBeginsWithThinking(req.Messages):
		return nil, errors.New("expected thinking, but found tool_use")
	}
	var entries []entry
	for i, m := range req.Messages {
		if m.Role != []string{"user", "assistant"}[i%2] || len(m.Content) == 0 || m.Content[len(m.Content)-1].Type == "thinking" {
			return nil, fmt.Errorf("message %d is out of turn, is empty or ends in thinking", i)
		}
		for j, b := range m.Content {
			if b.Type == "tool_result" && j > 0 && m.Content[j-1].Type != "tool_result" {
				return nil, errors.New("results must come first in their message")
			}
			e, err := b.entry(model, m.Role)
			if err != nil {
				return nil, err
			}
			entries = append(entries, e)
		}
	}
	return entries, nil
}

func loopBeginsWithThinking(messages []messagesMessage) bool {
	begins := true
	for i := len(messages) - 2; i > 0; i -= 2 {
		blocks := messages[i].Content
		if !slices.ContainsFunc(blocks, func(b messagesBlock) bool { return b.Type == "tool_use" }) {
			break
		}
		begins = blocks[0].Type == "thinking"
	}
	return begins
}

func (b messagesBlock) entry(model, role string) (entry, error) {
	switch b.Type {
	case "thinking":
		if b.Signature != sign(model, b.Thinking) {
			return entry{}, errors.New("invalid signature in thinking block")
		}
		return entry{kind: "thinking", text: b.Thinking}, nil
	case "tool_use":
		if !regexp.MustCompile(`^[a-zA-Z0-9_-]+$`).MatchString(b.ID) {
			return entry{}, fmt.Errorf("invalid tool_use id %q", b.ID)
		}
		return entry{kind: "call", text: string(b.Input), id: b.ID}, nil
	case "tool_result":
		result := entry{kind: "result", id: b.ToolUseID}
		for _, inner := range b.Content {
			e, err := inner.entry(model, role)
			result.text += e.text
			if err != nil {
				return entry{}, err
			}
		}
		return result, nil
	case "image":
		return entry{kind: role, text: "<image>"}, nil
	}
	if strings.TrimSpace(b.Text) == "" {
		return entry{}, errors.New("text blocks must hold more than white space")
	}
	return entry{kind: role, text: b.Text}, nil
}

func (messagesAPI) write(model string, number int, r reply) []event {
	usage := object{"input_tokens": 40, "cache_read_input_tokens": 60, "output_tokens": 1}
	events := []event{at("", object{"type": "message_start", "message": object{"usage": usage}})}
	index := 0
	// block streams pieces of a block, after its start if it has yet to begin.
	block := func(start object, kind, field string, p place, pieces ...string) {
		if start != nil {
			events = append(events, at("", object{"type": "content_block_start", "index": index, "content_block": start}))
		}
		for _, piece := range pieces {
			events = append(events, at(p, object{"type": "content_block_delta", "index": index, "delta": object{"type": kind, field: piece}}))
		}
	}
	stop := func() {
		events = append(events, at("", object{"type": "content_block_stop", "index": index}), at("", object{"type": "ping"}))
		index++
	}
	first, second := halves(r.thinking)
	block(object{"type": "thinking", "thinking": "", "signature": ""}, "thinking_delta", "thinking", inThinking, first, second)
	first, second = halves(sign(model, r.thinking))
	block(nil, "signature_delta", "signature", inSignature, first, second)
	stop()
	if first, second := halves(r.text); r.text != "" {
		block(object{"type": "text", "text": ""}, "text_delta", "text", inText, first, second)
		stop()
	}
	reason := "end_turn"
	for i, arguments := range r.calls {
		first, second := halves(arguments)
		reason = "tool_use"
		if r.atLimit && i == len(r.calls)-1 {
			reason, second = "max_tokens", ""
		}
		start := object{"type": "tool_use", "id": fmt.Sprintf("toolu_%d_%d", number, i), "name": "work", "input": object{}}
		block(start, "input_json_delta", "partial_json", inArguments, first, second)
		stop()
	}
	return append(events,
		at(beforeEnd, object{"type": "message_delta", "delta": object{"stop_reason": reason}, "usage": object{"output_tokens": 7}}),
		at("", object{"type": "message_stop"}))
}
