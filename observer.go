package midturn

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/midturn/midturn/internal/core/observe"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/turn"
)

// observed is what a session keeps only for an [observe.Observer].
type observed struct {
	observe.Observer
	// sent has the inputs that were sent to this process, and wait or are unanswered. The session's lock guards it.
	sent map[string]*sentInput
	// ending counts the runs whose end it has yet to hear.
	ending sync.WaitGroup
}

type sentInput struct {
	observe.Input
	accepted time.Time
}

// observedRun is a run as its observer knows it.
type observedRun struct {
	once sync.Once
	ctx  context.Context
	end  func(reason string, err error)
}

// Observe adds an observer. It is for [Extension.Start].
func (s internals) Observe(o observe.Observer) {
	if earlier := s.observed.Load(); earlier != nil {
		o = observe.Join(earlier.Observer, o)
	}
	s.observed.Store(&observed{Observer: o, sent: map[string]*sentInput{}})
}

// sender is called without the lock.
func (s *Session) sender(ctx context.Context) context.Context {
	if o := s.observed.Load(); o != nil {
		return o.Sender(ctx)
	}
	return nil
}

// observeAccepted also forgets the inputs that will be served no more.
func (s *Session) observeAccepted(a *arrival) {
	o := s.observed.Load()
	if o == nil || a.sender == nil {
		return
	}
	if unanswered := s.conversation.Unanswered(); len(o.sent) > 2*(len(unanswered)+s.inputs.inbox.Len()) {
		maps.DeleteFunc(o.sent, func(id string, _ *sentInput) bool {
			return s.inputs.byID[id].State != InputQueued && !slices.Contains(unanswered, id)
		})
	}
	o.sent[a.ID] = &sentInput{observe.Input{Sender: a.sender, Fresh: true}, time.Now()}
	if s.inputs.byID[a.ID].State == InputDelivered { // it began a run
		s.observeDelivered(a.ID)
	}
}

func (s *Session) observeDelivered(id string) {
	if o := s.observed.Load(); o != nil && o.sent[id] != nil {
		in := o.sent[id]
		in.Behavior, in.Waited = string(s.inputs.byID[id].Behavior), time.Since(in.accepted)
	}
}

// observeRequest returns a request's context, and what to tell of its end. It is called without the lock.
func (s *Session) observeRequest(ctx context.Context, req *Request, reply *turn.Reply) (context.Context, func(error)) {
	observer, scope := s.scope(ctx)
	if observer == nil {
		return ctx, func(error) {}
	}
	observed, end := observer.Request(ctx, scope, observe.Request{Request: &req.Request, Model: reply.Model(), Purpose: string(req.Purpose)})
	return observed, func(err error) {
		message := reply.Partial()
		if err == nil {
			message, _ = reply.Finished()
		}
		end(observe.Reply{Message: message, Err: err, Unreported: transcript.Unreported(message.Usage, coverage(ctx, reply, err))})
	}
}

func (s *Session) observeEnd(r *run, reason Reason) {
	if o, err := s.observed.Load(), r.err; o != nil {
		o.ending.Go(func() {
			r.observed.once.Do(func() {}) // a job may be beginning it just now
			if r.observed.end != nil {
				r.observed.end(string(reason), err)
			}
		})
	}
}

// scope returns the observer, or nil, and what the work of ctx is for. It is called without the lock.
func (s *Session) scope(ctx context.Context) (_ observe.Observer, scope observe.Scope) {
	o := s.observed.Load()
	if o == nil {
		return nil, scope
	}
	s.mu.Lock()
	for _, id := range s.servedBy(ctx) {
		if in := o.sent[id]; in != nil {
			scope.Inputs, in.Fresh = append(scope.Inputs, in.Input), false
		}
	}
	r := s.active
	s.mu.Unlock()
	if r != nil && !r.manual && ctx.Value(runKey{}) != nil {
		r.observed.once.Do(func() { r.observed.ctx, r.observed.end = o.Run(r.began, scope.Inputs) })
		scope.Run = r.observed.ctx
	}
	return o, scope
}
