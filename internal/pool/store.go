package pool

import (
	"context"
	"errors"
	"regexp"
	"sync"
	"time"

	"github.com/midturn/midturn/internal/pool/notify"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/journal"
)

// Store keeps the sessions that are not in memory. A pool never makes two
// calls about one id at once, and claims a session again only after releasing it.
// It names only roots: their children are reached through their journals.
type Store interface {
	// Start comes first, and Close last.
	Start(ctx context.Context) error
	Close() error
	// List describes the sessions as they are stored: one in mid-run has "crashed", unless it is waiting.
	List(ctx context.Context, page wire.Page) ([]wire.Description, error)
	// OwnerOf returns that of a session's spec, with no claim. It is not known if the session is missing or cannot be read.
	OwnerOf(ctx context.Context, id string) (owner string, known bool)
	// Claim takes a session for this process. Unless it is to create one, it may fail with [NoSuchSession].
	Claim(ctx context.Context, id string, create bool) (*Claim, error)
	// Due returns some of the sessions whose runs were cut off, and whether there may be more later.
	// With onlyCrashed it leaves out those whose stop is stored.
	Due(ctx context.Context, except []string, onlyCrashed bool) (ids []string, more bool, _ error)
	// Outbox turns notifications on. It is called at most once, between Start and the first Claim.
	Outbox(notify.Rule) (notify.Outbox, error)
}

// Claim is the right to one session. Close its journal, and then call Release.
type Claim struct {
	// Journal is a [journal.Parent]. It is empty if the session is yet to be created.
	Journal journal.Journal
	// Opened, if not nil, is called once a session has been opened on the journal. Until then a run that was due stays so.
	Opened func()
	// Release gives the session up, and with remove deletes it and its descendants.
	Release func(ctx context.Context, remove bool) error
	// Lease is nil if nobody can take the session away.
	Lease Lease
	// Next is nil too, then. Its channel is closed soon after any replica has claimed or deleted the session again. Call unset in any case.
	Next func() (claimed <-chan struct{}, unset func())
	// Marker is the journal's, or nil if notifications are off.
	Marker *notify.Marker
}

// ErrChildrenRemain is the failure of a removal that has deleted the session itself.
var ErrChildrenRemain = errors.New("the session is deleted, but the files of its sub-agents are not")

// Lease is for how long a claim holds.
type Lease interface {
	// Check fails once the claim may be another's. It reads the clock, for a process that wakes from a freeze.
	Check() error
	// Context ends when Check begins to fail.
	Context() context.Context
}

// Cluster is a [Store] that replicas share. Its Claim fails with the code [wire.Moved] while another has the session.
type Cluster interface {
	Store
	// Locate returns the replica to forward a request to, or nil if this one is to claim the session.
	Locate(ctx context.Context, id string) (*Peer, error)
	// Self returns this replica, as others would locate it now.
	Self() (*Peer, error)
	// Health fails while this replica could store no input.
	Health() error
	// Retire tells the others that this replica drains. From then on Locate finds one of them for any session.
	Retire(ctx context.Context) error
	// LeaseTime is how long a dead replica keeps its sessions.
	LeaseTime() time.Duration
}

// ErrNoReplica is what a replica that has retired locates, if no other can take the session.
var ErrNoReplica = wire.Refusef(wire.Closed, "the server is shutting down, and no other replica is up: send again once one is")

// Peer is a replica, for the time of one lease.
type Peer struct {
	URL, Secret string
	// Alive ends soon after the lease does.
	Alive context.Context
}

// NoSuchSession refuses an unknown id.
func NoSuchSession(id string) error {
	return wire.Refusef(wire.NotFound, "no session has the id %q: create it first", id)
}

// IDPattern is what a session's id must look like. Only a child's has the last part.
const IDPattern = `^[A-Za-z0-9][A-Za-z0-9._:@-]{0,127}(~[0-9a-f]{12})*$`

var idPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(IDPattern) })

// CheckID refuses what does not match [IDPattern].
func CheckID(id string) error {
	if !idPattern().MatchString(id) {
		return badID(id)
	}
	return nil
}

func badID(id string) error {
	return wire.Invalidf("%.140q cannot be a session's id: use a letter or digit, then up to 127 letters, digits and . _ : @ -", id)
}
