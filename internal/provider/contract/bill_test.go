package contract

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/llm"
)

// paidSession has a budget of a dollar, which is also the price of one token of a prompt. Its server answers each request with these events.
func paidSession(t *testing.T, via adapter, events ...string) (*midturn.Session, *httptest.Server) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Connection", "close")
		for _, event := range events {
			fmt.Fprint(w, "data: ", event, "\n\n")
		}
	}))
	t.Cleanup(server.Close)
	s, err := midturn.Open(t.Context(), midturn.Config{
		Model:  via(llm.Info{ID: "m", BaseURL: server.URL, Price: llm.Cost{Input: 1e6}}),
		Limits: midturn.Limits{Budget: 1}, Retry: midturn.Retry{BaseDelay: time.Nanosecond},
	})
	testkit.Must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s, server
}

func TestARequestThatFoundNoServerCostsNothing(t *testing.T) {
	s, server := paidSession(t, viaChat, `{"choices":[{"delta":{"content":"Hi"},"finish_reason":"stop"}],"usage":{"completion_tokens":1}}`)
	_, err := s.Prompt(t.Context(), midturn.Input{Text: "one"})
	testkit.Must(t, err)
	server.Close()
	_, err = s.Prompt(t.Context(), midturn.Input{Text: "two"})
	if used := s.Usage(); err == nil || s.State().Stopped != midturn.Failed || used.Requests != 1 || used.Unreported != 0 {
		t.Errorf("the run stopped as %q (%v), with %+v", s.State().Stopped, err, used)
	}
	if _, err := s.Steer(t.Context(), midturn.Input{Text: "three"}); err != nil {
		t.Errorf("after the outage: %v", err)
	}
}

func TestARefusalThatToldItsUsageIsReported(t *testing.T) {
	claude := func(usage string) []string {
		return []string{`{"type":"message_delta","delta":{"stop_reason":"refusal"}` + usage + `}`, `{"type":"message_stop"}`}
	}
	for name, c := range map[string]struct {
		via                  adapter
		events               []string
		requests, unreported int
	}{
		"Messages":           {viaMessages, claude(`,"usage":{"output_tokens":7}`), 1, 0},
		"Messages, no usage": {viaMessages, claude(``), 0, 0},
		"Gemini":             {viaGemini, []string{`{"candidates":[{"finishReason":"SAFETY"}],"usageMetadata":{"candidatesTokenCount":7}}`}, 1, 0},
		"Gemini, a prompt":   {viaGemini, []string{`{"promptFeedback":{"blockReason":"OTHER"},"usageMetadata":{"promptTokenCount":7}}`}, 1, 0},
		"Responses": {viaResponses, []string{
			`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"content_filter"},"usage":{"output_tokens":7}}}`,
		}, 1, 0},
		"Responses, failed": {viaResponses, []string{
			`{"type":"response.failed","response":{"error":{"code":"invalid_prompt","message":"No"},"usage":{"output_tokens":7}}}`,
		}, 1, 0},
		"Chat, whose usage would follow": {viaChat, []string{`{"choices":[{"delta":{"content":"Hi"},"finish_reason":"content_filter"}]}`}, 1, 1},
	} {
		s, _ := paidSession(t, c.via, c.events...)
		_, err := s.Prompt(t.Context(), midturn.Input{Text: "one"})
		if used := s.Usage(); err == nil || used.Requests != c.requests || used.Unreported != c.unreported {
			t.Errorf("%s: got %v, with %+v", name, err, used)
		}
	}
}
