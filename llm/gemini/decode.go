package gemini

import (
	"cmp"
	"strings"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/provider"
	"github.com/midturn/midturn/llm"
)

type event struct {
	Candidates []struct {
		Content struct {
			Parts []part `json:"parts"`
		} `json:"content"`
		FinishReason  string  `json:"finishReason"`
		FinishMessage string  `json:"finishMessage"`
		Ratings       ratings `json:"safetyRatings"`
	} `json:"candidates"`
	Feedback struct {
		BlockReason string  `json:"blockReason"`
		Message     string  `json:"blockReasonMessage"`
		Ratings     ratings `json:"safetyRatings"`
	} `json:"promptFeedback"`
	Usage *struct {
		Prompt   int `json:"promptTokenCount"`
		Cached   int `json:"cachedContentTokenCount"`
		ToolUse  int `json:"toolUsePromptTokenCount"`
		Reply    int `json:"candidatesTokenCount"`
		Thoughts int `json:"thoughtsTokenCount"`
	} `json:"usageMetadata"`
	Error jsonx.Raw `json:"error"`
}

type ratings []struct {
	Category string `json:"category"`
	Blocked  bool   `json:"blocked"`
}

// blocked names the categories for which a text was stopped.
func (r ratings) blocked() string {
	var categories []string
	for _, rating := range r {
		if rating.Blocked {
			categories = append(categories, rating.Category)
		}
	}
	return strings.Join(categories, ", ")
}

type part struct {
	Text      string `json:"text"`
	Thought   bool   `json:"thought"`
	Signature string `json:"thoughtSignature"`
	Call      struct {
		ID   string    `json:"id"`
		Name string    `json:"name"`
		Args jsonx.Raw `json:"args"`
	} `json:"functionCall"`
}

// decoder joins neighbouring parts of one kind into a block. A call comes whole.
type decoder struct {
	index  int
	kind   llm.BlockType
	signed bool // the block has its signature, so another needs a block of its own
}

func (d *decoder) Decode(data []byte, reply *provider.Reply) error {
	var e event
	if err := jsonx.Unmarshal(data, &e); err != nil {
		return err
	}
	if provider.Text(e.Error) != "" {
		return provider.StreamFailure(data)
	}
	if u := e.Usage; u != nil {
		reply.AddUsage(llm.Usage{Input: u.Prompt + u.ToolUse - u.Cached, Output: u.Reply + u.Thoughts, CacheRead: u.Cached})
	}
	if e.Feedback.BlockReason != "" {
		reply.Ended = true
		return provider.Halted(llm.Rejected, e.Feedback.BlockReason, e.Feedback.Ratings.blocked(), e.Feedback.Message)
	}
	if len(e.Candidates) == 0 {
		return nil
	}
	candidate := e.Candidates[0]
	for _, p := range candidate.Content.Parts {
		d.add(p, reply)
	}
	switch reason := candidate.FinishReason; reason {
	case "", "FINISH_REASON_UNSPECIFIED":
	case "STOP":
		reply.Stop = llm.StopDone
	case "MAX_TOKENS", "CONTINUATION":
		reply.Stop = llm.StopLength
	case "MALFORMED_FUNCTION_CALL", "MALFORMED_RESPONSE", "UNEXPECTED_TOOL_CALL", "OTHER": // slips that seldom repeat
		reply.Ended = true
		return provider.Halted(llm.Transient, reason, candidate.FinishMessage)
	default:
		reply.Ended = true
		return provider.Halted(llm.Rejected, reason, candidate.Ratings.blocked(), candidate.FinishMessage)
	}
	return nil
}

func (d *decoder) add(p part, reply *provider.Reply) {
	chunk := llm.Chunk{Type: llm.TextBlock, Text: p.Text, Signature: p.Signature}
	switch {
	case p.Call.Name != "":
		chunk.Type, chunk.CallID, chunk.ToolName = llm.CallBlock, p.Call.ID, p.Call.Name
		chunk.Text = cmp.Or(provider.Text(p.Call.Args), "{}")
	case p.Text == "" && p.Signature == "":
		return
	case p.Thought:
		chunk.Type = llm.ThinkingBlock
	}
	if chunk.Type != d.kind || chunk.Type == llm.CallBlock || d.signed && p.Signature != "" {
		d.index, d.kind, d.signed = d.index+1, chunk.Type, false
	}
	d.signed = d.signed || p.Signature != ""
	chunk.Index = d.index
	reply.Add(chunk)
}
