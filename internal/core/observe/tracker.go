package observe

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/midturn/midturn/internal/core/state"
)

// Tracker keeps what a session needs only for its observers. With none, its methods do nothing.
// Those that call an observer must be called without the session's lock.
type Tracker struct {
	mu       sync.Mutex
	observer Observer
	// sent has the inputs that were sent to this process, and wait or are unanswered.
	sent map[string]*sentInput
	run  *trackedRun // nil unless one is under way
	// ending counts the runs whose end the observer has yet to hear.
	ending sync.WaitGroup
}

type sentInput struct {
	Input
	accepted time.Time
}

// trackedRun begins for the observer with its first request or call.
type trackedRun struct {
	began time.Time
	once  sync.Once
	ctx   context.Context
	end   func(reason string, err error)
}

// Add adds an observer. It is for an extension's Start.
func (t *Tracker) Add(o Observer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.observer != nil {
		o = join(t.observer, o)
	}
	t.observer = o
	t.sent = map[string]*sentInput{}
}

// Sender calls the observer for what is to be kept of the context with which an input is sent. It may be nil.
func (t *Tracker) Sender(ctx context.Context) context.Context {
	t.mu.Lock()
	observer := t.observer
	t.mu.Unlock()
	if observer == nil {
		return nil
	}
	return observer.Sender(ctx)
}

// Accepted notes an input that s has by now, and forgets those that will be served no more.
func (t *Tracker) Accepted(s *state.State, id string, sender context.Context) {
	if sender == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if unanswered := s.Conversation.Unanswered(); len(t.sent) > 2*(len(unanswered)+s.Inputs.Len()) {
		maps.DeleteFunc(t.sent, func(id string, _ *sentInput) bool {
			return s.Inputs.Get(id).Place != state.Queued && !slices.Contains(unanswered, id)
		})
	}
	t.sent[id] = &sentInput{Input{Sender: sender, Fresh: true}, time.Now()}
}

// Delivered notes how long an input has waited.
func (t *Tracker) Delivered(delivered *state.Input) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if in := t.sent[delivered.ID]; in != nil {
		in.Behavior = string(delivered.Behavior)
		in.Waited = time.Since(in.accepted)
	}
}

// BeginRun comes before a run's first request or call.
func (t *Tracker) BeginRun() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.run = &trackedRun{began: time.Now()}
}

// EndRun tells the observer on another goroutine.
func (t *Tracker) EndRun(reason string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.run
	t.run = nil
	if t.observer == nil {
		return
	}
	t.ending.Go(func() {
		r.once.Do(func() {}) // a job may be beginning it just now
		if r.end != nil {
			r.end(reason, err)
		}
	})
}

// Wait returns once the observer has heard of every run's end.
func (t *Tracker) Wait() { t.ending.Wait() }

// Scope returns the observer, or nil, and what some work for these inputs is part of. It may call the observer.
func (t *Tracker) Scope(inputs []string, inRun bool) (_ Observer, scope Scope) {
	t.mu.Lock()
	observer, r := t.observer, t.run
	for _, id := range inputs {
		if in := t.sent[id]; in != nil {
			scope.Inputs = append(scope.Inputs, in.Input)
			in.Fresh = false
		}
	}
	t.mu.Unlock()
	if observer != nil && r != nil && inRun {
		r.once.Do(func() { r.ctx, r.end = observer.Run(r.began, scope.Inputs) })
		scope.Run = r.ctx
	}
	return observer, scope
}
