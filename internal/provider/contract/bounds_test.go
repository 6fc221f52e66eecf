package contract

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/provider/providertest"
	"github.com/midturn/midturn/llm"
)

func TestAStreamThatYieldsNothingIsStillBounded(t *testing.T) {
	const enough = 100 << 20
	much := strings.Repeat("x", 64<<10)
	chat := func(delta string) string { return `data: {"choices":[{"delta":` + delta + `}]}` }
	for _, c := range []struct {
		name         string
		via          adapter
		first, again string // in again, $N is a new number each time
		want         string
	}{
		{"comments", viaChat, "", ": " + much, "added nothing"},
		{"usage", viaGemini, "", `data: {"usageMetadata":{},"x":"` + much + `"}`, "added nothing"},
		{"empty parts", viaGemini, "", `data: {"candidates":[{"content":{"parts":[` + strings.Repeat("{},", 200_000) + `{}]}}]}`, "objects"},
		{"a nameless call", viaChat, "", chat(`{"tool_calls":[{"index":0,"function":{"arguments":"` + much + `"}}]}`), "16 MiB"},
		{"nameless calls", viaChat, "", chat(`{"tool_calls":[{"index":$N}]}`), "blocks"},
		{"a detail", viaChat, "", chat(`{"reasoning_details":[{"type":"reasoning.text","text":"` + much + `"}]}`), "16 MiB"},
		{"details", viaChat, "", chat(`{"reasoning_details":[{"type":"other"}]}`), "blocks"},
		{"a detail's other keys", viaChat, "", chat(`{"reasoning_details":[{"data":"` + much + `"}]}`), "16 MiB"},
		{"a signature", viaMessages, `data: {"type":"content_block_start","content_block":{"type":"thinking"}}`,
			`data: {"type":"content_block_delta","delta":{"signature":"` + much + `"}}`, "16 MiB"},
		{"open blocks", viaMessages, "", `data: {"type":"content_block_start","index":$N}`, "blocks"},
		{"items", viaResponses, "", `data: {"type":"response.output_item.added","item":{"type":"function_call"}}`, "blocks"},
		{"large items", viaResponses, "", `data: {"type":"response.output_item.added","item":{"type":"function_call","id":"` + much + `"}}`, "16 MiB"},
	} {
		t.Run(c.name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				_, err := io.WriteString(w, c.first+"\n\n")
				for n := 0; err == nil && n < 20_000 && n*len(c.again) < enough; n++ {
					_, err = io.WriteString(w, strings.Replace(c.again, "$N", fmt.Sprint(n), 1)+"\n\n")
				}
			}))
			defer server.Close()
			_, err := providertest.Collect(t.Context(), c.via(llm.Info{ID: "m", BaseURL: server.URL}), providertest.Hello())
			if refusal, ok := errors.AsType[*llm.Error](err); !ok || refusal.Kind != llm.Rejected || !strings.Contains(refusal.Message, c.want) {
				t.Errorf("got %v, want a refusal with %q", err, c.want)
			}
		})
	}
}
