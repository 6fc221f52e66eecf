package relay

import (
	"bufio"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/wire"
)

func TestOnlyWholeEventsArePassedOnWhateverTheirLength(t *testing.T) {
	for _, length := range []int{1, 4096 - len("data: "), 4096, 3<<16 + 1} {
		event := "id: 1\ndata: " + strings.Repeat("x", length) + "\n\n"
		torn := strings.TrimSuffix(event, "\n")
		resp := response{lines: bufio.NewReader(strings.NewReader(event + event + torn))}
		var passed strings.Builder
		for id, data, ended := resp.nextEvent(); ended == nil; id, data, ended = resp.nextEvent() {
			passed.WriteString("id: " + id + "\ndata: ")
			if err := wire.Encode(&passed, *data); err != nil {
				t.Fatal(err)
			}
			passed.WriteString("\n\n")
		}
		if passed.String() != event+event {
			t.Errorf("events of %d bytes: got %d bytes", len(event), passed.Len())
		}
	}
}
