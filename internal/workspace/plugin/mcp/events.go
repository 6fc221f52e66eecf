package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/midturn/midturn/internal/wire"
)

// event is a server-sent event.
type event struct {
	// id and retry say from where a stream is resumed, and after how many milliseconds.
	id, retry string
	// data is empty unless the event is a message.
	data []byte
}

type eventReader struct{ lines *bufio.Scanner }

func newEventReader(body io.Reader) eventReader {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, wire.MaxRecord)
	return eventReader{lines}
}

// next returns an event, or with an error what came of one before the stream ended.
// It passes over lines that are no field, as the HTML standard asks and the SDK does not.
func (r eventReader) next() (e event, _ error) {
	isMessage := true
	for r.lines.Scan() {
		field, value, _ := bytes.Cut(r.lines.Bytes(), []byte(":"))
		switch value = bytes.TrimSpace(value); {
		case len(r.lines.Bytes()) == 0 && isMessage:
			return e, nil
		case len(r.lines.Bytes()) == 0:
			return event{id: e.id, retry: e.retry}, nil
		case string(field) == "data":
			e.data = append(append(e.data, value...), ' ')
		case string(field) == "id":
			e.id = string(value)
		case string(field) == "retry":
			e.retry = string(value)
		case string(field) == "event":
			isMessage = len(value) == 0 || string(value) == "message"
		}
		if len(e.data) > wire.MaxRecord {
			return event{}, errTooLarge
		}
	}
	if errors.Is(r.lines.Err(), bufio.ErrTooLong) {
		return event{}, errTooLarge
	}
	return e, cmp.Or(r.lines.Err(), io.EOF)
}

func (e event) encode() []byte {
	return fmt.Appendf(nil, "id: %s\nretry: %s\ndata: %s\n\n", e.id, e.retry, e.data)
}
