package midturn_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
)

// TestATreeKeepsItsPromises makes random moves on any session of a tree, up to three at once, and
// crashes it between any two writes. It checks the tree after each step, and in the end accounts
// for every input, answer, report and token.
//
// It has a fixed seed. To search further: -rapid.seed=0 -rapid.checks=20000.
func TestATreeKeepsItsPromises(t *testing.T) {
	seedRapid(t, "60")
	var firstFailure string // in a race, it may not come again when rapid replays it
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the first failure:\n%s", firstFailure)
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			slowest := rapid.SampledFrom([]time.Duration{0, time.Millisecond, 30 * time.Millisecond}).Draw(t, "slowest append")
			p := &mover{story: &story{T: t}}
			p.grove = plantGrove(p.story, habits{places: rapid.SampledFrom([]int{2, 1, 3}).Draw(t, "places"), slowest: slowest})
			defer func() {
				if t.Failed() && firstFailure == "" {
					firstFailure = p.story.text.String() + p.volume.String()
				}
			}()
			p.fills = rapid.IntRange(0, 3).Draw(t, "disk") == 3
			p.send(rootID, p.fresh("i"), "")
			p.settle()
			t.Repeat(map[string]func(*rapid.T){
				"":     func(*rapid.T) { p.view = p.checkSettled() },
				"work": p.step(1, workMoves), "work more": p.step(1, workMoves), "work yet more": p.step(1, workMoves), "work at once": p.step(2, workMoves),
				"order": p.step(1, orderMoves), "race": p.step(2, allMoves), "race more": p.step(3, allMoves),
				"pause": p.pauseAll, "reopen": p.reopen,
			})
			p.finishAndAccount()
		})
	})
}

// story keeps the moves and failures of one test.
type story struct {
	*rapid.T
	mu   sync.Mutex
	text strings.Builder
}

func (s *story) add(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fmt.Fprintf(&s.text, format+"\n", args...)
	s.Logf(format, args...)
}

func (s *story) Errorf(format string, args ...any) {
	s.add("FAILED: "+format, args...)
	s.T.Errorf(format, args...)
}

func (s *story) Fatalf(format string, args ...any) {
	s.add("FAILED: "+format, args...)
	s.T.Fatalf(format, args...)
}

// mover chooses moves by what the tree was like when it last stood still.
type mover struct {
	*grove
	story *story
	view  treeView
	fills bool // whether the disk ever does

	began     int      // the last step, by the volume's clock
	disturbed []string // the sessions whose tasks the moves of this step may end
	replying  []string // the sessions whose requests they end
	full      bool
}

// treeMove draws what to do, and returns a function that does it, or nil if there is nothing to do it to.
type treeMove func(*mover, *rapid.T) func()

var (
	workMoves  = []treeMove{(*mover).reply, (*mover).reply, (*mover).reply, (*mover).reply, (*mover).endTool, (*mover).answerAsk, (*mover).sendInput}
	orderMoves = []treeMove{
		(*mover).sendInput, (*mover).sendInput, (*mover).resendInput, (*mover).clearQueue, (*mover).abort, (*mover).pause, (*mover).goOn,
		(*mover).orderCall, (*mover).orderCall, (*mover).remove, (*mover).failRequest, (*mover).toggleDisk, (*mover).keepOpen,
	}
	allMoves = slices.Concat(workMoves, orderMoves)
)

// step makes so many moves at about the same time.
func (p *mover) step(count int, moves []treeMove) func(*rapid.T) {
	return func(t *rapid.T) {
		var chosen []func()
		if p.full && rapid.IntRange(0, 3).Draw(t, "room") == 3 {
			p.toggleDisk(t)
		}
		for range count {
			place := rapid.IntRange(0, 1<<16).Draw(t, "move") % len(moves) // evenly, since rapid favours small numbers
			if do := moves[place](p, t); do != nil {
				delay := p.slowest * time.Duration(rapid.IntRange(0, 4).Draw(t, "delay"))
				chosen = append(chosen, func() { time.Sleep(delay); do() })
			}
		}
		p.began = p.now()
		p.story.add("-- at write %d", p.began)
		p.replying = nil
		if p.full {
			p.disturb(rootID)
		}
		for _, session := range p.disturbed {
			p.disturb(session)
		}
		p.disturbed = nil
		var moving sync.WaitGroup
		for _, do := range chosen {
			moving.Go(do)
		}
		moving.Wait()
		p.settle()
	}
}

func drawOne[T any](t *rapid.T, label string, choices []T) (choice T, ok bool) {
	if len(choices) == 0 {
		return choice, false
	}
	return choices[rapid.IntRange(0, len(choices)-1).Draw(t, label)], true
}

// anySession draws one that has yet to end, or at times any child that there ever was.
func (p *mover) anySession(t *rapid.T) string {
	if rapid.IntRange(0, 7).Draw(t, "any") == 7 {
		if task, ok := drawOne(t, "task", p.facts(taskGiven, rootID)); ok {
			return task.session
		}
	}
	s, _ := drawOne(t, "session", p.view)
	return s.State.ID
}

// anyRequest draws a session whose request no other move of this step ends.
func (p *mover) anyRequest(t *rapid.T) (string, bool) {
	open := slices.DeleteFunc(waitingAt(p.grove, p.requests), func(session string) bool { return slices.Contains(p.replying, session) })
	session, ok := drawOne(t, "request", open)
	p.replying = append(p.replying, session)
	return session, ok
}

func (p *mover) reply(t *rapid.T) func() {
	session, ok := p.anyRequest(t)
	switch {
	case ok:
	case len(waitingAt(p.grove, p.tools)) > 0:
		return p.endTool(t)
	case len(p.openAsks()) > 0 && p.view[0].State.Running:
		return p.answerAsk(t)
	default:
		return p.goOn(t)
	}
	reply := p.report()
	if count := rapid.IntRange(0, 3).Draw(t, "calls"); count > 0 {
		reply = withCalls()
		for range count {
			reply.Calls = append(reply.Calls, p.anyCall(t, session))
		}
	}
	p.story.add("%s replies %q %s", session, reply.Text, reply.Calls)
	return func() { release(p.grove, p.requests, session, reply) }
}

func (p *mover) anyCall(t *rapid.T, session string) llm.Call {
	kinds := []string{"work", "ask", "client", "job"}
	if session == rootID {
		kinds = slices.Concat([]string{"agent", "earlier", "agent", "agent", "earlier"}, kinds)
	} else if child.Parent(session) == rootID {
		kinds = slices.Concat([]string{"agent", "earlier"}, kinds)
	}
	s, _ := p.view.find(session)
	switch kind := rapid.SampledFrom(kinds).Draw(t, "tool"); kind {
	case "agent":
		return p.task(session, "", rapid.Bool().Draw(t, "background"))
	case "earlier":
		earlier, _ := drawOne(t, "child", s.children)
		return p.task(session, earlier.CallID, rapid.Bool().Draw(t, "background"))
	case "client":
		return p.plainCall("client", "client")
	case "job":
		if job, ok := drawOne(t, "job", s.ownCalls()); ok {
			action := rapid.SampledFrom([]string{"wait", "stop"}).Draw(t, "action")
			if target := p.childOf(job.Call.ID); target != "" && action == "stop" {
				p.disturbed = append(p.disturbed, target)
			}
			return llm.Call{ID: p.fresh("job"), Name: "job", Arguments: fmt.Appendf(nil, `{"action":%q,"id":%q}`, action, job.Call.ID)}
		}
		return p.plainCall("work", "work")
	default:
		return p.plainCall("work", kind)
	}
}

func (p *mover) failRequest(t *rapid.T) func() {
	session, ok := p.anyRequest(t)
	if !ok {
		return nil
	}
	kind := rapid.SampledFrom([]llm.ErrorKind{llm.Auth, llm.Transient}).Draw(t, "kind")
	p.story.add("the request of %s fails", session)
	p.disturbed = append(p.disturbed, session)
	return func() {
		release(p.grove, p.requests, session, llmtest.Reply{Err: &llm.Error{Kind: kind, Message: "failed"}})
	}
}

func (p *mover) endTool(t *rapid.T) func() {
	id, ok := drawOne(t, "tool", waitingAt(p.grove, p.tools))
	if !ok {
		return p.reply(t)
	}
	p.story.add("%s ends", id)
	return func() { release(p.grove, p.tools, id, struct{}{}) }
}

func (p *mover) answerAsk(t *rapid.T) func() {
	ask, ok := drawOne(t, "ask", p.openAsks())
	if !ok {
		return p.reply(t)
	}
	session, _ := plain(ask)
	via := rapid.SampledFrom([]string{rootID, session}).Draw(t, "via")
	allow := ask.Ask.Kind == midturn.ForApproval && rapid.Bool().Draw(t, "allow")
	p.story.add("answer %s, allowing: %t", ask.Call.ID, allow)
	return func() { p.answer(ask, via, allow) }
}

func (p *mover) sendInput(t *rapid.T) func() {
	session, id, behavior := p.anySession(t), p.fresh("i"), behaviors.Draw(t, "behavior")
	if urgent(behavior) { // now ends the calls that have yet to start
		p.disturbed = append(p.disturbed, session)
	}
	p.story.add("send %s to %s as %q", id, session, behavior)
	return func() { p.send(session, id, behavior) }
}

func (p *mover) resendInput(t *rapid.T) func() {
	in, ok := drawOne(t, "input", p.facts(inputSent, rootID))
	if !ok || p.knows(inputRefused, in.session, in.id) {
		return nil
	}
	p.story.add("resend %s to %s", in.id, in.session)
	return func() { p.send(in.session, in.id, midturn.AsSteer) }
}

func (p *mover) clearQueue(t *rapid.T) func() {
	name, session := p.fresh("clear"), p.anySession(t)
	p.story.add("clear %s", session)
	p.disturbed = append(p.disturbed, session) // its prompt may be there
	return func() {
		_ = p.takeBack(name, session, func(ctx context.Context, s *midturn.Session) ([]midturn.Accepted, error) { return s.Clear(ctx) })
	}
}

// stopping returns a function that notes that a session has been stopped, with the descendants that are not detached from it.
func (p *mover) stopping(top string) func(error) {
	tasks := p.facts(taskGiven, top)
	tasks = slices.DeleteFunc(tasks, func(task fact) bool { // one that a crash has kept from being handed over may still go on with its child
		return p.volume.count(`"op":"delegate"`, `"toolCallId":"`+task.id+`"`) == 0
	})
	p.disturbed = append(p.disturbed, top)
	return func(err error) {
		for _, task := range tasks {
			_, wasKnown := p.view.find(task.session) // else a reply that races with the order may start it
			raced := p.since(task) >= p.began
			if err == nil && wasKnown && !raced && !p.detached(task.session, top) && !p.knows(diskFilled, rootID, "") {
				p.note(taskStopped, task.session, task.id)
			}
		}
	}
}

func (p *mover) since(f fact) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.ledger[f]
}

func (p *mover) abort(t *rapid.T) func() {
	name, session, clears := p.fresh("stop"), p.anySession(t), rapid.Bool().Draw(t, "clears")
	p.story.add("abort %s, clearing: %t", session, clears)
	stopped := p.stopping(session)
	return func() {
		if clears {
			stopped(p.takeBack(name, session, func(ctx context.Context, s *midturn.Session) ([]midturn.Accepted, error) { return s.Stop(ctx) }))
		} else {
			stopped(p.order(session, func(ctx context.Context, s *midturn.Session) error { return s.Abort(ctx) }))
		}
	}
}

func (p *mover) pause(t *rapid.T) func() {
	session := p.anySession(t)
	p.story.add("pause %s", session)
	if session != rootID {
		p.note(childPaused, session, "")
	}
	return func() {
		_ = p.order(session, func(_ context.Context, s *midturn.Session) error { s.Pause(); return nil })
	}
}

// pauseAll pauses the root, and lets each turn end. Then only detached children may work.
func (p *mover) pauseAll(t *rapid.T) {
	if !p.view[0].State.Running || p.knows(diskFilled, rootID, "") || rapid.IntRange(0, 2).Draw(t, "pauses") < 2 {
		t.Skip("not now")
	}
	p.story.add("-- pause all, at write %d", p.now())
	p.began = p.now()
	p.root.Pause()
	for _, session := range waitingAt(p.grove, p.requests) {
		release(p.grove, p.requests, session, withCalls(p.plainCall("missing", "call")))
	}
	for p.settle(); len(waitingAt(p.grove, p.tools)) > 0; p.settle() {
		release(p.grove, p.tools, waitingAt(p.grove, p.tools)[0], struct{}{})
	}
	if p.root.State().Running {
		time.Sleep(time.Minute) // for the job tool to give up waiting for a detached job
		p.settle()
	}
	attached := func(session string) bool { return !p.detached(session, rootID) }
	if requests := waitingAt(p.grove, p.requests); p.root.State().Running || slices.ContainsFunc(requests, attached) {
		p.t.Fatalf("after a pause, %v have requests:\n%s", requests, p.look())
	}
}

// goOn resumes a session, or gives an idle root something to do.
func (p *mover) goOn(t *rapid.T) func() {
	if root := p.view[0].State; !root.Busy() && (root.Stopped == midturn.Done || rapid.Bool().Draw(t, "prompt")) {
		id := p.fresh("i")
		p.story.add("prompt %s", id)
		return func() { p.send(rootID, id, midturn.AsSteer) }
	}
	session := rootID
	if p.view[0].State.Running || rapid.Bool().Draw(t, "below") {
		session = p.anySession(t)
	}
	p.story.add("resume %s", session)
	return func() { p.resume(session) }
}

// orderCall cancels any session's call, or makes a job of it.
func (p *mover) orderCall(t *rapid.T) func() {
	s, _ := drawOne(t, "session", p.view)
	call, ok := drawOne(t, "call", s.Calls)
	if !ok {
		return nil
	}
	owner, id := plain(call)
	if call.SessionID == "" {
		owner = s.State.ID
	}
	action := rapid.SampledFrom([]string{"cancel", "background", "detach"}).Draw(t, "action")
	p.story.add("%s %s on %s", action, call.Call.ID, s.State.ID)
	done := func(error) {}
	if target := p.childOf(id); action == "cancel" && target != "" {
		p.disturbed = append(p.disturbed, target)
		if !slices.ContainsFunc(s.Calls, func(c midturn.RunningCall) bool { return c.Call.ID != id && p.childOf(c.Call.ID) == target }) {
			done = p.stopping(target) // else the other call goes on with it
		}
	} else if action == "detach" {
		p.note(callDetached, owner, id)
		if target != "" && owner != rootID { // it ends with its parent
			p.disturbed = append(p.disturbed, target)
		}
	}
	return func() {
		done(p.order(s.State.ID, func(ctx context.Context, s *midturn.Session) (err error) {
			switch action {
			case "cancel":
				err = s.CancelCall(ctx, call.Call.ID)
			case "background":
				_, err = s.Background(ctx, call.Call.ID)
			default:
				_, err = s.Detach(ctx, call.Call.ID)
			}
			return err
		}))
	}
}

// remove deletes a child, or resets the root.
func (p *mover) remove(t *rapid.T) func() {
	name, session := p.fresh("remove"), p.anySession(t)
	p.story.add("remove %s", session)
	stopped := p.stopping(session)
	for _, task := range p.facts(taskGiven, session) {
		p.note(childDeleted, task.session, "")
	}
	return func() {
		stopped(p.takeBack(name, rootID, func(ctx context.Context, s *midturn.Session) ([]midturn.Accepted, error) {
			if session == rootID {
				return s.Reset(ctx)
			}
			return private.Of(s).DeleteChild(ctx, session)
		}))
	}
}

// toggleDisk fills the disk of the whole tree or of one session, or makes room again.
func (p *mover) toggleDisk(t *rapid.T) func() {
	if !p.fills {
		return nil
	}
	p.disturbed = append(p.disturbed, rootID)
	if p.full = !p.full; !p.full {
		p.story.add("the disk has room")
		p.volume.setFull(nil)
		return nil
	}
	session, all := p.anySession(t), rapid.Bool().Draw(t, "all")
	p.story.add("the disk of %s is full", session)
	p.note(diskFilled, rootID, "")
	return func() { p.volume.setFull(func(id string) bool { return all || id == session }) }
}

// keepOpen holds on to a child for the next few steps, as a client that watches it does.
func (p *mover) keepOpen(t *rapid.T) func() {
	session := p.anySession(t)
	p.story.add("keep %s open", session)
	root := p.root
	return func() {
		watching, cancel := context.WithCancel(ctx)
		time.AfterFunc(time.Second, cancel)
		_, _ = root.Child(watching, session) // it may be gone
	}
}

// reopen ends the process in any way, and begins the next. A crash may come at any moment of the last step, or of the ending.
func (p *mover) reopen(t *rapid.T) {
	ending := rapid.SampledFrom([]string{"crash", "close", "shutdown", "hand over"}).Draw(t, "ending")
	settledAt := p.now()
	hurried := slices.ContainsFunc(p.view, func(s sessionView) bool { // a restart has left it, and it ends the wait at the next step
		return slices.ContainsFunc(s.Queue, func(in midturn.Accepted) bool { return urgent(in.Behavior) })
	})
	waited := p.root.State().Waiting && !hurried && !p.knows(diskFilled, rootID, "")
	brief, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	switch ending { // the disk may be full, so closing may fail
	case "close":
		_ = p.root.Close()
	case "shutdown":
		_ = p.root.Shutdown(brief)
	case "hand over":
		_ = private.Of(p.root).HandOver(brief)
	}
	if open := p.volume.stillOpen(); ending != "crash" && len(open) > 0 {
		p.t.Fatalf("after a %s, the journals of %v are open", ending, open)
	}
	moment := p.now()
	if ending == "crash" || rapid.IntRange(0, 3).Draw(t, "crashes too") == 3 {
		moment -= rapid.IntRange(0, moment-p.began).Draw(t, "writes undone")
	}
	left := p.volume.killedAt(moment)
	if rapid.Bool().Draw(t, "power cut") {
		left = p.volume.cutAt(moment, func(session string, unsynced int) int {
			return unsynced - rapid.IntRange(0, unsynced).Draw(t, "records kept of "+session)
		})
	}
	p.story.add("-- %s after write %d of %d", ending, moment, p.now())
	_ = p.root.Close() // whatever it still writes, nobody reads
	p.began, p.full = len(left), false
	p.grove = p.after(p.story, moment, left, inMemory(left))
	if lostNothing := moment >= settledAt && len(left) == moment; waited && lostNothing && !p.root.State().Waiting {
		p.t.Fatalf("the root waited for an answer, and opens as\n%s", p.look())
	}
	if rapid.Bool().Draw(t, "takes over") && p.root.State().Stopped == midturn.Crashed {
		p.story.add("take over")
		_ = private.Of(p.root).TakeOver(ctx) // it gives up a run that keeps crashing
		p.settle()
	}
}
