package contract

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
)

// responsesAPI is OpenAI's Responses API. The id of an item says which reasoning it followed.
type responsesAPI struct{}

type responsesItem struct {
	Type      string `json:"type"`
	ID        string `json:"id"`
	Role      string `json:"role"`
	Status    string `json:"status"`
	Phase     string `json:"phase"`
	CallID    string `json:"call_id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	Output    string `json:"output"`
	Encrypted string `json:"encrypted_content"`
	Summary   []struct {
		Type string `json:"type"`
		Text string `json:"text"`
	} `json:"summary"`
	Content []struct {
		Type        string   `json:"type"`
		Text        string   `json:"text"`
		Annotations []object `json:"annotations"`
		ImageURL    string   `json:"image_url"`
		Detail      string   `json:"detail"`
	} `json:"content"`
}

func (responsesAPI) read(model string, header http.Header, body []byte) ([]entry, error) {
	var req struct {
		Model        string          `json:"model"`
		Stream       bool            `json:"stream"`
		Store        *bool           `json:"store"`
		Instructions string          `json:"instructions"`
		CacheKey     string          `json:"prompt_cache_key"`
		MaxTokens    int             `json:"max_output_tokens"`
		Include      []string        `json:"include"`
		Reasoning    object          `json:"reasoning"`
		Tools        []object        `json:"tools"`
		Input        []responsesItem `json:"input"`
	}
	if err := strictly(body, &req); err != nil {
		return nil, err
	}
	if header.Get("Authorization") != "Bearer "+key || req.Model != model || !req.Stream || req.Store == nil || *req.Store {
		return nil, errors.New("wrong key or model, no stream, or asked to store")
	}
	var entries []entry
	var previous responsesItem
	for _, item := range req.Input {
		_, follows, _ := strings.Cut(item.ID, "_after_")
		if previous.Type == "reasoning" && follows != previous.ID {
			return nil, fmt.Errorf("reasoning %s came without its required following item", previous.ID)
		}
		if follows != "" && follows != previous.ID {
			return nil, fmt.Errorf("item %s came without its required reasoning", item.ID)
		}
		more, err := item.entries(model)
		if err != nil {
			return nil, err
		}
		entries, previous = append(entries, more...), item
	}
	return entries, nil
}

func (item responsesItem) entries(model string) (entries []entry, err error) {
	switch item.Type {
	case "reasoning":
		if len(item.Summary) != 1 || item.Encrypted != sign(model, item.Summary[0].Text) {
			return nil, fmt.Errorf("the encrypted content of %s cannot be verified", item.ID)
		}
		return []entry{{kind: "thinking", text: item.Summary[0].Text}}, nil
	case "function_call":
		if !regexp.MustCompile(`^[\w-]{1,64}$`).MatchString(item.CallID) || item.ID != "" && !strings.HasPrefix(item.ID, "fc_") {
			return nil, fmt.Errorf("invalid call_id %q or id %q", item.CallID, item.ID)
		}
		return []entry{{kind: "call", text: item.Arguments, id: item.CallID}}, nil
	case "function_call_output":
		return []entry{{kind: "result", text: item.Output, id: item.CallID}}, nil
	}
	for _, part := range item.Content {
		if (item.Role == "assistant") != (part.Type == "output_text") {
			return nil, fmt.Errorf("a part of type %s in a message of the %s", part.Type, item.Role)
		}
		entries = append(entries, entry{kind: item.Role, text: cmp.Or(part.Text, "<image>")})
	}
	if len(entries) == 0 {
		return nil, errors.New("a message is empty")
	}
	return entries, nil
}

func (responsesAPI) write(model string, number int, r reply) []event {
	events := []event{at("", object{"type": "response.created", "response": object{"status": "in_progress", "error": nil}})}
	index, reasoningID := -1, fmt.Sprint("rs", number)
	emit := func(p place, kind, field string, value any) {
		events = append(events, at(p, object{"type": "response." + kind, "output_index": index, field: value}))
	}
	begin := func(p place, item object) {
		index++
		if index == 1 {
			item["id"] = fmt.Sprint(item["id"], "_after_", reasoningID)
		}
		emit(p, "output_item.added", "item", item)
	}

	item := object{"type": "reasoning", "id": reasoningID, "summary": []object{}, "encrypted_content": "incomplete"}
	begin("", item)
	first, second := halves(r.thinking)
	emit("", "reasoning_summary_part.added", "summary_index", 0)
	emit(inThinking, "reasoning_summary_text.delta", "delta", first)
	emit("", "reasoning_summary_text.delta", "delta", second)
	item["summary"], item["encrypted_content"] = []object{{"type": "summary_text", "text": r.thinking}}, sign(model, r.thinking)
	emit(inSignature, "output_item.done", "item", item)

	if first, second := halves(r.text); r.text != "" {
		item := object{"type": "message", "id": fmt.Sprint("msg_", number), "role": "assistant", "phase": "commentary"}
		begin("", item)
		emit(inText, "output_text.delta", "delta", first)
		emit("", "output_text.delta", "delta", second)
		item["content"] = []object{{"type": "output_text", "text": r.text}}
		emit("", "output_item.done", "item", item)
	}
	response := object{"usage": object{"input_tokens": 100, "output_tokens": 7, "input_tokens_details": object{"cached_tokens": 60}}}
	for i, arguments := range r.calls {
		item := object{"type": "function_call", "id": fmt.Sprintf("fc_%d_%d", number, i), "call_id": fmt.Sprintf("call_%d_%d", number, i), "name": "work", "arguments": ""}
		begin("", item)
		first, second := halves(arguments)
		emit(inArguments, "function_call_arguments.delta", "delta", first)
		if r.atLimit && i == len(r.calls)-1 {
			response["incomplete_details"] = object{"reason": "max_output_tokens"}
			emit("", "incomplete", "response", response)
			return events
		}
		emit("", "function_call_arguments.delta", "delta", second)
		item["arguments"] = arguments
		emit("", "output_item.done", "item", item)
	}
	emit(beforeEnd, "in_progress", "response", object{})
	emit("", "completed", "response", response)
	return events
}
