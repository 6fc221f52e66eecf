package httpapi

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/wire"
)

// heartbeat keeps proxies from closing a quiet stream, and finds clients that are gone.
const heartbeat = 15 * time.Second

// stream is one client's events.
type stream struct {
	session *midturn.Session
	feed    *feed
	w       http.ResponseWriter
	last    *int  // how many messages a snapshot has, or nil for all
	err     error // ends the stream
}

func (s session) streamEvents(w http.ResponseWriter, r *http.Request) error {
	last, err := count(r.URL.Query(), "last")
	if err != nil {
		return err
	}
	out := &stream{session: s.Session.Session, feed: s.feeds.of(s.Session.Session), w: w, last: last}
	at := out.feed.resume(r.Header.Get("Last-Event-ID"))
	w.Header().Set("X-Accel-Buffering", "no") // or nginx holds events back
	Begin(w, http.StatusOK, "text/event-stream")
	for out.err == nil && r.Method != http.MethodHead {
		if at == nil {
			at = out.startOver(r.Context())
		} else {
			at = out.follow(r.Context(), at)
		}
	}
	return nil
}

// startOver sends a snapshot, and returns the place in the feed that follows it.
// If the feed has no such place, the client gets events from a watch of its own
// until the two meet.
func (s *stream) startOver(ctx context.Context) *link {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	snapshot, events := s.session.Watch(ctx)
	if at := s.feed.await(snapshot.State.Seq); at != nil {
		cancel() // or the watch would pile up events for as long as the client takes
		s.sendSnapshot(snapshot)
		return at
	}
	s.sendSnapshot(snapshot)
	s.flush()
	for event, err := range events {
		if err != nil || !s.sendEvent(event) {
			return nil
		}
		if at := s.feed.await(event.Seq()); at != nil {
			return at
		}
		s.flush()
	}
	s.err = io.EOF
	return nil
}

// follow sends what the feed has after a place, and waits for more. It returns
// the new place, or nil if the client needs a snapshot.
func (s *stream) follow(ctx context.Context, at *link) *link {
	newest, grown := s.feed.head()
	if newest.total-at.total > maxLag {
		return nil
	}
	for at != newest {
		at = at.next
		if !s.sendEvent(at.event) {
			return nil
		}
	}
	s.flush()
	if grown == nil {
		s.err = io.EOF
	}
	if s.err != nil {
		return nil
	}
	select {
	case <-grown:
	case <-time.After(heartbeat):
		ExtendDeadline(s.w)
		s.write([]byte(":\n\n"))
	case <-ctx.Done():
		s.err = ctx.Err()
	}
	return at
}

// sendEvent reports whether the client is up to date with the event.
func (s *stream) sendEvent(event midturn.Event) bool {
	if _, reset := event.(midturn.ConversationReset); reset {
		return false // only a snapshot can say that
	}
	if record := wire.FromEvent(event); record != nil {
		s.send(event.Seq(), record)
	}
	return s.err == nil
}

func (s *stream) sendSnapshot(snapshot midturn.Snapshot) {
	if s.last != nil {
		snapshot.Messages = snapshot.Messages[max(len(snapshot.Messages)-*s.last, 0):]
	}
	s.send(snapshot.State.Seq, wire.FromSnapshot(snapshot, private.Of(s.session).Store.Path()))
}

func (s *stream) send(seq uint64, record any) {
	ExtendDeadline(s.w)
	s.write(append(s.feed.appendID([]byte("id: "), seq), "\ndata: "...))
	if s.err == nil {
		s.err = wire.Encode(s.w, record)
	}
	s.write([]byte("\n\n"))
}

func (s *stream) write(p []byte) {
	if s.err == nil {
		_, s.err = s.w.Write(p)
	}
}

func (s *stream) flush() {
	if s.err == nil {
		s.err = http.NewResponseController(s.w).Flush()
	}
}
