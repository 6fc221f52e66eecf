package pg

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/midturn/midturn/internal/base/wait"
	"github.com/midturn/midturn/internal/wire"
)

// lease is one life of a replica. All that it has claimed ends with it.
type lease struct {
	id, secret string
	ctx        context.Context
	end        context.CancelCauseFunc
	// until is when it ends by our own clock, a fifth of its length before the database lets others in.
	until atomic.Pointer[time.Time]

	strays strays

	mu sync.Mutex
	// peers has the replicas that requests have gone to, until their leases lapse.
	peers map[string]watched
}

type watched struct {
	alive context.Context
	gone  context.CancelFunc
}

var errLapsed = wire.Refusef(wire.Closed, "the replica's lease has ended, since the database did not renew it in time: check that the database is up and takes writes. The log has the cause")

// check also reads the wall clock, which alone goes on while a machine sleeps.
func (l *lease) check() error {
	if now, until := time.Now(), *l.until.Load(); now.After(until) || now.Round(0).After(until) {
		l.end(errLapsed)
	}
	return context.Cause(l.ctx)
}

// watch returns a context that ends soon after another replica's lease.
func (l *lease) watch(id string) context.Context {
	l.mu.Lock()
	defer l.mu.Unlock()
	peer, known := l.peers[id]
	if !known {
		peer.alive, peer.gone = context.WithCancel(l.ctx)
		l.peers[id] = peer
	}
	return peer.alive
}

// current returns the lease, unless that has ended.
func (s *Store) current() (*lease, error) {
	l := s.lease.Load()
	return l, l.check()
}

// join begins a lease.
func (s *Store) join(ctx context.Context) error {
	var l *lease
	err := s.renewals.do(ctx, func(ctx context.Context, c *pgx.Conn) error {
		l = &lease{id: rand.Text(), secret: rand.Text(), peers: map[string]watched{}} // that of a try with no answer lapses unused
		l.until.Store(new(time.Now().Add(s.cfg.Lease * 4 / 5)))
		_, err := c.Exec(ctx, `
			WITH forgotten AS (
				DELETE FROM midturn_replicas r WHERE expires < now() - interval '1 minute' AND NOT EXISTS (SELECT FROM midturn_sessions WHERE owner = r.id)
			)
			INSERT INTO midturn_replicas (id, url, secret, expires, retired) VALUES ($1, $2, $3, now() + $4::interval, $5)`,
			l.id, s.cfg.Advertise, l.secret, s.cfg.Lease, s.retired.Load())
		return err
	})
	if err == nil {
		l.ctx, l.end = context.WithCancelCause(ctx)
		s.lease.Store(l)
	}
	return err
}

// live renews the lease, and joins anew whenever that has ended, until ctx does.
func (s *Store) live(ctx context.Context) {
	for {
		err := s.keep(s.lease.Load())
		if ctx.Err() != nil {
			return
		}
		s.cfg.Log.Error("the lease has ended, and with it this replica's sessions and their calls", "error", err)
		s.db.conns.Reset() // they may lead to a server that is gone
		for err := s.join(ctx); err != nil; err = s.join(ctx) {
			if !wait.Sleep(ctx, s.timing.silence) {
				return
			}
			s.cfg.Log.Error("cannot join the replicas", "error", err)
		}
		s.cfg.Log.Info("joined anew")
	}
}

// keep renews a lease for as long as it can, and returns why it has ended.
func (s *Store) keep(l *lease) error {
	defer l.end(errLapsed)
	cause := errStalled
	for pause := s.untilRenewal(l); wait.Sleep(l.ctx, pause) && l.check() == nil; {
		switch err := s.renew(l); {
		case errors.Is(err, pgx.ErrNoRows):
			return errors.New("it had lapsed by the database's clock, or the database has lost it in a failover")
		case err != nil: // even a refusal may pass before the lease does
			cause = err
			pause = s.timing.silence / 4
		default:
			cause = errStalled
			pause = s.untilRenewal(l)
		}
	}
	return cause
}

var errStalled = errors.New("this process stood still for too long to renew it")

// untilRenewal is the time until a fifth of the lease has passed since the last one.
func (s *Store) untilRenewal(l *lease) time.Duration {
	return time.Until(l.until.Load().Add(-s.cfg.Lease * 3 / 5))
}

// renew extends a lease that has not ended, and learns which of the peers' have.
func (s *Store) renew(l *lease) error {
	l.mu.Lock()
	peers := slices.Collect(maps.Keys(l.peers))
	l.mu.Unlock()
	ctx, cancel := context.WithDeadlineCause(l.ctx, *l.until.Load(), errSilent)
	defer cancel()
	var sent time.Time
	var gone []string
	err := s.renewals.do(ctx, func(ctx context.Context, c *pgx.Conn) error {
		sent = time.Now()
		return c.QueryRow(ctx, `
			UPDATE midturn_replicas SET expires = now() + $2::interval WHERE id = $1 AND expires > clock_timestamp()
			RETURNING ARRAY(SELECT unnest($3::text[]) EXCEPT SELECT id FROM midturn_replicas WHERE expires > now())`,
			l.id, s.cfg.Lease, peers).Scan(&gone)
	})
	if err = cmp.Or(err, l.check()); err != nil {
		return err
	}
	l.until.Store(new(sent.Add(s.cfg.Lease * 4 / 5)))
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, id := range gone {
		l.peers[id].gone()
		delete(l.peers, id)
	}
	return nil
}
