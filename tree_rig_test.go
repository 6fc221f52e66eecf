package midturn_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing/synctest"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/tool"
)

const rootID = "root"

// habits are what stays the same for all the processes of a tree.
type habits struct {
	places int // Limits.Working
	// slowest bounds how long an append or a hook takes on the bubble's clock, which lets the sessions overtake one another.
	slowest time.Duration
}

// grove is one process with a tree of sessions, whose model and tools do nothing until a test says so.
// It lives in a synctest bubble, and writes down what its user has done and been told.
type grove struct {
	habits
	t      reporter
	root   *midturn.Session
	volume *volume
	ids    *int // the last number that was given out, by any process

	mu       sync.Mutex
	ledger   map[fact]int                    // since when, by the volume's clock
	requests map[string]*gate[llmtest.Reply] // by session
	tools    map[string]*gate[struct{}]      // by call
	// What the root's events have said, by id.
	children map[string]midturn.Child
	asks     map[string]bool
}

// gate holds a request or a tool.
type gate[T any] struct {
	session string
	ctx     context.Context
	end     chan T
}

// fact is an entry of the ledger, about a session and the id of an input, a call or an order.
type fact struct {
	kind        factKind
	session, id string
}

type factKind int

const (
	inputSent factKind = iota
	inputAcknowledged
	inputRefused
	inputHandedBack
	takeBackBegun // an order that hands inputs back
	takeBackEnded

	replyGiven
	toolRan
	askAllowed  // or at least, an answer that allows it was sent
	askAnswered // and that was acknowledged

	taskGiven     // to this child, by this call
	taskDisturbed // so that it may end in an error
	taskStopped   // and that was acknowledged
	callDetached  // or at least, that was tried
	childPaused   // by itself
	childDeleted  // or at least, that was tried
	diskFilled
)

// newGrove opens the tree that these writes have left. The journal must hold that.
func newGrove(t reporter, writes []write, j journal.Journal, h habits, ledger map[fact]int, ids *int) *grove {
	g := &grove{
		habits: h, t: t, ids: ids, ledger: ledger, volume: &volume{t: t, slowest: h.slowest, writes: writes, open: map[string]bool{}},
		requests: map[string]*gate[llmtest.Reply]{}, tools: map[string]*gate[struct{}]{}, children: map[string]midturn.Child{}, asks: map[string]bool{},
	}
	tools := []tool.Tool{tool.New("work", "", g.work), tool.External[struct{}]("client", "")}
	delegating := func(below []tool.Tool) []tool.Tool {
		return append(slices.Clip(tools), midturn.Delegate("agent", "", midturn.Config{Tools: below}))
	}
	approve := midturn.Extension{Name: "approve", BeforeCall: func(_ context.Context, _ *midturn.Session, call llm.Call) error {
		time.Sleep(h.slowest * time.Duration(call.ID[len(call.ID)-1]%3) / 2)
		return when(needsApproval(call.ID), midturn.NeedApproval("may it?"))
	}}
	if h.slowest > 0 {
		approve.AfterCall = func(_ context.Context, _ *midturn.Session, _ llm.Call, result tool.Result) (tool.Result, error) {
			time.Sleep(h.slowest)
			return result, nil
		}
	}
	root, err := midturn.Open(ctx, midturn.Config{
		ID: rootID, Model: g, Journal: g.volume.mount(j, rootID), Tools: delegating(delegating(tools)), Extensions: []midturn.Extension{approve},
		JobTool: true, Limits: midturn.Limits{Depth: 2, Working: h.places}, Retry: midturn.Retry{BaseDelay: time.Millisecond},
	})
	if err != nil {
		t.Fatalf("Open: %v", err)
	}
	g.root = root
	t.Cleanup(func() { _ = root.Close() }) // the disk may be full
	g.settle()
	g.follow()
	return g
}

func plantGrove(t reporter, h habits) *grove {
	return newGrove(t, nil, &journal.Memory{}, h, map[fact]int{}, new(0))
}

// after returns the next process. This one has died at some moment, and left these writes. The journal holds them.
func (g *grove) after(t reporter, moment int, left []write, j journal.Journal) *grove {
	g.mu.Lock()
	ledger := maps.Clone(g.ledger)
	g.mu.Unlock()
	maps.DeleteFunc(ledger, func(_ fact, since int) bool { return since > moment })
	return newGrove(t, left, j, g.habits, ledger, g.ids)
}

func inMemory(writes []write) journal.Journal {
	j := &journal.Memory{}
	journals, _ := replay(writes)
	fill(j, rootID, journals)
	return j
}

// follow keeps what a client would know from the root's events.
func (g *grove) follow() {
	for _, c := range g.root.Children() {
		g.children[c.SessionID] = c
	}
	for _, c := range g.root.Calls() {
		g.asks[c.Call.ID] = c.Ask != nil
	}
	g.root.Subscribe(func(event midturn.Event) {
		g.mu.Lock()
		defer g.mu.Unlock()
		switch e := event.(type) {
		case midturn.ChildUpdate:
			g.children[e.SessionID] = e.Child
		case midturn.CallUpdate:
			g.asks[e.Call.ID] = e.Ask != nil && e.Outcome == nil
		case midturn.ToolEnd:
			g.asks[e.Call.ID] = g.asks[e.Call.ID] && strings.Contains(e.Result.Content[0].Text, "as the job")
		case midturn.ConversationReset:
			clear(g.children)
			clear(g.asks)
		}
	})
}

// settle waits until nothing more happens by itself, but for syncs.
func (g *grove) settle() {
	for before := -1; before != g.now(); synctest.Wait() {
		before = g.now()
		time.Sleep(200 * time.Millisecond) // longer than the grace of now, with the hooks and the append that follow
	}
}

func (g *grove) now() int { return len(g.volume.log()) }

func (g *grove) fresh(prefix string) string {
	*g.ids++
	return fmt.Sprint(prefix, *g.ids)
}

func (g *grove) note(kind factKind, session, id string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if _, known := g.ledger[fact{kind, session, id}]; !known {
		g.ledger[fact{kind, session, id}] = g.now()
	}
}

func (g *grove) knows(kind factKind, session, id string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	_, known := g.ledger[fact{kind, session, id}]
	return known
}

// facts returns those of one kind about a session and its descendants, in a fixed order.
func (g *grove) facts(kind factKind, top string) (facts []fact) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for f := range g.ledger {
		if f.kind == kind && within(f.session, top) {
			facts = append(facts, f)
		}
	}
	slices.SortFunc(facts, func(a, b fact) int { return strings.Compare(a.id+a.session, b.id+b.session) })
	return facts
}

// childOf returns the child to which a call gives its task, or "" for another kind of call.
func (g *grove) childOf(call string) string {
	for _, task := range g.facts(taskGiven, rootID) {
		if task.id == call {
			return task.session
		}
	}
	return ""
}

// The model and the tools.

func (g *grove) Info() llm.Info { return llm.Info{Provider: "grove", ID: "m1"} }

func (g *grove) Stream(ctx context.Context, req *llm.Request) iter.Seq2[llm.Chunk, error] {
	model := &llmtest.Model{Respond: func(ctx context.Context, _ *llm.Request) llmtest.Reply {
		s, _ := midturn.Serving(ctx)
		reply := hold(ctx, g, g.requests, s.State().ID)
		if reply.Usage == oneToken {
			g.note(replyGiven, rootID, fmt.Sprint(reply.Text, reply.Calls))
		}
		return reply
	}}
	if err := llmtest.Check(req); err != nil {
		g.t.Errorf("a provider would reject %s: %v", outline(req), err)
	}
	return model.Stream(ctx, req)
}

func (g *grove) work(ctx context.Context, _ struct{}, call tool.Call) (tool.Result, error) {
	s, _ := midturn.Serving(ctx)
	session := s.State().ID
	if g.knows(toolRan, session, call.ID) {
		g.t.Errorf("%s runs twice", call.ID)
	}
	if needsApproval(call.ID) && !g.knows(askAllowed, session, call.ID) {
		g.t.Errorf("%s runs with no approval", call.ID)
	}
	g.note(toolRan, session, call.ID)
	hold(ctx, g, g.tools, call.ID)
	return tool.Text("ok"), ctx.Err()
}

// hold checks that a session may work, and then waits at a gate.
func hold[T any](ctx context.Context, g *grove, gates map[string]*gate[T], key string) (value T) {
	s, _ := midturn.Serving(ctx)
	held := &gate[T]{s.State().ID, ctx, make(chan T, 1)}
	g.mu.Lock()
	if gates[key] != nil {
		g.t.Errorf("%s has two requests at once", key)
	}
	gates[key] = held
	g.mu.Unlock()
	if working := g.working(); len(working) > g.places {
		g.t.Errorf("%v work at once", working)
	}
	if g.stopped(held.session) && ctx.Err() == nil {
		g.t.Errorf("%s was stopped, and works", held.session)
	}
	select {
	case value = <-held.end:
	case <-ctx.Done():
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(gates, key)
	return value
}

// working returns the children that have a request, or a tool that their turn waits for.
func (g *grove) working() []string {
	g.mu.Lock()
	requests, tools := maps.Clone(g.requests), maps.Clone(g.tools)
	g.mu.Unlock()
	sessions := map[string]bool{}
	for session, request := range requests {
		if request.ctx.Err() == nil {
			sessions[session] = true
		}
	}
	for id, held := range tools {
		s, _ := midturn.Serving(held.ctx)
		if slices.ContainsFunc(s.Calls(), func(c midturn.RunningCall) bool { return c.Call.ID == id && !c.Background }) && held.ctx.Err() == nil {
			sessions[held.session] = true
		}
	}
	delete(sessions, rootID)
	return slices.Sorted(maps.Keys(sessions))
}

// stopped reports whether a child has had no task since it was stopped.
func (g *grove) stopped(session string) bool {
	return session != rootID && !slices.ContainsFunc(g.facts(taskGiven, session), func(task fact) bool {
		return task.session == session && !g.knows(taskStopped, session, task.id)
	})
}

// waitingAt returns the keys of the gates at which something waits.
func waitingAt[T any](g *grove, gates map[string]*gate[T]) []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Sorted(maps.Keys(gates))
}

// release lets a request or a tool end, if it is still there.
func release[T any](g *grove, gates map[string]*gate[T], key string, value T) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if held := gates[key]; held != nil && len(held.end) == 0 {
		held.end <- value
	}
}

// Replies. Each uses one token of a kind that no estimate has.

var oneToken = llm.Usage{CacheWrite: 1}

func (g *grove) report() llmtest.Reply {
	return llmtest.Reply{Text: g.fresh("report-") + ".", Usage: oneToken}
}

// replyAs ends a session's request, and waits for what follows.
func (g *grove) replyAs(session string, reply llmtest.Reply) {
	g.t.Helper()
	if g.settle(); !slices.Contains(waitingAt(g, g.requests), session) {
		g.t.Fatalf("%s has no request:\n%s", session, g.look())
	}
	release(g, g.requests, session, reply)
	g.settle()
}

func withCalls(calls ...llm.Call) llmtest.Reply { return llmtest.Reply{Calls: calls, Usage: oneToken} }

func (g *grove) plainCall(name, prefix string) llm.Call {
	return llm.Call{ID: g.fresh(prefix), Name: name, Arguments: []byte("{}")}
}

// task returns a call that starts a child of this session, or that speaks to the child of an earlier call.
func (g *grove) task(session, earlier string, background bool) llm.Call {
	id := g.fresh("agent")
	arguments := fmt.Sprintf(`{"description":"d","prompt":%q,"background":%t`, textOf(id), background)
	if earlier == "" {
		g.note(taskGiven, child.ID(session, id), id)
	} else {
		g.note(taskGiven, g.childOf(earlier), id)
		arguments += fmt.Sprintf(`,"id":%q`, earlier)
	}
	return llm.Call{ID: id, Name: "agent", Arguments: []byte(arguments + "}")}
}

// textOf returns the text of the input with this id.
func textOf(id string) string { return "text of " + id + "." }

// What the user does. Each order may be refused for coming at the wrong moment, but none may hang.

var wrongMoments = []error{midturn.ErrNotOpen, midturn.ErrNoChild, midturn.ErrBusy, midturn.ErrNotQueued, midturn.ErrConflict, midturn.ErrClosed}

// order carries out an order on any session of the tree.
func (g *grove) order(session string, order func(context.Context, *midturn.Session) error) (err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	s := g.root
	if session != rootID {
		s, err = g.root.Child(ctx, session)
	}
	if err == nil {
		err = order(ctx, s)
	}
	switch {
	case ctx.Err() != nil:
		g.t.Errorf("an order to %s hangs", session)
	case err == nil, s == nil && g.halfDeleted(session), errors.Is(err, midturn.ErrStorage) && g.knows(diskFilled, rootID, ""):
	case !slices.ContainsFunc(wrongMoments, func(refusal error) bool { return errors.Is(err, refusal) }):
		g.t.Errorf("an order to %s: %v", session, err)
	}
	return err
}

func (g *grove) send(session, id string, behavior midturn.Behavior) {
	resent := g.knows(inputSent, session, id)
	known := g.knows(inputAcknowledged, session, id)
	g.note(inputSent, session, id)
	err := g.order(session, func(ctx context.Context, s *midturn.Session) error {
		receipt, err := s.Send(ctx, midturn.Input{ID: id, Text: textOf(id), Behavior: behavior})
		if err == nil && known && !receipt.Duplicate {
			g.t.Errorf("%s was acknowledged, and is no duplicate", id)
		}
		return err
	})
	if err == nil {
		g.note(inputAcknowledged, session, id)
	} else if !resent {
		g.note(inputRefused, session, id)
	}
}

// takeBack carries out an order that hands inputs back. Its name must be new.
func (g *grove) takeBack(name, session string, order func(context.Context, *midturn.Session) ([]midturn.Accepted, error)) error {
	g.note(takeBackBegun, session, name)
	defer g.note(takeBackEnded, session, name)
	return g.order(session, func(ctx context.Context, s *midturn.Session) error {
		inputs, err := order(ctx, s)
		for _, in := range inputs {
			from := session
			if in.SessionID != "" {
				from = in.SessionID
			}
			if g.knows(inputHandedBack, from, in.ID) || !g.knows(inputSent, from, in.ID) && !g.knows(taskGiven, from, in.ID) {
				g.t.Errorf("%s is handed back twice, or not as an input of %s", in.ID, from)
			}
			g.note(inputHandedBack, from, in.ID)
		}
		return err
	})
}

// plain returns the session of a call that the root lists, and the id that it has there.
func plain(call midturn.RunningCall) (session, id string) {
	if call.SessionID == "" {
		return rootID, call.Call.ID
	}
	id, _, _ = strings.Cut(call.Call.ID, "~")
	return call.SessionID, id
}

// answer settles an ask that the root lists, by way of the root or of the ask's own session.
func (g *grove) answer(call midturn.RunningCall, via string, allow bool) {
	session, id := plain(call)
	if allow {
		g.note(askAllowed, session, id)
	}
	err := g.order(via, func(ctx context.Context, s *midturn.Session) (err error) {
		switch {
		case call.Ask.Kind == midturn.ForResult:
			_, err = s.Answer(ctx, call.Call.ID, tool.Text("the answer"))
		case allow:
			_, err = s.Allow(ctx, call.Call.ID)
		default:
			_, err = s.Deny(ctx, call.Call.ID, "the answer")
		}
		return err
	})
	if err == nil {
		g.note(askAnswered, session, id)
	}
}

func (g *grove) resume(session string) {
	_ = g.order(session, func(ctx context.Context, s *midturn.Session) error { return s.Resume(ctx) })
}

// disturb notes that the tasks of a session and of its descendants may now end in an error.
func (g *grove) disturb(top string) {
	for _, task := range g.facts(taskGiven, top) {
		g.note(taskDisturbed, task.session, task.id)
	}
}

// openAsks returns those that the root lists.
func (g *grove) openAsks() []midturn.RunningCall {
	return slices.DeleteFunc(g.root.Calls(), func(c midturn.RunningCall) bool { return c.Ask == nil })
}
