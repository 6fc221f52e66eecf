package midturn

import (
	"context"
	"fmt"
	"iter"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/midturn/midturn/internal/base/panics"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/core/turn"
	"github.com/midturn/midturn/llm"
)

// Watch returns the session as it is now, and every event after that, with no
// gap. All watchers see one order. The sequence can be ranged over once; it ends
// when ctx ends or the session closes, after the events that came before.
//
// A slow watcher never slows the session. The deltas that it has yet to read are
// merged, and if it falls about 64 MiB behind it ends with [ErrTooSlow].
func (s *Session) Watch(ctx context.Context) (Snapshot, iter.Seq2[Event, error]) {
	return private.Of(s).WatchWithAlarm(ctx, nil)
}

// WatchWithAlarm is Watch for a reader that may be stuck in a write for good, and so would
// never get to the [ErrTooSlow] behind its events. Alarm is called with that at once.
func (s internals) WatchWithAlarm(ctx context.Context, alarm func(error)) (Snapshot, iter.Seq2[Event, error]) {
	return s.watch(ctx, &watcher{alarm: alarm}, allMessages)
}

// WatchPaced is WatchWithAlarm for a reader that is woken for deltas at most once in each interval, since waking
// a thread costs more than a delta does. Those that come sooner merge. No other event waits, nor any delta ahead of one.
// Flush ends the wait of the deltas so far.
func (s internals) WatchPaced(ctx context.Context, alarm func(error), interval time.Duration) (_ Snapshot, _ iter.Seq2[Event, error], flush func()) {
	w := &watcher{alarm: alarm, interval: interval}
	snapshot, events := s.watch(ctx, w, allMessages)
	return snapshot, events, w.signal
}

// WatchLast is Watch with only so many messages in the snapshot, from the end. The others cost it nothing.
func (s internals) WatchLast(ctx context.Context, last int) (Snapshot, iter.Seq2[Event, error]) {
	return s.watch(ctx, &watcher{}, last)
}

func (s *Session) watch(ctx context.Context, w *watcher, last int) (Snapshot, iter.Seq2[Event, error]) {
	s.store.Lock()
	defer s.store.Unlock()
	snapshot := s.snapshotLocked(last)
	snapshot.State.Seq = s.watchers.add(w)
	forget := context.AfterFunc(ctx, func() { s.watchers.drop(w) })
	return snapshot, func(yield func(Event, error) bool) {
		defer forget()
		defer s.watchers.drop(w)
		w.drain(yield)
	}
}

// Subscribe calls listener with each event from now on, in order, on a goroutine
// of its own. A listener that falls too far behind (see [Session.Watch]) gets a
// last [Notice] that says so.
//
// Unsubscribe still delivers the events that came before, and waits for that,
// unless a listener calls it or this one makes no progress for 2 seconds.
func (s *Session) Subscribe(listener func(Event)) (unsubscribe func()) {
	w := &watcher{listener: &listening{done: make(chan struct{})}}
	s.watchers.add(w)
	go s.watchers.listen(s.ctx, w, listener)
	return func() {
		s.watchers.drop(w)
		w.awaitListener()
	}
}

// Notify publishes a notice, such as an extension's, to the watchers. A sub-agent's warning is its parent's too, since few watch a child.
func (s *Session) Notify(notice Notice) {
	emit(&s.watchers, notice)
	if s.ward != nil && notice.Level >= slog.LevelWarn {
		notice.Text = fmt.Sprintf("In the sub-agent %q: %s", s.ward.Description, notice.Text)
		s.ward.parent.Notify(notice)
	}
}

// warn is [Session.Notify] for a warning of the session's own.
func (p *parts) warn(text string) { p.hooks.session.Notify(warning(text)) }

func warning(text string) Notice { return Notice{Source: "midturn", Level: slog.LevelWarn, Text: text} }

// watchers numbers a session's events, and gives each to every watcher. An event
// about a change is emitted under the store's lock too, so that no snapshot falls between the two.
type watchers struct {
	mu    sync.Mutex
	seq   uint64
	list  []*watcher
	ended bool // no more events will come
}

func emit[E Event, P interface {
	*E
	setSeq(uint64)
}](ws *watchers, event E) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.seq++
	P(&event).setSeq(ws.seq)
	for _, w := range ws.list {
		w.push(event)
	}
}

func (ws *watchers) emitDelta(block llm.BlockType, index int, text string) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.seq++
	for _, w := range ws.list {
		w.pushDelta(ws.seq, block, index, text)
	}
}

// last returns the number of the last event.
func (ws *watchers) last() uint64 {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return ws.seq
}

// add returns the number of the last event that the watcher does not get.
func (ws *watchers) add(w *watcher) uint64 {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w.wake = make(chan struct{}, 1)
	w.ended = ws.ended
	ws.list = append(ws.list, w)
	return ws.seq
}

func (ws *watchers) drop(w *watcher) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.list = slices.DeleteFunc(ws.list, func(other *watcher) bool { return other == w })
	w.end()
}

// end lets every watcher finish, and waits for the listeners.
func (ws *watchers) end() {
	ws.mu.Lock()
	ws.ended = true
	list := slices.Clone(ws.list)
	ws.mu.Unlock()
	for _, w := range list {
		w.end()
	}
	for _, w := range list {
		w.awaitListener()
	}
}

// listening is the progress of a listener's goroutine.
type listening struct {
	delivered atomic.Uint64
	done      chan struct{}
}

func (ws *watchers) listen(ctx context.Context, w *watcher, listener func(Event)) {
	defer close(w.listener.done)
	defer ws.drop(w)
	for event, err := range w.drain {
		if err != nil {
			event = Notice{Source: "listener", Level: slog.LevelError, Text: err.Error()}
		}
		err = panics.Catch(ctx, "a listener", func() error {
			listener(event)
			return nil
		})
		w.listener.delivered.Add(1)
		if err == nil {
			continue
		}
		if _, isNotice := event.(Notice); !isNotice { // else the notice could panic it again, for ever
			emit(ws, Notice{Source: "listener", Level: slog.LevelError, Text: err.Error()})
		}
	}
}

// awaitListener waits until an ended watcher's listener, if it has one, has been given everything.
func (w *watcher) awaitListener() {
	if w.listener == nil || calledByListener() {
		return
	}
	for {
		delivered := w.listener.delivered.Load()
		select {
		case <-w.listener.done:
			return
		case <-time.After(turn.Grace):
			if w.listener.delivered.Load() == delivered {
				return
			}
		}
	}
}

// calledByListener looks for listen on the stack. A listener is given no
// context, so nothing else tells that it would be waiting for itself.
func calledByListener() bool {
	callers := make([]uintptr, 128)
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers)])
	for {
		frame, more := frames.Next()
		if found := strings.HasSuffix(frame.Function, "midturn.(*watchers).listen"); found || !more {
			return found
		}
	}
}
