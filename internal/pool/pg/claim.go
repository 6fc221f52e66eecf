package pg

import (
	"cmp"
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
	// claimNew makes session $1 for replica $2, if $3 allows it. It returns the new key, or the next epoch of a session that was there and [tree.unsettled].
	// Being a write, it is never answered by a standby, which may know neither.
	claimNew = `WITH made AS (INSERT INTO midturn_sessions (id, owner) SELECT $1, $2 WHERE $3 ON CONFLICT DO NOTHING RETURNING key)
		SELECT coalesce((SELECT key FROM made), 0), coalesce(epoch + 1, 0), coalesce(due OR owner IS NOT NULL, false)
		FROM (SELECT) one LEFT JOIN midturn_sessions ON id = $1`
	// claimOld names the epoch that it begins, $3. So a second try finds the first one's work, and
	// one that arrives late can neither fence its own journal off nor take a released session back.
	claimOld = `UPDATE midturn_sessions s SET owner = $2, epoch = $3::bigint, due = false
		WHERE id = $1 AND (epoch = $3 - 1 OR epoch = $3 AND owner = $2)
			AND EXISTS (SELECT FROM midturn_replicas WHERE id = $2 AND expires > now())
			AND NOT EXISTS (SELECT FROM midturn_replicas WHERE id = s.owner AND id <> $2 AND expires > now())
		RETURNING ` + standing
	// standing is what [sessionJournal.load] reads.
	standing = `key, count, running, waiting, asks, stopped, error, checkpointed`
)

// tree is one claim of a session with its descendants, and the [pool.Lease] on them. Whatever ends it for one ends it for all.
type tree struct {
	store *Store
	lease *lease
	epoch int64
	ctx   context.Context
	end   context.CancelCauseFunc
	root  *sessionJournal
	// unsettled says that the last owner may have stored an answer and nothing after it, and that no session has been opened since.
	unsettled bool

	childrenMu sync.Mutex
	// children has the descendants that have been opened, by id.
	children map[string]*sessionJournal
}

func (t *tree) Context() context.Context { return t.ctx }

func (t *tree) Check() error {
	if err := cmp.Or(t.lease.check(), context.Cause(t.ctx)); err != nil {
		return fmt.Errorf("%w: %v", journal.ErrStale, err) //nolint:errorlint // the cause's code would say that nothing was stored
	}
	return nil
}

// Claim takes a session that no other live replica owns.
func (s *Store) Claim(ctx context.Context, id string, create bool) (*pool.Claim, error) {
	t := &tree{store: s, lease: s.lease.Load(), children: map[string]*sessionJournal{}}
	j := &sessionJournal{tree: t, id: id, marker: s.outbox.marker(id)}
	t.root = j
	err := s.ask(ctx, t.lease, scan(claimNew, []any{id, t.lease.id, create}, &j.key, &t.epoch, &t.unsettled))
	if err != nil {
		return nil, err
	}
	if t.epoch > 0 {
		err = j.load(ctx, claimOld, id, t.lease.id, t.epoch)
	}
	failed := err != nil && !errors.Is(err, pgx.ErrNoRows)
	t.lease.strays.set(id, failed)
	switch {
	case failed:
		return nil, err
	case j.key == 0 && t.epoch == 0 && !create:
		return nil, pool.NoSuchSession(id)
	case j.key == 0:
		return nil, wire.Refusef(wire.Moved, "another replica has the session")
	}
	t.ctx, t.end = context.WithCancelCause(t.lease.ctx)
	return &pool.Claim{Journal: j, Lease: t, Marker: j.marker, Opened: func() { t.unsettled = false }, Release: t.release, Next: s.next(claimed{j.key, t.epoch})}, nil
}

// OwnerOf returns the session's tenant.
func (s *Store) OwnerOf(ctx context.Context, id string) (owner string, known bool) {
	var tenant []byte
	err := s.ask(ctx, s.lease.Load(), scan(`SELECT tenant FROM midturn_sessions WHERE id = $1 AND count > 1`, []any{id}, &tenant))
	return string(tenant), err == nil
}

// load makes a statement that returns how the session stands.
func (j *sessionJournal) load(ctx context.Context, statement string, args ...any) error {
	var runError []byte
	var checkpointed bool
	err := j.store.ask(ctx, j.lease, scan(statement, args, &j.key, &j.count, &j.run.Running, &j.run.Waiting, &j.run.Asks, &j.run.Stopped, &runError, &checkpointed))
	j.checkpointed.Store(checkpointed)
	j.stored = j.count
	j.run.Error = string(runError)
	return err
}

// clean reports whether the database has all of the tree, as after no crash. Only then is it sure that a root which waits has had no answer.
func (t *tree) clean() bool {
	for _, c := range t.below(t.root.id) {
		if !c.whole() {
			return false
		}
	}
	return !t.unsettled && t.root.whole() && t.Check() == nil
}

// release lets others claim the session at once.
func (t *tree) release(ctx context.Context, remove bool) error {
	defer t.end(errReleased)
	var taken bool
	title, name := t.root.readLabels()
	run := exec(`
		UPDATE midturn_sessions SET owner = NULL, epoch = epoch + 1, due = CASE WHEN running THEN NOT (waiting AND $3) ELSE `+cutOff+` END,
			title = coalesce(title, $4), name = coalesce(name, $5) -- which an older release's row lacks
		WHERE key = $1 AND epoch = $2`, t.root.key, t.epoch, t.clean(), title, name)
	if remove {
		// FOR SHARE sees the outcome of a write for which the deletion has waited, such as its own first try.
		run = scan(`
			WITH session AS (DELETE FROM midturn_sessions WHERE key = $1 AND epoch = $2 RETURNING key),
			records AS (DELETE FROM midturn_records WHERE key = (SELECT key FROM session))
			SELECT NOT EXISTS (SELECT FROM session) AND EXISTS (SELECT FROM midturn_sessions WHERE key = $1 FOR SHARE)`, []any{t.root.key, t.epoch}, &taken)
	}
	l := t.store.lease.Load()
	err := t.store.ask(ctx, l, run)
	l.strays.set(t.root.id, err != nil)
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
