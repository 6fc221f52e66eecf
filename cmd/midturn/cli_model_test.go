package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// obedientModel is a Chat Completions server that does what the last line of the last message says:
//
//	run COMMAND     calls bash, and then says "ran: " and the output
//	fail STATUS TEXT
//	ramble          stops at the length limit
//	show WHAT       says its model, system, tools, or the conversation
//
// To anything else it says "heard: " and the message, and to a request for a summary "A SUMMARY".
type obedientModel struct{}

type chatRequest struct {
	Model    string
	Messages []chatMessage
	Tools    []struct{ Function struct{ Name string } }
}

type chatMessage struct {
	Role      string
	Content   json.RawMessage
	CallID    string                `json:"tool_call_id"`
	ToolCalls []struct{ ID string } `json:"tool_calls"`
}

func (m chatMessage) text() (text string) {
	var blocks []struct{ Type, Text string }
	if json.Unmarshal(m.Content, &text) != nil && json.Unmarshal(m.Content, &blocks) == nil {
		for _, b := range blocks {
			if text += b.Text; b.Type == "image_url" {
				text += "<image>"
			}
		}
	}
	return text
}

func (obedientModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var req chatRequest
	if err := json.NewDecoder(r.Body).Decode(&req); err != nil || !req.paired() {
		refuseRequest(w, http.StatusBadRequest, "not a request with a result for each call")
		return
	}
	last := req.Messages[len(req.Messages)-1]
	text := last.text()
	verb, rest, _ := strings.Cut(text[strings.LastIndex(text, "\n")+1:], " ")
	say := func(text, finish string) { streamReply(w, `"content":`+quoted(text), finish) }
	switch {
	case len(req.Tools) == 0 && verb != "show": // a compaction offers none
		say("A SUMMARY", "stop")
	case last.Role == "tool":
		say("ran: "+text, "stop")
	case verb == "run":
		streamReply(w, fmt.Sprintf(`"tool_calls":[{"index":0,"id":"call_%d_%d","type":"function","function":{"name":"bash","arguments":%s}}]`,
			len(req.Messages), r.ContentLength, quoted(`{"command":`+quoted(rest)+`}`)), "tool_calls")
	case verb == "fail":
		code, reason, _ := strings.Cut(rest, " ")
		status, _ := strconv.Atoi(code)
		refuseRequest(w, status, reason)
	case verb == "ramble":
		say("and so on", "length")
	case verb == "show":
		say(req.show(rest), "stop")
	default:
		say("heard: "+text, "stop")
	}
}

func (req chatRequest) paired() bool {
	var owed []struct{ ID string }
	for _, m := range req.Messages {
		switch {
		case m.Role != "tool" && len(owed) == 0:
			owed = m.ToolCalls
		case len(owed) > 0 && owed[0].ID == m.CallID:
			owed = owed[1:]
		default:
			return false
		}
	}
	return len(owed) == 0 && len(req.Messages) > 1
}

func (req chatRequest) show(what string) string {
	var parts []string
	switch what {
	case "model":
		return req.Model
	case "system":
		return req.Messages[0].text()
	case "tools":
		for _, t := range req.Tools {
			parts = append(parts, t.Function.Name)
		}
		slices.Sort(parts)
	default:
		for _, m := range req.Messages[1 : len(req.Messages)-1] {
			parts = append(parts, m.Role+":"+strings.Join(strings.Fields(m.text()), " "))
		}
	}
	return "[" + strings.Join(parts, "|") + "]"
}

func streamReply(w http.ResponseWriter, delta, finish string) {
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, `data: {"choices":[{"index":0,"delta":{"role":"assistant",%s}}]}`+"\n\n"+
		`data: {"choices":[{"index":0,"delta":{},"finish_reason":%q}],"usage":{"prompt_tokens":10,"completion_tokens":5}}`+"\n\ndata: [DONE]\n\n", delta, finish)
}

func refuseRequest(w http.ResponseWriter, status int, reason string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"error":{"message":%s}}`, quoted(reason))
}

func quoted(text string) string {
	data, _ := json.Marshal(text)
	return string(data)
}
