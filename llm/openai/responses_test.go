package openai

import (
	"net/http"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/base/llmx"
	pt "github.com/midturn/midturn/internal/provider/providertest"
	"github.com/midturn/midturn/llm"
)

const (
	reasoningItem = `{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"x"}`
	completed     = `{"type":"response.completed","response":{}}`
)

func responsesOver(client *http.Client) llm.Model {
	return NewResponses(Config{Info: llm.Info{ID: "m", MaxTokens: 9, ThinkingLevels: llmx.Levels()}, HTTPClient: client})
}

func added(item string) string { return `{"type":"response.output_item.added","item":` + item + `}` }
func done(item string) string  { return `{"type":"response.output_item.done","item":` + item + `}` }

var responsesStreams = []pt.StreamCase{
	{Name: "summaries in parts", Want: "thinking(a\n\nb)#" + reasoningItem + " stop", Events: []string{
		added(reasoningItem), `{"type":"response.reasoning_summary_part.added"}`, `{"type":"response.reasoning_summary_text.delta","delta":"a"}`,
		`{"type":"response.reasoning_summary_part.added"}`, `{"type":"response.reasoning_summary_text.delta","delta":"b"}`, done(reasoningItem), completed}},
	{Name: "whole items alone", Want: `text(hi)#{"v":1,"id":"msg_1","phase":"commentary"} call(c|fc_1 f {"x":1}) toolUse`, Events: []string{
		done(`{"type":"message","id":"msg_1","phase":"commentary","content":[{"text":"hi"}]}`),
		done(`{"type":"function_call","id":"fc_1","call_id":"c","name":"f","arguments":"{\"x\":1}"}`), completed}},
	{Name: "calls known by their call_id", Want: `call(a f {"x":1}) call(b g {}) toolUse`, Events: []string{
		added(`{"type":"function_call","call_id":"a","name":"f"}`), added(`{"type":"function_call","call_id":"b","name":"g"}`),
		`{"type":"response.function_call_arguments.delta","item_id":"a","delta":"{\"x\":1}"}`,
		done(`{"type":"function_call","call_id":"a","name":"f","arguments":"{\"x\":1}"}`), completed}},
	{Name: "text with no item", Want: "text(ab) length", Events: []string{
		`{"type":"response.output_text.delta","delta":"a"}`, `{"type":"response.output_text.delta","delta":"b"}`,
		`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"max_output_tokens"}}}`}},
	{Name: "an item of another kind", Want: "stop", Events: []string{added(`{"type":"tool_search_call","arguments":{}}`), completed}},
	{Name: "a filter", Want: "error: rejected", Events: []string{`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"content_filter"}}}`}},
	{Name: "failed", Want: "error: transient", Events: []string{`{"type":"response.failed","response":{"error":{"code":"server_error","message":"oops"}}}`}},
	{Name: "a policy", Want: "error: rejected", Events: []string{`{"type":"response.failed","response":{"error":{"code":"bio_policy","message":"no"}}}`}},
	{Name: "a flat error", Want: "error: quota", Events: []string{`{"type":"error","code":"insufficient_quota","message":"pay"}`}},
	{Name: "a nested error", Want: "error: overflow", Events: []string{`{"type":"error","error":{"type":"invalid_request_error","code":"context_length_exceeded","message":"long"}}`}},
	{Name: "no closing event", Want: "error: transient", Events: []string{added(reasoningItem), "[DONE]"}},
}

func TestResponsesDecodes(t *testing.T) { pt.Decode(t, responsesOver, responsesStreams) }

func FuzzResponses(f *testing.F) { pt.Fuzz(f, responsesOver, responsesStreams) }

func TestResponsesRequest(t *testing.T) {
	var server pt.Canned
	model := responsesOver(server.Client())
	text := llm.Block{Type: llm.TextBlock, Text: "hi", Signature: `{"v":1,"id":"msg_1","phase":"commentary"}`}
	req := pt.Turn(model.Info(), pt.Thinking("", reasoningItem), text, pt.Call("c|fc_1", ""))
	req.System, req.SessionID, req.Thinking = "Be brief.", "s", llm.ThinkingLow
	req.Tools = []llm.ToolSpec{{Name: "f", Parameters: []byte(`{"type":"object"}`)}}
	req.Messages[0].Content = []llm.Block{pt.Image()}
	pt.Send(t, model, req)

	server.Expect(t, `{"model":"m","stream":true,"store":false,"instructions":"Be brief.","prompt_cache_key":"387262ea770a12978a7d121c7546bbd3","max_output_tokens":16,
		"reasoning":{"effort":"low","summary":"auto"},"include":["reasoning.encrypted_content"],
		"tools":[{"type":"function","strict":false,"name":"f","description":"","parameters":{"type":"object"}}],
		"input":[
			{"type":"message","role":"user","content":[{"type":"input_image","detail":"auto","image_url":"data:image/png;base64,cG5n"}]},
			`+reasoningItem+`,
			{"type":"message","role":"assistant","status":"completed","id":"msg_1","phase":"commentary","content":[{"type":"output_text","annotations":[],"text":"hi"}]},
			{"type":"function_call","call_id":"c","id":"fc_1","name":"f","arguments":"{}"},
			{"type":"function_call_output","call_id":"c","output":"done"},
			{"type":"message","role":"user","content":[{"type":"input_text","text":"steer"}]}]}`)
	if got := server.Request.URL.String(); got != "https://api.openai.com/v1/responses" {
		t.Errorf("sent to %s", got)
	}
}

func TestResponsesSendsOnlyWholePairs(t *testing.T) {
	call := pt.Call("c|fc_1", "")
	for name, blocks := range map[string][]llm.Block{
		"unfinished reasoning":   {pt.Thinking("t", ""), call},
		"nothing encrypted":      {pt.Thinking("t", `{"type":"reasoning","id":"rs_1"}`), call},
		"an empty item after it": {pt.Thinking("t", reasoningItem), {Type: llm.TextBlock}, call},
		"no item after it":       {llm.Text("hi")[0], pt.Thinking("t", reasoningItem)},
	} {
		var server pt.Canned
		model := responsesOver(server.Client())
		pt.Send(t, model, pt.Turn(model.Info(), blocks...))
		if strings.Contains(string(server.Sent), `"id"`) {
			t.Errorf("%s: sent %s", name, server.Sent)
		}
	}
}

func TestOnlyAModelsOwnLongCallIDGoesBackAsItCame(t *testing.T) {
	const id = "call-00000000-0000-4000-8000-000000000000-0"
	var server pt.Canned
	model := responsesOver(server.Client())
	for want, author := range map[int]llm.Info{2: model.Info(), 0: {ID: "another"}} {
		pt.Send(t, model, pt.Turn(author, pt.Call(id+"|fc_1", "")))
		if strings.Count(string(server.Sent), `"call_id":"`+id+`"`) != want {
			t.Errorf("from %q: sent %s", author.ID, server.Sent)
		}
	}
}

func TestResponsesKeepsTheUsageOfAnyReply(t *testing.T) {
	const counts = `"usage":{"input_tokens":10,"output_tokens":2,"total_tokens":12,"input_tokens_details":{"cached_tokens":6,"cache_write_tokens":1}}`
	pt.ExpectUsage(t, responsesOver, llm.Usage{}, `{"type":"response.completed","response":{"usage":null}}`)
	for _, event := range []string{"completed", "incomplete", "failed", "in_progress"} {
		pt.ExpectUsage(t, responsesOver, llm.Usage{Input: 3, Output: 2, CacheRead: 6, CacheWrite: 1}, `{"type":"response.`+event+`","response":{`+counts+`}}`)
	}
}

// The codes are those of ResponseErrorCode in OpenAI's SDK.
func TestOnlyAPassingFailureOfAResponseIsRetried(t *testing.T) {
	for want, codes := range map[llm.ErrorKind]string{
		llm.Transient: "server_error rate_limit_exceeded vector_store_timeout",
		llm.Rejected: `invalid_prompt data_residency_mismatch bio_policy misalignment_policy_violation invalid_image invalid_image_format
			invalid_base64_image invalid_image_url image_too_large image_too_small image_parse_error image_content_policy_violation
			invalid_image_mode image_file_too_large unsupported_image_media_type empty_image_file failed_to_download_image image_file_not_found`,
	} {
		for code := range strings.FieldsSeq(codes) {
			server := pt.Events(`{"type":"response.failed","response":{"error":{"code":"` + code + `","message":"no"}}}`)
			if _, err := pt.Collect(t.Context(), responsesOver(server.Client()), pt.Hello()); pt.Kind(err) != want {
				t.Errorf("%s: got %s", code, pt.Kind(err))
			}
		}
	}
}
