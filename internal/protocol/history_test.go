package protocol_test

import (
	"context"
	"errors"
	"iter"
	"sync/atomic"
	"testing"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm/llmtest"
)

// hanging is a journal whose reads, once it hangs, last until their context ends.
type hanging struct {
	journal.Memory
	hangs   atomic.Bool
	reading chan struct{}
}

func (j *hanging) Read(ctx context.Context, req journal.ReadRequest) iter.Seq2[[]byte, error] {
	if !j.hangs.Load() {
		return j.Memory.Read(ctx, req)
	}
	return func(yield func([]byte, error) bool) {
		j.reading <- struct{}{}
		<-ctx.Done()
		yield(nil, ctx.Err())
	}
}

func open(t *testing.T, j journal.Journal) protocol.Session {
	s, err := midturn.Open(t.Context(), midturn.Config{Model: llmtest.Script(), Journal: j})
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, s.Close()) })
	return protocol.NewSession(s, protocol.Commands)
}

func read(ctx context.Context, s protocol.Session, command string) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := s.Do(ctx, protocol.Request{Command: &wire.Command{Type: command}, Via: protocol.HTTP | protocol.Direct})
		done <- err
	}()
	return done
}

// hang opens a session, and begins a read that lasts until it is cancelled.
func hang(t *testing.T) (_ protocol.Session, cancel func()) {
	j := &hanging{reading: make(chan struct{}, 1)}
	s := open(t, j)
	j.hangs.Store(true)
	ctx, stop := context.WithCancel(t.Context())
	done := read(ctx, s, "get_messages")
	testkit.Receive(t, "the read to begin", j.reading)
	return s, func() {
		stop()
		cancelled(t, done)
	}
}

func cancelled(t *testing.T, done <-chan error) {
	t.Helper()
	if err := testkit.Receive(t, "the read to give up", done); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}

func TestAHungJournalHoldsUpOnlyItsOwnSession(t *testing.T) {
	hung, cancel := hang(t)
	ctx, leave := context.WithCancel(t.Context())
	var behind []<-chan error
	for range 8 {
		behind = append(behind, read(ctx, hung, protocol.History))
	}
	for range 32 {
		testkit.Must(t, testkit.Receive(t, "another session's history", read(ctx, open(t, &journal.Memory{}), protocol.History)))
	}
	leave()
	for _, done := range behind {
		cancelled(t, done)
	}
	cancel()
}

func TestAFifthReadWaitsForItsTurn(t *testing.T) {
	var cancels []func()
	for range 4 {
		_, cancel := hang(t)
		cancels = append(cancels, cancel)
	}
	j := &hanging{reading: make(chan struct{}, 1)}
	s := open(t, j)
	j.hangs.Store(true)
	ctx, leave := context.WithCancel(t.Context())
	leave()
	cancelled(t, read(ctx, s, "get_tree"))
	if len(j.reading) > 0 {
		t.Error("five reads were under way at once")
	}
	j.hangs.Store(false)
	done := read(t.Context(), s, "get_tree")
	for _, cancel := range cancels {
		cancel()
	}
	testkit.Must(t, testkit.Receive(t, "the fifth read", done))
}
