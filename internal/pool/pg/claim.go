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

// unowned is the condition on which replica $2 may claim session s.
const unowned = `EXISTS (SELECT FROM midturn_replicas WHERE id = $2 AND expires > now())
	AND NOT EXISTS (SELECT FROM midturn_replicas WHERE id = s.owner AND id <> $2 AND expires > now())`

// A claim names the epoch that it begins, $3. So a second try finds the first one's work, and
// one that arrives late can neither fence its own journal off nor take a released session back.
const (
	claimable = `(s.epoch = $3 - 1 OR s.epoch = $3 AND s.owner = $2) AND ` + unowned +
		` RETURNING key, count, running, waiting, stopped, error`
	claimOld = `UPDATE midturn_sessions s SET owner = $2, epoch = $3::bigint, due = false WHERE id = $1 AND ` + claimable
	claimAny = `INSERT INTO midturn_sessions AS s (id, owner, epoch) VALUES ($1, $2, $3)
		ON CONFLICT (id) DO UPDATE SET owner = $2, epoch = $3, due = false WHERE ` + claimable
)

// Claim takes a session that no other live replica owns.
func (s *Store) Claim(ctx context.Context, id string, create bool) (*pool.Claim, error) {
	j := &sessionJournal{store: s, lease: s.lease.Load(), id: id}
	var exists bool
	err := s.ask(ctx, j.lease, func(ctx context.Context, c *pgx.Conn) error {
		return c.QueryRow(ctx, `SELECT count(*) > 0, coalesce(max(epoch) + 1, 0) FROM midturn_sessions WHERE id = $1`, id).Scan(&exists, &j.epoch)
	})
	if err != nil {
		return nil, err
	}
	claim := claimOld // also of one that is missing, since a standby may not know it yet, and refuses this
	if create {
		claim = claimAny
	}
	var runError []byte
	err = s.ask(ctx, j.lease, func(ctx context.Context, c *pgx.Conn) error {
		return c.QueryRow(ctx, claim, id, j.lease.id, j.epoch).Scan(&j.key, &j.count, &j.run.Running, &j.run.Waiting, &j.run.Stopped, &runError)
	})
	unclaimed := errors.Is(err, pgx.ErrNoRows)
	j.lease.strays.set(id, exists && err != nil && !unclaimed)
	switch {
	case unclaimed && !exists && !create:
		return nil, pool.NoSuchSession(id)
	case unclaimed:
		return nil, wire.Refusef(wire.Moved, "another replica has the session")
	case err != nil:
		return nil, err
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
		run = func(ctx context.Context, c *pgx.Conn) error {
			return c.QueryRow(ctx, `
				WITH session AS (DELETE FROM midturn_sessions WHERE key = $1 AND epoch = $2 RETURNING key),
				records AS (DELETE FROM midturn_records WHERE key = (SELECT key FROM session))
				SELECT NOT EXISTS (SELECT FROM session) AND EXISTS (SELECT FROM midturn_sessions WHERE key = $1)`, j.key, j.epoch).Scan(&taken)
		}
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
