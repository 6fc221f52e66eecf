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
	// Stream gives a client the session's events as records, until the session closes, ctx ends or the client fails. Its error says which.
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

// Session is an open session, and the commands that it takes. [NewSession] makes one.
type Session struct {
	*midturn.Session
	Commands Table
	// Hosted says that it is a pool's, which resumes its runs and notifies of its asks.
	Hosted bool
	// Meta and Owner are what its creator gave a hosted session.
	Meta  jsonx.Raw
	Owner string
	// Leaving reports whether another replica has the session now, or will once its turn has ended.
	Leaving func() bool

	// user is nil unless the client is an end user: see [Session.For].
	user *User
	// feed begins when the first client asks for events, so a session that nobody watches pays nothing.
	feed func() *feed
	// reader is full while a command reads the journal.
	reader chan struct{}
	// reached is shared by the whole tree.
	reached *descendants
}

// NewSession has a session take these commands. Make only one for a session whose events or history are asked for.
func NewSession(s *midturn.Session, commands Table) Session {
	return Session{
		Session: s, Commands: commands, Leaving: func() bool { return false },
		feed: sync.OnceValue(func() *feed { return newFeed(s) }), reader: make(chan struct{}, 1),
		reached: &descendants{open: map[*midturn.Session]Session{}},
	}
}

// Do carries out a command, on the descendant that it names if it names one.
func (s Session) Do(ctx context.Context, r Request) (Result, error) {
	if s.user != nil {
		return s.doForUser(ctx, r)
	}
	row := s.Commands.Find(r.Type)
	if row.Via&r.Via == 0 {
		return nil, wire.Invalidf("Unknown command: %s", r.Type)
	}
	if r.SessionID != nil {
		named, release, err := s.Reach(*r.SessionID)
		if err != nil {
			return nil, err
		}
		defer release()
		s = named
	}
	if row.Is(RootOnly) && s.Parent() != nil {
		return nil, wire.Invalidf("%s is not for a sub-agent: send it to the main session", r.Type)
	}
	if r.Via&HTTP != 0 && !row.Is(Reads|Waits) { // a change is carried out in full, also if its client leaves
		ctx = context.WithoutCancel(ctx)
	}
	return row.Do(ctx, s, r)
}

// Local talks to the sessions of this process. It returns an open one, which stays open until release is called.
type Local func(id string) (s Session, release func(), _ error)

// Do implements [Sessions].
func (reach Local) Do(ctx context.Context, id string, r Request) (Result, error) {
	s, release, err := reach(id)
	if err != nil {
		return nil, err
	}
	defer release()
	return s.Do(ctx, r)
}

// Watch implements [Sessions].
func (reach Local) Watch(ctx context.Context, id string, alarm func(error)) (midturn.Snapshot, Events, error) {
	s, release, err := reach(id)
	if err != nil {
		return midturn.Snapshot{}, nil, err
	}
	release = sync.OnceFunc(release)
	forget := context.AfterFunc(ctx, release) // the events may never be read
	snapshot, events := private.Of(s).WatchWithAlarm(ctx, alarm)
	return s.shownSnapshot(snapshot), func(yield func(midturn.Event, error) bool) {
		defer release()
		defer forget()
		for event, err := range events {
			if event = s.shownEvent(event); (event != nil || err != nil) && !yield(event, err) {
				return
			}
		}
	}, nil
}

// Stream implements [Sessions].
func (reach Local) Stream(ctx context.Context, id string, c Client) error {
	s, release, err := reach(id)
	if err != nil {
		return err
	}
	defer release()
	return s.Stream(ctx, c)
}

// Stream is that of [Sessions].
func (s Session) Stream(ctx context.Context, c Client) error {
	return (&stream{Client: c, session: s, feed: s.feed()}).run(ctx)
}
