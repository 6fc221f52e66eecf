package openai

import (
	"cmp"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/provider"
	"github.com/midturn/midturn/llm"
)

type responsesEvent struct {
	Type        string    `json:"type"`
	OutputIndex *int      `json:"output_index"` // llama.cpp has none
	ItemID      string    `json:"item_id"`
	Delta       jsonx.Raw `json:"delta"`
	Item        jsonx.Raw `json:"item"`
	Error       jsonx.Raw `json:"error"`
	Response    struct {
		Error      jsonx.Raw `json:"error"`
		Incomplete struct {
			Reason string `json:"reason"`
		} `json:"incomplete_details"`
		Filters provider.FilterResults `json:"content_filters"` // Azure's
		Usage   *struct {
			Input   int `json:"input_tokens"`
			Output  int `json:"output_tokens"`
			Total   int `json:"total_tokens"`
			Details struct {
				Cached  int `json:"cached_tokens"`
				Written int `json:"cache_write_tokens"`
			} `json:"input_tokens_details"`
		} `json:"usage"`
	} `json:"response"`
}

// item is a piece of a response's output: reasoning, a message or a call.
type item struct {
	Type      string     `json:"type"`
	ID        string     `json:"id"`
	CallID    string     `json:"call_id"`
	Name      string     `json:"name"`
	Arguments jsonx.Raw  `json:"arguments"`
	Phase     string     `json:"phase"`
	Encrypted string     `json:"encrypted_content"`
	Content   []itemPart `json:"content"`
	Summary   []itemPart `json:"summary"`
}

type itemPart struct {
	Text    string `json:"text"`
	Refusal string `json:"refusal"`
}

func (it *item) block() llm.BlockType {
	switch it.Type {
	case "reasoning":
		return llm.ThinkingBlock
	case "message":
		return llm.TextBlock
	case "function_call":
		return llm.CallBlock
	}
	return ""
}

// text returns all that the item's deltas add up to.
func (it *item) text() string {
	var texts []string
	for _, part := range slices.Concat(it.Summary, it.Content) {
		texts = append(texts, part.Text+part.Refusal)
	}
	return provider.Text(it.Arguments) + strings.Join(texts, "\n\n")
}

// responsesDecoder makes a block of each output item.
type responsesDecoder struct {
	items []*streamedItem
}

type streamedItem struct {
	item
	index       int // of its block
	outputIndex *int
	streamed    bool // some of its text was passed on
}

func (d *responsesDecoder) Decode(data []byte, reply *provider.Reply) error {
	if string(data) == "[DONE]" {
		reply.Ended = true
		return nil
	}
	var event responsesEvent
	if err := jsonx.Unmarshal(data, &event); err != nil {
		return err
	}
	if u := event.Response.Usage; u != nil {
		reply.AddUsage(usage(u.Input, u.Output, u.Total, u.Details.Cached, u.Details.Written))
	}
	switch event.Type {
	case "response.output_item.added", "response.output_item.done":
		return d.item(&event, reply)
	case "response.output_text.delta", "response.refusal.delta":
		d.delta(llm.TextBlock, &event, reply)
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		d.delta(llm.ThinkingBlock, &event, reply)
	case "response.function_call_arguments.delta":
		d.delta(llm.CallBlock, &event, reply)
	case "response.reasoning_summary_part.added":
		if it := d.find(llm.ThinkingBlock, event.OutputIndex, event.ItemID); it != nil && it.streamed {
			reply.AddText(llm.ThinkingBlock, it.index, "\n\n")
		}
	case "response.completed", "response.incomplete":
		return finishResponse(&event, reply)
	case "response.failed":
		reply.Ended = true
		if provider.Text(event.Response.Error) == "" {
			return provider.Halted(llm.Transient, "failed")
		}
		return provider.StreamFailure(event.Response.Error)
	default:
		if event.Type == "error" || provider.Text(event.Error) != "" {
			return provider.StreamFailure(data)
		}
	}
	return nil
}

// find returns the latest item of a kind that an event can mean.
func (d *responsesDecoder) find(block llm.BlockType, outputIndex *int, id string) *streamedItem {
	for _, it := range slices.Backward(d.items) {
		same := id == "" || id == it.ID || id == it.CallID
		if outputIndex != nil && it.outputIndex != nil { // surer than the id, which some gateways change with each event
			same = *outputIndex == *it.outputIndex
		}
		if same && it.block() == block {
			return it
		}
	}
	return nil
}

// open keeps only what names the item.
func (d *responsesDecoder) open(it item, outputIndex *int, reply *provider.Reply) *streamedItem {
	reply.HoldBlock()
	reply.Hold(len(it.ID) + len(it.CallID) + len(it.Name))
	names := item{Type: it.Type, ID: it.ID, CallID: it.CallID, Name: it.Name}
	d.items = append(d.items, &streamedItem{item: names, index: len(d.items), outputIndex: outputIndex})
	return d.items[len(d.items)-1]
}

func (d *responsesDecoder) delta(block llm.BlockType, event *responsesEvent, reply *provider.Reply) {
	it := d.find(block, event.OutputIndex, event.ItemID)
	if it == nil && block == llm.TextBlock { // a gateway that announces no items
		it = d.open(item{Type: "message", ID: event.ItemID}, event.OutputIndex, reply)
	}
	if text := provider.Text(event.Delta); it != nil && text != "" && (block != llm.CallBlock || it.Name != "") {
		it.streamed = true
		reply.AddText(block, it.index, text)
	}
}

func (d *responsesDecoder) item(event *responsesEvent, reply *provider.Reply) error {
	var now item
	if err := jsonx.Unmarshal(event.Item, &now); err != nil || now.block() == "" {
		return err
	}
	done := event.Type == "response.output_item.done"
	it := d.find(now.block(), event.OutputIndex, cmp.Or(now.CallID, now.ID))
	if it == nil || !done {
		it = d.open(now, event.OutputIndex, reply)
	}
	chunk := llm.Chunk{Type: now.block(), Index: it.index, CallID: now.CallID, ToolName: now.Name}
	if done && !it.streamed {
		chunk.Text, it.streamed = now.text(), true
	}
	switch {
	case chunk.Type == llm.CallBlock && now.Name == "":
		return nil // the chunk that opens a call must name it
	case chunk.Type == llm.CallBlock && now.CallID != "" && now.ID != "":
		chunk.CallID += "|" + now.ID
	case chunk.Type == llm.TextBlock && now.ID != "":
		signature, _ := jsonx.Marshal(textSignature{Version: 1, ID: now.ID, Phase: now.Phase}) // strings cannot fail
		chunk.Signature = string(signature)
	case chunk.Type == llm.ThinkingBlock && done: // until then its encrypted_content may be incomplete
		chunk.Signature = string(event.Item)
	}
	reply.Add(chunk)
	return nil
}

func finishResponse(event *responsesEvent, reply *provider.Reply) error {
	reply.Ended = true
	switch reason := event.Response.Incomplete.Reason; {
	case reason == "content_filter":
		return provider.Halted(llm.Rejected, reason, event.Response.Filters.String())
	case reason != "" || event.Type == "response.incomplete":
		reply.Stop = llm.StopLength
	default:
		reply.Stop = llm.StopDone
	}
	return nil
}
