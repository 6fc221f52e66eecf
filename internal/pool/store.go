package pool

import (
	"context"
	"regexp"
	"sync"

	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/wire"
)

// Store keeps the sessions that are not in memory. A pool never makes two
// calls about one id at once, and opens a session again only after closing it.
type Store interface {
	// List describes the sessions as they are stored: one in mid-run has "crashed", unless it is waiting.
	List(ctx context.Context) ([]wire.Description, error)
	// Open fails with the code [wire.NotFound] if there is no such session to open.
	Open(ctx context.Context, req OpenRequest) (*Opened, error)
	// Remove deletes a session that is closed.
	Remove(ctx context.Context, id string) error
	// Folder returns the working folder that a client's cwd names, if it may use that.
	Folder(cwd string) (string, error)
}

// OpenRequest says which session to open.
type OpenRequest struct {
	ID string
	// CreateIn, if set, is the working folder in which to create a missing session.
	CreateIn string
	// QueueOnly asks for a stand-in that has the session's inputs and stores nothing.
	// It needs no model, working folder or sound conversation.
	QueueOnly bool
}

// Opened is a session that a [Store] has opened.
type Opened struct {
	Session protocol.Session
	Created bool
	// Close closes the session, and frees what it alone was using.
	Close func() error
}

// IDPattern is what a session's id must look like.
const IDPattern = `^[A-Za-z0-9][A-Za-z0-9._:@-]{0,127}$`

var idPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(IDPattern) })

func checkID(id string) error {
	if !idPattern().MatchString(id) {
		return wire.Invalidf("%.140q cannot be a session's id: use a letter or digit, then up to 127 letters, digits and . _ : @ -", id)
	}
	return nil
}
