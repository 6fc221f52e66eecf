package protocol

import (
	"context"
	"iter"
	"sync"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/wire"
)

// Sessions is the one way to a session: by its id, wherever it is.
// Embed [Local] to implement the methods that talk to a session.
type Sessions interface {
	// Do carries out a command. [As] gives the Go value of its result, and [wire.Encode] writes its record.
	Do(ctx context.Context, id string, r Request) (Result, error)
	// Watch is [midturn.Session.Watch]. The session stays in memory until the events or ctx end.
	// Alarm, if not nil, is told at once when the reader is too far behind, even if that is stuck in a write.
	Watch(ctx context.Context, id string, alarm func(error)) (midturn.Snapshot, Events, error)
	// Stream gives a client the session's events as records, until the session closes, ctx ends or the client fails.
	Stream(ctx context.Context, id string, c Client) error
	// Create makes a session, or describes the one that has its id.
	Create(ctx context.Context, c wire.Creation) (d wire.Description, created bool, _ error)
	// Delete ends a session for good, and hands back its queues. If it fails, it has handed back only what it returns.
	Delete(ctx context.Context, id string) ([]midturn.Accepted, error)
	// List describes sessions without opening any.
	List(ctx context.Context, page wire.Page) (wire.Listing, error)
}

// Events are those that follow a snapshot.
type Events = iter.Seq2[midturn.Event, error]

// Session is an open session, and the commands that it takes.
type Session struct {
	*midturn.Session
	Commands Table
	// Meta is what its creator gave a hosted session.
	Meta jsonx.Raw
	// Leaving, if not nil, reports whether another replica has the session now, or will once its turn has ended.
	Leaving func() bool
}

// Do carries out a command.
func (s Session) Do(ctx context.Context, r Request) (Result, error) {
	r.session = s
	return s.Commands.Do(ctx, r.Via, s.Session, r)
}

// Local talks to the sessions of this process.
type Local struct {
	// Reach returns an open session, which stays open until release is called.
	Reach func(ctx context.Context, v Visit) (s Session, release func(), _ error)
}

// Visit says which session is wanted, and what for.
type Visit struct {
	ID string
	// Halts says that a run that was cut off must not be resumed first.
	Halts bool
}

// Do implements [Sessions].
func (l Local) Do(ctx context.Context, id string, r Request) (Result, error) {
	s, release, err := l.Reach(ctx, Visit{ID: id, Halts: Commands.Find(r.Type).Is(Halts)})
	if err != nil {
		return nil, err
	}
	defer release()
	return s.Do(ctx, r)
}

// Watch implements [Sessions].
func (l Local) Watch(ctx context.Context, id string, alarm func(error)) (midturn.Snapshot, Events, error) {
	s, release, err := l.Reach(ctx, Visit{ID: id})
	if err != nil {
		return midturn.Snapshot{}, nil, err
	}
	release = sync.OnceFunc(release)
	forget := context.AfterFunc(ctx, release) // the events may never be read
	snapshot, events := private.Of(s).WatchWithAlarm(ctx, alarm)
	return snapshot, func(yield func(midturn.Event, error) bool) {
		defer release()
		defer forget()
		events(yield)
	}, nil
}

// Stream implements [Sessions].
func (l Local) Stream(ctx context.Context, id string, c Client) error {
	s, release, err := l.Reach(ctx, Visit{ID: id})
	if err != nil {
		return err
	}
	defer release()
	return stream{c, s.Session, feedOf(s.Session)}.run(ctx)
}
