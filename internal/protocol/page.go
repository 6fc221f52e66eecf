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
	from, to, err := bounds(list, c, func(item stored) string { return item.entryID })
	if err != nil {
		return nil, nil, err
	}
	return share(list[from:to], page{Older: from, Newer: len(list) - to}, c)
}

func asksForPage(c *wire.Command) bool { return c.First != nil || c.Last != nil || c.Before != "" }

// share is readPage for a part that has been chosen, and whose page has its counts.
func share(part []stored, p page, c *wire.Command) ([]wire.Shared, *page, error) {
	items := make([]wire.Shared, 0, len(part))
	for _, item := range part {
		raw, err := item.json()
		if err != nil {
			return nil, nil, err
		}
		items = append(items, wire.Share(raw))
	}
	if !asksForPage(c) {
		return items, nil, nil
	}
	if len(part) > 0 {
		p.FirstID = part[0].entryID
		p.LastID = part[len(part)-1].entryID
	}
	return items, &p, nil
}

func bounds[T any](list []T, c *wire.Command, idOf func(T) string) (from, to int, err error) {
	to = len(list)
	if c.Since != "" {
		if from, err = place(list, c.Since, idOf); err != nil {
			return 0, 0, err
		}
		from++
	}
	if c.Before != "" {
		if to, err = place(list, c.Before, idOf); err != nil {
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
func place[T any](list []T, entryID string, idOf func(T) string) (int, error) {
	for i, item := range slices.Backward(list) {
		if idOf(item) == entryID {
			return i, nil
		}
	}
	return 0, wire.Invalidf("Entry not found: %.100s; if a summary has replaced it, begin again at the end", entryID)
}
