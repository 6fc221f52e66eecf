package store

import (
	"context"
	"fmt"

	"github.com/midturn/midturn/internal/core/checkpoint"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/journal"
)

// Loaded is a journal with what it holds. A session opens on it without reading it
// again, so whoever opens one can first fit its configuration to what is stored.
type Loaded struct {
	journal.Journal
	*checkpoint.Folded
	// Preface is stored ahead of the session's next entry. So a session in which nothing happens stays as it is.
	Preface []transcript.Body
	// Untrusted says that the journal may be anyone's, and so may its children's. Opening it must then start nothing.
	Untrusted bool
}

// Load reads a journal, which may be nil, unless it is a [*Loaded] one.
func Load(ctx context.Context, j journal.Journal) (*Loaded, error) {
	switch j := j.(type) {
	case nil:
		return &Loaded{Folded: &checkpoint.Folded{}}, nil
	case *Loaded:
		return j, nil
	}
	folded, err := checkpoint.Fold(ctx, j)
	if path := transcript.PathOf(j); path != "" && err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return &Loaded{Journal: j, Folded: folded}, err
}
