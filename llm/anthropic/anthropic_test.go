package anthropic

import (
	"net/http"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/provider"
	pt "github.com/midturn/midturn/internal/provider/providertest"
	"github.com/midturn/midturn/llm"
)

func over(client *http.Client) llm.Model {
	return New(Config{Info: llm.Info{ID: "m"}, APIKey: "key", HTTPClient: client})
}

func start(block string) string {
	return `{"type":"content_block_start","content_block":` + block + `}`
}
func delta(piece string) string { return `{"type":"content_block_delta","delta":` + piece + `}` }
func reason(why string) string {
	return `{"type":"message_delta","delta":{"stop_reason":"` + why + `"}}`
}

const stop, end = `{"type":"content_block_stop"}`, `{"type":"message_stop"}`

var streams = []pt.StreamCase{
	{Name: "a signature in pieces", Want: "thinking(t)#ab stop", Events: []string{
		start(`{"type":"thinking"}`), delta(`{"thinking":"t"}`), delta(`{"signature":"a"}`), delta(`{"signature":"b"}`), stop, end}},
	{Name: "a signature that never ends", Want: "thinking(t) length", Events: []string{
		start(`{"type":"thinking","thinking":"t"}`), delta(`{"signature":"a"}`), reason("max_tokens"), end}},
	{Name: "redacted thinking", Want: "thinking()#x stop", Events: []string{start(`{"type":"redacted_thinking","data":"x"}`), stop, end}},
	{Name: "no arguments", Want: "call(a f {}) toolUse", Events: []string{
		start(`{"type":"tool_use","id":"a","name":"f","input":{}}`), delta(`{"partial_json":""}`), stop, reason("tool_use"), end}},
	{Name: "arguments at the start", Want: `call(a f {"x":1}) toolUse`, Events: []string{start(`{"type":"tool_use","id":"a","name":"f","input":{"x":1}}`), stop, end}},
	{Name: "the server's own tool", Want: "stop", Events: []string{start(`{"type":"server_tool_use","name":"f"}`), delta(`{"partial_json":"{}"}`), stop, end}},
	{Name: "a refusal", Want: "error: rejected", Events: []string{reason("refusal"), end}},
	{Name: "overloaded", Want: "error: transient", Events: []string{`{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`}},
	{Name: "a bad request", Want: "error: rejected", Events: []string{`{"type":"error","error":{"type":"invalid_request_error","message":"no"}}`}},
	{Name: "no message_stop", Want: "error: transient", Events: []string{start(`{"type":"text","text":"a"}`), stop, reason("end_turn")}},
}

func TestDecodes(t *testing.T) { pt.Decode(t, over, streams) }

func FuzzDecode(f *testing.F) { pt.Fuzz(f, over, streams) }

func TestRequest(t *testing.T) {
	var server pt.Canned
	model := over(server.Client())
	redacted := llm.Block{Type: llm.ThinkingBlock, Signature: "x", Redacted: true}
	req := pt.Turn(model.Info(), pt.Thinking("t", "sig"), redacted, pt.Thinking("unsigned", ""), llm.Text(" ")[0], pt.Call("a", ""), pt.Thinking("last", "sig"))
	req.System, req.Tools = "Be brief.", []llm.ToolSpec{{Name: "f", Parameters: []byte(`{"type":"object"}`)}}
	req.Messages[2].Content, req.Messages[2].IsError = []llm.Block{pt.Image()}, true
	pt.Send(t, model, req)

	server.Expect(t, `{"model":"m","stream":true,"max_tokens":16384,"thinking":null,
		"system":[{"type":"text","text":"Be brief.","cache_control":{"type":"ephemeral"}}],
		"tools":[{"eager_input_streaming":true,"name":"f","description":"","input_schema":{"type":"object"},"cache_control":{"type":"ephemeral"}}],
		"messages":[
			{"role":"user","content":[{"type":"text","text":"hello"}]},
			{"role":"assistant","content":[
				{"type":"thinking","thinking":"t","signature":"sig"},
				{"type":"redacted_thinking","data":"x"},
				{"type":"tool_use","id":"a","name":"f","input":{}}]},
			{"role":"user","content":[
				{"type":"tool_result","tool_use_id":"a","content":[{"type":"text","text":"(The call failed.)"},{"type":"image","source":{"type":"base64","media_type":"image/png","data":"cG5n"}}]},
				{"type":"text","text":"steer","cache_control":{"type":"ephemeral"}}]}]}`)
	if r := server.Request; r.URL.String() != "https://api.anthropic.com/v1/messages" || r.Header.Get("X-Api-Key") != "key" || r.Header.Get("Authorization") != "" {
		t.Errorf("sent to %s with %v", r.URL, r.Header)
	}
}

func TestThinking(t *testing.T) {
	const bound = `"thinking":{"type":"adaptive","display":"summarized","block_binding":{"prefix_mismatch_behavior":"drop_block"}}`
	for _, c := range []struct {
		id, baseURL string
		level       llm.Thinking
		maxTokens   int
		want        string
	}{
		{id: "claude-3-7-sonnet-20250219", level: "medium", want: `{"thinking":{"type":"enabled","budget_tokens":8192}}`},
		{id: "claude-opus-4-20250514", level: "high", want: `{"thinking":{"type":"enabled","budget_tokens":12288}}`},
		{id: "claude-haiku-4-5", level: "high", maxTokens: 1000, want: `{"thinking":{"type":"disabled"}}`},
		{id: "claude-haiku-4-5", want: `{"thinking":null}`},
		{id: "claude-sonnet-4-6", level: "minimal", want: `{"thinking":{"type":"adaptive","display":"summarized"},"output_config":{"effort":"low"}}`},
		{id: "claude-opus-5", level: "off", want: `{"thinking":{"type":"disabled"},"output_config":null}`},
		{id: "claude-fable-5-1", want: `{` + bound + `,"output_config":null}`},
		{id: "claude-opus-5-5", level: "off", want: `{` + bound + `,"output_config":{"effort":"low"}}`},
		{id: "anthropic/claude-opus-5.5", baseURL: "http://localhost", level: "max", want: `{"thinking":{"type":"adaptive","display":"summarized"}}`},
		{id: "claude-opus-5-5", baseURL: "http://localhost", want: `{` + bound + `}`},
		{id: "us.anthropic.claude-opus-5-5", baseURL: "http://localhost", level: "off", want: `{"thinking":{"type":"adaptive","display":"summarized"},"output_config":{"effort":"low"}}`},
		{id: "MiniMax-M2.7", level: "low", want: `{"thinking":{"type":"enabled","budget_tokens":2048}}`},
	} {
		t.Run(c.id, func(t *testing.T) {
			var server pt.Canned
			req := pt.Hello()
			req.Thinking, req.MaxTokens = c.level, c.maxTokens
			pt.Send(t, New(Config{Info: llm.Info{ID: c.id, BaseURL: c.baseURL, ThinkingLevels: llmx.Levels()}, HTTPClient: server.Client()}), req)
			server.Expect(t, c.want)
			if beta := server.Request.Header.Get("Anthropic-Beta"); provider.Mentions(beta, "binding") != provider.Mentions(c.want, "block_binding") {
				t.Errorf("the beta header is %q", beta)
			}
		})
	}
}

func TestBoundThinkingIsLeftOutOnceItIsOff(t *testing.T) {
	var server pt.Canned
	model := New(Config{Info: llm.Info{ID: "claude-haiku-5-5", ThinkingLevels: llmx.Levels()}, HTTPClient: server.Client()})
	req := pt.Turn(model.Info(), llm.Block{Type: llm.ThinkingBlock, Text: "t", Signature: "sig"}, pt.Call("a", ""))
	for _, level := range []llm.Thinking{"max", "off", "low"} {
		req.Thinking = level
		pt.Send(t, model, req)
		for _, part := range []string{`"signature"`, "block_binding", `"effort"`, `"adaptive"`} {
			if strings.Contains(string(server.Sent), part) == (level == "off") {
				t.Errorf("at %s, %s is wrong in %s", level, part, server.Sent)
			}
		}
	}
}

func TestAFailedResultOfTextIsMarked(t *testing.T) {
	var server pt.Canned
	model := over(server.Client())
	req := pt.Turn(model.Info(), pt.Call("functions.f:0", ""))
	req.Messages[2].IsError = true
	pt.Send(t, model, req)
	if want := `"tool_use_id":"functions.f:0","is_error":true`; !strings.Contains(string(server.Sent), want) {
		t.Errorf("%s lacks %s", server.Sent, want)
	}
}

func TestAGatewayIsAskedToStreamArgumentsByAHeader(t *testing.T) {
	var server pt.Canned
	req := pt.Hello()
	req.Tools = []llm.ToolSpec{{Name: "f"}}
	pt.Send(t, New(Config{
		Info: llm.Info{ID: "claude-sonnet-5", BaseURL: "http://localhost"}, Headers: map[string]string{"anthropic-beta": "mine"}, HTTPClient: server.Client(),
	}), req)
	if beta := server.Request.Header.Get("Anthropic-Beta"); beta != "fine-grained-tool-streaming-2025-05-14,mine" || strings.Contains(string(server.Sent), "eager") {
		t.Errorf("sent %s with %q", server.Sent, beta)
	}
}

func TestUsage(t *testing.T) {
	const first = `{"type":"message_start","message":{"usage":{"input_tokens":10,"output_tokens":1,"cache_creation_input_tokens":4}}}`
	later := func(counts string) string { return `{"type":"message_delta","usage":{` + counts + `}}` }
	pt.ExpectUsage(t, over, llm.Usage{}, reason("end_turn"), end)
	pt.ExpectUsage(t, over, llm.Usage{Input: 10, Output: 1, CacheWrite: 4}, first) // cut off
	for counts, want := range map[string]llm.Usage{
		`"output_tokens":2,"input_tokens":null`:                           {Input: 10, Output: 2, CacheWrite: 4},
		`"output_tokens":2,"input_tokens":0,"cache_read_input_tokens":0`:  {Input: 10, Output: 2, CacheWrite: 4},
		`"output_tokens":2,"input_tokens":0,"cache_read_input_tokens":10`: {Output: 2, CacheRead: 10, CacheWrite: 4},
	} {
		pt.ExpectUsage(t, over, want, first, later(counts), end)
	}
}
