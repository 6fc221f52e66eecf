// Package pool keeps the sessions that are in use in memory, and the others in a
// [Store]. It opens on demand, evicts what is idle, and drains.
package pool

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/wire"
)

// Pool owns the sessions that are in memory. It never calls the store under
// its lock, nor anything of a session that waits for the disk.
type Pool struct {
	store Store
	limit int
	log   *slog.Logger

	mu       sync.Mutex
	slots    map[string]*slot
	draining bool
	// due has the ids of the runs that are to be resumed as soon as their sessions are open.
	due map[string]bool
}

// New returns a pool that holds at most limit sessions.
func New(store Store, limit int, log *slog.Logger) *Pool {
	return &Pool{store: store, limit: limit, log: log, slots: map[string]*slot{}, due: map[string]bool{}}
}

// slot is a session's place in memory. A session that is opened again gets a new one.
type slot struct {
	id      string
	*Opened // nil until it is open

	// claim is not nil while someone opens or closes the session; everyone else waits for it.
	claim chan struct{}
	// users counts the requests under way, and visits those that have ended.
	users, visits int
	used          time.Time
}

const mostSessions = 10_000 // see DefaultMaxSessions

var errDraining = wire.Refusef(wire.Closed, "the server is shutting down: send again once it is back")

// acquire returns an open session, which stays in memory until it is released.
func (p *Pool) acquire(ctx context.Context, req OpenRequest) (_ *slot, created bool, _ error) {
	if err := checkID(req.ID); err != nil {
		return nil, false, err
	}
	for {
		s, err := p.lockSlot(req.ID)
		switch {
		case err != nil:
			return nil, false, err
		case s != nil && private.Of(s.Session).Fenced(): // it is of no use until it is opened again
			p.claim(s.id)
			p.mu.Unlock()
			p.closeSlot(s)
			continue
		case s != nil:
			s.users++
			p.mu.Unlock()
			return s, false, nil
		case len(p.slots) < p.limit:
			s = p.claim(req.ID)
			p.mu.Unlock()
			return p.open(ctx, s, req)
		}
		p.mu.Unlock()
		if !p.makeRoom() {
			return nil, false, wire.Refusef(wire.TooManySessions, "all %d open sessions are running or have a client: try again later, or raise --max-sessions", p.limit)
		}
	}
}

// lockSlot takes the lock at a moment when nobody has claimed the id, and returns
// its slot or nil. Once the pool drains it fails, and does not hold the lock.
func (p *Pool) lockSlot(id string) (*slot, error) {
	p.mu.Lock()
	if !p.draining {
		if s := p.settled(id); !p.draining { // it may have begun to meanwhile
			return s, nil
		}
	}
	p.mu.Unlock()
	return nil, errDraining
}

// settled returns the id's slot, or nil, once nobody has claimed it. It lets go of the lock meanwhile.
func (p *Pool) settled(id string) *slot {
	for p.slots[id] != nil && p.slots[id].claim != nil {
		claim := p.slots[id].claim
		p.mu.Unlock()
		<-claim
		p.mu.Lock()
	}
	return p.slots[id]
}

// claim gives the caller an unclaimed id, until it drops the slot or opens it. The lock is held.
func (p *Pool) claim(id string) *slot {
	if p.slots[id] == nil {
		p.slots[id] = &slot{id: id}
	}
	p.slots[id].claim = make(chan struct{})
	return p.slots[id]
}

func (p *Pool) open(ctx context.Context, s *slot, req OpenRequest) (_ *slot, created bool, _ error) {
	defer func() {
		if s.Opened == nil {
			p.drop(s)
		}
	}()
	opened, err := p.store.Open(context.WithoutCancel(ctx), req)
	if err != nil {
		return nil, false, err
	}
	p.resumeIfDue(ctx, s.id, opened.Session.Session)
	p.mu.Lock()
	defer p.mu.Unlock()
	close(s.claim)
	s.Opened, s.claim, s.users = opened, nil, 1
	return s, opened.Created, nil
}

func (p *Pool) release(s *slot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.users, s.visits, s.used = s.users-1, s.visits+1, time.Now()
}

// drop frees a claimed slot whose session is closed.
func (p *Pool) drop(s *slot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.slots, s.id)
	close(s.claim)
}

// closeSlot closes a claimed slot's session.
func (p *Pool) closeSlot(s *slot) {
	defer p.drop(s)
	if err := s.Close(); err != nil {
		p.log.Error("closing a session", "session", s.id, "error", err)
	}
}

// unused returns copies of the open slots that have no client, the longest unused first.
func (p *Pool) unused() []slot {
	var list []slot
	p.mu.Lock()
	for _, s := range p.slots {
		if s.claim == nil && s.users == 0 {
			list = append(list, *s)
		}
	}
	p.mu.Unlock()
	slices.SortFunc(list, func(a, b slot) int { return a.used.Compare(b.used) })
	return list
}

// evict closes a session unless it is running, has records that wait for the disk, or has been used
// since it was seen. A running job keeps it too, but a detached one not if room is needed. An ask does not.
func (p *Pool) evict(seen slot, needed bool) bool {
	brief, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	busy := !private.Of(seen.Session).AtRest(needed) || private.Of(seen.Session).CheckClose(brief) != nil
	p.mu.Lock()
	s := p.slots[seen.id]
	untouched := s != nil && s.Opened == seen.Opened && s.claim == nil && s.users == 0 && s.visits == seen.visits
	if untouched && busy {
		s.used = time.Now()
	}
	if !untouched || busy {
		p.mu.Unlock()
		return false
	}
	p.claim(s.id)
	p.mu.Unlock()
	p.closeSlot(s)
	return true
}

// makeRoom reports whether a slot may have come free.
func (p *Pool) makeRoom() bool {
	for _, needed := range []bool{false, true} {
		if slices.ContainsFunc(p.unused(), func(s slot) bool { return p.evict(s, needed) }) {
			return true
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.slots) < p.limit
}

// Sweep evicts the sessions that have been idle for a while, until ctx ends.
func (p *Pool) Sweep(ctx context.Context, idle time.Duration) {
	for ticks := time.Tick(max(idle/4, time.Millisecond)); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		for _, s := range p.unused() {
			if time.Since(s.used) >= idle {
				p.evict(s, false)
			}
		}
	}
}

// Drain refuses all further requests, lets turns finish until ctx ends, and
// closes every session. It returns how many turns were cut short.
func (p *Pool) Drain(ctx context.Context) int {
	p.mu.Lock()
	p.draining = true
	slots := slices.Collect(maps.Values(p.slots))
	p.mu.Unlock()
	var cut atomic.Int64
	var closing sync.WaitGroup
	for _, s := range slots {
		closing.Go(func() {
			if !p.claimLast(s) {
				return
			}
			defer p.closeSlot(s) // which reports any other error
			if errors.Is(s.Session.Shutdown(ctx), context.DeadlineExceeded) {
				cut.Add(1)
			}
		})
	}
	closing.Wait()
	return int(cut.Load())
}

// claimLast claims a slot of a pool that drains, unless it turns out to be dropped.
func (p *Pool) claimLast(s *slot) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.settled(s.id) != s {
		return false
	}
	p.claim(s.id)
	return true
}

// sessions returns the sessions that are in memory, by id.
func (p *Pool) sessions() map[string]*midturn.Session {
	p.mu.Lock()
	defer p.mu.Unlock()
	open := map[string]*midturn.Session{}
	for id, s := range p.slots {
		if s.Opened != nil {
			open[id] = s.Session.Session
		}
	}
	return open
}

// Err returns the refusal that every request gets once the pool drains, or else nil.
func (p *Pool) Err() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.draining {
		return errDraining
	}
	return nil
}
