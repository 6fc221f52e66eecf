package main

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/midturn/midturn/internal/testkit"
)

// request is answered in chunks of the benchmark's own. They have a provider's fields, whose decoding is part of what is measured.
type request struct{ *testkit.Request }

func (r *rig) request() request { return request{r.model.Next()} }

func (r request) holds(text string) bool {
	return bytes.Contains(r.Body[max(len(r.Body)-16<<10, 0):], []byte(text))
}

func (r request) finish(chunks string) {
	reason := "stop"
	if strings.Contains(chunks[:min(len(chunks), 200)], "tool_calls") {
		reason = "tool_calls"
	}
	r.End(chunks + chunk(`{},"finish_reason":"`+reason+`"`) + "data: [DONE]\n\n")
}

func chunk(delta string) string {
	return `data: {"id":"c","object":"chat.completion.chunk","created":1,"model":"m","choices":[{"index":0,"delta":` + delta + "}]}\n\n"
}

// say and callBash take plain ASCII, which Go quotes as JSON does.
func say(text string) string { return chunk(fmt.Sprintf(`{"content":%q}`, text)) }

func (r *rig) callBash(script string) string {
	return r.call(0, "bash", fmt.Sprintf(`{"command":%q}`, script))
}

func (r *rig) call(index int, tool, arguments string) string {
	r.calls++
	return chunk(fmt.Sprintf(`{"tool_calls":[{"index":%d,"id":"call_%d","type":"function","function":{"name":%q,"arguments":%q}}]}`,
		index, r.calls, tool, arguments))
}
