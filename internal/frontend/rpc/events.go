package rpc

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/wire"
)

// deltaInterval is how often a fast model's text is written: twice for each frame of a screen.
const deltaInterval = 8 * time.Millisecond

// source is a session whose events the client gets: the current one, or a descendant that it watches.
// The output's lock guards it.
type source struct {
	session *midturn.Session
	// stop ends the watch, after the events that came before.
	stop func()
	// flush has the deltas relayed that wait for the end of their interval.
	flush func()

	relayed uint64 // the number of its last event in the backlog, or written
	wanted  uint64 // that of the last event that another record must follow
	ended   bool
}

// follow relays the events of the app's session, if that has changed, after the last of the one before and of its descendants.
func (o *output) follow(a *app.App) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.current == a.Current() {
		return
	}
	o.catchUp(o.allSources()...)
	o.await(func() bool { return len(o.sources) == 0 || o.current == a.Current() })
	s := a.Current()
	if o.current == s || o.err != nil {
		return
	}
	o.current = s
	shown := dialogs{s, map[string]midturn.AskKind{}}
	write := func(event midturn.Event) {
		if update, ok := event.(midturn.ChildUpdate); ok && update.StateChanged { // so a child's last events come before the news of its end
			o.catchUp(o.sources[update.SessionID])
		}
		o.add(wire.AppendEvent(o.backlog, event))
		if update, ok := event.(midturn.CallUpdate); ok {
			o.add(append(o.backlog, shown.open(update.RunningCall)...))
		}
	}
	ctx, stop := context.WithCancel(context.Background())
	for _, call := range o.open(ctx, &source{session: s.Session.Session, stop: stop}, write).Calls {
		if call.Ask != nil {
			write(midturn.CallUpdate{RunningCall: call})
		}
	}
}

// watch adds the events of a descendant, after a snapshot. The descendant stays open for as long.
func (o *output) watch(root *app.Session, id string) error {
	ctx, stop := context.WithCancel(context.Background())
	child, err := root.Child(ctx, id)
	if err != nil {
		stop()
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.close(id)
	snapshot := o.open(ctx, &source{session: child, stop: stop}, func(event midturn.Event) {
		if update, ok := event.(midturn.CallUpdate); !ok || update.SessionID == "" { // the root tells of the asks below it
			o.add(wire.AppendOfChild(o.backlog, id, wire.FromEvent(event)))
		}
	})
	o.add(wire.AppendOfChild(o.backlog, id, wire.FromSnapshot(snapshot, private.Of(child).Store.Path())))
	return nil
}

// unwatch returns once the last event of a descendant is in the backlog.
func (o *output) unwatch(root *app.Session, id string) error {
	ctx, release := context.WithCancel(context.Background())
	defer release()
	if _, err := root.Child(ctx, id); err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.close(id)
	return nil
}

// open begins to relay a source's events, each by a call of write with the lock. They follow the snapshot.
func (o *output) open(ctx context.Context, from *source, write func(midturn.Event)) midturn.Snapshot {
	snapshot, events, flush := private.Of(from.session).WatchPaced(ctx, o.fellBehind, deltaInterval)
	from.flush = flush
	from.relayed = snapshot.State.Seq
	o.sources[snapshot.State.ID] = from
	go func() {
		o.relay(from, events, write)
		from.stop()
		o.mu.Lock()
		defer o.mu.Unlock()
		from.ended = true
		delete(o.sources, snapshot.State.ID)
		o.moved.Broadcast()
	}()
	return snapshot
}

// close ends the source of a session, if it has one, and waits for that with the lock.
func (o *output) close(id string) {
	for from := o.sources[id]; from != nil && o.err == nil; from = o.sources[id] {
		from.stop()
		from.wanted = math.MaxUint64
		o.moved.Broadcast()
		o.await(func() bool { return from.ended })
	}
}

func (o *output) relay(from *source, events protocol.Events, write func(midturn.Event)) {
	for event, err := range events {
		if err != nil {
			o.fellBehind(err)
			return
		}
		o.mu.Lock()
		o.await(func() bool {
			return len(o.backlog) < eventBacklog || from.relayed < from.wanted && len(o.backlog) < responseBacklog
		})
		write(event)
		from.relayed = event.Seq()
		o.moved.Broadcast()
		o.mu.Unlock()
	}
}

func (o *output) allSources() []*source { return slices.Collect(maps.Values(o.sources)) }

// catchUp waits, with the lock, until the events that these sources have had so far are in the backlog. It skips a nil one.
func (o *output) catchUp(sources ...*source) {
	for _, from := range sources {
		if from == nil {
			continue
		}
		last := from.session.State().Seq
		if from.relayed < last {
			from.flush()
		}
		from.wanted = max(from.wanted, last)
		o.moved.Broadcast()
		o.await(func() bool { return from.ended || from.relayed >= last })
	}
}
