package pg

import (
	"testing"

	"github.com/midturn/midturn/internal/base/shelf"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/testkit/pgtest"
	"github.com/midturn/midturn/journal"
)

func TestOnlyTheOwnerStoresACheckpointAndItGoesWithItsSession(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	db := pgtest.Start(t)
	first, second := start(t, db), start(t, db)
	old := claim(t, first, "a").Journal
	testkit.Must(t, old.Append(ctx, journal.AppendRequest{Records: [][]byte{[]byte("1"), []byte("2"), []byte("3")}})) // one row, and not stored yet
	testkit.Must(t, old.(shelf.Shelf).Replace(ctx, shelf.Checkpoint{Records: 2, State: []byte("state"), IDs: []byte("abcdef")}))
	lapse(db, first)
	heir := claim(t, second, "a")
	testkit.Must(t, old.(shelf.Shelf).Replace(ctx, shelf.Checkpoint{Records: 3, State: []byte("late")}))

	stored := heir.Journal.(shelf.Shelf)
	equal(t, string(stored.ReadState(ctx)), "state")
	ids, err := stored.ReadIDs(ctx, 4, 100)
	testkit.Must(t, err)
	equal(t, string(ids), "ef")
	var rest string
	for record, err := range stored.ReadAfter(ctx, 2) {
		testkit.Must(t, err)
		rest += string(record)
	}
	equal(t, rest, "3")

	testkit.Must(t, heir.Release(ctx, true))
	var left int
	testkit.Must(t, second.db.do(ctx, scan(`SELECT count(*) FROM midturn_checkpoints`, nil, &left)))
	equal(t, left, 0)
}
