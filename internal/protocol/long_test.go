package protocol_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"testing"

	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/journal"
)

// withMessages opens a session whose entries are e1, e2 and so on. Its file has a blank line.
func withMessages(t *testing.T, n int) protocol.Session {
	records := [][]byte{[]byte(`{"type":"session","version":3,"id":"a","timestamp":"2026-01-05T09:30:00.000Z","cwd":"/"}`), []byte(" ")}
	parent := "null"
	for i := 1; i <= n; i++ {
		records = append(records, fmt.Appendf(nil,
			`{"type":"message","id":"e%d","parentId":%s,"timestamp":"2026-01-05T09:30:00.000Z","message":{"role":"user","content":"m%[1]d","theirs":1,"timestamp":1}}`, i, parent))
		parent = fmt.Sprintf(`"e%d"`, i)
	}
	j := &journal.Memory{}
	testkit.Must(t, j.Append(t.Context(), journal.AppendRequest{Records: records}))
	return open(t, j)
}

func answer(t *testing.T, s protocol.Session, c wire.Command) string {
	result, err := s.Do(t.Context(), protocol.Request{Command: &c, Via: protocol.HTTP})
	testkit.Must(t, err)
	var out bytes.Buffer
	testkit.Must(t, wire.Encode(&out, result))
	return out.String()
}

func readSnapshot(ctx context.Context, s protocol.Session) error {
	err := s.Stream(ctx, protocol.Client{Last: new(10), Send: func(string, wire.Record) error { return io.EOF }, Flush: func(bool) error { return nil }})
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func allocated(do func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestWhatAPageOpensWithDoesNotGrowWithTheHistory(t *testing.T) {
	opening := func(s protocol.Session) uint64 {
		return allocated(func() {
			testkit.Must(t, readSnapshot(t.Context(), s))
			answer(t, s, wire.Command{Type: "get_children"})
			answer(t, s, wire.Command{Type: "get_session_stats"})
		})
	}
	opening(withMessages(t, 20)) // what a process does once
	if short, long := opening(withMessages(t, 20)), opening(withMessages(t, 20000)); long > short+32<<10 {
		t.Errorf("20 messages take %d bytes, and 20,000 take %d", short, long)
	}
}

func TestAPageOfMessagesDecodesOnlyItself(t *testing.T) {
	s := withMessages(t, 20000)
	var got string
	page := allocated(func() { got = answer(t, s, wire.Command{Type: "get_messages", Last: new(1), Before: "e19990"}) })
	const want = `{"messages":[{"role":"user","content":"m19989","theirs":1,"timestamp":1}],"page":{"firstId":"e19989","lastId":"e19989","older":19988,"newer":11}}`
	if got != want {
		t.Errorf("got %s", got)
	}
	if whole := allocated(func() { answer(t, s, wire.Command{Type: "get_entries", Last: new(1)}) }); page > whole/4 {
		t.Errorf("the page took %d bytes, and the whole file %d", page, whole)
	}
}
