package midturn

import (
	"errors"
	"slices"
	"time"

	"github.com/midturn/midturn/internal/core/calls"
	"github.com/midturn/midturn/internal/core/inbox"
	"github.com/midturn/midturn/internal/core/turn"
)

// hurry clears the way for an input that has just been given this behavior. A compaction is never cut short.
func (s *Session) hurry(behavior Behavior) {
	r := s.active
	switch {
	case r == nil || r.cut == nil || behavior != AsNow && behavior != AsInterrupt:
	case behavior == AsNow && r.turn != nil && r.turn.message != nil:
		s.moveCalls()
	default:
		r.cut(errInterrupted)
		s.calls.cancel(calls.Call.Awaited, errInterrupted)
		s.nudge()
	}
}

// makeWayForInterrupt is for a run that has entered an open turn, which an interrupt may have been waiting for.
func (s *Session) makeWayForInterrupt() {
	if s.turnIsOpen() && s.nextHas(inbox.Interrupt) {
		s.hurry(AsInterrupt)
	}
}

func (s *Session) nextHas(behavior inbox.Behavior) bool {
	return slices.ContainsFunc(s.inputs.inbox.Next(true), func(item inbox.Item) bool { return item.Behavior == behavior })
}

// nowGrace lets the calls that are about to end do so, which spares them a notice.
const nowGrace = 50 * time.Millisecond

var errNow = errors.New("a new message came first")

// makeWay frees the turn of its calls if an input with [AsNow] waits for them.
// It reports whether that has yet to happen, in which case no call may start.
func (s *Session) makeWay() (pending bool) {
	table := &s.calls.table
	if s.active == nil || !s.turnIsOpen() || !s.nextHas(inbox.Now) {
		return false
	}
	t := s.active.turn
	running := func(c calls.Call) bool { return c.Awaited() && c.State == calls.Running }
	jobs := table.Select(func(c calls.Call) bool { return running(c) || c.Awaited() && s.calls.byID[c.ID].ask != nil })
	switch {
	case t.ctx.Err() != nil, !table.HasRoom(len(jobs)): // they are ending anyway; or it waits like a steer
		return false
	case table.Count(running) > 0 && !t.graceOver:
		s.startGrace(t)
		return true
	}
	if err := s.storeJobs(jobs, false); err != nil { // on a full disk it could not be delivered either
		return false
	}
	for _, call := range table.Select(calls.Call.Awaited) {
		c := s.calls.byID[call.ID]
		c.cancel(errNow)
		s.storeOutcome(c, turn.NotRun(errNow))
	}
	return false
}

func (s *Session) startGrace(t *activeTurn) {
	if t.grace != nil {
		return
	}
	t.grace = time.AfterFunc(nowGrace, func() {
		s.beginWriting()
		defer s.endWriting()
		t.graceOver = true
		s.moveCalls()
		t.grace, t.graceOver = nil, false // if the turn goes on, a later input gets a grace of its own
	})
}
