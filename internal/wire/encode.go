package wire

import (
	"bytes"
	"encoding/base64"
	"errors"
	"io"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
)

// pieceSize is how many bytes of a long value are encoded at a time. Base64 needs a multiple of 3.
const pieceSize = 24 << 10

// Encode writes v as one line of JSON, without a line end. It holds only a piece
// at a time, so a reader that stalls costs little beyond v, whose texts and images
// are the session's own.
func Encode[T any](w io.Writer, v T) error {
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	e.output = output{w: w}
	defer func() { e.output = output{} }()

	if d, ok := any(v).(delta); ok {
		e.writeDelta(d)
	} else if err := json.MarshalWrite(e, v, e.options); e.err == nil {
		return err
	}
	return e.err
}

// encoder stands between the JSON library and a writer. The library would hold a
// whole string in its buffer, so it is given a mark in place of each long value,
// and the encoder writes the value when the mark comes by.
type encoder struct {
	options json.Options
	scratch []byte
	output
}

// output is the state of one call of [Encode].
type output struct {
	w      io.Writer
	err    error // of w
	offset int64 // how much the library has written
	long   []longValue
}

// longValue belongs at the first mark after an offset. Only punctuation lies between them.
type longValue struct {
	offset int64
	write  func()
}

const mark = `"?"`

// encoders are kept because their options remember what they have learnt of each type.
var encoders = sync.Pool{New: func() any {
	e := &encoder{}
	e.options = json.JoinOptions(jsonx.Options, json.Deterministic(true), json.WithMarshalers(json.JoinMarshalers(
		ifLong(e, e.writeString),
		ifLong(e, e.writeImage),
		ifLong(e, e.writeRaw),
		json.MarshalToFunc(func(enc *jsontext.Encoder, s Shared) error {
			return e.postpone(enc, func() { e.writeShared(s) })
		}),
	)))
	return e
}}

func ifLong[T ~string | ~[]byte](e *encoder, write func(T)) *json.Marshalers {
	return json.MarshalToFunc(func(enc *jsontext.Encoder, v T) error {
		if len(v) <= pieceSize {
			return errors.ErrUnsupported // which leaves it to the library
		}
		return e.postpone(enc, func() { write(v) })
	})
}

func (e *encoder) postpone(enc *jsontext.Encoder, write func()) error {
	e.long = append(e.long, longValue{enc.OutputOffset(), write})
	return enc.WriteValue(jsonx.Raw(mark))
}

// Write takes the library's output, which never ends inside a token.
func (e *encoder) Write(p []byte) (int, error) {
	done := 0
	for len(e.long) > 0 {
		from := int(max(e.long[0].offset-e.offset, 0))
		gap := bytes.Index(p[min(from, len(p)):], []byte(mark))
		if gap < 0 {
			break
		}
		e.write(p[done : from+gap])
		e.long[0].write()
		e.long = e.long[1:]
		done = from + gap + len(mark)
	}
	e.write(p[done:])
	e.offset += int64(len(p))
	return len(p), e.err
}

func (e *encoder) write(p []byte) {
	if e.err == nil {
		_, e.err = e.w.Write(p)
	}
}

func (e *encoder) writeText(s string) {
	e.scratch = append(e.scratch[:0], s...)
	e.write(e.scratch)
}

func (e *encoder) writeString(s string) {
	e.writeText(`"`)
	for s != "" && e.err == nil {
		n := firstPiece(s)
		e.scratch = jsonx.AppendString(e.scratch[:0], s[:n])
		e.write(e.scratch[1 : len(e.scratch)-1])
		s = s[n:]
	}
	e.writeText(`"`)
}

func (e *encoder) writeImage(data pijson.Base64) {
	e.writeText(`"`)
	for piece := range slices.Chunk(data, pieceSize) {
		e.scratch = base64.StdEncoding.AppendEncode(e.scratch[:0], piece)
		e.write(e.scratch)
	}
	e.writeText(`"`)
}

// writeRaw trusts that raw is JSON: the session checks all of it on its way in.
func (e *encoder) writeRaw(raw jsonx.Raw) {
	for len(raw) > 0 && e.err == nil {
		n := firstPiece(raw)
		e.write(oneLine(raw[:n]))
		raw = raw[n:]
	}
}

func (e *encoder) writeShared(s Shared) {
	for _, piece := range s.pieces {
		e.writeText(piece.Value())
	}
}

// firstPiece returns the length of a text's first piece, which splits no character.
func firstPiece[T ~string | ~[]byte](text T) int {
	if len(text) <= pieceSize {
		return len(text)
	}
	for n := pieceSize; n > pieceSize-utf8.UTFMax; n-- {
		if utf8.RuneStart(text[n]) {
			return n
		}
	}
	return pieceSize
}

// oneLine makes a piece of JSON fit for a record: UTF-8, with no line end. Those can stand only between tokens.
func oneLine(piece []byte) []byte {
	if utf8.Valid(piece) && bytes.IndexByte(piece, '\n') < 0 && bytes.IndexByte(piece, '\r') < 0 {
		return piece
	}
	return bytes.Map(func(r rune) rune {
		if r == '\n' || r == '\r' {
			return -1
		}
		return r
	}, piece)
}
