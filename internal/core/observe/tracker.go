package observe

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// Tracker keeps what a session needs only for its observers. Its methods
// Senders, Request and Call call them, and so must be called without the session's lock.
type Tracker struct {
	mu        sync.Mutex
	observers []Observer
	// sent has the inputs that were sent to this process, and wait or are unanswered.
	sent map[string]*sentInput
	run  *trackedRun // nil unless one is under way
	// ending counts the runs whose end the observers have yet to hear.
	ending sync.WaitGroup
}

// Senders has what each observer keeps of the context with which an input was sent.
type Senders []context.Context

type sentInput struct {
	Input
	senders  Senders
	accepted time.Time
}

// trackedRun begins for the observers with its first request or call.
type trackedRun struct {
	began    time.Time
	once     sync.Once
	contexts []context.Context
	ends     []func(reason string, err error)
}

// Add adds an observer. It is for an extension's Start.
func (t *Tracker) Add(o Observer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.observers = append(t.observers, o)
	t.sent = map[string]*sentInput{}
}

// Senders is for an input on its way in.
func (t *Tracker) Senders(ctx context.Context) (senders Senders) {
	t.mu.Lock()
	observers := t.observers
	t.mu.Unlock()
	for _, o := range observers {
		senders = append(senders, o.Sender(ctx))
	}
	return senders
}

// Accepted notes an input that s has by now, and forgets those that will be served no more.
func (t *Tracker) Accepted(s *state.State, id string, senders Senders) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if senders == nil {
		return
	}
	if unanswered := s.Conversation.Unanswered(); len(t.sent) > 2*(len(unanswered)+s.Inputs.Len()) {
		maps.DeleteFunc(t.sent, func(id string, _ *sentInput) bool {
			return s.Inputs.Get(id).Place != state.Queued && !slices.Contains(unanswered, id)
		})
	}
	t.sent[id] = &sentInput{Input{Fresh: true}, senders, time.Now()}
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

// EndRun tells the observers on another goroutine.
func (t *Tracker) EndRun(reason string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.run
	t.run = nil
	t.ending.Go(func() {
		r.once.Do(func() {}) // a job may be beginning it just now
		for _, end := range slices.Backward(r.ends) {
			end(reason, err)
		}
	})
}

// Wait returns once the observers have heard of every run's end.
func (t *Tracker) Wait() { t.ending.Wait() }

// Request begins a request for these inputs. It returns its context, and what to tell of its end, the innermost first.
func (t *Tracker) Request(ctx context.Context, inputs []string, inRun bool, req Request) (_ context.Context, ends []func(Reply)) {
	observers, scopes := t.scopes(inputs, inRun)
	ends = make([]func(Reply), len(observers))
	for i, o := range observers {
		ctx, ends[len(ends)-1-i] = o.Request(ctx, scopes[i], req)
	}
	return ctx, ends
}

// Call is [Tracker.Request] for a call.
func (t *Tracker) Call(ctx context.Context, inputs []string, call llm.Call) (_ context.Context, ends []func(result tool.Result, asks bool)) {
	observers, scopes := t.scopes(inputs, true)
	ends = make([]func(tool.Result, bool), len(observers))
	for i, o := range observers {
		ctx, ends[len(ends)-1-i] = o.Call(ctx, scopes[i], call)
	}
	return ctx, ends
}

// scopes says for each observer what some work is part of. Each gets back only the contexts that it made.
func (t *Tracker) scopes(inputs []string, inRun bool) ([]Observer, []Scope) {
	t.mu.Lock()
	observers := t.observers
	r := t.run
	scopes := make([]Scope, len(observers))
	for _, id := range inputs {
		if in := t.sent[id]; in != nil {
			for i, sender := range in.senders {
				in.Sender = sender
				scopes[i].Inputs = append(scopes[i].Inputs, in.Input)
			}
			in.Fresh = false
		}
	}
	t.mu.Unlock()
	if r == nil || !inRun {
		return observers, scopes
	}
	r.once.Do(func() {
		for i, o := range observers {
			ctx, end := o.Run(r.began, scopes[i].Inputs)
			r.contexts = append(r.contexts, ctx)
			r.ends = append(r.ends, end)
		}
	})
	for i, ctx := range r.contexts[:min(len(r.contexts), len(scopes))] { // another may have joined meanwhile
		scopes[i].Run = ctx
	}
	return observers, scopes
}
