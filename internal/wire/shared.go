package wire

import (
	"bufio"
	"bytes"
	"errors"
	"unique"

	"github.com/midturn/midturn/internal/base/jsonx"
)

// Shared is JSON that was read from a store or a replica for a response. Its pieces are in
// memory once, however many responses hold them, and only for as long as one does.
// Only [Encode] can write it, and it may nest to any depth.
type Shared struct{ pieces []unique.Handle[string] }

func (Shared) record() {}

// Share copies valid JSON, unless it is in memory already.
func Share(raw jsonx.Raw) (s Shared) {
	for len(raw) > 0 {
		n := firstPiece(raw)
		s.pieces = append(s.pieces, unique.Make(string(oneLine(raw[:n]))))
		raw = raw[n:]
	}
	return s
}

// ShareLine is [Share] for the rest of a line that [Encode] wrote. It never holds a copy of its own.
func ShareLine(r *bufio.Reader) (s Shared, _ error) {
	for {
		piece, err := r.ReadSlice('\n')
		s.pieces = append(s.pieces, unique.Make(string(bytes.TrimSuffix(piece, []byte("\n")))))
		if !errors.Is(err, bufio.ErrBufferFull) {
			return s, err
		}
	}
}

// Raw returns a copy of the JSON.
func (s Shared) Raw() (raw jsonx.Raw) {
	for _, piece := range s.pieces {
		raw = append(raw, piece.Value()...)
	}
	return raw
}
