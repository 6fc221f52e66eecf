package midturn_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/core/private"
)

// Rare orders of events in a tree, which a short random search may miss.

// inGrove runs a test on a tree whose root has its first request open, and then accounts for it.
func inGrove(t *testing.T, test func(*testing.T, *grove) *grove) {
	synctest.Test(t, func(t *testing.T) {
		g := plantGrove(t, habits{places: 2})
		g.send(rootID, g.fresh("i"), "")
		g.settle()
		g = test(t, g)
		g.checkSettled()
		g.finishAndAccount()
	})
}

// delegate has the root start a child, and returns its id.
func (g *grove) delegate() string {
	task := g.task(rootID, "", false)
	g.replyAs(rootID, withCalls(task))
	return g.childOf(task.ID)
}

// cutPower returns the next process. At this moment, only the journals of these sessions kept what was not synced.
func (g *grove) cutPower(moment int, lucky ...string) *grove {
	left := g.volume.cutAt(moment, func(session string, unsynced int) int {
		if slices.Contains(lucky, session) {
			return 0
		}
		return unsynced
	})
	_ = g.root.Close() // whatever it still writes, nobody reads
	return g.after(g.t, moment, left, inMemory(left))
}

func abortSession(ctx context.Context, s *midturn.Session) error { return s.Abort(ctx) }

func TestAChildThatIsAbortedBeforeItHasItsPromptNeverStarts(t *testing.T) {
	inGrove(t, func(t *testing.T, g *grove) *grove {
		g.root.Pause()
		id := g.delegate()
		g.disturb(id)
		check(t, g.order(id, abortSession))
		g.note(taskStopped, id, g.root.Children()[0].CallID)
		return g.cutPower(g.now())
	})
}

func TestAPowerCutDoesNotStartADeletedChildAgain(t *testing.T) {
	inGrove(t, func(t *testing.T, g *grove) *grove {
		id := g.delegate()
		g.note(childDeleted, id, "")
		check(t, g.takeBack("delete", rootID, func(ctx context.Context, s *midturn.Session) ([]midturn.Accepted, error) {
			return private.Of(s).DeleteChild(ctx, id)
		}))
		g = g.cutPower(1 + slices.IndexFunc(g.volume.log(), func(w write) bool { return w.remove }))
		g.resume(rootID)
		g.replyAs(rootID, withCalls(g.task(rootID, g.root.Children()[0].CallID, false))) // it is still listed
		if requests := waitingAt(g, g.requests); slices.Contains(requests, id) {
			t.Error("the deleted child works, with no history")
		}
		return g
	})
}

func TestAChildWhoseFirstTurnWasNeverSyncedStillOpens(t *testing.T) {
	inGrove(t, func(_ *testing.T, g *grove) *grove {
		id := g.delegate()
		g.disturb(id)
		g.note(diskFilled, rootID, "")
		g.volume.setFull(func(session string) bool { return session == id })
		g.replyAs(id, g.report())
		return g.cutPower(g.now(), rootID)
	})
}

func TestAChildThatKeepsCrashingFailsAtOnce(t *testing.T) {
	inGrove(t, func(t *testing.T, g *grove) *grove {
		id := g.delegate()
		for range 3 {
			g = g.cutPower(g.now(), rootID, id)
			g.resume(rootID)
			g.settle()
		}
		if messages := g.root.Snapshot().Messages; !strings.Contains(messages[len(messages)-1].Text(), "lost its process 3 times") {
			t.Errorf("the parent has not been told:\n%s", g.look())
		}
		return g
	})
}

func TestResumeGoesOnWithADetachedChildAlone(t *testing.T) {
	inGrove(t, func(_ *testing.T, g *grove) *grove {
		id := g.delegate()
		must(g.root.Detach(ctx, ""))
		g.replyAs(rootID, g.report())
		g = g.cutPower(g.now(), rootID, id)
		g.resume(rootID)
		g.replyAs(id, g.report())
		return g
	})
}

func TestWhatAChildUsesCountsAlsoAfterItsJournalLostARequest(t *testing.T) {
	inGrove(t, func(_ *testing.T, g *grove) *grove {
		id := g.delegate()
		g.replyAs(id, withCalls(g.plainCall("missing", "call")))
		g.note(diskFilled, rootID, "")
		g.volume.setFull(func(session string) bool { return session == id })
		_ = g.root.Close() // which cuts a request off, and cannot store that
		return g.cutPower(g.now(), rootID)
	})
}

func TestADeletedChildsLastReplyCounts(t *testing.T) {
	inGrove(t, func(_ *testing.T, g *grove) *grove {
		id := g.delegate()
		g.disturb(id)
		g.note(diskFilled, rootID, "")
		g.volume.setFull(func(session string) bool { return session == id })
		g.replyAs(id, g.report())
		g.volume.setFull(nil)
		must(private.Of(g.root).DeleteChild(ctx, id))
		return g
	})
}

func TestAPausePassesThroughAChildThatIsHeld(t *testing.T) {
	inGrove(t, func(t *testing.T, g *grove) *grove {
		middle := g.delegate()
		task := g.task(middle, "", false)
		below := g.childOf(task.ID)
		g.replyAs(middle, withCalls(task))
		check(t, g.order(middle, func(_ context.Context, s *midturn.Session) error { s.Pause(); return nil }))
		g.replyAs(below, withCalls(g.plainCall("missing", "call")))
		g.resume(below)
		g.settle()
		g.root.Pause()
		g.replyAs(below, withCalls(g.plainCall("missing", "call")))
		if requests := waitingAt(g, g.requests); len(requests) > 0 {
			t.Errorf("after the pause, %v have requests", requests)
		}
		return g
	})
}

func TestASteerThatWasOnItsWayDoesNotReviveAnAbortedChild(t *testing.T) {
	inGrove(t, func(t *testing.T, g *grove) *grove {
		task := g.task(rootID, "", true)
		id := g.childOf(task.ID)
		g.replyAs(rootID, withCalls(task))
		g.root.Pause()
		g.replyAs(rootID, withCalls(g.task(rootID, task.ID, false)))
		g.disturb(id)
		check(t, g.order(id, abortSession))
		for _, task := range g.facts(taskGiven, id) {
			g.note(taskStopped, id, task.id)
		}
		return g.cutPower(g.now())
	})
}

func TestAPowerCutAfterAKillLeavesAChildThatOpens(t *testing.T) {
	inGrove(t, func(t *testing.T, g *grove) *grove {
		id := g.delegate()
		check(t, g.root.Close())
		moment := slices.IndexFunc(g.volume.log(), func(w write) bool { return w.session == id && w.sync })
		left := g.volume.killedAt(moment) // with the request that was cut off, and nothing synced
		g = g.after(t, moment, left, inMemory(left))
		return g.cutPower(g.now(), rootID)
	})
}

func TestAChildThatAFullDiskRefusedATaskLeavesMemory(t *testing.T) {
	inGrove(t, func(_ *testing.T, g *grove) *grove {
		id := g.delegate()
		g.replyAs(id, g.report())
		again := g.task(rootID, g.root.Children()[0].CallID, false)
		g.disturb(id)
		g.note(diskFilled, rootID, "")
		g.volume.setFull(func(session string) bool { return session == id })
		g.replyAs(rootID, withCalls(again))
		return g
	})
}

func TestResumeLetsAWaitingChildHearAnInterruptFromBeforeACrash(t *testing.T) {
	inGrove(t, func(_ *testing.T, g *grove) *grove {
		id := g.delegate()
		g.replyAs(id, withCalls(g.plainCall("client", "client")))
		accepted := g.now() + 1
		g.send(id, g.fresh("i"), midturn.AsInterrupt)
		g.settle()
		left := g.volume.killedAt(accepted)
		g = g.after(g.t, accepted, left, inMemory(left))
		g.resume(rootID)
		g.replyAs(id, g.report())
		return g
	})
}

func TestADeletionThatAFullDiskRefusesLosesNoUsage(t *testing.T) {
	inGrove(t, func(t *testing.T, g *grove) *grove {
		id := g.delegate()
		g.disturb(id)
		g.note(diskFilled, rootID, "")
		g.volume.setFull(func(string) bool { return true })
		g.replyAs(id, g.report())
		before := g.root.Usage().CacheWrite
		_, err := private.Of(g.root).DeleteChild(ctx, id)
		if after := g.root.Usage().CacheWrite; err == nil || after != before {
			t.Errorf("the usage went from %d to %d, with the error %v", before, after, err)
		}
		return g
	})
}
