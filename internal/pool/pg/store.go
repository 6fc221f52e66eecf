// Package pg is a [pool.Cluster] on PostgreSQL, which does all the coordination.
//
// A replica holds one lease, and a session with its children has one owner. Each claim raises the
// session's epoch, which each append checks. Every write is one statement, so a
// replica that freezes holds no lock. The other rules, and why:
//
//   - The lease is renewed every fifth of its length, by the database's clock. So its cost does not grow with the sessions.
//   - An append checks its position too, but that alone is no fence: the old owner may write first.
//   - Requests and takeovers claim through the same slot of the pool, or one could fence the other off.
//   - Silence ends a statement, and not its length, since a large session must load over a slow network.
//   - Replicas poll, since NOTIFY serializes commits and poolers break it. For poolers there is
//     also no session lock and no named statement.
package pg

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/wait"
	"github.com/midturn/midturn/internal/pool"
	"github.com/midturn/midturn/internal/wire"
)

// Config describes a replica.
type Config struct {
	// URL is the database's, and Advertise the one at which other replicas reach this one.
	URL, Advertise string
	Lease          time.Duration
	Log            *slog.Logger
}

// The bounds of [Config.Lease].
const (
	DefaultLease  = 10 * time.Second
	shortestLease = time.Second
)

// longestSilence bounds that of a connection, however long the lease is.
const longestSilence = 2 * time.Second

// Store is one replica's hold on the database.
type Store struct {
	cfg    Config
	source source
	// connections is the size of db.
	connections int32
	timing      timing
	// renewals has a connection of its own, so that no load costs the lease.
	db, renewals *DB
	queue        queue
	// sleepers wait for the claim after one of this replica's.
	sleepers wait.Alarms[claimed]
	// outbox is nil unless notifications are on.
	outbox *outbox

	lease   atomic.Pointer[lease]
	retired atomic.Bool
	// failing says that the database takes no records: see health.go.
	failing atomic.Bool
	stop    context.CancelCauseFunc
	working sync.WaitGroup
}

// Open makes sure that the database can be used. The store holds nothing until it is started.
func Open(ctx context.Context, cfg Config) (*Store, error) {
	if err := cfg.check(); err != nil {
		return nil, err
	}
	cfg.Advertise = strings.TrimRight(cfg.Advertise, "/")
	from, connections, err := newSource(cfg.URL, cfg.Log)
	if err != nil {
		return nil, err
	}
	db, err := from.connect(ctx, ReadWrite, cfg.Log)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	if err := warnOfLosses(ctx, db, cfg.Log); err != nil {
		return nil, err
	}
	return newStore(cfg, from, connections), nil
}

func newStore(cfg Config, from source, connections int32) *Store {
	t := timing{silence: min(cfg.Lease/5, longestSilence), retryFor: cfg.Lease}
	return &Store{cfg: cfg, source: from, connections: connections, timing: t, queue: queue{ready: make(chan struct{}, 1)}}
}

func (cfg Config) check() error {
	u, err := url.Parse(cfg.Advertise)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "":
		return fmt.Errorf("other replicas cannot reach this one at %q: advertise its own URL, such as http://10.0.0.5:7433", cfg.Advertise)
	case net.ParseIP(u.Hostname()).IsUnspecified() || u.Port() == "0":
		return fmt.Errorf("%s is an address to listen on: advertise the one at which other replicas reach this one, such as http://10.0.0.5:7433", cfg.Advertise)
	case cfg.Lease < shortestLease:
		return fmt.Errorf("a lease of %v would end at any pause of the process: give it at least %v", cfg.Lease, shortestLease)
	}
	return nil
}

// Start joins the replicas.
func (s *Store) Start(ctx context.Context) error {
	if s.stop != nil {
		return errors.New("the store has a host already: open another for this one")
	}
	s.db = newDB(s.source, ReadWrite, s.connections, s.timing, s.cfg.Log)
	// A renewal has three fifths of the lease, of which a silent connection leaves half for a second try.
	patient := timing{silence: s.cfg.Lease * 3 / 10, retryFor: s.cfg.Lease}
	s.renewals = newDB(s.source, ReadWrite, 3, patient, s.cfg.Log) // the others are made only while the first is slow to connect
	ctx, s.stop = context.WithCancelCause(ctx)
	if err := s.join(ctx); err != nil {
		return errors.Join(fmt.Errorf("cannot join the replicas: %w", err), s.Close())
	}
	s.working.Go(func() { s.live(ctx) })
	s.working.Go(func() { s.watchWrites(ctx) })
	s.working.Go(func() { s.wakeSleepers(ctx) })
	for range writers {
		s.working.Go(func() { s.write(ctx) })
	}
	return nil
}

// Close ends the lease at once, so that nobody waits for it to lapse.
func (s *Store) Close() error {
	if s.stop == nil {
		return nil
	}
	s.stop(pool.ErrNoReplica)
	s.working.Wait()
	if l := s.lease.Load(); l != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = s.renewals.do(ctx, exec(`UPDATE midturn_replicas SET expires = now() WHERE id = $1`, l.id)) // or else it lapses
	}
	s.db.Close()
	s.renewals.Close()
	return nil
}

// LeaseTime returns [Config.Lease].
func (s *Store) LeaseTime() time.Duration { return s.cfg.Lease }

// Self fails while the replica has no lease.
func (s *Store) Self() (*pool.Peer, error) {
	l, err := s.current()
	return &pool.Peer{URL: s.cfg.Advertise, Secret: l.secret, Alive: l.ctx}, err
}

// Retire keeps other replicas that drain from choosing this one.
func (s *Store) Retire(ctx context.Context) error {
	s.retired.Store(true)
	l := s.lease.Load()
	return s.ask(ctx, l, exec(`UPDATE midturn_replicas SET retired = true WHERE id = $1`, l.id))
}

// ask makes a statement under a lease, and says what a client is to hear of its failure.
func (s *Store) ask(ctx context.Context, l *lease, run statement) error {
	if err := l.check(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(l.ctx, func() { cancel(context.Cause(l.ctx)) })()
	err := s.db.do(ctx, run)
	switch f, failed := errors.AsType[*failure](err); {
	case !failed:
		return err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case f.refused && !f.inDoubt:
		return fmt.Errorf("%w: the database refused: %w", midturn.ErrStorage, err)
	}
	return wire.Refusef(wire.Closed, "the database cannot be used (%v): check that it is up, and not overloaded or locked", err)
}

// Locate returns a session's owner, if that is another replica that lives.
func (s *Store) Locate(ctx context.Context, id string) (*pool.Peer, error) {
	retired := s.retired.Load()
	l := s.lease.Load()
	var peer pool.Peer
	var replica string
	switch err := s.ask(ctx, l, scan(`
		SELECT r.id, url, secret FROM midturn_replicas r LEFT JOIN midturn_sessions s ON s.id = $1 AND s.owner = r.id
		WHERE expires > now() AND r.id <> $2 AND (s.owner IS NOT NULL OR $3 AND NOT retired)
		ORDER BY s.owner NULLS LAST, random() LIMIT 1`, []any{asText(id), l.id, retired}, &replica, &peer.URL, &peer.Secret)); {
	case err == nil:
		peer.Alive = l.watch(replica)
		return &peer, nil
	case !errors.Is(err, pgx.ErrNoRows):
		return nil, err
	case retired:
		return nil, pool.ErrNoReplica
	}
	return nil, nil //nolint:nilnil // as the interface says
}

// mostDue bounds what one look finds. The next follows soon.
const mostDue = 4096

// Due frees the sessions of the leases that have lapsed, and returns some that were cut off. Each replica gets them in another order.
func (s *Store) Due(ctx context.Context, except []string, onlyCrashed bool) (ids []string, more bool, err error) {
	if s.failing.Load() { // no run could go on
		return nil, true, nil
	}
	l := s.lease.Load()
	// One that was waiting is opened too, since its answer, or a child's, may have been the last thing stored.
	err = s.ask(ctx, l, scan(`
		WITH freed AS (
			UPDATE midturn_sessions SET owner = NULL, epoch = epoch + 1, due = running OR `+cutOff+`
			WHERE key IN (
				SELECT key FROM midturn_sessions WHERE owner = ANY (ARRAY(SELECT id FROM midturn_replicas WHERE expires <= now()))
				FOR UPDATE SKIP LOCKED)
			RETURNING id, due, running
		)
		SELECT ARRAY(
			SELECT id FROM (SELECT id, running FROM freed WHERE due UNION ALL SELECT id, running FROM midturn_sessions WHERE due) found
			WHERE id <> ALL (coalesce($1::text[], '{}')) AND (running OR NOT $3) LIMIT $2)`, []any{except, mostDue, onlyCrashed}, &ids))
	ids = append(ids, l.strays.except(except)...)
	rand.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	return ids, true, err
}

// cutOff is [transcript.CutOff] in SQL.
const cutOff = `stopped IN ('crashed', 'closed')`

// List shows a run as running for as long as its owner lives.
func (s *Store) List(ctx context.Context, page wire.Page) (list []wire.Description, err error) {
	filters := ""
	args := []any{asText(page.After), page.Waiting, page.Limit}
	if page.Owner != "" { // a condition of its own, so that any plan takes the index
		args = append(args, []byte(page.Owner))
		filters += fmt.Sprint(" AND tenant = $", len(args))
	}
	if !page.ModifiedBefore.IsZero() {
		args = append(args, page.ModifiedBefore)
		filters += fmt.Sprint(" AND modified < $", len(args))
	}
	order := "s.id"
	if page.Recent { // with no index: one on modified would cost each append a new entry in all of them
		order = "waiting OR asks DESC, modified DESC, s.id"
	}
	err = s.ask(ctx, s.lease.Load(), collect(`
		SELECT s.id, cwd, meta, tenant, title, name, running, waiting, waiting OR asks, stopped, error, modified, r.id IS NOT NULL
		FROM midturn_sessions s LEFT JOIN midturn_replicas r ON r.id = owner AND expires > now()
		WHERE s.id > $1 AND parent IS NULL AND count > 1 AND (waiting OR NOT $2)`+filters+` ORDER BY `+order+` LIMIT nullif($3, 0)`,
		args, &list, describe))
	return list, err
}

func describe(row pgx.CollectableRow) (d wire.Description, err error) {
	var cwd, meta, owner, title, name, failure []byte
	var owned bool
	err = row.Scan(&d.ID, &cwd, &meta, &owner, &title, &name, &d.Running, &d.Waiting, &d.Asks, &d.Stopped, &failure, &d.Modified, &owned)
	d.Cwd = string(cwd)
	d.Meta = meta
	d.Owner = string(owner)
	d.Title = string(title)
	d.Name = string(name)
	d.Error = string(failure)
	d.Modified = d.Modified.UTC()
	if d.Running {
		d.Running = owned || d.Waiting
		d.Stopped = ""
		d.Error = ""
		if !d.Running {
			d.Stopped = midturn.Crashed
		}
	}
	return d, err
}

// asText replaces what the database refuses in text.
func asText(s string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(s, "\x00", "\x01"), "\uFFFD")
}
