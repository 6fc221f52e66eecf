package transcript

import (
	"bytes"
	"iter"
	"slices"

	"github.com/midturn/midturn/internal/base/jsonx"
)

// Detached copies items with their entries, for [FindLines] to change.
func Detached(items []Item) []Item {
	items = slices.Clone(items)
	for i := range items {
		items[i].Entry = new(*items[i].Entry)
	}
	return items
}

// FindLines gives the items' entries their Raw, and reports whether the records had them all. It decodes no other record.
// The first record must be the entry with this index, or for 0 the header.
func FindLines(records iter.Seq2[[]byte, error], index int, items []Item) bool {
	wanted := map[int]*Entry{}
	for _, it := range items {
		wanted[it.Entry.Index] = it.Entry
	}
	for record, err := range records {
		if err != nil {
			return false
		}
		if len(wanted) == 0 {
			break
		}
		if len(bytes.TrimSpace(record)) == 0 {
			continue
		}
		if e := wanted[index]; e != nil {
			var found envelope
			if jsonx.Unmarshal(record, &found) != nil || found.ID != e.ID {
				return false
			}
			e.Raw = bytes.Clone(record)
			delete(wanted, index)
		}
		index++
	}
	return len(wanted) == 0
}
