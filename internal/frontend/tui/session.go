package tui

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/frontend/tui/chat"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/internal/workspace"
)

// session is all that the UI has of one session. It knows nothing of the modes or the screen,
// so several can exist side by side: the one on screen, and its ancestors. Its feed tells it what happens, and it
// changes the session only by actions: it never guesses what one of those will do.
type session struct {
	link      link
	workspace *workspace.Workspace
	actions   *actions
	feed      *feed
	parent    *session // nil for the root
	agent     agent    // what its parent has last told of it

	// What the session has told.
	status
	log     chat.Log
	queue   queue
	jobs    jobs
	asks    *openAsks // of the whole tree, as the root has told them
	retry   retry
	outcome string // of the last run that ended here
	alert   string // for a user who looks elsewhere; it waits to be sent

	// What the user has begun beside the run.
	shell     *shellRun   // in the foreground, where Esc stops it
	shellJobs []*shellRun // that have moved aside
	aside     *aside
}

// newSession returns an empty session. Its feed's first batch fills it, once the log has a width.
func newSession(f *feed, a *actions, log chat.Log) *session {
	root := f.link.root
	return &session{link: f.link, workspace: root.Workspace, actions: a, feed: f, status: status{sandbox: root.Guard.Setting()}, log: log, asks: new(openAsks)}
}

// path returns the sessions from the root down to this one.
func (s *session) path() []*session {
	if s.parent == nil {
		return []*session{s}
	}
	return append(s.parent.path(), s)
}

func (s *session) root() *session {
	for s.parent != nil {
		s = s.parent
	}
	return s
}

// ended reports whether it is a child that has given its report.
func (s *session) ended() bool { return s.agent.State == midturn.ChildEnded }

// blocked reports whether the turn under way cannot end until one of its own calls has an answer.
func (s *session) blocked() bool {
	return slices.ContainsFunc(s.asks.all, func(a *ask) bool { return a.SessionID == s.link.child && !a.Background })
}

// close ends the watch, and what the user has begun. The session itself stays open.
func (s *session) close() {
	s.feed.stop()
	s.dropAside()
	for _, run := range s.shells() {
		run.cancel()
	}
}

func (s *session) do(work action) { s.actions.start(s.link, work, ordinary) }

// doFirst is [session.do] for an action that changes what keys mean. They wait for it.
func (s *session) doFirst(work action) { s.actions.start(s.link, work, awaited) }

// stop is [session.do] for an action that ends the run, and must not be stuck in line.
func (s *session) stop(work action) { s.actions.start(s.link, work, aborting) }

// refresh asks for a batch of news, also if there is no event.
func (s *session) refresh() { wake(s.feed.refresh) }

// refreshPath follows what the user has done, since not every change of state has an event.
func (s *session) refreshPath() {
	for _, open := range s.path() {
		open.refresh()
	}
}

// take takes in a batch of its feed, and returns the command that brings the next.
func (s *session) take(n news) tea.Cmd {
	s.status = n.status
	s.log.Number = s.agent.number
	s.log.Children = n.children
	s.jobs = s.log.Jobs(n.calls)
	if s.parent == nil {
		s.takeAsks(n.calls)
	}
	if n.snapshot != nil {
		s.log.Load(*n.snapshot, n.inputs)
		s.queue = nil
		for _, in := range n.snapshot.Queue {
			s.queue.add(&in)
		}
	}
	for _, event := range n.events {
		s.log.Apply(event, n.inputs)
		switch e := event.(type) {
		case midturn.QueueUpdate:
			s.queue = nil
			s.queue.add(slices.Concat(e.Steering, e.FollowUp)...)
		case midturn.Settled:
			s.settled(e.Reason)
		case midturn.RetryStart:
			s.retry = retry{e, time.Now().Add(e.Delay)}
		}
	}
	s.log.SetRunning(n.state.Running, n.calls)
	switch {
	case !n.ended:
		return func() tea.Msg { return s.feed.next() }
	case s.feed.behind:
		return func() tea.Msg { return s.feed.first() }
	}
	s.feed.stop()
	return nil
}

func (s *session) takeAsks(calls []midturn.RunningCall) {
	for _, a := range s.asks.set(calls) {
		a.asker = s.link.find(a.SessionID)
		s.do(a.loadForecast())
		s.alert = waitingForAnswer
	}
}

func (s *session) send(in midturn.Input) {
	if s.aside != nil && !s.aside.waiting { // the user has moved on
		s.dropAside()
	}
	s.do(accept(in))
}

// scroll reports whether the key has scrolled the side question, or else the ask in view.
func (s *session) scroll(k key) bool {
	return s.aside != nil && s.aside.scroll(k.name) || s.asks.scroll(k)
}

// atRest reports whether there is nothing to stop. It asks the session too, since a run may have just begun.
func (s *session) atRest() bool {
	return !wire.Working(s.state) && !wire.Working(s.link.State()) && len(s.queue)+s.jobs.awaited() == 0 && !s.blocked() && !s.state.MidTurn
}

// resumable reports whether the session is idle with something left to do.
func (s *session) resumable() bool {
	early := []midturn.Reason{midturn.Paused, midturn.Limited, midturn.Failed, midturn.Crashed}
	if wire.Working(s.state) || s.ended() || s.agent.State == midturn.ChildQueued {
		return false
	}
	held := func(c midturn.Child) bool { return c.State == midturn.ChildHeld }
	return len(s.queue) > 0 || s.blocked() || slices.Contains(early, s.state.Stopped) ||
		s.state.MidTurn || held(s.agent.Child) || slices.ContainsFunc(s.children, held)
}

// onlyJobs reports whether the run has nothing to do but wait for its jobs.
func (s *session) onlyJobs() bool {
	return s.state.Running && !s.state.Compacting && !s.state.Retrying && !s.log.InTurn() && s.jobs.awaited() > 0
}
