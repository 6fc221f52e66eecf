package midturn_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/tool"
)

// TestConcurrentCallersAreLinearizable races callers against each other and
// against the run that takes their inputs, and asks whether some one order of
// all those steps explains what each of them saw.
func TestConcurrentCallersAreLinearizable(t *testing.T) {
	for seed := range uint64(150) {
		history := race(t, seed)
		if result := porcupine.CheckOperationsTimeout(queueModel, history, time.Minute); result != porcupine.Ok {
			slices.SortFunc(history, func(a, b porcupine.Operation) int { return int(a.Call - b.Call) })
			for _, op := range history {
				t.Logf("%3d-%3d %+v -> %q", op.Call, op.Return, op.Input, op.Output)
			}
			t.Fatalf("seed %d: %s", seed, result)
		}
	}
}

// op is a caller's call, or "turn" for what the run does after a reply.
type op struct {
	verb, id string
	queue    int
}

// queues holds ids, each followed by a space, so that states compare with ==.
type queues struct {
	waiting [2]string
	busy    bool
	// between is the queue after a prompt has joined it to start a run, and before that run
	// takes the oldest input. The two are stored one after the other, and a reader waits for neither.
	between string
}

func (s *queues) take(q int) string {
	id, rest, _ := strings.Cut(s.waiting[q], " ")
	s.waiting[q] = rest
	return id
}

func (s *queues) remove(id string) bool {
	before := s.waiting
	for q := range s.waiting {
		s.waiting[q] = strings.Replace(s.waiting[q], id+" ", "", 1)
	}
	return s.waiting != before
}

// step applies one operation, and returns what its caller must see.
func (s *queues) step(o op) string {
	all := strings.TrimSpace(s.waiting[0] + s.waiting[1])
	if o.verb != "look" {
		s.between = ""
	}
	switch o.verb {
	case "bare", "prompt":
		if o.verb == "bare" && s.busy {
			return "busy"
		}
		starts, wasIdle := !s.busy && (o.verb == "bare" || s.waiting[o.queue] == ""), !s.busy
		s.busy = true
		if starts {
			s.between = all
			s.take(0)
			return "started"
		}
		s.waiting[o.queue] += o.id + " "
		if wasIdle {
			s.between = strings.TrimSpace(s.waiting[0] + s.waiting[1])
		}
		if wasIdle && s.take(0) == "" {
			s.take(1)
		}
		return "queued"
	case "enqueue":
		s.waiting[o.queue] += o.id + " "
		return "queued"
	case "turn":
		id := s.take(0)
		if id == "" {
			id = s.take(1)
		}
		s.busy = id != ""
		return id
	case "remove":
		return fmt.Sprint(s.remove(o.id))
	case "promote":
		if strings.Contains(s.waiting[1], o.id+" ") && s.remove(o.id) {
			s.waiting[0] += o.id + " "
		}
		return fmt.Sprint(strings.Contains(s.waiting[0], o.id+" "))
	case "clear", "stop":
		*s = queues{busy: s.busy && o.verb == "clear"}
	}
	return all
}

var queueModel = porcupine.Model{
	Init: func() any { return queues{} },
	Step: func(state, input, output any) (bool, any) {
		s := state.(queues)
		want := s.step(input.(op))
		return output == want || input.(op).verb == "look" && s.between != "" && output == s.between, s
	},
}

type racer struct {
	*midturn.Session
	clock   atomic.Int64
	mu      sync.Mutex
	history []porcupine.Operation
	// Prompts that a stop caught while they waited for an abort. They never reached a queue.
	caught []string
}

func (r *racer) record(o op, called int64, output string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history = append(r.history, porcupine.Operation{Input: o, Call: called, Output: output, Return: r.clock.Add(1)})
}

func race(t *testing.T, seed uint64) []porcupine.Operation {
	r, ticks := &racer{}, make(chan struct{}, 1)
	model := &llmtest.Model{Respond: func(ctx context.Context, _ *llm.Request) llmtest.Reply {
		select {
		case <-ticks:
		case <-ctx.Done():
		}
		return llmtest.Say(fmt.Sprint(r.clock.Add(1))) // the turn ends after this moment
	}}
	var err error
	if r.Session, err = midturn.Open(ctx, midturn.Config{Model: model, Journal: &disk{}}); err != nil {
		t.Fatal(err)
	}
	r.Subscribe(r.recordTurns())

	const callers, calls = 4, 12
	var running sync.WaitGroup
	for caller := range uint64(callers) {
		running.Go(func() {
			random := rand.New(rand.NewPCG(seed, caller))
			for call := range calls {
				verbs := []string{"bare", "prompt", "prompt", "prompt", "enqueue", "enqueue", "remove", "promote", "look", "clear", "stop"}
				o := op{verbs[random.IntN(len(verbs))], fmt.Sprintf("<%d.%d>", caller, call), random.IntN(2)}
				if o.verb == "remove" || o.verb == "promote" {
					o.id = fmt.Sprintf("<%d.%d>", random.IntN(callers), max(call-random.IntN(3), 0))
				}
				r.call(t, o)
				select {
				case ticks <- struct{}{}:
				default:
				}
				runtime.Gosched()
			}
		})
	}
	running.Wait()
	close(ticks)
	if err := errors.Join(r.WaitIdle(ctx), r.Close()); err != nil {
		t.Fatal(err)
	}
	return r.withoutCaught(t)
}

// recordTurns makes an operation of each reply that finishes: it sees what is delivered next, or nothing.
func (r *racer) recordTurns() func(midturn.Event) {
	var replied int64
	return func(event midturn.Event) {
		output := ""
		switch e := event.(type) {
		case midturn.TurnEnd:
			if e.Reply.StopReason == llm.StopDone {
				_, _ = fmt.Sscan(e.Reply.Text(), &replied)
			}
			return
		case midturn.InputUpdate:
			output = e.ID
		case midturn.Settled:
			if e.Reason == midturn.Aborted { // a stop came while the reply was being stored
				replied = 0
			}
		default:
			return
		}
		if replied != 0 {
			r.record(op{verb: "turn"}, replied, output)
			replied = 0
		}
	}
}

func (r *racer) call(t *testing.T, o op) {
	var (
		in       = midturn.Input{ID: o.id, Text: "go on", Behavior: []midturn.Behavior{midturn.AsSteer, midturn.AsFollowUp}[o.queue]}
		called   = r.clock.Add(1)
		receipt  midturn.Receipt
		inputs   []midturn.Accepted
		err      error
		changing = o.verb == "remove" || o.verb == "promote"
	)
	switch o.verb {
	case "bare":
		receipt, err = r.Send(ctx, midturn.Input{ID: o.id, Text: in.Text})
	case "prompt":
		receipt, err = r.Send(ctx, in)
	case "enqueue":
		receipt, err = []func(context.Context, midturn.Input) (midturn.Receipt, error){r.Steer, r.FollowUp}[o.queue](ctx, in)
	case "remove":
		_, err = r.Remove(ctx, o.id)
	case "promote":
		_, err = r.Edit(ctx, o.id, midturn.Change{Behavior: midturn.AsSteer})
	case "look":
		inputs = r.Queue()
	case "clear":
		inputs, err = r.Clear(ctx)
	case "stop":
		inputs, err = r.Stop(ctx)
	}
	switch {
	case receipt.State == midturn.InputReturned:
		r.mu.Lock()
		defer r.mu.Unlock()
		r.caught = append(r.caught, o.id)
	case changing && (err == nil || errors.Is(err, midturn.ErrNotQueued)):
		r.record(o, called, fmt.Sprint(err == nil))
	case errors.Is(err, midturn.ErrBusy):
		r.record(o, called, "busy")
	case err != nil:
		t.Errorf("%+v: %v", o, err)
	default:
		r.record(o, called, string(receipt.Disposition)+strings.Join(ids(inputs), " "))
	}
}

// withoutCaught checks that one stop handed back each caught prompt, and takes it out of that stop's output.
func (r *racer) withoutCaught(t *testing.T) []porcupine.Operation {
	for _, id := range r.caught {
		stops := 0
		for i, o := range r.history {
			if returned := strings.Fields(o.Output.(string)); o.Input.(op).verb == "stop" && slices.Contains(returned, id) {
				stops++
				r.history[i].Output = strings.Join(slices.DeleteFunc(returned, func(other string) bool { return other == id }), " ")
			}
		}
		if stops != 1 {
			t.Errorf("%s was handed back by %d stops", id, stops)
		}
	}
	return r.history
}

// TestRacesOnOneCallAreLinearizable races the end of a call against those who move and list it.
func TestRacesOnOneCallAreLinearizable(t *testing.T) {
	model := porcupine.Model{
		Init: func() any { return "running" },
		Step: func(state, input, output any) (bool, any) {
			switch verb := input.(op).verb; {
			case verb == "look" || state == "over" && verb != "end":
				return output == state, state
			case verb == "end": // it tells as what the call ended
				return output == state, "over"
			case verb == "detach" || state == "detached":
				return output == "detached", "detached"
			}
			return output == "a job", "a job"
		},
	}
	for seed := range uint64(300) {
		if history := raceOneCall(t, seed); !porcupine.CheckOperations(model, history) {
			t.Fatalf("seed %d: %+v", seed, history)
		}
	}
}

func raceOneCall(t *testing.T, seed uint64) []porcupine.Operation {
	r, started, release := &racer{}, make(chan struct{}), make(chan int64, 1)
	var ending int64
	work := tool.Func("work", "", func(context.Context, struct{}) (string, error) {
		close(started)
		ending = <-release
		return "ok", nil
	})
	model := &llmtest.Model{Respond: func(_ context.Context, req *llm.Request) llmtest.Reply {
		if len(req.Messages) == 1 {
			return llmtest.Reply{Calls: []llm.Call{{ID: "a", Name: "work", Arguments: []byte("{}")}}}
		}
		return llmtest.Say("so")
	}}
	r.Session = must(midturn.Open(ctx, midturn.Config{Model: model, Tools: []tool.Tool{work}, Journal: &disk{}}))
	r.Subscribe(func(event midturn.Event) {
		if e, ok := event.(midturn.CallUpdate); ok && e.Outcome != nil {
			r.record(op{verb: "end"}, ending, callKind(e.RunningCall))
		} else if e, ok := event.(midturn.ToolEnd); ok && e.Result.Content[0].Text == "ok" {
			r.record(op{verb: "end"}, ending, "running")
		}
	})
	must(r.Send(ctx, midturn.Input{Text: "task"}))
	<-started
	var running sync.WaitGroup
	for caller := range uint64(3) {
		running.Go(func() {
			random := rand.New(rand.NewPCG(seed, caller))
			for move := range 4 {
				if caller == 0 && move == int(seed%4) {
					release <- r.clock.Add(1)
				}
				verb, called := []string{"look", "look", "background", "detach"}[random.IntN(4)], r.clock.Add(1)
				calls := r.Calls()
				if makeJob := map[string]func(context.Context, string) ([]midturn.RunningCall, error){"background": r.Background, "detach": r.Detach}[verb]; makeJob != nil {
					calls, _ = makeJob(ctx, "a") // a refusal has none
				}
				if len(calls) == 0 {
					r.record(op{verb: verb}, called, "over")
				} else {
					r.record(op{verb: verb}, called, callKind(calls[0]))
				}
			}
		})
	}
	running.Wait()
	testkit.Eventually(t, "the call to end", func() bool { return len(r.Calls()) == 0 })
	check(t, r.Close())
	ends := slices.DeleteFunc(slices.Clone(r.history), func(o porcupine.Operation) bool { return o.Input.(op).verb != "end" })
	wantEqual(t, "outcomes", len(ends), 1)
	return r.history
}
