package tui

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/frontend/tui/chat"
	"github.com/midturn/midturn/llm"
)

// frameTime is the least time between two batches, so that a fast model is drawn once a frame.
const frameTime = 16 * time.Millisecond

// feed watches one session. Its batches are made off the loop, one at a time: first, and then next after each.
type feed struct {
	link    link
	ctx     context.Context // ends once the loop has taken the last batch, or wants no more
	stop    context.CancelFunc
	events  chan midturn.Event
	behind  bool // the watch was too slow; set before events is closed
	refresh chan struct{}
	last    time.Time
	branch  string
}

// news is what has happened since the last batch.
type news struct {
	feed     *feed
	snapshot *midturn.Snapshot // only in the first
	events   []midturn.Event
	inputs   chat.Inputs
	status
	calls []midturn.RunningCall // with the asks of its descendants
	ended bool
}

func newFeed(s *app.Session) *feed {
	ctx, stop := context.WithCancel(context.Background())
	return &feed{link: linkTo(s), ctx: ctx, stop: stop, refresh: make(chan struct{}, 1)}
}

// childFeed keeps its child open until it is stopped.
func childFeed(tree link, id string) (_ *feed, err error) {
	f := newFeed(tree.root)
	if f.link, err = tree.to(f.ctx, id); err != nil {
		f.stop()
		return nil, err
	}
	return f, nil
}

// first begins the watch, or begins it again, and brings its snapshot.
func (f *feed) first() news {
	snapshot, events := f.link.Watch(f.ctx)
	f.events = make(chan midturn.Event, 1024)
	f.behind = false
	go func() {
		defer close(f.events)
		for event, err := range events {
			if err != nil {
				f.behind = errors.Is(err, midturn.ErrTooSlow)
				return
			}
			select {
			case f.events <- event:
			case <-f.ctx.Done():
				return
			}
		}
	}()
	f.branch = gitBranch(f.link.dir)
	n := news{feed: f, snapshot: &snapshot, status: f.status(snapshot.State), calls: snapshot.Calls, inputs: chat.Inputs{}}
	for _, m := range snapshot.Messages {
		n.lookUp(m)
	}
	return n
}

// next waits for events, or for a refresh.
func (f *feed) next() news {
	n := news{feed: f, inputs: chat.Inputs{}}
	select {
	case event, ok := <-f.events:
		if n.ended = !ok; ok {
			n.events = append(n.events, event)
		}
	case <-f.refresh:
	}
	time.Sleep(frameTime - time.Since(f.last))
	for range len(f.events) {
		n.events = append(n.events, <-f.events)
	}
	for _, event := range n.events {
		if end, isEnd := event.(midturn.MessageEnd); isEnd {
			n.lookUp(end.Message)
		}
	}
	if len(n.events) == 0 || slices.ContainsFunc(n.events, mayCheckOut) {
		f.branch = gitBranch(f.link.dir)
	}
	n.status = f.status(f.link.State())
	n.calls = f.link.Calls()
	f.last = time.Now()
	return n
}

func (f *feed) status(state midturn.State) status {
	return status{state: state, cost: f.link.cost(), branch: f.branch, children: f.link.Children(), sandbox: f.link.root.Guard.Setting()}
}

// mayCheckOut reports whether the Git branch may be another after an event.
func mayCheckOut(event midturn.Event) bool {
	switch event.(type) {
	case midturn.ToolEnd, midturn.CallUpdate, midturn.Recorded:
		return true
	}
	return false
}

func (n *news) lookUp(m *llm.Message) {
	if m.InputID == "" {
		return
	}
	if in, known := n.feed.link.Lookup(m.InputID); known {
		n.inputs[m.InputID] = in
	}
}
