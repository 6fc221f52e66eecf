package openai

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/provider"
	pt "github.com/midturn/midturn/internal/provider/providertest"
	"github.com/midturn/midturn/llm"
)

func TestChatRequest(t *testing.T) {
	var server pt.Canned
	model := NewChat(Config{
		Info: llm.Info{ID: "m", MaxTokens: 900, ThinkingLevels: llmx.Levels()}, APIKey: "key\r\n", HTTPClient: server.Client(),
	})
	req := pt.Turn(model.Info(), pt.Call("a", ""))
	req.System, req.SessionID, req.Thinking, req.MaxTokens = "Be brief.", "s", llm.ThinkingLow, 500
	req.Tools = []llm.ToolSpec{{Name: "f", Description: "Does."}}
	req.Messages[0].Content = []llm.Block{pt.Image()}
	req.Messages[1].Content[0].Call.Arguments = []byte(`{"cut`)
	pt.Send(t, model, req)

	server.Expect(t, `{"model":"m","stream":true,"store":false,"stream_options":{"include_usage":true},
		"max_completion_tokens":500,"prompt_cache_key":"387262ea770a12978a7d121c7546bbd3","reasoning_effort":"low",
		"tools":[{"type":"function","function":{"name":"f","description":"Does.","parameters":{"type":"object","properties":{}}}}],
		"messages":[
			{"role":"developer","content":"Be brief."},
			{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,cG5n"}}]},
			{"role":"assistant","content":null,"tool_calls":[{"id":"a","type":"function","function":{"name":"f","arguments":"{}"}}]},
			{"role":"tool","tool_call_id":"a","content":"done"},
			{"role":"user","content":"steer"}]}`)
	if r := server.Request; r.URL.String() != "https://api.openai.com/v1/chat/completions" || r.Header.Get("Authorization") != "Bearer key" {
		t.Errorf("sent to %s with %v", r.URL, r.Header)
	}
}

func TestChatParametersFollowTheHost(t *testing.T) {
	for _, c := range []struct {
		host   string
		compat Compat
		level  llm.Thinking
		want   string
	}{
		{"localhost", Compat{}, "max", `{"reasoning_effort":"hard","max_tokens":9,"store":null,"prompt_cache_key":null,"tools":null}`},
		{"localhost", Compat{}, "off", `{"reasoning_effort":null}`},
		{"localhost", Compat{}, "", `{"reasoning_effort":null}`},
		{"localhost", Compat{ThinkingFormat: "qwen-chat-template"}, "off", `{"chat_template_kwargs":{"enable_thinking":false,"preserve_thinking":true}}`},
		{"localhost", Compat{ThinkingFormat: "string-thinking"}, "low", `{"thinking":"low"}`},
		{"localhost", Compat{MaxTokensField: "max_completion_tokens", ToolsWithToolHistory: new(true)}, "", `{"max_tokens":null,"max_completion_tokens":9,"tools":[]}`},
		{"openrouter.ai", Compat{}, "off", `{"reasoning":{"effort":"none"},"reasoning_effort":null}`},
		{"api.deepseek.com", Compat{}, "minimal", `{"thinking":{"type":"enabled"},"reasoning_effort":"low"}`},
		{"api.deepseek.com", Compat{}, "off", `{"thinking":{"type":"disabled"},"reasoning_effort":null}`},
		{"api.z.ai", Compat{}, "low", `{"thinking":{"type":"enabled"},"reasoning_effort":null}`},
		{"dashscope.aliyuncs.com", Compat{}, "low", `{"enable_thinking":true}`},
		{"api.together.xyz", Compat{}, "low", `{"reasoning":{"enabled":true},"reasoning_effort":"low"}`},
		{"api.mistral.ai", Compat{}, "", `{"stream_options":null}`},
		{"notdeepseek.com", Compat{}, "low", `{"thinking":null}`},
	} {
		t.Run(c.host, func(t *testing.T) {
			var server pt.Canned
			info := llm.Info{BaseURL: "https://" + c.host, MaxTokens: 9, ThinkingLevels: []llm.Thinking{"off", "low", "high"}}
			req := pt.Turn(info, pt.Call("a", ""))
			req.Thinking, req.SessionID = c.level, "s"
			pt.Send(t, NewChat(Config{Info: info, HTTPClient: server.Client(), Compat: c.compat, Efforts: map[llm.Thinking]string{"high": "hard"}}), req)
			server.Expect(t, c.want)
		})
	}
}

func TestParamsAddReplaceAndRemove(t *testing.T) {
	var server pt.Canned
	pt.Send(t, NewChat(Config{HTTPClient: server.Client(), Params: func(llm.Thinking) map[string]json.RawMessage {
		return map[string]json.RawMessage{"top_k": []byte("2"), "store": []byte("true"), "stream_options": []byte("null")}
	}}), pt.Hello())
	server.Expect(t, `{"top_k":2,"store":true}`)
	if strings.Contains(string(server.Sent), "stream_options") {
		t.Errorf("sent %s", server.Sent)
	}
}

func TestChatReplays(t *testing.T) {
	const detail = `{"type":"reasoning.encrypted","data":"x"}`
	text := llm.Text("hi")[0]
	for name, c := range map[string]struct {
		info   llm.Info
		compat Compat
		blocks []llm.Block
		want   string
	}{
		"details kept with the thinking":   {blocks: []llm.Block{pt.Thinking("t", "["+detail+"]"), text}, want: `"content":"hi","reasoning_details":[` + detail + `]}`},
		"details kept with a call":         {blocks: []llm.Block{pt.Call("a", detail)}, want: `"content":null,"reasoning_details":[` + detail + `],`},
		"thinking as text":                 {compat: Compat{ThinkingAsText: new(true)}, blocks: []llm.Block{pt.Thinking("t", "reasoning"), text}, want: `"content":"<thinking>\nt\n</thinking>\nhi"}`},
		"no thinking for DeepSeek":         {info: llm.Info{ID: "deepseek-v4"}, blocks: []llm.Block{text}, want: `"content":"hi","reasoning_content":" "}`},
		"Kimi at Groq":                     {info: llm.Info{ID: "kimi-k2", BaseURL: "https://api.groq.com"}, blocks: []llm.Block{pt.Call("a", "")}, want: `"content":null,"tool_calls"`},
		"its own unsigned call for Gemini": {info: llm.Info{ID: "gemini-3-pro"}, blocks: []llm.Block{pt.Call("a", "")}, want: provider.UnsignedCall},
		"the name in a result":             {compat: Compat{ToolResultName: new(true)}, blocks: []llm.Block{pt.Call("a", "")}, want: `"tool_call_id":"a","name":"f"`},
		"thinking between tags":            {blocks: []llm.Block{pt.Thinking("t", tagged), text}, want: `"content":"<think>t</think>\nhi"}`},
		"Claude through any gateway":       {info: llm.Info{ID: "claude-opus-5", BaseURL: "http://localhost"}, blocks: []llm.Block{text}, want: `"steer","cache_control"`},
		"a model named for Claude":         {info: llm.Info{ID: "qwen3.5-claude-4.6-opus-distilled"}, blocks: []llm.Block{text}, want: `"content":"steer"`},
		"an empty reply":                   {blocks: []llm.Block{pt.Thinking("t", "reasoning")}, want: `"hello"},{"role":"user"`},
		"Claude through OpenRouter": {
			info: llm.Info{ID: "anthropic/claude", BaseURL: "https://openrouter.ai/api/v1"}, blocks: []llm.Block{text},
			want: `"hi"},{"role":"user","content":[{"type":"text","text":"steer","cache_control":{"type":"ephemeral"}}]}]`,
		},
	} {
		var server pt.Canned
		model := NewChat(Config{Info: c.info, Compat: c.compat, HTTPClient: server.Client()})
		pt.Send(t, model, pt.Turn(model.Info(), c.blocks...))
		if !strings.Contains(string(server.Sent), c.want) {
			t.Errorf("%s: %s lacks %s", name, server.Sent, c.want)
		}
	}
}
