package files

import (
	"context"
	"os"
	"slices"

	"github.com/midturn/midturn/internal/wire"
)

// recent asks the system for the time of each file. It opens only those of the page, and those that may ask.
func (s *Store) recent(ctx context.Context, page wire.Page) ([]wire.Description, error) {
	ids, err := s.candidates(page)
	if err != nil {
		return nil, err
	}
	ranked := make([]wire.Description, len(ids))
	onEveryCore(len(ids), func(i int) { ranked[i] = s.rank(ids[i]) })
	slices.SortFunc(ranked, wire.ByRecency)
	for i, d := range ranked {
		ids[i] = d.ID
	}
	var list []wire.Description
	err = s.eachOf(ctx, ids, page, false, func(d wire.Description) bool {
		list = append(list, d)
		return page.Limit == 0 || len(list) < page.Limit
	})
	return list, err
}

// rank says as much of a session as [wire.ByRecency] reads. Whoever describes it next finds what is wrong with its file.
func (s *Store) rank(id string) wire.Description {
	if atRest := s.atRestOf(id); !atRest.Load() {
		if d, err := s.describe(id, func(wire.Description) bool { return false }); err == nil {
			atRest.Store(isAtRest(d))
			return wire.Description{ID: id, Asks: d.Asks, Modified: d.Modified}
		}
	}
	d := wire.Description{ID: id}
	if file, err := os.Stat(s.Path(id)); err == nil {
		d.Modified = file.ModTime()
	}
	return d
}
