package midturn_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/llm"
)

// TestSessionFollowsItsModel makes random moves on a session and on a plain
// model of the scheduling rules, and compares the two after each. The rig checks
// every request, every acknowledgement and every call besides.
//
// It has a fixed seed. To search further: -rapid.seed=0 -rapid.checks=100000.
func TestSessionFollowsItsModel(t *testing.T) {
	seedRapid(t, "400")
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			config := midturn.Config{Limits: midturn.Limits{Inputs: queueLimit, Jobs: jobLimit}, Compaction: midturn.Compaction{KeepRecentTokens: 1}}
			m := &machine{rig: newRig(t, config), states: map[string]midturn.InputState{}, texts: map[string]string{}, announced: map[string]midturn.InputState{}, outcomes: map[string]bool{}}
			m.jobs, m.notices, m.asks = map[string]job{}, map[string]int{}, map[string]ask{}
			t.Repeat(map[string]func(*rapid.T){
				"": m.check, "send": m.sendNew, "send more": m.sendNew, "send yet more": m.sendNew, "resend": m.resend,
				"edit": m.edit, "remove": m.remove, "clear": m.clear, "mode": m.setMode, "reset": m.reset,
				"abort": m.abort, "pause": m.pause, "resume": m.resume, "compact": m.compact,
				"work": m.work, "work more": m.work, "work yet more": m.work, "fail": m.failRequest,
				"begin edit": m.beginEdit, "end edit": m.endEdit, "background": m.background, "end job": m.endJob, "cancel call": m.cancelCall,
				"answer": m.answer, "disk": m.toggleDisk, "reopen": m.reopen,
			})
		})
	})
}

// givenFlags are those of the command line, since its first use comes before any test sets one.
var givenFlags = sync.OnceValue(func() map[string]bool {
	given := map[string]bool{}
	flag.Visit(func(f *flag.Flag) { given[f.Name] = true })
	return given
})

// seedRapid makes a run repeatable, unless its flags were given.
func seedRapid(t *testing.T, checks string) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": checks, "rapid.steps": "60"} {
		if !givenFlags()[name] {
			if err := flag.Set(name, value); err != nil {
				t.Fatal(err)
			}
		}
	}
}

const queueLimit, jobLimit = 6, 3

type phase int

const (
	idle phase = iota
	replying
	calling
	waiting
	blocked    // by an input that is being edited, or by jobs
	recovering // compacting after an overflow
	compacting // because it was asked to
)

type waiter struct {
	id       string
	behavior midturn.Behavior
}

// machine is the session beside what the rules say that it should be.
type machine struct {
	*rig
	count int

	queues    [2][]waiter
	takeAll   [2]bool
	delivered []string // since the last reset
	states    map[string]midturn.InputState
	texts     map[string]string
	announced map[string]midturn.InputState // by events
	shown     []*midturn.Accepted           // by the last queue event

	editing string
	// running are the calls of the turn that have yet to end. Outcomes says of each other whether it ended well.
	running  []string
	outcomes map[string]bool
	jobs     map[string]job // whose outcome the model has not been told
	notices  map[string]int // by job: those that came, less those that were due
	asks     map[string]ask
	due      bool // a run is stored as due after the manual compaction

	phase                           phase
	hasText, pausing, resumed, full bool
	wasFull                         bool
	retries                         int
	prompts                         []string // queued during a manual compaction
	stopped                         midturn.Reason
}

func queueOf(b midturn.Behavior) int {
	if b == midturn.AsFollowUp {
		return 1
	}
	return 0
}

func (m *machine) fresh(prefix string) string {
	m.count++
	return fmt.Sprint(prefix, m.count)
}

func (m *machine) waitingIDs(queues ...int) []string {
	list := []string{}
	for _, q := range queues {
		for _, w := range m.queues[q] {
			list = append(list, w.id)
		}
	}
	return list
}

func (m *machine) find(id string) (q, i int) {
	for q := range m.queues {
		if i := slices.Index(m.waitingIDs(q), id); i >= 0 {
			return q, i
		}
	}
	return 0, -1
}

func (m *machine) leave(state midturn.InputState, ids ...string) {
	for _, id := range ids {
		if q, i := m.find(id); i >= 0 {
			m.queues[q] = slices.Delete(m.queues[q], i, i+1)
		}
		m.states[id] = state
		if id == m.editing && state != midturn.InputQueued {
			m.editing = ""
		}
		if state == midturn.InputDelivered {
			m.delivered = append(m.delivered, id)
		}
	}
}

// nextTurn is the rule for what happens between two turns.
func (m *machine) nextTurn(owed bool) {
	if len(m.running) > 0 { // the last run has left its turn open
		m.phase = calling
		if slices.ContainsFunc(m.queues[0], func(w waiter) bool { return w.behavior == midturn.AsInterrupt }) {
			m.endTurn(true)
		}
		return
	}
	q := 0
	working := owed || m.countJobs(job.work) > 0
	if len(m.queues[0]) == 0 && !working {
		q = 1
	}
	var next []string
	for i, w := range m.queues[q] {
		if w.id == m.editing && !slices.ContainsFunc(m.queues[q][i:], func(w waiter) bool { return urgent(w.behavior) }) {
			break
		}
		if i == 0 || m.takeAll[q] || urgent(w.behavior) {
			next = m.waitingIDs(q)[:i+1]
		}
	}
	switch {
	case !working && len(m.waitingIDs(0, 1)) == 0:
		m.settle(midturn.Done)
	case m.pausing:
		m.settle(midturn.Paused)
	case !owed && len(next) == 0 && m.countJobs(job.due) == 0:
		m.phase = blocked
	case m.full && len(next)+m.countJobs(job.ended) > 0:
		m.settle(midturn.Failed)
	default:
		m.tell()
		m.leave(midturn.InputDelivered, next...)
		m.phase, m.hasText = replying, false
	}
}

// endTurn follows a reply or results, which must be saved.
func (m *machine) endTurn(owed bool) {
	m.running = nil
	if m.full {
		m.settle(midturn.Failed)
	} else {
		m.nextTurn(owed)
	}
}

func (m *machine) settle(reason midturn.Reason) {
	if m.phase != compacting || m.due && (reason == midturn.Crashed || reason == midturn.Closed) {
		m.stopped = reason
	}
	m.phase, m.pausing, m.resumed, m.retries, m.prompts, m.running, m.due = idle, false, false, 0, nil, nil, false
}

func urgent(b midturn.Behavior) bool { return b == midturn.AsNow || b == midturn.AsInterrupt }

func (m *machine) hurry(b midturn.Behavior) {
	switch m.phase {
	case replying:
		if m.hasText {
			m.retries = 0
		}
		m.endTurn(!m.hasText)
	case calling:
		if b == midturn.AsInterrupt {
			m.endTurn(true)
		}
	case waiting:
		m.nextTurn(true)
	default:
	}
}

// owed reads from the conversation whether the model has something to reply to.
func (m *machine) owed() bool {
	for _, message := range slices.Backward(m.Snapshot().Messages) {
		if job := pijson.JobOf(message); job != nil && job.Detached {
			continue
		}
		if message.StopReason != llm.StopError && message.StopReason != llm.StopAborted {
			return message.Role != llm.Assistant
		}
	}
	return false
}

// expect checks an error against the first refusal that applies, and reports success.
func expect(t *rapid.T, err error, refusals ...error) bool {
	t.Helper()
	want := cmp.Or(refusals...)
	if !errors.Is(err, want) {
		t.Fatalf("error = %v, want %v", err, want)
	}
	return want == nil
}

func when(condition bool, err error) error {
	if condition {
		return err
	}
	return nil
}

var behaviors = rapid.SampledFrom([]midturn.Behavior{"", midturn.AsSteer, midturn.AsFollowUp, midturn.AsNow, midturn.AsInterrupt})

const sameText = "go on" // so that nothing can tell inputs apart by their text

func (m *machine) sendNew(t *rapid.T) {
	in := midturn.Input{ID: m.fresh("i"), Text: sameText, Behavior: behaviors.Draw(t, "behavior")}
	send, prompt, q := m.Send, true, queueOf(in.Behavior)
	if (in.Behavior == midturn.AsSteer || in.Behavior == midturn.AsFollowUp) && rapid.Bool().Draw(t, "alone") {
		send, prompt = []func(context.Context, midturn.Input) (midturn.Receipt, error){m.Steer, m.FollowUp}[q], false
	}
	jobsFirst := m.countJobs(func(j job) bool { return j.work() && (j.open() || m.stopped != midturn.Aborted) }) > 0
	owed := jobsFirst && m.owed()
	busy := m.phase != idle || len(m.running) > 0
	starts := prompt && !busy && (in.Behavior == "" || len(m.queues[q]) == 0 && (q == 0 || !jobsFirst))
	receipt, err := m.acknowledged(m.maybeHanging(t, send, in))
	if !expect(t, err, when(in.Behavior == "" && busy, midturn.ErrBusy),
		when(!starts && len(m.waitingIDs(0, 1)) == queueLimit, midturn.ErrQueueFull), when(m.full, midturn.ErrStorage)) {
		if _, known := m.Lookup(in.ID); known {
			t.Fatalf("%s was refused, and is known", in.ID)
		}
		return
	}
	if started := receipt.Disposition == midturn.Started; started != starts {
		t.Fatalf("disposition = %s", receipt.Disposition)
	}
	m.texts[in.ID] = in.Text
	if starts {
		m.tell()
		m.leave(midturn.InputDelivered, in.ID)
		m.nextTurn(true)
		return
	}
	m.queues[q], m.states[in.ID] = append(m.queues[q], waiter{in.ID, in.Behavior}), midturn.InputQueued
	if urgent(in.Behavior) {
		m.editing = ""
	}
	switch {
	case prompt && m.phase == idle:
		m.nextTurn(owed)
	case prompt && m.phase == compacting:
		m.prompts, m.due = append(m.prompts, in.ID), true
	case urgent(in.Behavior):
		m.hurry(in.Behavior)
	}
}

// maybeHanging sends an input, at times to a store that answers only after the sender has given up.
func (m *machine) maybeHanging(t *rapid.T, send func(context.Context, midturn.Input) (midturn.Receipt, error), in midturn.Input) (midturn.Receipt, error) {
	if m.full || m.phase == waiting || rapid.IntRange(0, 4).Draw(t, "hangs") > 0 { // the wait would run the retry's clock
		return send(ctx, in)
	}
	answer := m.disk.hang()
	defer answer()
	brief, cancel := context.WithTimeout(ctx, time.Millisecond)
	defer cancel()
	if receipt, err := send(brief, in); !errors.Is(err, midturn.ErrOutcomeUnknown) {
		return receipt, err
	}
	m.compare(t, m.waitingIDs(0, 1)...) // all can be read meanwhile, and nothing has changed yet
	answer()
	receipt, err := send(ctx, in)
	if err == nil && !receipt.Duplicate {
		t.Fatalf("the resend of %s is no duplicate", in.ID)
	}
	return receipt, err
}

func (m *machine) beginEdit(t *rapid.T) {
	if m.editing != "" {
		t.Skip("one input is edited at a time")
	}
	id := m.anyID(t)
	if _, err := private.Of(m.Session).BeginEdit(ctx, id); expect(t, err, when(m.states[id] != midturn.InputQueued, midturn.ErrNotQueued)) {
		m.editing = id
	}
}

func (m *machine) endEdit(*rapid.T) {
	private.Of(m.Session).EndEdit(m.editing)
	m.editing = ""
}

// anyID draws an id that mostly waits, and sometimes has left or never was.
func (m *machine) anyID(t *rapid.T) string {
	if waiting := m.waitingIDs(0, 1); len(waiting) > 0 && rapid.IntRange(0, 3).Draw(t, "waits") > 0 {
		return rapid.SampledFrom(waiting).Draw(t, "id")
	}
	return fmt.Sprint("i", rapid.IntRange(0, m.count).Draw(t, "id"))
}

func (m *machine) resend(t *rapid.T) {
	id := m.anyID(t)
	if m.states[id] == "" || m.full {
		t.Skip("nothing to resend")
	}
	receipt, err := m.acknowledged(m.Send(ctx, midturn.Input{ID: id, Text: sameText, Behavior: behaviors.Draw(t, "behavior")}))
	if expect(t, err, when(m.states[id] == midturn.InputReturned, midturn.ErrConflict)) && (!receipt.Duplicate || receipt.State != m.states[id]) {
		t.Fatalf("receipt = %+v", receipt)
	}
}

func (m *machine) edit(t *rapid.T) {
	id, change := m.anyID(t), midturn.Change{Behavior: behaviors.Draw(t, "behavior")}
	if rapid.Bool().Draw(t, "rewrite") {
		change.Text = new(m.fresh("text"))
	}
	if before := m.anyID(t); before != id && rapid.Bool().Draw(t, "move") {
		change.Before = before
	}
	from, place := m.find(id)
	w := waiter{id, change.Behavior}
	if place >= 0 && w.behavior == "" {
		w = m.queues[from][place]
	}
	to := queueOf(w.behavior)
	other, otherPlace := m.find(change.Before)
	_, err := m.Edit(ctx, id, change)
	if !expect(t, err, when(place < 0 || change.Before != "" && otherPlace < 0, midturn.ErrNotQueued),
		when(change.Before != "" && other != to, midturn.ErrInvalid), when(m.full, midturn.ErrStorage)) {
		return
	}
	m.leave(midturn.InputQueued, id)
	if change.Before != "" {
		_, place = m.find(change.Before)
	} else if from != to {
		place = len(m.queues[to])
	}
	m.queues[to] = slices.Insert(m.queues[to], place, w)
	if urgent(w.behavior) {
		m.editing = ""
	}
	if change.Text != nil {
		m.texts[id] = *change.Text
	}
	if urgent(change.Behavior) {
		m.hurry(change.Behavior)
	}
}

func (m *machine) remove(t *rapid.T) {
	id := m.anyID(t)
	_, err := m.Remove(ctx, id)
	if expect(t, err, when(m.states[id] != midturn.InputQueued, midturn.ErrNotQueued), when(m.full, midturn.ErrStorage)) {
		m.leave(midturn.InputReturned, id)
	}
}

func (m *machine) handedBack(t *rapid.T, got []midturn.Accepted, want []string) {
	if !slices.Equal(ids(got), want) {
		t.Fatalf("handed back %v, want %v", ids(got), want)
	}
	m.leave(midturn.InputReturned, want...)
}

func (m *machine) clear(t *rapid.T) {
	q := rapid.IntRange(0, 1).Draw(t, "queue")
	got, err := m.Clear(ctx, []midturn.Queue{midturn.SteeringQueue, midturn.FollowUpQueue}[q])
	if want := m.waitingIDs(q); expect(t, err, when(m.full && len(want) > 0, midturn.ErrStorage)) {
		m.handedBack(t, got, want)
	}
}

func (m *machine) reset(t *rapid.T) {
	got, err := m.Reset(ctx)
	if expect(t, err, when(m.phase != idle, midturn.ErrBusy), when(m.full, midturn.ErrStorage)) {
		m.handedBack(t, got, m.waitingIDs(0, 1))
		m.delivered, m.running = nil, nil
		clear(m.jobs)
	}
}

func (m *machine) setMode(t *rapid.T) {
	q, mode := rapid.IntRange(0, 1).Draw(t, "queue"), rapid.SampledFrom([]midturn.Mode{midturn.All, midturn.OneAtATime}).Draw(t, "mode")
	set := m.SetSteeringMode
	if q == 1 {
		set = m.SetFollowUpMode
	}
	if expect(t, set(ctx, mode), when(m.full, midturn.ErrStorage)) {
		m.takeAll[q] = mode == midturn.All
	}
}

func (m *machine) abort(t *rapid.T) {
	if rapid.Bool().Draw(t, "clear") {
		got, err := m.Stop(ctx)
		m.editing = ""
		cutOff := m.phase == idle && (m.stopped == midturn.Crashed || m.stopped == midturn.Closed)
		if want := m.waitingIDs(0, 1); expect(t, err, when(m.full && (cutOff || len(want) > 0), midturn.ErrStorage)) {
			m.handedBack(t, got, want)
			if cutOff {
				m.stopped = midturn.Aborted
			}
		}
	} else {
		expect(t, m.Abort(ctx))
	}
	m.killJobs(job.work)
	m.running = nil
	if m.phase != idle {
		m.settle(midturn.Aborted)
	}
}

func (m *machine) pause(*rapid.T) {
	m.Pause()
	m.pausing = m.phase != idle
	if m.phase == waiting {
		m.settle(midturn.Paused)
	}
}

func (m *machine) resume(t *rapid.T) {
	owed := m.owed()
	starts := m.phase == idle && m.hasWork(owed)
	switch {
	case !expect(t, m.Resume(ctx), when((starts || m.phase == compacting && !m.due) && m.full, midturn.ErrStorage)):
	case starts:
		m.nextTurn(owed)
	case m.phase != idle:
		m.pausing, m.resumed, m.due = false, true, m.phase == compacting
	}
}

func (m *machine) compact(t *rapid.T) {
	if m.phase != idle || len(m.running) > 0 {
		_, err := m.Compact(ctx, "")
		expect(t, err, midturn.ErrBusy)
		return
	}
	s := m.Session
	go s.Compact(ctx, "") //nolint:errcheck // its events and the state tell the outcome
	synctest.Wait()
	if m.State().Compacting {
		m.phase, m.due = compacting, m.wasFull && private.Of(s).Store.Summary().Running // a full disk may have kept a run that was due from starting
	}
}

// work lets whatever the session waits for go well.
func (m *machine) work(t *rapid.T) {
	switch m.phase {
	case idle, blocked:
		t.Skip("nothing is under way")
	case replying:
		m.goOnReplying(t)
	case calling:
		if m.allParked(m.running) {
			t.Skip("only an answer moves it on")
		}
		id := rapid.SampledFrom(slices.DeleteFunc(slices.Clone(m.running), m.parked)).Draw(t, "call")
		m.finishCalls(id)
		m.outcomes[id] = true
		m.leaveTurn(id)
	case waiting:
		m.sleep(2 * time.Second << (m.retries - 1))
		m.nextTurn(true)
	case recovering:
		m.reply("summary")
		m.endTurn(true)
	case compacting:
		owed := m.resumed && m.owed()
		goesOn := !m.pausing && !m.full && (m.resumed || slices.ContainsFunc(m.prompts, func(id string) bool { return m.states[id] == midturn.InputQueued }))
		m.reply("summary")
		m.settle("")
		if goesOn && m.hasWork(owed) {
			m.nextTurn(owed)
		}
	}
}

func (m *machine) goOnReplying(t *rapid.T) {
	switch rapid.IntRange(0, 2).Draw(t, "reply") {
	case 0:
		m.stream(llm.Chunk{Type: llm.TextBlock, Text: "so far"}, llm.Chunk{Type: llm.ThinkingBlock, Text: "hm"})
		m.hasText = true
	case 1:
		m.running = []string{m.newCall(t), m.newCall(t)}
		m.call("work", m.running...)
		m.phase, m.retries = calling, 0
		if m.full {
			m.settle(midturn.Failed)
		}
	case 2:
		m.reply("answer")
		m.retries = 0
		m.endTurn(false)
	}
}

func (m *machine) failRequest(t *rapid.T) {
	if m.phase != replying {
		t.Skip("no request to fail")
	}
	kind := rapid.SampledFrom([]llm.ErrorKind{llm.Transient, llm.Transient, llm.Auth, llm.Overflow}).Draw(t, "kind")
	m.fail(&llm.Error{Kind: kind, Message: "failed"})
	switch retry := kind == llm.Transient && m.retries < 3 && !m.full; {
	case retry && m.pausing:
		m.settle(midturn.Paused)
	case retry:
		m.phase, m.retries = waiting, m.retries+1
	case kind == llm.Overflow && m.State().Compacting: // whether there is anything to cut is not a rule of scheduling
		m.phase = recovering
	default:
		m.settle(midturn.Failed)
	}
}

func (m *machine) toggleDisk(t *rapid.T) {
	if m.nowWaits() || slices.ContainsFunc(slices.Collect(maps.Keys(m.asks)), m.parked) {
		t.Skip("when it makes way is then up to the clock, and asks have scenarios for this")
	}
	m.full = !m.full && rapid.IntRange(0, 2).Draw(t, "fills") == 0
	m.wasFull = m.wasFull || m.full
	m.disk.setFull(m.full)
}

func (m *machine) reopen(t *rapid.T) {
	if m.nowWaits() && slices.ContainsFunc(m.running, m.parked) {
		t.Skip("opening makes no way for it")
	}
	reason := midturn.Closed
	switch rapid.IntRange(0, 2).Draw(t, "ending") { // the disk may be full, so closing may fail
	case 0:
		reason = midturn.Crashed
	case 1:
		_ = m.Close()
	case 2:
		if m.phase == waiting || m.phase == blocked || m.pausing {
			t.Skip("no turn is there to cut short")
		}
		ended, cancel := context.WithCancel(ctx)
		cancel()
		_ = m.Shutdown(ended)
	}
	m.noteEvents(t)
	m.crash(false)
	m.editing = ""
	m.cutOff(reason)
	if m.wasFull { // an outcome, or the end of a run, may never have been stored
		clear(m.outcomes)
		if m.State().Stopped == midturn.Crashed {
			m.stopped = midturn.Crashed
		}
	}
}

func (m *machine) noteEvents(t *rapid.T) {
	for _, event := range m.takeEvents() {
		if e, ok := event.(midturn.InputUpdate); ok {
			if last := m.announced[e.ID]; last != "" && (last != midturn.InputQueued || e.State == last) {
				t.Fatalf("%s went from %s to %s", e.ID, last, e.State)
			}
			m.announced[e.ID] = e.State
		}
		if e, ok := event.(midturn.MessageEnd); ok && pijson.JobOf(e.Message) != nil {
			m.notices[pijson.JobOf(e.Message).ToolCallID]++
		}
		if e, ok := event.(midturn.QueueUpdate); ok {
			m.shown = append(slices.Clone(e.Steering), e.FollowUp...)
		}
	}
}

func (m *machine) check(t *rapid.T) {
	m.makeWay()
	m.followAsks()
	if m.phase == blocked { // each move may have freed the way
		m.nextTurn(false)
	}
	m.compare(t, slices.Collect(maps.Keys(m.states))...)
}

// compare compares the session with the model, and looks these inputs up.
func (m *machine) compare(t *rapid.T, lookUp ...string) {
	m.noteEvents(t)
	snapshot := m.Snapshot()
	if state := snapshot.State; state.Busy() != (m.phase != idle || len(m.running) > 0) || (state.Running || state.Compacting) != (m.phase != idle) || state.Retrying != (m.phase == waiting) || state.Stopped != m.stopped {
		t.Fatalf("state = %+v, want phase %d after %q", state, m.phase, m.stopped)
	}
	m.compareAsks(t, snapshot)
	if got, want := ids(snapshot.Queue), m.waitingIDs(0, 1); !slices.Equal(got, want) {
		t.Fatalf("queue = %v, want %v", got, want)
	}
	if !slices.EqualFunc(m.shown, snapshot.Queue, func(a *midturn.Accepted, b midturn.Accepted) bool { return reflect.DeepEqual(*a, b) }) {
		t.Fatalf("the last queue event holds %v, want %v", m.shown, snapshot.Queue)
	}
	var running []string
	for _, c := range snapshot.Calls {
		if j, isJob := m.jobs[c.Call.ID]; !isJob {
			running = append(running, c.Call.ID)
		} else if j.done || !c.Background || c.Detached != j.detached {
			t.Fatalf("%s is %+v, want %+v", c.Call.ID, c, j)
		}
	}
	if !slices.Equal(running, m.running) || len(snapshot.Calls)-len(running) != m.countJobs(job.open) {
		t.Fatalf("calls = %+v, want %v and %v", snapshot.Calls, m.running, m.jobs)
	}
	for id, surplus := range m.notices {
		if surplus != 0 {
			t.Fatalf("%s has %d notices too many", id, surplus)
		}
	}
	var delivered []string
	for _, message := range snapshot.Messages {
		if m.outcomes[message.CallID] && message.Text() != "ok" {
			t.Fatalf("%s ended well, and its result is %q", message.CallID, message.Text())
		}
		if message.InputID != "" {
			delivered = append(delivered, message.InputID)
			if message.Text() != m.texts[message.InputID] {
				t.Fatalf("%s was delivered as %q", message.InputID, message.Text())
			}
		}
	}
	summarized := len(m.delivered) - len(delivered)
	if summarized < 0 || summarized > 0 && snapshot.Messages[0].InputID != "" || !slices.Equal(delivered, m.delivered[summarized:]) {
		t.Fatalf("the conversation holds %v, want %v", delivered, m.delivered)
	}
	for _, id := range lookUp {
		want := m.states[id]
		if in, _ := m.Lookup(id); in.State != want || in.Text != m.texts[id] || m.announced[id] != want {
			t.Fatalf("%s is %+v and announced as %s, want %s", id, in, m.announced[id], want)
		}
	}
}
