package midturn

import (
	"sync"
	"time"

	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

const (
	maxBacklog  = 64 << 20 // bytes, roughly
	eventWeight = 512
)

// watcher holds the events that one reader has yet to read. Adding never blocks.
type watcher struct {
	wake     chan struct{}
	listener *listening    // nil unless it is a subscription
	alarm    func(error)   // or nil; told at once when the reader is too far behind
	interval time.Duration // or 0; the least time between two wakes for deltas

	mu      sync.Mutex
	backlog []unread
	weight  int
	ended   bool
	err     error
	paced   time.Time // when the last wake for a delta was, or will be
}

// unread is an event or, if that is nil, a delta that later ones may still join.
type unread struct {
	event Event

	seq   uint64
	block llm.BlockType
	index int
	text  []byte
}

func (u unread) toEvent() Event {
	switch {
	case u.event != nil:
		return u.event
	case u.block == llm.ThinkingBlock:
		return ThinkingDelta{stampOf(u.seq), u.index, string(u.text)}
	case u.block == llm.CallBlock:
		return CallDelta{stampOf(u.seq), u.index, string(u.text)}
	}
	return TextDelta{stampOf(u.seq), u.index, string(u.text)}
}

func (w *watcher) push(event Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.signal()
	if update, ok := event.(ToolUpdate); ok && len(w.backlog) > 0 && !w.ended {
		last := &w.backlog[len(w.backlog)-1]
		if older, ok := last.event.(ToolUpdate); ok && older.Call.ID == update.Call.ID {
			w.weight += weigh(update) - weigh(older)
			last.event = event
			return
		}
	}
	if w.makeRoom(weigh(event)) {
		w.backlog = append(w.backlog, unread{event: event})
	}
}

func (w *watcher) pushDelta(seq uint64, block llm.BlockType, index int, text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.backlog) == 0 {
		w.signalInPace()
	}
	if n := len(w.backlog); n > 0 && w.backlog[n-1].event == nil && w.backlog[n-1].index == index {
		if last := &w.backlog[n-1]; w.makeRoom(len(text)) {
			last.seq = seq
			last.text = append(last.text, text...)
		}
	} else if w.makeRoom(eventWeight + len(text)) {
		w.backlog = append(w.backlog, unread{seq: seq, block: block, index: index, text: []byte(text)})
	}
}

// weigh estimates the memory that an event holds beyond what the session holds anyway.
func weigh(event Event) int {
	// A message is the session's too until it is compacted away, and a whole queue may be delivered at once.
	const shared = 4
	switch e := event.(type) {
	case QueueUpdate:
		return eventWeight + 8*(len(e.Steering)+len(e.FollowUp))
	case ToolUpdate:
		return eventWeight + resultSize(e.Partial)
	case Notice:
		return eventWeight + len(e.Source) + len(e.Text)
	case Recorded:
		return eventWeight + len(e.Entry)/shared
	case MessageEnd:
		return eventWeight + (contentSize(e.Message.Content)+len(e.Message.Details))/shared
	}
	return eventWeight
}

func resultSize(result tool.Result) int { return contentSize(result.Content) + len(result.Details) }

func contentSize(content []llm.Block) (size int) {
	for _, block := range content {
		size += len(block.Text)
		if block.Image != nil {
			size += len(block.Image.Data)
		}
		if block.File != nil {
			size += len(block.File.Data)
		}
		if block.Call != nil {
			size += len(block.Call.Arguments)
		}
	}
	return size
}

// makeRoom reports whether more may be added, and ends a watcher that is too far behind.
func (w *watcher) makeRoom(weight int) bool {
	w.weight += weight
	if w.weight > maxBacklog && !w.ended {
		w.ended = true
		w.err = ErrTooSlow
		if w.alarm != nil {
			go w.alarm(w.err)
		}
	}
	return !w.ended
}

func (w *watcher) signal() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// signalInPace wakes the reader at once, or when the interval since the last such wake is over.
func (w *watcher) signalInPace() {
	switch since := time.Since(w.paced); {
	case w.interval == 0 || since >= w.interval:
		w.paced = time.Now()
		w.signal()
	case since >= 0: // else a wake is yet to come
		w.paced = w.paced.Add(w.interval)
		time.AfterFunc(w.interval-since, w.signal)
	}
}

// end lets the reader finish once it has read the backlog.
func (w *watcher) end() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ended = true
	w.signal()
}

// drain yields the events until the watcher has ended.
func (w *watcher) drain(yield func(Event, error) bool) {
	var batch []unread
	for {
		clear(batch)
		w.mu.Lock()
		batch, w.backlog = w.backlog, batch[:0]
		w.weight = 0
		ended := w.ended
		err := w.err
		w.mu.Unlock()
		for _, u := range batch {
			if !yield(u.toEvent(), nil) {
				return
			}
		}
		if err != nil {
			yield(nil, err)
		}
		if ended {
			return
		}
		<-w.wake
	}
}
