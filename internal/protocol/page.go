package protocol

import (
	"slices"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/wire"
)

// page says where a part of a list lies in the whole.
type page struct {
	// FirstID and LastID name the entries at its ends, unless it is empty.
	FirstID string `json:"firstId,omitzero"`
	LastID  string `json:"lastId,omitzero"`
	// Older and Newer count what the list has before and after it.
	Older int `json:"older"`
	Newer int `json:"newer"`
}

// stored is an item of a list that has pages.
type stored struct {
	entryID string
	json    func() (jsonx.Raw, error)
}

// readPage returns the part of a list that a command asks for. The page is nil if it asks for all.
func readPage(list []stored, c *wire.Command) ([]wire.Shared, *page, error) {
	from, to, err := bounds(list, c)
	if err != nil {
		return nil, nil, err
	}
	items := make([]wire.Shared, 0, to-from)
	for _, item := range list[from:to] {
		raw, err := item.json()
		if err != nil {
			return nil, nil, err
		}
		items = append(items, wire.Share(raw))
	}
	if c.First == nil && c.Last == nil && c.Before == "" {
		return items, nil, nil
	}
	p := &page{Older: from, Newer: len(list) - to}
	if from < to {
		p.FirstID = list[from].entryID
		p.LastID = list[to-1].entryID
	}
	return items, p, nil
}

func bounds(list []stored, c *wire.Command) (from, to int, err error) {
	to = len(list)
	if c.Since != "" {
		if from, err = place(list, c.Since); err != nil {
			return 0, 0, err
		}
		from++
	}
	if c.Before != "" {
		if to, err = place(list, c.Before); err != nil {
			return 0, 0, err
		}
	}
	switch {
	case from > to:
		err = wire.Invalidf(`"since" must name an earlier entry than "before"`)
	case c.First != nil && c.Last != nil:
		err = wire.Invalidf(`a page has "first" or "last": give only one`)
	case c.First != nil && *c.First < 0, c.Last != nil && *c.Last < 0:
		err = wire.Invalidf(`"first" and "last" are counts: give 0 or more`)
	case c.First != nil:
		to = from + min(*c.First, to-from)
	case c.Last != nil:
		from = to - min(*c.Last, to-from)
	}
	return from, to, err
}

// place finds an entry. Of two with one id the later counts, as it does for a parent.
func place(list []stored, entryID string) (int, error) {
	for i, item := range slices.Backward(list) {
		if item.entryID == entryID {
			return i, nil
		}
	}
	return 0, wire.Invalidf("Entry not found: %.100s; if a summary has replaced it, begin again at the end", entryID)
}
