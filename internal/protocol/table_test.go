package protocol_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm/llmtest"
)

// A host has only a Session, and maybe not even a journal.
func TestEveryOperationNeedsOnlyASession(t *testing.T) {
	for _, store := range []journal.Journal{nil, &journal.Memory{}} {
		s, err := midturn.Open(t.Context(), midturn.Config{Model: llmtest.Script(), Journal: store})
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range protocol.Commands.Names(protocol.Stdio) {
			_, err := protocol.NewSession(s, protocol.Commands).Do(t.Context(), protocol.Request{Via: protocol.Stdio, Command: &wire.Command{Type: name}})
			if err != nil && (wire.CodeOf(err) != wire.Invalid || strings.HasPrefix(err.Error(), "Unknown")) {
				t.Errorf("%s: %v", name, err)
			}
		}
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	}
}

func TestATransportGetsOnlyItsOwnRows(t *testing.T) {
	_, err := protocol.NewSession(nil, protocol.Commands).Do(t.Context(), protocol.Request{Via: protocol.Plugin, Command: &wire.Command{Type: "abort"}})
	if !errors.Is(err, midturn.ErrInvalid) {
		t.Errorf("a plugin's abort: %v", err)
	}
}
