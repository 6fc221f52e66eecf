package anthropic

import (
	"cmp"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/provider"
	"github.com/midturn/midturn/llm"
)

type event struct {
	Type    string `json:"type"`
	Index   int    `json:"index"`
	Block   piece  `json:"content_block"`
	Delta   piece  `json:"delta"`
	Usage   *usage `json:"usage"`
	Message struct {
		Usage *usage `json:"usage"`
	} `json:"message"`
	Error jsonx.Raw `json:"error"`
}

// piece is the start of a block, or an addition to a block or to the message.
type piece struct {
	Type        string    `json:"type"`
	Text        string    `json:"text"`
	Thinking    string    `json:"thinking"`
	Signature   string    `json:"signature"`
	Data        string    `json:"data"`
	ID          string    `json:"id"`
	Name        string    `json:"name"`
	Input       jsonx.Raw `json:"input"`
	PartialJSON string    `json:"partial_json"`
	StopReason  string    `json:"stop_reason"`
	StopDetails *refusal  `json:"stop_details"`
}

type refusal struct {
	Category    string `json:"category"`
	Explanation string `json:"explanation"`
}

type usage struct {
	Input      *int `json:"input_tokens"`
	Output     int  `json:"output_tokens"`
	CacheRead  *int `json:"cache_read_input_tokens"`
	CacheWrite *int `json:"cache_creation_input_tokens"`
}

// over returns the counts so far. As in Anthropic's SDK, each that is there replaces the last, even
// a zero. But no prompt is empty, so zeros for all of it only mean that a gateway did not count it.
func (u *usage) over(last llm.Usage) llm.Usage {
	count := func(given *int, otherwise int) int { return *cmp.Or(given, &otherwise) }
	last.Output = cmp.Or(u.Output, last.Output)
	if count(u.Input, 0)+count(u.CacheRead, 0)+count(u.CacheWrite, 0) > 0 {
		last.Input, last.CacheRead, last.CacheWrite = count(u.Input, last.Input), count(u.CacheRead, last.CacheRead), count(u.CacheWrite, last.CacheWrite)
	}
	return last
}

type decoder struct {
	open       map[int]*block
	usage      llm.Usage
	stopReason string
	refusal    refusal
}

// block holds what is passed on only when its block ends.
type block struct {
	kind      string
	signature []byte // a part of one is worse than none
	input     string // arguments that came whole, at the start
}

func (d *decoder) Decode(data []byte, reply *provider.Reply) error {
	var e event
	if err := jsonx.Unmarshal(data, &e); err != nil {
		return err
	}
	if u := cmp.Or(e.Usage, e.Message.Usage); u != nil {
		d.usage = u.over(d.usage)
		reply.AddUsage(d.usage)
	}
	switch e.Type {
	case "content_block_start":
		d.start(e.Index, &e.Block, reply)
	case "content_block_delta":
		d.add(e.Index, &e.Delta, reply)
	case "content_block_stop":
		d.end(e.Index, reply)
	case "message_delta":
		d.stopReason = cmp.Or(e.Delta.StopReason, d.stopReason)
		d.refusal = *cmp.Or(e.Delta.StopDetails, &d.refusal)
	case "message_stop":
		return d.finish(reply)
	default:
		if e.Type == "error" || provider.Text(e.Error) != "" {
			return provider.StreamFailure(data)
		}
	}
	return nil
}

func (d *decoder) start(index int, p *piece, reply *provider.Reply) {
	b := &block{kind: p.Type, signature: []byte(p.Signature)}
	switch p.Type {
	case "text":
		reply.AddText(llm.TextBlock, index, p.Text)
	case "thinking":
		reply.Add(llm.Chunk{Type: llm.ThinkingBlock, Index: index, Text: p.Thinking})
	case "redacted_thinking":
		reply.Add(llm.Chunk{Type: llm.ThinkingBlock, Index: index, Signature: p.Data, Redacted: true})
	case "tool_use":
		if p.Name == "" {
			return
		}
		b.input = provider.Text(p.Input)
		reply.Add(llm.Chunk{Type: llm.CallBlock, Index: index, CallID: p.ID, ToolName: p.Name})
	}
	d.open[index] = b
	reply.HoldBlock()
	reply.Hold(len(b.kind) + len(b.signature) + len(b.input))
}

func (d *decoder) add(index int, p *piece, reply *provider.Reply) {
	reply.AddText(llm.TextBlock, index, p.Text)
	reply.AddText(llm.ThinkingBlock, index, p.Thinking)
	b := d.open[index]
	if b == nil {
		return
	}
	b.signature = append(b.signature, p.Signature...)
	reply.Hold(len(p.Signature))
	if b.kind == "tool_use" && p.PartialJSON != "" {
		b.input = ""
		reply.AddText(llm.CallBlock, index, p.PartialJSON)
	}
}

func (d *decoder) end(index int, reply *provider.Reply) {
	switch b := d.open[index]; {
	case b == nil:
	case b.kind == "thinking" && len(b.signature) > 0:
		reply.Add(llm.Chunk{Type: llm.ThinkingBlock, Index: index, Signature: string(b.signature)})
	case b.kind == "tool_use" && b.input != "{}": // which every call starts with, even one that is cut off
		reply.AddText(llm.CallBlock, index, b.input)
	}
	delete(d.open, index)
}

func (d *decoder) finish(reply *provider.Reply) error {
	reply.Ended = true
	switch d.stopReason {
	case "refusal", "sensitive":
		return provider.Halted(llm.Rejected, d.stopReason, d.refusal.Category, d.refusal.Explanation)
	case "max_tokens", "model_context_window_exceeded":
		reply.Stop = llm.StopLength
	default:
		reply.Stop = llm.StopDone
	}
	return nil
}
