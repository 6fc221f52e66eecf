package midturn

import (
	"context"
	"iter"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/midturn/midturn/internal/base/panics"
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
	return internals{s}.WatchWithAlarm(ctx, nil)
}

// WatchWithAlarm is Watch for a reader that may be stuck in a write for good, and so would
// never get to the [ErrTooSlow] behind its events. Alarm is called with that at once.
func (s internals) WatchWithAlarm(ctx context.Context, alarm func(error)) (Snapshot, iter.Seq2[Event, error]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.addWatcher()
	w.alarm = alarm
	forget := context.AfterFunc(ctx, func() { s.dropWatcher(w) })
	return s.snapshot(), func(yield func(Event, error) bool) {
		defer forget()
		defer s.dropWatcher(w)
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
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.addWatcher()
	w.listener = &listening{done: make(chan struct{})}
	go s.listen(w, listener)
	return func() {
		s.dropWatcher(w)
		w.awaitListener()
	}
}

// Notify publishes a notice, such as an extension's, to the watchers.
func (s *Session) Notify(notice Notice) {
	s.mu.Lock()
	defer s.mu.Unlock()
	emit(s, notice)
}

// emit numbers an event and gives it to every watcher.
func emit[E Event, P interface {
	*E
	setSeq(uint64)
}](s *Session, event E) {
	s.seq++
	P(&event).setSeq(s.seq)
	for _, w := range s.watchers {
		w.push(event)
	}
}

func (s *Session) emitDelta(block llm.BlockType, index int, text string) {
	s.seq++
	for _, w := range s.watchers {
		w.pushDelta(s.seq, block, index, text)
	}
}

func (s *Session) addWatcher() *watcher {
	w := &watcher{wake: make(chan struct{}, 1), ended: s.ended}
	s.watchers = append(s.watchers, w)
	return w
}

// dropWatcher is called without the lock.
func (s *Session) dropWatcher(w *watcher) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watchers = slices.DeleteFunc(s.watchers, func(other *watcher) bool { return other == w })
	w.end()
}

// listening is the progress of a listener's goroutine.
type listening struct {
	delivered atomic.Uint64
	done      chan struct{}
}

// listen runs without the lock.
func (s *Session) listen(w *watcher, listener func(Event)) {
	defer close(w.listener.done)
	defer s.dropWatcher(w)
	for event, err := range w.drain {
		if err != nil {
			event = Notice{Source: "listener", Level: slog.LevelError, Text: err.Error()}
		}
		err = panics.Catch(s.ctx, "a listener", func() error {
			listener(event)
			return nil
		})
		w.listener.delivered.Add(1)
		if err == nil {
			continue
		}
		if _, isNotice := event.(Notice); !isNotice { // else the notice could panic it again, for ever
			s.Notify(Notice{Source: "listener", Level: slog.LevelError, Text: err.Error()})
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
		if found := strings.HasSuffix(frame.Function, "midturn.(*Session).listen"); found || !more {
			return found
		}
	}
}

func (s *Session) warn(text string) {
	emit(s, Notice{Source: "midturn", Level: slog.LevelWarn, Text: text})
}
