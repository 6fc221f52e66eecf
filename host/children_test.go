package host_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/host"
	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/pool/files"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/tool"
)

// withChildren gives sessions two levels of children, which have the tool refund.
// To "delegate A|B" the model starts a child for each prompt, under the same call ids in every session.
func withChildren(r *rig) {
	refund := tool.External[struct {
		Order int64 `json:"order"`
	}]("refund", "")
	lowest := midturn.Delegate("helper", "", midturn.Config{Tools: []tool.Tool{refund}})
	r.session.Tools = []tool.Tool{midturn.Delegate("helper", "", midturn.Config{Tools: []tool.Tool{refund, lowest}})}
	r.session.Limits.Depth = 2
	r.model.Respond = func(ctx context.Context, req *llm.Request) (reply llmtest.Reply) {
		prompts, delegates := strings.CutPrefix(strings.Join(llmtest.Heard(req), "+"), "delegate ")
		if !delegates {
			return r.respond(ctx, req)
		}
		for i, prompt := range strings.Split(prompts, "|") {
			reply.Calls = append(reply.Calls, llm.Call{ID: fmt.Sprint("c", i), Name: "helper", Arguments: fmt.Appendf(nil, `{"description":"help","prompt":%q}`, prompt)})
		}
		return reply
	}
}

func roomForOne(r *rig) { r.config.MaxSessions = 1 }

func gateOpen(r *rig) { close(r.gate) }

// firstChild is the id of the first child of session "a".
var firstChild = child.ID("a", "c0")

// delegates has session "a" hand these prompts to children, as the input "task".
func (r *rig) delegates(prompts string) {
	r.t.Helper()
	testkit.Must(r.t, errOf(r.Send(r.t.Context(), "a", midturn.Input{ID: "task", Text: "delegate " + prompts})))
}

// busyChild leaves the first child in the middle of a reply, with the follow-up "later" queued.
func (r *rig) busyChild() {
	r.t.Helper()
	r.delegates("hold")
	testkit.Receive(r.t, "a child's held reply", r.holding)
	r.send(firstChild, "later", midturn.AsFollowUp)
}

// treeAsks returns the asks in the tree of "a", once they are all that is left.
func (r *rig) treeAsks() (asks []midturn.RunningCall) {
	r.t.Helper()
	is(r.t, errOf(r.Wait(r.t.Context(), "a", "task")), host.ErrWaiting)
	calls, err := r.Calls(r.t.Context(), "a")
	testkit.Must(r.t, err)
	for _, c := range calls {
		if c.Ask != nil {
			asks = append(asks, c)
		}
	}
	return asks
}

func handedBack(inputs []midturn.Accepted, err error) (text string) {
	for _, in := range inputs {
		text += fmt.Sprintf("%s:%s:%s ", in.SessionID, in.Text, in.State)
	}
	return fmt.Sprint(text, err)
}

func TestAChildIsASessionOnAnyReplica(t *testing.T) {
	nearAndFar(t, func(t *testing.T, owner, r *rig) {
		owner.busyChild()
		children, err := r.Children(t.Context(), "a")
		equal(t, fmt.Sprintf("%s %s %d %v", children[0].SessionID, children[0].State, children[0].Queued, err), firstChild+" running 1 <nil>")
		listed, _, err := r.List(t.Context(), host.Page{Parent: "a"})
		equal(t, fmt.Sprintf("%d %s %s %v", len(listed), listed[0].ID, listed[0].Parent, err), "1 "+firstChild+" a <nil>")
		equal(t, r.list(""), "a:running")
		equal(t, r.list("?parent="+firstChild), "")
		contains(t, r.http("GET /"+firstChild, ""), `"parent":"a"`, `"running":true`)
		_, events, err := r.Watch(t.Context(), firstChild)
		testkit.Must(t, err)

		r.send(firstChild, "shorter", midturn.AsSteer)
		equal(t, handedBack(r.Queue(t.Context(), firstChild)), ":shorter:queued :later:queued <nil>")
		close(owner.gate)
		equal(t, r.answer(firstChild, "shorter"), "echo shorter")
		contains(t, r.answer("a", "task"), "echo later", "shorter")
		for event, err := range events {
			testkit.Must(t, err)
			if _, settled := event.(midturn.Settled); settled {
				break
			}
		}
		is(t, errOf(r.Send(t.Context(), firstChild, midturn.Input{Text: "too late"})), midturn.ErrNotOpen)
		equal(t, r.list("?parent=a"), firstChild+":done")
	}, withChildren)
}

func TestNoClientMakesASessionWithAChildsID(t *testing.T) {
	nearAndFar(t, func(t *testing.T, _, r *rig) {
		for _, id := range []string{firstChild, child.ID("new", "c0")} {
			is(t, errOf(r.Create(t.Context(), id, host.Spec{})), midturn.ErrInvalid)
			is(t, errOf(r.Send(t.Context(), id, midturn.Input{Text: "x"})), host.ErrNotFound)
			is(t, errOf(r.Delete(t.Context(), id)), host.ErrNotFound)
			contains(t, r.http("GET ?parent="+id, ""), "404 ")
		}
		for _, line := range []string{"GET /a~", "GET /a~..%2F..%2Fb", "GET ?parent=", "GET ?parent=a~1"} {
			contains(t, r.http(line, ""), "400 ")
		}
		equal(t, r.list(""), "a")
	}, withChildren)
}

func TestAHostWithRoomForOneSessionFinishesATree(t *testing.T) {
	eachStore(t, func(t *testing.T, at place) {
		r := start(t, at, withChildren, roomForOne)
		r.delegates("hold|" + strings.Repeat("delegate x|", 10) + "delegate last")
		testkit.Receive(t, "a child's held reply", r.holding)
		is(t, errOf(r.Create(t.Context(), "b", host.Spec{})), host.ErrNoRoom)
		close(r.gate)
		contains(t, r.answer("a", "task"), "echo last")
		page, next, err := r.List(t.Context(), host.Page{Parent: "a", Limit: 9})
		testkit.Must(t, err)
		equal(t, len(page)+strings.Count(r.list("?parent=a&after="+next), ":done"), 12)
		usage, err := r.Usage(t.Context(), "a")
		equal(t, fmt.Sprint(usage.Requests, err), fmt.Sprint(len(r.model.Requests()), nil))
	})
}

func TestATreeThatWaitsLeavesMemoryAndIsAnsweredAtTheRootOrTheChild(t *testing.T) {
	eachStore(t, func(t *testing.T, at place) {
		r := start(t, at, withChildren, roomForOne)
		r.delegates("use refund|delegate use refund")
		asks := r.treeAsks()
		equal(t, len(asks), 2)
		r.create("b", host.Spec{})
		equal(t, r.list("?waiting=true"), "a:waiting")

		testkit.Must(t, errOf(r.Answer(t.Context(), "a", asks[0].Call.ID, tool.Text("paid"))))
		equal(t, len(r.treeAsks()), 1)
		r.cut()
		r = start(t, at, withChildren, roomForOne)
		equal(t, r.list("?waiting=true"), "a:waiting")
		testkit.Must(t, errOf(r.Answer(t.Context(), asks[1].SessionID, asks[1].Call.ID, tool.Text("paid too"))))
		contains(t, r.answer("a", "task"), "echo paid too")
		equal(t, len(r.model.Requests()), 3)
	})
}

func TestTheNextHostGoesOnWithATree(t *testing.T) {
	for name, end := range map[string]func(*rig){
		"cut": (*rig).cut,
		"drained": func(r *rig) {
			stopped := make(chan error)
			go func() { stopped <- r.Shutdown(r.t.Context()) }()
			testkit.Eventually(r.t, "the drain", func() bool { return r.opened.Load().State().Pausing })
			close(r.gate)
			testkit.Must(r.t, <-stopped)
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachStore(t, func(t *testing.T, at place) {
				first := start(t, at, withChildren)
				first.busyChild()
				end(first)
				r := start(t, at, withChildren, gateOpen)
				testkit.Eventually(t, "the tree to go on unasked", func() bool { return r.list("") == "a:done" })
				contains(t, r.answer("a", "task"), "echo later")
			})
		})
	}
}

func TestAReplicaThatLostATreeStoresNothingInAChild(t *testing.T) {
	db, at := replicas(t)
	old := start(t, at, withChildren, func(r *rig) { r.config.HoldInterrupted = true })
	old.busyChild()
	lapse(db, old)
	heir := start(t, at, withChildren)
	testkit.Receive(t, "the takeover", heir.holding)
	old.send(firstChild, "shorter", midturn.AsSteer)
	equal(t, handedBack(heir.Queue(t.Context(), firstChild)), ":shorter:queued :later:queued <nil>")
	close(heir.gate)
	contains(t, old.answer("a", "task"), "echo later")
	equal(t, len(old.model.Requests()), 2)
}

// In both, the root is put back to before the child's answer, as if the crash had come between their records.
func TestATreeGoesOnThoughItsRootStillSaysThatItWaits(t *testing.T) {
	answer := func(r *rig) {
		testkit.Must(r.t, errOf(r.Answer(r.t.Context(), "a", r.treeAsks()[0].Call.ID, tool.Text("hold"))))
		testkit.Receive(r.t, "the child's next reply", r.holding)
	}
	waits := func(t *testing.T, at place) {
		r := start(t, at, withChildren)
		r.delegates("use refund")
		r.treeAsks()
		r.cut()
	}
	goesOn := func(t *testing.T, at place) {
		r := start(t, at, withChildren, gateOpen)
		testkit.Eventually(t, "the tree to go on unasked", func() bool { return r.list("") == "a:done" })
	}
	t.Run("files", func(t *testing.T) {
		dir := t.TempDir()
		inDir := func(testing.TB, string) host.Store { return host.Files(dir) }
		waits(t, inDir)
		root := testkit.ReadFile(t, filepath.Join(dir, files.Name("a")))
		answer(start(t, inDir, withChildren))
		left := t.TempDir()
		testkit.Must(t, os.CopyFS(left, os.DirFS(dir)))
		dir = left
		testkit.WriteFile(t, filepath.Join(dir, files.Name("a")), root)
		goesOn(t, inDir)
	})
	t.Run("postgres", func(t *testing.T) {
		db, at := replicas(t)
		waits(t, at)
		db.Exec(`CREATE TABLE root AS SELECT key, count FROM midturn_sessions WHERE id = 'a' AND waiting`)
		answer(start(t, at, withChildren, func(r *rig) { r.config.HoldInterrupted = true }))
		db.Exec(`UPDATE midturn_sessions s SET count = root.count, waiting = true, epoch = epoch + 1 FROM root WHERE s.key = root.key;
			DELETE FROM midturn_records r USING root WHERE r.key = root.key AND at >= root.count;
			UPDATE midturn_replicas SET expires = now()`)
		goesOn(t, at)
	})
}

func TestNoRestartUndoesAPauseOrAnAbortOfAChild(t *testing.T) {
	eachStore(t, func(t *testing.T, at place) {
		first := start(t, at, withChildren)
		first.delegates("hold|hold")
		testkit.Receive(t, "a held reply", first.holding)
		testkit.Receive(t, "another", first.holding)
		first.send(firstChild, "later", midturn.AsFollowUp)
		contains(t, first.http("POST /"+firstChild+"/pause", ""), "200 ")
		contains(t, first.http("POST /"+child.ID("a", "c1")+"/abort", ""), "200 ")
		first.cut()

		r := start(t, at, withChildren, gateOpen)
		testkit.Eventually(t, "both to stay stopped", func() bool {
			children, err := r.Children(t.Context(), "a")
			return err == nil && children[0].State == midturn.ChildHeld && children[1].State == midturn.ChildEnded
		})
		equal(t, len(r.model.Requests()), 0)
		testkit.Must(t, r.Resume(t.Context(), firstChild))
		equal(t, r.answer(firstChild, "later"), "echo later")
		contains(t, r.answer("a", "task"), "did not finish")
	})
}

func TestDeletingARootHandsBackItsTreeAndLeavesNothingForItsID(t *testing.T) {
	grandchild := child.ID(firstChild, "c0")
	for name, reopens := range map[string]bool{"open": false, "stored": true} {
		t.Run(name, func(t *testing.T) {
			eachStore(t, func(t *testing.T, at place) {
				r := start(t, at, withChildren)
				r.delegates("delegate hold")
				testkit.Receive(t, "a held reply", r.holding)
				for _, id := range []string{"a", firstChild, grandchild} {
					r.send(id, "secret", midturn.AsFollowUp)
				}
				if reopens {
					r.cut()
					r = start(t, at, withChildren, func(r *rig) { r.config.HoldInterrupted = true })
				}
				equal(t, handedBack(r.Delete(t.Context(), "a")), fmt.Sprintf(":secret:returned %s:secret:returned %s:secret:returned <nil>", firstChild, grandchild))
				contains(t, r.http("GET /"+grandchild, ""), "404 ")

				r.delegates("delegate new")
				contains(t, r.answer("a", "task"), "echo new")
				equal(t, strings.Contains(r.http("GET /"+grandchild+"/entries", ""), "secret"), false)
			})
		})
	}
}

func TestDeletingATreeOnAFullDatabaseHandsBackItsQueues(t *testing.T) {
	db, at := replicas(t)
	r := start(t, at, withChildren)
	r.busyChild()
	defer db.Refuse("disk_full")()
	equal(t, handedBack(r.Delete(t.Context(), "a")), firstChild+":later:returned <nil>")
}

func TestDeletingAChildTellsItsParent(t *testing.T) {
	nearAndFar(t, func(t *testing.T, owner, r *rig) {
		owner.busyChild()
		equal(t, handedBack(r.Delete(t.Context(), firstChild)), firstChild+":later:returned <nil>")
		contains(t, r.answer("a", "task"), "deleted")
		is(t, errOf(r.Queue(t.Context(), firstChild)), host.ErrNotFound)
		equal(t, r.list("?parent=a"), "")
	}, withChildren)
}

func TestAResetDeletesTheChildrenInTheStore(t *testing.T) {
	db, at := replicas(t)
	r := start(t, at, withChildren)
	r.delegates("delegate x")
	r.answer("a", "task")
	testkit.Must(t, errOf(r.opened.Load().Reset(t.Context())))
	contains(t, r.http("GET /"+firstChild, ""), "404 ")
	db.Exec(`DO $$ BEGIN ASSERT (SELECT count(DISTINCT key) FROM midturn_records) = 1; END $$`)
}

func TestAChildHasItsRootsMetaAndLimits(t *testing.T) {
	r := start(t, onFiles(t), withChildren)
	r.create("a", host.Spec{Meta: []byte(`{"user":7}`), MaxTurns: 2})
	r.delegates("delegate x")
	is(t, errOf(r.Wait(t.Context(), "a", "task")), midturn.ErrHeld)
	equal(t, len(r.model.Requests()), 2)
	contains(t, r.http("GET /"+firstChild, ""), `"meta":{"user":7}`)
}
