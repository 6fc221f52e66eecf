package protocol

import (
	"context"
	"crypto/rand"
	"iter"
	"strconv"
	"strings"
	"sync"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/core/private"
)

const (
	// replayWeight is how much of the past is kept for clients that reconnect.
	replayWeight = 32 << 10
	// maxLag is how far a connected client may fall behind before it is given a snapshot.
	maxLag = 8 << 20
	// eventWeight is what an event costs beyond the messages that it shares with its session.
	eventWeight = 96
)

// feed is a session's recent events as a chain that all of its clients read,
// each at its own pace. The feed lets go of old links; a client that is still
// reading them keeps them alive.
type feed struct {
	// epoch tells this feed's event numbers from those before the session was last opened.
	epoch string

	mu             sync.Mutex
	oldest, newest *link
	ended          bool
	grown          chan struct{} // nil unless a client waits
}

// link is a place in the feed: just after the event numbered seq.
type link struct {
	event midturn.Event
	seq   uint64
	total int // the weight of the feed up to here
	next  *link
}

func newFeed(s *midturn.Session) *feed {
	snapshot, events := private.Of(s).WatchLast(context.Background(), 0)
	start := &link{seq: snapshot.State.Seq}
	f := &feed{epoch: strings.ToLower(rand.Text()[:10]), oldest: start, newest: start}
	go f.fill(events)
	return f
}

// fill never waits for a client. It ends when the session closes.
func (f *feed) fill(events iter.Seq2[midturn.Event, error]) {
	for event, err := range events {
		if err != nil {
			break
		}
		f.change(func() {
			l := &link{event: event, seq: event.Seq(), total: f.newest.total + weigh(event)}
			f.newest.next = l
			f.newest = l
			for l.total-f.oldest.total > replayWeight {
				f.oldest = f.oldest.next
			}
		})
	}
	f.change(func() { f.ended = true })
}

func (f *feed) change(apply func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	apply()
	if f.grown != nil {
		close(f.grown)
		f.grown = nil
	}
}

func weigh(event midturn.Event) int {
	weight := eventWeight
	switch e := event.(type) {
	case midturn.TextDelta:
		weight += len(e.Text)
	case midturn.ThinkingDelta:
		weight += len(e.Text)
	case midturn.CallDelta:
		weight += len(e.Text)
	case midturn.QueueUpdate:
		weight += 8 * (len(e.Steering) + len(e.FollowUp))
	case midturn.ToolUpdate:
		for _, block := range e.Partial.Content {
			weight += len(block.Text)
		}
	}
	return weight
}

// head returns the newest link, and a channel that is closed when there is a
// newer one. The channel is nil if none will come. Links before the newest
// never change, so they can be read without the lock.
func (f *feed) head() (*link, <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.grown == nil && !f.ended {
		f.grown = make(chan struct{})
	}
	return f.newest, f.grown
}

// find returns the place after an event. It is nil if that has been let go, or
// lies inside a delta that was merged from several.
func (f *feed) find(seq uint64) *link {
	f.mu.Lock()
	defer f.mu.Unlock()
	for l := f.oldest; l != nil && l.seq <= seq; l = l.next {
		if l.seq == seq {
			return l
		}
	}
	return nil
}

// await is find for an event that has happened, but may still be on its way to the feed.
func (f *feed) await(seq uint64) *link {
	for newest, grown := f.head(); newest.seq < seq && grown != nil; newest, grown = f.head() {
		<-grown
	}
	return f.find(seq)
}

func (f *feed) id(seq uint64) string { return f.epoch + "-" + strconv.FormatUint(seq, 10) }

// resume returns the place that an id names, or nil.
func (f *feed) resume(id string) *link {
	number, ours := strings.CutPrefix(id, f.epoch+"-")
	seq, err := strconv.ParseUint(number, 10, 64)
	if !ours || err != nil {
		return nil
	}
	return f.find(seq)
}
