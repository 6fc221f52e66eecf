package observe

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/tool"
)

// Tracker keeps what a session needs only for its observers. Its methods Senders, Request,
// Call, EndTask and Close call them, and so must be called without the session's lock.
type Tracker struct {
	// Parent is set for a sub-agent, which has its observers too. Neither field changes once the tracker is used.
	Parent    *Tracker
	SessionID string

	mu  sync.Mutex
	own []Observer
	// sent has the inputs that were sent to this process, and wait or are unanswered.
	sent  map[string]*sentInput
	run   *trackedRun      // nil unless one is under way
	tasks map[string]*Call // by id: the calls that wait for a sub-agent
	// ending counts the runs and calls whose end the observers have yet to hear.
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
	Run
	task     *Call // the parent's that it works for, or nil
	once     sync.Once
	contexts []context.Context
	ends     []func(reason string, err error)
}

// Add adds an observer. It is for an extension's Start.
func (t *Tracker) Add(o Observer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.own = append(t.own, o)
}

// All returns the observers, first those of the sessions above. A nil tracker has none.
func (t *Tracker) All() []Observer {
	if t == nil {
		return nil
	}
	inherited := t.Parent.All()
	t.mu.Lock()
	defer t.mu.Unlock()
	return append(inherited, t.own...)
}

// Senders is for an input on its way in.
func (t *Tracker) Senders(ctx context.Context) (senders Senders) {
	for _, o := range t.All() {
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
	if t.sent == nil {
		t.sent = map[string]*sentInput{}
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

// BeginRun comes before a run's first request or call. A sub-agent's has the parent's call as its task.
func (t *Tracker) BeginRun(run Run, task *Call) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.run = &trackedRun{Run: run, task: task}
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

// Close ends the calls that still wait for a sub-agent, and returns once the observers have heard of every end.
func (t *Tracker) Close() {
	t.mu.Lock()
	tasks := t.tasks
	t.tasks = nil
	t.mu.Unlock()
	for _, task := range tasks {
		task.End(tool.Result{}, true)
	}
	t.ending.Wait()
}

// Request begins a request for these inputs. It returns its context, and what to tell of its end, the innermost first.
func (t *Tracker) Request(ctx context.Context, inputs []string, inRun bool, req Request) (_ context.Context, ends []func(Reply)) {
	observers, scopes := t.scopes(inputs, inRun)
	ends = make([]func(Reply), len(observers))
	for i, o := range observers {
		ctx, ends[len(ends)-1-i] = o.Request(ctx, scopes[i], req)
	}
	return ctx, ends
}

// scopes says for each observer what some work is part of. Each gets back only the contexts that it made.
func (t *Tracker) scopes(inputs []string, inRun bool) ([]Observer, []Scope) {
	observers := t.All()
	scopes := slices.Repeat([]Scope{{SessionID: t.SessionID}}, len(observers))
	t.mu.Lock()
	r := t.run
	for _, id := range inputs {
		if in := t.sent[id]; in != nil {
			for i, sender := range in.senders[:min(len(in.senders), len(scopes))] {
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
	r.once.Do(func() { r.begin(observers, scopes) })
	return observers, within(r.contexts, scopes)
}

func (r *trackedRun) begin(observers []Observer, scopes []Scope) {
	if task := r.task; task != nil {
		task.begin()
		scopes = within(task.contexts, scopes)
		if task.began.After(r.Began) { // both were opened waiting, and only now go on
			r.Began = time.Now()
		}
	}
	for i, o := range observers {
		ctx, end := o.Run(scopes[i], r.Run)
		r.contexts = append(r.contexts, ctx)
		r.ends = append(r.ends, end)
	}
}

// within puts each observer's scope within its context. One that has joined meanwhile has none.
func within(contexts []context.Context, scopes []Scope) []Scope {
	scopes = slices.Clone(scopes)
	for i := range min(len(contexts), len(scopes)) {
		scopes[i].Within = contexts[i]
	}
	return scopes
}
