package wire_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/llm"
)

func TestEncodeWritesWhatMarshalDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	parts := []string{"a", "?", `"?"`, "\n", "\\", "é", "€", "😀", "\xff", "\x80\x80\x80\x80\x80", "\xe2\x82", "<", "\u2028"}
	text := func() string {
		var b strings.Builder
		for range []int{0, 1, 1, 500, 16_000}[random.IntN(5)] {
			b.WriteString(parts[random.IntN(len(parts))])
		}
		return b.String()
	}
	type item struct {
		Optional string        `json:"optional,omitempty"`
		Texts    []string      `json:"texts"`
		Pointer  *string       `json:"pointer"`
		Image    pijson.Base64 `json:"image"`
		Raw      jsonx.Raw     `json:"raw"`
	}
	for round := range 8 {
		var items []item
		for range 4 {
			raw := jsonx.AppendString([]byte("{\r\n\"a\":\n"), text())
			items = append(items, item{text(), []string{"?", text(), text(), "?"}, new(text()), []byte(text()), append(raw, '}')})
		}
		want, err := jsonx.Marshal(items)
		var got bytes.Buffer
		if err := errors.Join(err, wire.Encode(&got, items)); err != nil || !bytes.Equal(got.Bytes(), want) {
			t.Fatalf("round %d differs (%v)", round, err)
		}
	}
}

// data is the data of a response.
type data[T any] struct{ v T }

func (d data[T]) MarshalJSONTo(enc *jsontext.Encoder) error { return json.MarshalEncode(enc, d.v) }

func TestSharedJSONMayNestToAnyDepth(t *testing.T) {
	deep := strings.Repeat("[", 50_000) + strings.Repeat("]", 50_000)
	got := wire.AppendResponse(nil, wire.Respond(&wire.Command{Type: "get_tree"}, data[wire.Shared]{wire.Share([]byte(deep))}, nil))
	if !bytes.HasSuffix(got, []byte(`"data":`+deep+"}")) {
		t.Errorf("%.200s", got)
	}
}

func TestDataThatCannotBeEncodedIsARefusal(t *testing.T) {
	got := wire.AppendResponse(nil, wire.Respond(&wire.Command{Type: "get_state"}, data[jsonx.Raw]{jsonx.Raw("{")}, nil))
	if !bytes.Contains(got, []byte(`"success":false`)) || !jsonx.Valid(got) {
		t.Errorf("%s", got)
	}
}

func TestEncodeCopiesNothingLarge(t *testing.T) {
	const size = 2 << 20
	text := strings.Repeat("x", size)
	images := []llm.Image{{MIMEType: "image/png", Data: make([]byte, size)}}
	call := &llm.Call{Arguments: jsonx.AppendString(nil, text)}
	message := &llm.Message{Role: llm.Assistant, Content: []llm.Block{
		{Type: llm.TextBlock, Text: text}, {Type: llm.ImageBlock, Image: &images[0]}, {Type: llm.CallBlock, Call: call},
	}}
	var queued midturn.Accepted
	queued.Text = text
	queued.Images = images

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	snapshot := wire.FromSnapshot(midturn.Snapshot{Messages: []*llm.Message{message}, Queue: []midturn.Accepted{queued}}, "")
	err := errors.Join(wire.Encode(io.Discard, snapshot), wire.Encode(io.Discard, wire.FromEvent(midturn.TextDelta{Text: text})))
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; err != nil || used > size/4 {
		t.Errorf("it took %d bytes (%v)", used, err)
	}
}
