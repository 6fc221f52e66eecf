package pg

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/midturn/midturn/internal/pool"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/journal"
)

const (
	// claimNew makes session $1 for replica $2, if $3 allows it. It returns the new key, or the next epoch of a session that was there.
	// Being a write, it is never answered by a standby, which may know neither.
	claimNew = `WITH made AS (INSERT INTO midturn_sessions (id, owner) SELECT $1, $2 WHERE $3 ON CONFLICT DO NOTHING RETURNING key)
		SELECT coalesce((SELECT key FROM made), 0), coalesce((SELECT epoch + 1 FROM midturn_sessions WHERE id = $1), 0)`
	// claimOld names the epoch that it begins, $3. So a second try finds the first one's work, and
	// one that arrives late can neither fence its own journal off nor take a released session back.
	claimOld = `UPDATE midturn_sessions s SET owner = $2, epoch = $3::bigint, due = false
		WHERE id = $1 AND (epoch = $3 - 1 OR epoch = $3 AND owner = $2)
			AND EXISTS (SELECT FROM midturn_replicas WHERE id = $2 AND expires > now())
			AND NOT EXISTS (SELECT FROM midturn_replicas WHERE id = s.owner AND id <> $2 AND expires > now())
		RETURNING key, count, running, waiting, stopped, error`
)

// Claim takes a session that no other live replica owns.
func (s *Store) Claim(ctx context.Context, id string, create bool) (*pool.Claim, error) {
	j := &sessionJournal{store: s, lease: s.lease.Load(), id: id}
	err := s.ask(ctx, j.lease, scan(claimNew, []any{id, j.lease.id, create}, &j.key, &j.epoch))
	if err != nil {
		return nil, err
	}
	var runError []byte
	if j.epoch > 0 {
		err = s.ask(ctx, j.lease, scan(claimOld, []any{id, j.lease.id, j.epoch}, &j.key, &j.count, &j.run.Running, &j.run.Waiting, &j.run.Stopped, &runError))
	}
	failed := err != nil && !errors.Is(err, pgx.ErrNoRows)
	j.lease.strays.set(id, failed)
	switch {
	case failed:
		return nil, err
	case j.key == 0 && j.epoch == 0 && !create:
		return nil, pool.NoSuchSession(id)
	case j.key == 0:
		return nil, wire.Refusef(wire.Moved, "another replica has the session")
	}
	j.stored = j.count
	j.run.Error = string(runError)
	j.ctx, j.end = context.WithCancelCause(j.lease.ctx)
	return &pool.Claim{Journal: j, Lease: j, Release: j.release}, nil
}

// release lets others claim the session at once.
func (j *sessionJournal) release(ctx context.Context, remove bool) error {
	defer j.end(errReleased)
	var taken bool
	run := exec(`
		UPDATE midturn_sessions SET owner = NULL, epoch = epoch + 1, due = CASE WHEN running THEN NOT (waiting AND $3) ELSE `+cutOff+` END
		WHERE key = $1 AND epoch = $2`, j.key, j.epoch, j.whole())
	if remove {
		// FOR SHARE sees the outcome of a write for which the deletion has waited, such as its own first try.
		run = scan(`
			WITH session AS (DELETE FROM midturn_sessions WHERE key = $1 AND epoch = $2 RETURNING key),
			records AS (DELETE FROM midturn_records WHERE key = (SELECT key FROM session))
			SELECT NOT EXISTS (SELECT FROM session) AND EXISTS (SELECT FROM midturn_sessions WHERE key = $1 FOR SHARE)`, []any{j.key, j.epoch}, &taken)
	}
	l := j.store.lease.Load()
	err := j.store.ask(ctx, l, run)
	l.strays.set(j.id, err != nil)
	if taken || remove && wire.CodeOf(err) == wire.Closed {
		return fmt.Errorf("%w: the replica lost the session or the database while it deleted it", journal.ErrStale)
	}
	return err
}

var errReleased = errors.New("the session has been released")

// strays are the sessions that a lease may own with no journal, since a claim or a release has failed.
// No other replica would go on with their runs, so they are due here until a claim is answered.
type strays struct {
	mu  sync.Mutex
	ids []string
}

func (s *strays) set(id string, stray bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ids = slices.DeleteFunc(s.ids, func(known string) bool { return known == id })
	if stray && len(s.ids) < mostDue { // any more go on at their next request
		s.ids = append(s.ids, id)
	}
}

func (s *strays) except(these []string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.ids), func(id string) bool { return slices.Contains(these, id) })
}
