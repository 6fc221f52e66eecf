package contract

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/provider/memo"
	pt "github.com/midturn/midturn/internal/provider/providertest"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/anthropic"
	"github.com/midturn/midturn/llm/gemini"
	"github.com/midturn/midturn/llm/openai"
)

func everyAdapter(info llm.Info, client *http.Client) []llm.Model {
	return []llm.Model{
		openai.NewChat(openai.Config{Info: info, APIKey: key, HTTPClient: client}),
		openai.NewResponses(openai.Config{Info: info, APIKey: key, HTTPClient: client}),
		anthropic.New(anthropic.Config{Info: info, APIKey: key, HTTPClient: client}),
		gemini.New(gemini.Config{Info: info, APIKey: key, HTTPClient: client}),
	}
}

// drawMessages returns an input, or another model's reply with its results.
func drawMessages(t *rapid.T) []*llm.Message {
	content := rapid.SliceOfN(rapid.SampledFrom([]llm.Block{llm.Text("words")[0], llm.Text(" ")[0], llm.Text("\xff\"")[0], pt.Image()}), 0, 2)
	if rapid.Bool().Draw(t, "user") {
		return []*llm.Message{{Role: llm.User, Content: content.Draw(t, "input")}}
	}
	reply := &llm.Message{Role: llm.Assistant, Content: []llm.Block{pt.Thinking("t", "sig")}}
	if rapid.Bool().Draw(t, "says") {
		reply.Content = append(reply.Content, llm.Text("words")...)
	}
	messages := []*llm.Message{reply}
	for _, id := range rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"a", "abcdefghi", "c|fc_1", "functions.f:0"}), 0, 2, rapid.ID).Draw(t, "ids") {
		call := pt.Call(id, "sig")
		call.Call.Name = "work"
		reply.Content = append(reply.Content, call)
		messages = append(messages, &llm.Message{Role: llm.ToolResult, CallID: id, ToolName: "work", Content: content.Draw(t, "result")})
	}
	return messages
}

// However a conversation grows or is cut back, the request built on the last
// one equals that built from nothing, and its provider accepts it.
func TestAnyConversation(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var server pt.Canned
		id := rapid.SampledFrom([]string{"gemini-3", "mistral"}).Draw(t, "model")
		info := llm.Info{ID: id, BaseURL: "http://localhost", TextOnly: rapid.Bool().Draw(t, "text only")}
		which := rapid.IntRange(0, 3).Draw(t, "adapter")
		model := everyAdapter(info, server.Client())[which]
		api := []api{chatAPI{alternates: id == "mistral"}, responsesAPI{}, messagesAPI{}, geminiAPI{}}[which]
		session := memo.With(t.Context(), &memo.Slot{})

		var messages []*llm.Message
		for range rapid.IntRange(1, 8).Draw(t, "requests") {
			if len(messages) > 0 && rapid.IntRange(0, 5).Draw(t, "compact") == 0 {
				messages = nil
			}
			messages = slices.Concat(messages, drawMessages(t))
			if messages[len(messages)-1].Role == llm.Assistant {
				continue
			}
			_, _ = pt.Collect(session, model, &llm.Request{Messages: messages})
			reused := server.Sent
			_, _ = pt.Collect(t.Context(), model, &llm.Request{Messages: messages})
			if !bytes.Equal(reused, server.Sent) || !jsonx.Valid(reused) {
				t.Fatalf("built on the last:\n%s\nfrom nothing:\n%s", reused, server.Sent)
			}
			if info.TextOnly && bytes.Contains(reused, []byte("cG5n")) {
				t.Fatalf("a text-only model is sent an image: %s", reused)
			}
			if id == "mistral" && api == (geminiAPI{}) {
				continue // no such service
			}
			entries, err := api.read(id, server.Request.Header, reused)
			if err == nil {
				err = checkPairs(entries)
			}
			if err != nil {
				t.Fatalf("%v: %s", err, reused)
			}
		}
	})
}

func TestMistralOnOtherAPIs(t *testing.T) {
	var server pt.Canned
	for i, api := range []api{responsesAPI{}, messagesAPI{}} {
		pt.Send(t, everyAdapter(llm.Info{ID: "devstral"}, server.Client())[i+1], pt.Turn(llm.Info{}, pt.Call("call_1", "")))
		entries, err := api.read("devstral", server.Request.Header, server.Sent)
		if err != nil || len(entries) != 5 || len(entries[1].id) != 9 || entries[3].kind != "assistant" {
			t.Errorf("want a short id, and a reply before the steer; got %v, %v", entries, err)
		}
	}
}

func TestRefusedImageDoesNotFailLaterRequests(t *testing.T) {
	server := pt.Canned{Status: http.StatusBadRequest, Answer: `{"error":{"message":"Could not process image"}}`}
	for _, model := range everyAdapter(llm.Info{}, server.Client()) {
		session, req := memo.With(t.Context(), &memo.Slot{}), &llm.Request{}
		for range 2 { // the second image still gets its chance
			req.Messages = append(req.Messages, &llm.Message{Role: llm.User, Content: []llm.Block{pt.Image()}})
			_, err := pt.Collect(session, model, req)
			if images := bytes.Count(server.Sent, []byte("cG5n")); images != 1 || !strings.Contains(err.Error(), "left out") {
				t.Errorf("%s: sent %d images, and got %v", model.Info().API, images, err)
			}
		}
	}
}
