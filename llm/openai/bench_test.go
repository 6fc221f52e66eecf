package openai

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/provider/memo"
	"github.com/midturn/midturn/internal/provider/providertest"
	"github.com/midturn/midturn/llm"
)

// BenchmarkChatDeltas reads and decodes a stream of text. One operation is one delta.
func BenchmarkChatDeltas(b *testing.B) {
	const event = `{"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": [{"index": 0, "delta": {"content": "word%d "}, "finish_reason": null}]%s}`
	for name, extra := range map[string]func(int) string{
		"same envelope":     func(int) string { return "" },
		"changing envelope": func(i int) string { return fmt.Sprintf(`, "obfuscation": "%x"`, i) },
	} {
		b.Run(name, func(b *testing.B) {
			const deltas = 20_000
			var events []string
			for i := range deltas {
				events = append(events, fmt.Sprintf(event, i, extra(i)))
			}
			server := providertest.Events(append(events, `{"choices":[{"finish_reason":"stop"}]}`)...)
			model := NewChat(Config{HTTPClient: server.Client()})
			b.ReportAllocs()
			b.ResetTimer()
			for left := b.N; left > 0; {
				for _, err := range model.Stream(b.Context(), providertest.Hello()) {
					if err != nil {
						b.Fatal(err)
					}
					left--
					if left == 0 {
						break
					}
				}
			}
		})
	}
}

// BenchmarkChatRequest builds the request for 2,000 messages of 1 KB.
func BenchmarkChatRequest(b *testing.B) {
	model := NewChat(Config{HTTPClient: http.DefaultClient}).(*chat)
	message := func(i int) *llm.Message {
		return &llm.Message{Role: []llm.Role{llm.User, llm.Assistant}[i%2], Content: llm.Text(strings.Repeat("some words\n", 93))}
	}
	var messages []*llm.Message
	for i := range 2_000 {
		messages = append(messages, message(i))
	}
	schema := []byte(`{"type":"object","properties":{"path":{"type":"string"}}}`)
	req := &llm.Request{
		System: strings.Repeat("Be brief. ", 300), Messages: messages,
		Tools: slices.Repeat([]llm.ToolSpec{{Name: "read", Description: strings.Repeat("Reads. ", 50), Parameters: schema}}, 4),
	}
	b.Run("first", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			model.prepare(b.Context(), req)
		}
	})
	b.Run("one message more", func(b *testing.B) {
		b.ReportAllocs()
		ctx, next := memo.With(b.Context(), &memo.Slot{}), *req
		for i := 0; b.Loop(); i++ {
			if i%200 == 0 { // keeps the conversation near its size
				b.StopTimer()
				next.Messages = slices.Clone(messages)
				model.prepare(ctx, &next)
				b.StartTimer()
			}
			next.Messages = append(next.Messages, messages[i%2])
			model.prepare(ctx, &next)
		}
	})
}
