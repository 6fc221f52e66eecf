package relay

import (
	"bytes"
	"io"
	"unique"
)

const pieceSize = 64 << 10

// whole gathers an answer or an event, which is passed on only once all of it has come.
// A client may then be slow to read it, so a piece that several hold is in memory once.
type whole struct {
	pieces []unique.Handle[string]
	rest   []byte
}

func (h *whole) Write(p []byte) (int, error) {
	h.rest = append(h.rest, p...)
	for len(h.rest) >= pieceSize {
		h.pieces = append(h.pieces, unique.Make(string(h.rest[:pieceSize])))
		h.rest = append(h.rest[:0], h.rest[pieceSize:]...)
	}
	return len(p), nil
}

func (h *whole) writeTo(w io.Writer) error {
	var buffer []byte
	for _, piece := range h.pieces {
		buffer = append(buffer[:0], piece.Value()...)
		if _, err := w.Write(buffer); err != nil {
			return err
		}
	}
	_, err := w.Write(h.rest)
	return err
}

func (h *whole) bytes() []byte {
	var all bytes.Buffer
	_ = h.writeTo(&all) // a buffer takes everything
	return all.Bytes()
}
