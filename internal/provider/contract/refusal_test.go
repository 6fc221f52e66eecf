package contract

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/provider/providertest"
	"github.com/midturn/midturn/llm"
)

func TestARefusalSaysWhy(t *testing.T) {
	const (
		verdict = `{"hate":{"filtered":false},"violence":{"filtered":true,"severity":"high"}}`
		ratings = `"safetyRatings":[{"category":"HATE"},{"category":"DANGER","blocked":true}]`
	)
	claude := func(details string) string {
		return `{"type":"message_delta","delta":{"stop_reason":"refusal","stop_details":` + details + "}}\n\ndata: " + `{"type":"message_stop"}`
	}
	for _, c := range []struct {
		via         adapter
		status      int
		event, want string
	}{
		{viaMessages, 200, claude(`{"category":"cyber","explanation":"It may\ndo harm."}`), "(refusal): cyber: It may do harm. Reword"},
		{viaMessages, 200, claude(`{"category":null,"explanation":"` + strings.Repeat("x", 5000) + `"}`), "x…. Reword"},
		{viaMessages, 200, claude(`null`), "(refusal). Reword"},
		{viaGemini, 200, `{"candidates":[{"finishReason":"SAFETY","finishMessage":"Why",` + ratings + `}]}`, "(SAFETY): DANGER: Why"},
		{viaGemini, 200, `{"promptFeedback":{"blockReason":"OTHER","blockReasonMessage":"Why",` + ratings + `}}`, "(OTHER): DANGER: Why"},
		{viaChat, 200, `{"choices":[{"finish_reason":"content_filter","native_finish_reason":"RECITATION"}]}`, "(content_filter): RECITATION"},
		{viaChat, 200, `{"choices":[{"finish_reason":"refusal"}]}`, "(refusal)"},
		{viaChat, 200, `{"choices":[{"delta":{"refusal":"Not "}}]}` + "\n\ndata: " + `{"choices":[{"delta":{"refusal":"that"},"finish_reason":"content_filter"}]}`, "): Not that."},
		{viaChat, 200, `{"choices":[{"finish_reason":"content_filter","content_filter_results":` + verdict + `}]}`, "(content_filter): violence."},
		{viaChat, 400, `{"error":{"message":"Filtered","innererror":{"content_filter_result":` + verdict + `}}}`, "(violence) Filtered"},
		{viaResponses, 400, `{"error":{"message":"Filtered","content_filters":[{"content_filter_results":` + verdict + `}]}}`, "(violence) Filtered"},
		{viaResponses, 200, `{"type":"response.incomplete","response":{"incomplete_details":{"reason":"content_filter"},` +
			`"content_filters":[{"content_filter_results":` + verdict + `}]}}`, "(content_filter): violence."},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			if c.status == http.StatusOK {
				fmt.Fprint(w, "data: ")
			}
			fmt.Fprint(w, c.event, "\n\n")
		}))
		_, err := providertest.Collect(t.Context(), c.via(llm.Info{ID: "m", BaseURL: server.URL}), providertest.Hello())
		server.Close()
		if refusal, ok := errors.AsType[*llm.Error](err); !ok || refusal.Kind != llm.Rejected || !strings.Contains(refusal.Message, c.want) {
			t.Errorf("got %v, want a refusal with %q", err, c.want)
		}
	}
}
