package relay

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestOnlyWholeEventsArePassedOnWhateverTheirLength(t *testing.T) {
	for _, length := range []int{1, 4096 - len("data: "), pieceSize, 3*pieceSize + 1} {
		event := "id: 1\ndata: " + strings.Repeat("x", length) + "\n\n"
		torn := strings.TrimSuffix(event, "\n")
		w := httptest.NewRecorder()
		err := relayEvents(w, &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(event + event + torn))})
		if err != nil || w.Body.String() != event+event {
			t.Errorf("events of %d bytes: got %d bytes (%v)", len(event), w.Body.Len(), err)
		}
	}
}
