package pool

import (
	"bytes"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/core/refusal"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/journal"
)

// Opening is a session for [Options.Open] to open.
type Opening struct {
	ID, Dir string
	Spec    wire.Spec
	Began   time.Time
	// New says that the session is being created, and is removed again if it does not open.
	New     bool
	Journal journal.Journal
	// Lease, if not nil, is to be checked before each request and call.
	Lease Lease
}

// opened is a session in memory.
type opened struct {
	protocol.Session
	// dir and spec are what it was created with.
	dir   string
	spec  wire.Spec
	claim *Claim
	// evicted says that it was closed only to make room, or for being idle.
	evicted atomic.Bool
}

// lost reports whether the session is of no use until it is opened again.
func (o *opened) lost() bool {
	return o.claim.Lease != nil && o.claim.Lease.Check() != nil || private.Of(o).Store.Fenced()
}

// visit is why a session is wanted.
type visit struct {
	id string
	// begin, if not nil, returns the first records of the session, should it be missing.
	begin func() ([][]byte, error)
	// onTrial says that such a session is to stay only if somebody has a use for it.
	onTrial bool
	halts   bool
	// user, if not nil, is the end user who wants it.
	user *protocol.User
}

// load claims a session and opens it.
func (p *Pool) load(v visit) (_ *opened, created bool, _ error) {
	claim, err := p.claim(v)
	if err != nil {
		return nil, false, err
	}
	o, err := p.prepare(claim.Journal, v)
	if err == nil && !v.admits(o.Spec) {
		err = NoSuchSession(v.id)
	}
	var s protocol.Session
	if err == nil {
		o.Lease = claim.Lease
		s, err = p.openInTime(o)
	}
	if err != nil {
		_ = claim.Journal.Close() // if Open has not
		p.report("releasing a session", v.id, claim.Release(p.ctx, o.New))
		if v.user != nil && refusal.IsForUsers(err) {
			p.Log.Warn("a user's session is refused", "session", v.id, "error", err) // the service may have chosen what does not fit
			return nil, false, wire.Invalidf("%s", refusal.UsersWords(err))
		}
		return nil, false, v.blame(err)
	}
	if claim.Opened != nil {
		claim.Opened()
	}
	s.Hosted = true
	s.Meta = o.Spec.Meta
	s.Owner = o.Spec.Owner
	if claim.Lease != nil {
		s.Leaving = func() bool { return claim.Lease.Check() != nil || p.Err() != nil }
	}
	return &opened{Session: s, dir: o.Dir, spec: o.Spec, claim: claim}, o.New, nil
}

// openInTime calls Open with a context that ends only if a drain runs out of time first.
func (p *Pool) openInTime(o Opening) (protocol.Session, error) {
	ctx, cancel := context.WithCancel(p.ctx)
	stop := context.AfterFunc(p.overdue, cancel)
	s, err := p.Open(ctx, o)
	inTime := stop()
	if err != nil && !inTime {
		return s, errDraining
	}
	return s, err
}

// prepare reads how a session was asked for, and first stores that if it is new.
func (p *Pool) prepare(j journal.Journal, v visit) (Opening, error) {
	o := Opening{ID: v.id, Journal: j}
	records, err := p.firstRecords(j)
	if err != nil {
		return o, err
	}
	if at := len(records); at < 2 { // a crash may have left the header alone
		o.New = v.begin != nil
		if !o.New {
			return o, NoSuchSession(v.id)
		}
		first, err := v.begin()
		if err != nil {
			return o, err
		}
		if err := j.Append(p.ctx, journal.AppendRequest{At: at, Records: first[at:], Sync: true}); err != nil {
			return o, fmt.Errorf("%w (%w): free some space, or fix the permissions or the store", midturn.ErrStorage, err)
		}
		records = append(records, first[at:]...)
	}
	header, err := transcript.ParseHeader(records[0])
	if data := transcript.SpecOf(records[1]); err == nil && data != nil {
		err = jsonx.Unmarshal(data, &o.Spec)
	}
	if err != nil {
		return o, fmt.Errorf("session %s: %w", v.id, err)
	}
	o.Dir = header.Cwd
	o.Began = header.Began()
	return o, nil
}

func (p *Pool) firstRecords(j journal.Journal) (records [][]byte, _ error) {
	for record, err := range j.Read(p.ctx, journal.ReadRequest{}) {
		if err != nil {
			return nil, err
		}
		records = append(records, bytes.Clone(record))
		if len(records) == 2 {
			break
		}
	}
	return records, nil
}

func (p *Pool) report(doing, id string, err error) {
	if err != nil {
		p.Log.Error(doing, "session", id, "error", err)
	}
}
