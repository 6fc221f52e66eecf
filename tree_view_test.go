package midturn_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/child"
)

// treeView is the root of a settled tree, and the descendants that have yet to end, parents first.
type treeView []sessionView

type sessionView struct {
	midturn.Snapshot
	listed   midturn.Child // by its parent
	children []midturn.Child
}

func (g *grove) look() (view treeView) {
	var visit func(midturn.Child)
	visit = func(listed midturn.Child) {
		err := g.order(listed.SessionID, func(_ context.Context, s *midturn.Session) error {
			view = append(view, sessionView{s.Snapshot(), listed, s.Children()})
			return nil
		})
		if err != nil {
			return
		}
		for _, c := range view[len(view)-1].children {
			if c.State != midturn.ChildEnded {
				visit(c)
			}
		}
	}
	visit(midturn.Child{SessionID: rootID})
	return view
}

func (view treeView) String() string {
	var text strings.Builder
	for _, s := range view {
		fmt.Fprintf(&text, "%s of %s, %s: running=%t waiting=%t pausing=%t midTurn=%t stopped=%s queue=%v calls=", s.State.ID, s.listed.CallID, s.listed.State,
			s.State.Running, s.State.Waiting, s.State.Pausing, s.State.MidTurn, s.State.Stopped, ids(s.Queue))
		for _, c := range s.Calls {
			fmt.Fprintf(&text, "%s(job=%t detached=%t asks=%t) ", c.Call.ID, c.Background, c.Detached, c.Ask != nil)
		}
		text.WriteString("\n")
	}
	return text.String()
}

func (view treeView) find(session string) (sessionView, bool) {
	i := slices.IndexFunc(view, func(s sessionView) bool { return s.State.ID == session })
	return view[max(i, 0)], i >= 0
}

func (view treeView) count(state midturn.ChildState) (count int) {
	for _, s := range view {
		if s.listed.State == state {
			count++
		}
	}
	return count
}

// ownCalls leaves out those of descendants.
func (s sessionView) ownCalls() []midturn.RunningCall {
	return slices.DeleteFunc(slices.Clone(s.Calls), func(c midturn.RunningCall) bool { return c.SessionID != "" })
}

// detached reports whether the user has tried to detach a child from the session top, or one between them.
func (g *grove) detached(session, top string) bool {
	if session == top {
		return false
	}
	parent := child.Parent(session)
	return g.detached(parent, top) || slices.ContainsFunc(g.facts(callDetached, parent), func(f fact) bool { return g.childOf(f.id) == session })
}

// checkSettled checks what must hold whenever a tree stands still.
func (g *grove) checkSettled() treeView {
	view := g.look()
	fail := func(format string, args ...any) { g.t.Fatalf("%s\n%s", fmt.Sprintf(format, args...), view) }
	g.checkAsks(view, fail)
	g.checkChildren(view, fail)
	if g.stuck(view) {
		time.Sleep(time.Minute) // the longest wait of the job tool is shorter
		g.settle()
		if view = g.look(); g.stuck(view) {
			fail("the root runs and needs no answer, and nothing is at work")
		}
	}
	return view
}

func (g *grove) stuck(view treeView) bool {
	root := view[0].State
	excused := len(g.facts(childPaused, rootID)) > 0 || g.knows(diskFilled, rootID, "")
	return root.Running && !root.Waiting && !excused && len(waitingAt(g, g.requests))+len(waitingAt(g, g.tools)) == 0
}

// checkAsks compares the asks of the sessions with those that the root lists, and has told of.
func (g *grove) checkAsks(view treeView, fail func(string, ...any)) {
	own, listed := map[string]bool{}, map[string]bool{}
	for _, s := range view {
		for _, c := range s.ownCalls() {
			if c.Ask != nil {
				own[s.State.ID+" "+c.Call.ID] = true
			}
		}
	}
	g.mu.Lock()
	told := maps.Clone(g.asks)
	g.mu.Unlock()
	for _, c := range g.openAsks() {
		session, id := plain(c)
		listed[session+" "+id] = true
		if g.knows(askAnswered, session, id) || !told[c.Call.ID] {
			fail("%s asks, and was answered or never announced", c.Call.ID)
		}
		delete(told, c.Call.ID)
	}
	if !maps.Equal(own, listed) {
		fail("the sessions have the asks %v, and the root lists %v", own, listed)
	}
	for id, open := range told {
		if open && strings.Contains(id, "~") {
			fail("no event said that %s asks no more", id)
		}
	}
	if view[0].State.Waiting && len(listed) == 0 {
		fail("the root waits, and nothing asks")
	}
}

func (g *grove) checkChildren(view treeView, fail func(string, ...any)) {
	for _, session := range g.working() {
		if s, _ := view.find(session); s.listed.State != midturn.ChildRunning {
			fail("%s works, and is not listed as running", session)
		}
		if view[0].State.Waiting && !g.detached(session, rootID) {
			fail("the root waits for an answer, and %s works", session)
		}
		if g.stopped(session) {
			fail("%s was stopped, and still works", session)
		}
	}
	if view.count(midturn.ChildQueued) > 0 && g.placesTaken(view) < g.places && !g.knows(diskFilled, rootID, "") {
		fail("a child waits for a place, and only %v work", g.working())
	}
	for _, s := range view[1:] {
		parent, _ := view.find(child.Parent(s.State.ID))
		if !slices.ContainsFunc(parent.ownCalls(), func(c midturn.RunningCall) bool { return g.childOf(c.Call.ID) == s.State.ID }) {
			fail("%s has not ended, and no call waits for it", s.State.ID)
		}
		if s.listed.Queued != len(s.Queue) {
			fail("%s is listed with %d queued inputs", s.State.ID, s.listed.Queued)
		}
	}
	g.mu.Lock()
	told := maps.Clone(g.children)
	g.mu.Unlock()
	for _, c := range view[0].children {
		if last := told[c.SessionID]; (last.State != c.State || last.Queued != c.Queued) && !g.knows(diskFilled, rootID, "") { // on which it never stands still
			fail("the last event has %+v, and the list %+v", last, c)
		}
	}
}

// placesTaken counts the children that have a request or a tool that is not detached, or that wait for their own to pause.
func (g *grove) placesTaken(view treeView) (count int) {
	requests, tools := waitingAt(g, g.requests), waitingAt(g, g.tools)
	runs := func(c midturn.RunningCall) bool {
		return !c.Detached && (c.Call.Name == "job" || slices.Contains(tools, c.Call.ID))
	}
	for _, s := range view[1:] {
		if slices.Contains(requests, s.State.ID) || slices.ContainsFunc(s.Calls, runs) || s.State.Pausing {
			count++
		}
	}
	return count
}
