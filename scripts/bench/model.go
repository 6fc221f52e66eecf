package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// model is a Chat Completions server that hands each request to the scenario.
type model chan *request

type request struct {
	arrived  time.Time
	body     []byte
	reply    http.ResponseWriter
	finished chan struct{}
}

func (m model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	if _, err := body.ReadFrom(r.Body); err != nil {
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	req := &request{time.Now(), body.Bytes(), w, make(chan struct{})}
	m <- req
	select {
	case <-req.finished:
	case <-r.Context().Done():
	}
}

func (r *request) holds(text string) bool {
	return bytes.Contains(r.body[max(len(r.body)-16<<10, 0):], []byte(text))
}

// stream ignores errors: the scenario notices what does not arrive.
func (r *request) stream(chunks string) {
	_, _ = io.WriteString(r.reply, chunks)
	_ = http.NewResponseController(r.reply).Flush()
}

func (r *request) finish(chunks string) {
	reason := "stop"
	if strings.Contains(chunks[:min(len(chunks), 200)], "tool_calls") {
		reason = "tool_calls"
	}
	_, _ = io.WriteString(r.reply, chunks+chunk(`{},"finish_reason":"`+reason+`"`)+"data: [DONE]\n\n")
	close(r.finished)
}

func chunk(delta string) string {
	return `data: {"id":"c","object":"chat.completion.chunk","created":1,"model":"m","choices":[{"index":0,"delta":` + delta + "}]}\n\n"
}

// say and callBash take plain ASCII, which Go quotes as JSON does.
func say(text string) string { return chunk(fmt.Sprintf(`{"content":%q}`, text)) }

func (r *rig) callBash(script string) string {
	r.calls++
	return chunk(fmt.Sprintf(`{"tool_calls":[{"index":0,"id":"call_%d","type":"function","function":{"name":"bash","arguments":%q}}]}`,
		r.calls, fmt.Sprintf(`{"command":%q}`, script)))
}
