package midturn_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm"
)

// richTree plays a tree with every kind of entry.
func richTree(t *testing.T) (g *grove) {
	synctest.Test(t, func(t *testing.T) {
		g = plantGrove(t, habits{places: 2})
		send := func(session string, behavior midturn.Behavior) { g.send(session, g.fresh("i"), behavior) }
		of := func(call llm.Call) string { return g.childOf(call.ID) }

		send(rootID, "")
		a, b, c := g.task(rootID, "", false), g.task(rootID, "", true), g.task(rootID, "", true)
		g.replyAs(rootID, withCalls(a, b, c)) // c waits for a place
		send(of(a), midturn.AsSteer)
		send(of(c), midturn.AsFollowUp)
		approved := g.plainCall("work", "ask")
		g.replyAs(of(b), withCalls(approved, g.plainCall("client", "client")))
		below := g.task(of(c), "", false)
		g.replyAs(of(c), withCalls(below))
		g.replyAs(of(below), withCalls(g.plainCall("work", "ask")))
		g.replyAs(of(a), g.report())
		g.replyAs(of(a), g.report())
		g.replyAs(rootID, withCalls(g.task(rootID, b.ID, false), g.task(rootID, a.ID, false))) // one steers, and one goes on
		for _, ask := range g.openAsks() {
			g.answer(ask, rootID, ask.SessionID == of(b) && ask.Ask.Kind == midturn.ForApproval)
		}
		g.settle()
		release(g, g.tools, approved.ID, struct{}{})
		g.replyAs(of(a), g.report())
		g.replyAs(of(below), g.report())
		g.replyAs(of(b), g.report())

		g.disturb(of(c))
		send(of(c), midturn.AsFollowUp)
		check(t, g.takeBack("stop", rootID, func(ctx context.Context, s *midturn.Session) ([]midturn.Accepted, error) { return s.Stop(ctx) }))
		for _, task := range g.facts(taskGiven, rootID) {
			g.note(taskStopped, task.session, task.id)
		}
		send(rootID, "")
		d := g.task(rootID, "", false)
		g.replyAs(rootID, withCalls(g.task(rootID, c.ID, false), d))
		send(of(d), midturn.AsFollowUp)
		g.note(childDeleted, of(d), "")
		check(t, g.takeBack("delete", rootID, func(ctx context.Context, s *midturn.Session) ([]midturn.Accepted, error) {
			return private.Of(s).DeleteChild(ctx, of(d))
		}))
		g.finish()
		for _, call := range []llm.Call{a, b, c} {
			g.note(childDeleted, of(call), "")
		}
		check(t, g.takeBack("reset", rootID, func(ctx context.Context, s *midturn.Session) ([]midturn.Accepted, error) { return s.Reset(ctx) }))
		g.finishAndAccount()
	})
	return g
}

func TestACrashOfATreeAtAnyByteLosesAndRepeatsNothing(t *testing.T) {
	played := richTree(t)
	for moment, next := range played.volume.log() {
		goOn := func(name string, left []write, open func(*testing.T) journal.Journal) {
			t.Run(fmt.Sprintf("write %d %s", moment, name), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					g := played.after(t, moment, left, open(t))
					g.checkSettled()
					g.finishAndAccount()
				})
			})
		}
		left := played.volume.killedAt(moment)
		goOn("torn", left, func(t *testing.T) journal.Journal { return tornFiles(t, left, next, moment) })

		// Only the journal that is being written, or all the others, lose their unsynced ends.
		for _, itself := range []bool{true, false} {
			left := played.volume.cutAt(moment, func(session string, unsynced int) int {
				if (session == next.session) == itself {
					return unsynced
				}
				return 0
			})
			if slices.ContainsFunc(left, func(w write) bool { return w.lost > 0 }) {
				goOn(fmt.Sprint("power cut, itself=", itself), left, func(*testing.T) journal.Journal { return inMemory(left) })
			}
		}
	}
}

// tornFiles puts these writes into real files, and then the start of the next. The moment varies how much of it.
func tornFiles(t *testing.T, writes []write, next write, moment int) journal.Journal {
	path := filepath.Join(t.TempDir(), "root.jsonl")
	root := must(journal.OpenFile(path))
	journals, _ := replay(writes)
	fill(root, rootID, journals)
	check(t, root.Close())
	if len(next.records) > 0 {
		torn := path
		for _, name := range strings.Split(next.session, "~")[1:] {
			torn = filepath.Join(child.Folder(torn), name+".jsonl")
		}
		check(t, os.MkdirAll(filepath.Dir(torn), 0o700))
		file := must(os.OpenFile(torn, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600))
		record := next.records[0]
		must(file.Write(record[:[]int{0, 1, len(record) / 2, len(record) - 1}[moment%4]]))
		check(t, file.Close())
	}
	return must(journal.OpenFile(path))
}
