package wire

import (
	"unique"

	"github.com/midturn/midturn/internal/base/jsonx"
)

// Shared is JSON that was read from a store for a response. Its pieces are in
// memory once, however many responses hold them, and only for as long as one does.
// Only [Encode] can write it, and it may nest to any depth.
type Shared struct{ pieces []unique.Handle[string] }

// Share copies valid JSON, unless it is in memory already.
func Share(raw jsonx.Raw) (s Shared) {
	for len(raw) > 0 {
		n := firstPiece(raw)
		s.pieces = append(s.pieces, unique.Make(string(oneLine(raw[:n]))))
		raw = raw[n:]
	}
	return s
}
