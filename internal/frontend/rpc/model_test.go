package rpc_test

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
)

// request is one model request, which stays open until the test ends it.
type request struct {
	*llm.Request
	number int
	chunks chan llm.Chunk
	err    error
}

func (*rig) Info() llm.Info { return llm.Info{Provider: "test", ID: "gated", ContextWindow: 100_000} }

func (r *rig) Stream(ctx context.Context, sent *llm.Request) iter.Seq2[llm.Chunk, error] {
	return func(yield func(llm.Chunk, error) bool) {
		if err := llmtest.Check(sent); err != nil {
			r.t.Errorf("a provider would reject the request: %v", err)
		}
		req := &request{Request: sent, chunks: make(chan llm.Chunk, 64)}
		r.update(func() { r.requests, req.number = append(r.requests, req), len(r.requests)+1 })
		for {
			select {
			case <-ctx.Done():
				yield(llm.Chunk{}, ctx.Err())
				return
			case chunk, more := <-req.chunks:
				if !more {
					yield(chunk, req.err)
				}
				if !more || !yield(chunk, nil) || chunk.Stop != "" {
					return
				}
			}
		}
	}
}

func (q *request) say(text string) *request {
	q.chunks <- llm.Chunk{Type: llm.TextBlock, Text: text}
	return q
}

func (q *request) end(calls ...llm.Call) {
	last := llm.Chunk{Stop: llm.StopDone, Usage: &llm.Usage{Input: 10, Output: 5}}
	for i, c := range calls {
		last.Stop = llm.StopToolUse
		q.chunks <- llm.Chunk{Type: llm.CallBlock, Index: i, CallID: fmt.Sprintf("call_%d_%d", q.number, i), ToolName: c.Name, Text: string(c.Arguments)}
	}
	q.chunks <- last
}

func (q *request) fail(kind llm.ErrorKind) {
	q.err = &llm.Error{Kind: kind, Message: "the provider failed"}
	close(q.chunks)
}

// userTexts returns the user's messages, with | between them.
func (q *request) userTexts() string {
	var texts []string
	for _, m := range q.Messages {
		if m.Role == llm.User && !llmx.IsTurnNote(m) {
			texts = append(texts, textOf(m))
		}
	}
	return strings.Join(texts, "|")
}

func textOf(m *llm.Message) string {
	text := m.Text()
	for _, b := range m.Content {
		if b.Type == llm.ImageBlock {
			text += "<image>"
		}
	}
	return text
}

// value is JSON, or nil for a key that is absent.
type value []byte

func (v value) String() string { return string(v) }

func (v value) text() (s string) {
	_ = json.Unmarshal(v, &s) // anything else is ""
	return s
}

func (v value) list() (list []value) {
	var raw []json.RawMessage
	_ = json.Unmarshal(v, &raw) // anything else is empty
	for _, element := range raw {
		list = append(list, value(element))
	}
	return list
}

// at follows keys and indexes with dots between them. A * makes a list of the elements that have the rest.
func (v value) at(path string) value {
	if path == "" {
		return v
	}
	key, rest, _ := strings.Cut(path, ".")
	if i, err := strconv.Atoi(key); err == nil && i < len(v.list()) {
		return v.list()[i].at(rest)
	}
	if key == "*" {
		return each(v.list(), rest)
	}
	var object map[string]json.RawMessage
	_ = json.Unmarshal(v, &object) // anything else has no keys
	return value(object[key]).at(rest)
}

func each(list []value, path string) value {
	var found []string
	for _, v := range list {
		if v = v.at(path); v != nil {
			found = append(found, v.String())
		}
	}
	return value("[" + strings.Join(found, ",") + "]")
}
