package protocol_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"slices"
	"testing"

	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/journal"
)

// heard has what a client reads of a record, or of an answer to get_messages.
type heard struct {
	Type     string
	Message  any
	Messages []any
}

// hear returns the first records of a stream. It calls then once the snapshot is there.
func hear(t *testing.T, s protocol.Session, records int, then func()) (list []heard) {
	send := func(_ string, record wire.Record) error {
		var h heard
		var line bytes.Buffer
		testkit.Must(t, wire.Encode(&line, record))
		testkit.Must(t, json.Unmarshal(line.Bytes(), &h))
		if list = append(list, h); len(list) == 1 {
			then()
		}
		if len(list) == records {
			return io.EOF
		}
		return nil
	}
	flush := func(quiet bool) error {
		if quiet {
			return errors.New("no more records have come")
		}
		return nil
	}
	if err := s.Stream(t.Context(), protocol.Client{Send: send, Flush: flush}); !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	return list
}

func TestWhatNobodyTypedIsTheSameInEventsSnapshotsAndMessages(t *testing.T) {
	const at = `"timestamp":"2026-01-05T09:30:00.000Z"`
	j := &journal.Memory{}
	testkit.Must(t, j.Append(t.Context(), journal.AppendRequest{Records: [][]byte{
		[]byte(`{"type":"session","version":3,"id":"a",` + at + `,"cwd":"/"}`),
		[]byte(`{"type":"message","id":"e1","parentId":null,` + at + `,"message":{"role":"user","content":"gone","timestamp":1}}`),
		[]byte(`{"type":"compaction","id":"e2","parentId":"e1",` + at + `,"summary":"so far","firstKeptEntryId":"e2","tokensBefore":9}`),
		[]byte(`{"type":"custom_message","id":"e3","parentId":"e2",` + at + `,"customType":"midturn.job","display":true,` +
			`"content":[{"type":"text","text":"ended"}],"details":{"toolCallId":"c","toolName":"bash","isError":false}}`),
	}}))
	s := open(t, j)
	notes := []string{
		`{"type":"custom_message","customType":"mine","display":false,"content":[{"type":"text","text":"a"}],"details":{"n":1}}`,
		`{"type":"custom_message","customType":"midturn.sandbox","display":false,"content":[{"type":"text","text":"b"}]}`,
		`{"type":"branch_summary","summary":"another way","fromId":"e1"}`,
		`{"type":"message","message":{"role":"bashExecution","command":"ls","output":"a","exitCode":0,"cancelled":false,"truncated":false,"timestamp":2}}`,
		`{"type":"message","message":{"role":"custom","customType":"old","display":true,"content":[{"type":"text","text":"c"}],"timestamp":3}}`,
		`{"type":"message","message":{"role":"branchSummary","summary":"d","fromId":"e1","timestamp":4}}`,
		`{"type":"message","message":{"role":"compactionSummary","summary":"e","tokensBefore":7,"timestamp":5}}`,
	}
	records := hear(t, s, 1+len(notes), func() {
		for _, note := range notes {
			testkit.Must(t, s.Record(t.Context(), []byte(note)))
		}
	})
	followed := slices.Clone(records[0].Messages)
	for _, event := range records[1:] {
		if event.Type != "message_end" {
			t.Errorf("got a %s", event.Type)
		}
		followed = append(followed, event.Message)
	}
	var stored heard
	testkit.Must(t, json.Unmarshal([]byte(answer(t, s, wire.Command{Type: "get_messages"})), &stored))
	if len(stored.Messages) != 2+len(notes) {
		t.Fatalf("get_messages has %v", stored.Messages)
	}
	for name, got := range map[string][]any{
		"the events":                   followed,
		"a later snapshot":             hear(t, s, 1, func() {})[0].Messages,
		"a snapshot after a reopening": hear(t, open(t, j), 1, func() {})[0].Messages,
	} {
		if !reflect.DeepEqual(got, stored.Messages) {
			t.Errorf("%s:\n got %v\nwant %v", name, got, stored.Messages)
		}
	}
}
