package wire_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/wire"
)

func TestLines(t *testing.T) {
	long := strings.Repeat("x", 100<<10)
	var got []string
	for record, err := range wire.Lines(io.MultiReader(strings.NewReader("\uFEFFa\r\n\n \nb\u2028c\n"+long+"\nlast"), iotest.ErrReader(io.ErrClosedPipe))) {
		got = append(got, fmt.Sprint(string(record), "/", err))
	}
	if want := "a/<nil>|b\u2028c/<nil>|" + long + "/<nil>|last/<nil>|/io: read/write on closed pipe"; strings.Join(got, "|") != want {
		t.Errorf("got %.20q", got)
	}
}

func TestTheLimitIsExact(t *testing.T) {
	full := strings.Repeat("x", wire.MaxRecord)
	var refused []bool
	for _, err := range wire.Lines(strings.NewReader(full + "\r\n" + full + "x\nnext\n")) {
		refused = append(refused, errors.Is(err, wire.ErrTooLarge))
	}
	if fmt.Sprint(refused) != "[false true false]" {
		t.Errorf("got %v", refused)
	}
}

func TestRefusalsCanBeMatched(t *testing.T) {
	for record, want := range map[string]string{
		`{"id":"a","type":"steer","message":[]}`: `{"id":"a","type":"response","command":"steer","success":false,"error":"\"message\" must be a string","code":"invalid"}`,
		`{"id":7}`:                               `{"id":7,"type":"response","command":"parse","success":false,"error":"the command has no \"type\""`,
		`[1]`:                                    `{"type":"response","command":"parse","success":false,"error":"Failed to parse command: `,
		`null`:                                   `{"type":"response","command":"parse","success":false,"error":"Failed to parse command: `,
	} {
		c, err := wire.Parse([]byte(record))
		if got := wire.AppendResponse(nil, wire.Respond(c, nil, err)); !bytes.HasPrefix(got, []byte(want)) {
			t.Errorf("%s: got %s", record, got)
		}
	}
}

// Whatever arrives, and in whatever pieces, each record gets one response of one line.
func FuzzCommands(f *testing.F) {
	f.Add([]byte(`{"id":"1","type":"prompt","message":"hi\u2028","images":[{"type":"image","mimeType":"image/png","data":"AA=="}],"meta":{"a":[1]}}` + "\r\n{not json\n"))
	f.Add([]byte("\uFEFF{\"id\":{\"a\":\r1},\"type\":\"bash\",\"command\":5}\n\n\"\xff\"\n{\"id\":1,\"id\":2"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		answer := func(r io.Reader) (out []byte) {
			for record, err := range wire.Lines(r) {
				if err != nil {
					t.Fatal(err)
				}
				c, err := wire.Parse(record)
				if err == nil {
					_, err = c.Input()
				}
				response := wire.AppendResponse(nil, wire.Respond(c, data[jsonx.Raw]{jsonx.Raw("{}")}, err))
				if !jsonx.IsObject(response) || bytes.ContainsAny(response, "\r\n") || err != nil && wire.CodeOf(err) != wire.Invalid {
					t.Fatalf("%q is answered with %q", record, response)
				}
				wire.Peek(record[:len(record)/2])
				out = append(out, response...)
			}
			return out
		}
		if whole, pieces := answer(bytes.NewReader(stream)), answer(iotest.OneByteReader(bytes.NewReader(stream))); !bytes.Equal(whole, pieces) {
			t.Errorf("in one piece: %s\nbyte by byte: %s", whole, pieces)
		}
	})
}
