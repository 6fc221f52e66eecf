package protocol

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/wire"
)

// Heartbeat keeps proxies from closing a quiet stream, and finds clients that are gone.
const Heartbeat = 15 * time.Second

// Client reads a session's events as records. It gets a snapshot in place of those that are no longer kept.
type Client struct {
	// After is the id of the last record that it has, if any.
	After string
	// Last, if not nil, is how many messages a snapshot has.
	Last *int
	Send func(id string, record wire.Record) error
	// Flush is called when the client has all records so far, and with quiet when none has come for a while.
	Flush func(quiet bool) error
}

// stream is one client's way through a feed.
type stream struct {
	Client
	session Session
	feed    *feed
	// compacted says that the client has heard of a compaction, and has yet to get what that has left.
	compacted bool
}

// compactedMark ends the ids that are sent while [stream.compacted] holds, so that it outlasts a dropped connection.
const compactedMark = "-c"

func (s *stream) run(ctx context.Context) (err error) {
	var after string
	after, s.compacted = strings.CutSuffix(s.After, compactedMark)
	for at := s.feed.resume(after); err == nil; {
		if at == nil {
			at, err = s.startOver(ctx)
		} else {
			at, err = s.follow(ctx, at)
		}
	}
	return err
}

// ErrStreamEnded says that the session has closed. It has the code on which a replica looks for the next owner.
var ErrStreamEnded = wire.Refusef(wire.OutcomeUnknown, "its events have ended")

// startOver sends a snapshot, and returns the place in the feed that follows it.
// If the feed has no such place, the client gets events from a watch of its own
// until the two meet.
func (s *stream) startOver(ctx context.Context) (*link, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	snapshot, events := s.watch(ctx)
	if at := s.feed.await(snapshot.State.Seq); at != nil {
		cancel() // or the watch would pile up events for as long as the client takes
		return at, s.sendSnapshot(snapshot)
	}
	if err := cmp.Or(s.sendSnapshot(snapshot), s.Flush(false)); err != nil {
		return nil, err
	}
	for event, tooSlow := range events {
		if tooSlow != nil || needsSnapshot(event) {
			return nil, nil //nolint:nilerr // a snapshot makes up for it
		}
		err := cmp.Or(s.sendEvent(event), s.Flush(false))
		if at := s.feed.await(event.Seq()); at != nil || err != nil {
			return at, err
		}
	}
	return nil, cmp.Or(ctx.Err(), ErrStreamEnded)
}

// follow sends what the feed has after a place, and waits for more. It returns
// the new place, or nil if the client needs a snapshot.
func (s *stream) follow(ctx context.Context, at *link) (*link, error) {
	newest, grown := s.feed.head()
	if newest.total-at.total > maxLag {
		return nil, nil
	}
	at, err := s.sendThrough(at, newest)
	if at != nil && s.compacted {
		at, err = s.refresh(ctx, at)
	}
	if at != newest {
		return at, err
	}
	if err := s.Flush(false); err != nil || grown == nil {
		return nil, cmp.Or(err, ErrStreamEnded)
	}
	select {
	case <-grown:
		return at, nil
	case <-time.After(Heartbeat):
		return at, s.Flush(true)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// sendThrough sends the events between two places. It returns the second, or nil if the client needs a snapshot or has failed.
func (s *stream) sendThrough(at, end *link) (*link, error) {
	for at != end {
		at = at.next
		if err := s.sendEvent(at.event); err != nil || needsSnapshot(at.event) {
			return nil, err
		}
	}
	return at, nil
}

// refresh sends a snapshot after all the events that came before it, since a client may be waiting for one of those.
// If the feed has no place for it, it stays due.
func (s *stream) refresh(ctx context.Context, at *link) (*link, error) {
	ctx, cancel := context.WithCancel(ctx)
	snapshot, _ := s.watch(ctx)
	cancel()
	place := s.feed.await(snapshot.State.Seq)
	if place == nil {
		return at, nil
	}
	at, err := s.sendThrough(at, place)
	if at == nil {
		return nil, err
	}
	if err := s.sendSnapshot(snapshot); err != nil {
		return nil, err
	}
	return at, nil
}

func (s *stream) watch(ctx context.Context) (midturn.Snapshot, Events) {
	if s.Last == nil {
		return s.session.Watch(ctx)
	}
	return private.Of(s.session).WatchLast(ctx, *s.Last)
}

// needsSnapshot reports whether no record can say what an event does.
func needsSnapshot(event midturn.Event) bool {
	_, reset := event.(midturn.ConversationReset)
	return reset
}

func (s *stream) sendEvent(event midturn.Event) error {
	if end, ok := event.(midturn.CompactionEnd); ok && end.Result != nil {
		s.compacted = true
	}
	seq := event.Seq()
	if note, ok := event.(midturn.Recorded); ok && note.Message != nil { // which the next snapshot would have, and count
		event = midturn.MessageEnd{Message: note.Message}
	}
	if record := wire.FromEvent(s.session.shownEvent(event)); record != nil {
		return s.Send(s.id(seq), record)
	}
	return nil
}

func (s *stream) sendSnapshot(snapshot midturn.Snapshot) error {
	s.compacted = false
	return s.Send(s.id(snapshot.State.Seq), wire.FromSnapshot(s.session.shownSnapshot(snapshot), s.session.shownPath()))
}

func (s *stream) id(seq uint64) string {
	if s.compacted {
		return s.feed.id(seq) + compactedMark
	}
	return s.feed.id(seq)
}
