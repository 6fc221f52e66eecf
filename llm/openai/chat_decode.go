package openai

import (
	"cmp"
	"strings"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/provider"
	"github.com/midturn/midturn/llm"
)

type chatEvent struct {
	Choices []chatChoice `json:"choices"`
	Usage   *chatUsage   `json:"usage"`
	Error   jsonx.Raw    `json:"error"`
	Object  string       `json:"object"`
	Groq    struct {
		Usage *chatUsage `json:"usage"`
		Error jsonx.Raw  `json:"error"` // why it stopped the stream
	} `json:"x_groq"`
}

type chatChoice struct {
	Delta struct {
		Content          jsonx.Raw   `json:"content"` // Mistral's may be a list of parts
		Refusal          string      `json:"refusal"`
		ReasoningContent string      `json:"reasoning_content"`
		Reasoning        string      `json:"reasoning"`
		ReasoningText    string      `json:"reasoning_text"`
		ReasoningDetails []detail    `json:"reasoning_details"`
		ToolCalls        []callPiece `json:"tool_calls"`
	} `json:"delta"`
	FinishReason string                 `json:"finish_reason"`
	NativeReason jsonx.Raw              `json:"native_finish_reason"`   // at OpenRouter, its upstream's
	Filter       provider.FilterResults `json:"content_filter_results"` // Azure's
	Usage        *chatUsage             `json:"usage"`                  // where Kimi puts it
	Error        jsonx.Raw              `json:"error"`
}

// onlyText returns the quoted key of the choice's text or thinking, if that is all it holds.
func (c *chatChoice) onlyText() (key string, block llm.BlockType) {
	d := &c.Delta
	if c.FinishReason+d.Refusal+d.ReasoningText != "" || c.Usage != nil || len(d.ToolCalls)+len(d.ReasoningDetails) > 0 {
		return "", ""
	}
	silent := len(d.Content) == 0 || string(d.Content) == "null" || string(d.Content) == `""`
	switch {
	case !silent && d.Content.Kind() == '"' && d.ReasoningContent+d.Reasoning == "":
		return `"content"`, llm.TextBlock
	case silent && d.ReasoningContent != "" && d.Reasoning == "":
		return `"reasoning_content"`, llm.ThinkingBlock
	case silent && d.ReasoningContent == "" && d.Reasoning != "":
		return `"reasoning"`, llm.ThinkingBlock
	}
	return "", ""
}

type chatUsage struct {
	Prompt     int `json:"prompt_tokens"`
	Completion int `json:"completion_tokens"`
	Total      int `json:"total_tokens"`
	Details    struct {
		Cached           int `json:"cached_tokens"`
		Written          int `json:"cache_write_tokens"`
		DashScopeWritten int `json:"cache_creation_input_tokens"`
	} `json:"prompt_tokens_details"`
	DeepSeekCached int `json:"prompt_cache_hit_tokens"`
	KimiCached     int `json:"cached_tokens"`
	ClaudeCached   int `json:"cache_read_input_tokens"` // as LiteLLM and other gateways pass them on
	ClaudeWritten  int `json:"cache_creation_input_tokens"`
}

func (u *chatUsage) counts() llm.Usage {
	read := cmp.Or(u.Details.Cached, u.DeepSeekCached, u.KimiCached, u.ClaudeCached)
	written := cmp.Or(u.Details.Written, u.Details.DashScopeWritten, u.ClaudeWritten)
	return usage(u.Prompt, u.Completion, u.Total, read, written)
}

type contentPart struct {
	Text     string `json:"text"`
	Thinking []struct {
		Text string `json:"text"`
	} `json:"thinking"`
}

type chatDecoder struct {
	needsFinishReason bool
	envelope          envelope
	calls             callTracker
	details           details
	thinks            bool // the thinking block is open
	// refusal is kept for the error, since a reply that fails is not printed.
	refusal strings.Builder
}

func (d *chatDecoder) Decode(data []byte, reply *provider.Reply) error {
	if text, ok := d.envelope.open(data); ok {
		reply.AddText(d.envelope.block, 0, text)
		return nil
	}
	if string(data) == "[DONE]" {
		reply.Ended = true
		if reply.Stop == "" && !d.needsFinishReason {
			return d.finish(&chatChoice{FinishReason: "stop"}, reply)
		}
		return nil
	}
	var event chatEvent
	if err := jsonx.Unmarshal(data, &event); err != nil {
		return err
	}
	var choice chatChoice
	if len(event.Choices) > 0 {
		choice = event.Choices[0]
	}
	counted := cmp.Or(event.Usage, choice.Usage, event.Groq.Usage)
	if counted != nil {
		reply.AddUsage(counted.counts())
	}
	if provider.Text(event.Error) != "" || event.Object == "error" {
		return provider.StreamFailure(data)
	}
	if provider.Text(choice.Error) != "" {
		return provider.StreamFailure(choice.Error)
	}
	if why := provider.Text(event.Groq.Error); why != "" {
		return provider.Halted(llm.Transient, why)
	}
	if err := d.delta(&choice, reply); err != nil {
		return err
	}
	if key, block := choice.onlyText(); key != "" && counted == nil {
		d.envelope.learn(data, key, block)
	}
	return d.finish(&choice, reply)
}

func (d *chatDecoder) delta(choice *chatChoice, reply *provider.Reply) error {
	delta := &choice.Delta
	switch { // some servers send the same text under two names
	case delta.ReasoningContent != "":
		d.think("reasoning_content", delta.ReasoningContent, reply)
	case delta.Reasoning != "":
		d.think("reasoning", delta.Reasoning, reply)
	case delta.ReasoningText != "":
		d.think("reasoning_text", delta.ReasoningText, reply)
	}
	d.details.add(delta.ReasoningDetails, reply)

	var text string
	var parts []contentPart
	if delta.Content.Kind() != '[' {
		text = provider.Text(delta.Content)
	} else if err := jsonx.Unmarshal(delta.Content, &parts); err != nil {
		return err
	}
	var texts []string
	for _, part := range parts {
		for _, thought := range part.Thinking {
			reply.AddText(llm.ThinkingBlock, 0, thought.Text)
		}
		texts = append(texts, part.Text)
	}
	text += strings.Join(texts, "") + delta.Refusal
	d.refusal.WriteString(delta.Refusal)
	if text != "" || len(delta.ToolCalls) > 0 {
		d.details.flush(reply) // now, in case the reply is interrupted
	}
	reply.AddText(llm.TextBlock, 0, text)
	for _, piece := range delta.ToolCalls {
		d.calls.add(piece, reply)
	}
	return nil
}

func (d *chatDecoder) think(field, text string, reply *provider.Reply) {
	chunk := llm.Chunk{Type: llm.ThinkingBlock, Text: text}
	if !d.thinks && len(d.details.list) == 0 {
		chunk.Signature = field
	}
	d.thinks = true
	reply.Add(chunk)
}

func (d *chatDecoder) finish(choice *chatChoice, reply *provider.Reply) error {
	switch reason := choice.FinishReason; reason {
	case "":
		return nil
	case "length", "model_length", "max_tokens", "model_context_window_exceeded":
		reply.Stop = llm.StopLength
	case "content_filter", "sensitive", "refusal":
		return provider.Halted(llm.Rejected, reason, provider.Text(choice.NativeReason), choice.Filter.String(), d.refusal.String())
	case "error", "abort", "network_error", "insufficient_system_resource":
		return provider.Halted(llm.Transient, reason, provider.Text(choice.NativeReason))
	default:
		reply.Stop = llm.StopDone
	}
	d.details.flush(reply)
	return nil
}
