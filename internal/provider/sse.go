package provider

import (
	"bytes"
	"errors"
	"io"
)

const (
	firstBuffer = 1 << 10  // all that a slow stream needs
	busyBuffer  = 32 << 10 // reached only while reads keep filling the buffer
)

// events reads server-sent events, without allocating for each.
type events struct {
	src        io.Reader
	buf        []byte
	start, end int // the unread part of buf
	err        error
	data       []byte
	// stray holds the lines that belong to no event, which is how some servers report errors.
	stray []byte
	// filler counts the bytes read since the caller last had a use for any.
	filler int
}

// next returns the data of the next event. It is valid until the next call.
func (e *events) next() ([]byte, error) {
	e.data = e.data[:0]
	for {
		line, ok := e.line()
		line = bytes.TrimPrefix(line, []byte("\uFEFF"))
		switch {
		case !ok && len(e.data) == 0:
			return nil, e.err
		case len(line) == 0: // a last event may lack its blank line
			if len(e.data) > 0 {
				return e.data, nil
			}
		case bytes.HasPrefix(line, []byte("data:")):
			if len(e.data)+len(line) > maxEvent {
				return nil, errEventTooLarge
			}
			if len(e.data) > 0 {
				e.data = append(e.data, '\n')
			}
			e.data = append(e.data, bytes.TrimSpace(line[len("data:"):])...)
		case line[0] == ':', bytes.HasPrefix(line, []byte("event:")), bytes.HasPrefix(line, []byte("id:")), bytes.HasPrefix(line, []byte("retry:")):
		case len(e.stray)+len(line) < maxErrorDoc:
			e.stray = append(append(e.stray, bytes.TrimPrefix(line, []byte("error:"))...), '\n')
		}
	}
}

// line returns the next line without its end, or false when there are no more.
func (e *events) line() ([]byte, bool) {
	for searched := 0; ; {
		unread := e.buf[e.start:e.end]
		if i := bytes.IndexByte(unread[searched:], '\n'); i >= 0 {
			e.start += searched + i + 1
			return bytes.TrimSuffix(unread[:searched+i], []byte("\r")), true
		}
		if e.err != nil {
			e.start = e.end
			if errors.Is(e.err, io.EOF) && len(unread) > 0 {
				return unread, true
			}
			return nil, false
		}
		searched = len(unread)
		e.fill()
	}
}

func (e *events) fill() {
	unread := e.buf[e.start:e.end]
	if len(unread) >= maxEvent {
		e.err = errEventTooLarge
		return
	}
	if e.filler > maxFiller {
		e.err = errFiller
		return
	}
	grow := len(unread) == len(e.buf) || e.end == len(e.buf) && len(e.buf) < busyBuffer
	if grow {
		e.buf = make([]byte, max(firstBuffer, 2*len(e.buf)))
	}
	if grow || e.start > 0 {
		e.start, e.end = 0, copy(e.buf, unread)
	}
	var n int
	n, e.err = e.src.Read(e.buf[e.end:])
	e.end += n
	e.filler += n
}
