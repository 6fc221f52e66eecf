package contract

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/provider/providertest"
	"github.com/midturn/midturn/internal/testkit/llamatest"
	"github.com/midturn/midturn/llm"
)

// The toy model flips a coin for each reply: text, or a call. So a scenario asks
// until it gets the one that it needs. That fails once in 2^flips times.
const flips = 64

// llamaRig is a session with the toy model. Its calls end at once, and its
// replies flow, until the test asks to stop at one.
type llamaRig struct {
	*rig
	model   llm.Model
	stopIn  atomic.Value // the llm.BlockType at which a reply is held until it is cancelled
	stopped chan struct{}
}

func newLlamaRig(t *testing.T, model llm.Model) *llamaRig {
	r := &llamaRig{stopped: make(chan struct{}, 1)}
	r.model = tap{model, func(ctx context.Context, c llm.Chunk) {
		if c.Text != "" && r.stopIn.CompareAndSwap(c.Type, llm.BlockType("none")) {
			r.stopped <- struct{}{}
			<-ctx.Done()
		}
	}}
	r.rig = newRig(t, r.model, "bash")
	r.SetRetry(midturn.Retry{Off: true}) // which would hide a rejection, as llama.cpp gives those status 500
	return r
}

// runUntilIdle lets calls end until the run does. It returns true, leaving the
// run as it is, at a held reply, or at a call if it is to stop at one.
func (r *llamaRig) runUntilIdle(stopAtCall bool) bool {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), 4*patience)
	defer cancel()
	idle, session := make(chan error, 1), r.Session
	go func() { idle <- session.WaitIdle(ctx) }()
	for {
		select {
		case <-r.started:
			if stopAtCall {
				return true
			}
			r.finishTools(1)
		case <-r.stopped:
			return true
		case err := <-idle:
			r.must(err)
			r.settle()
			return false
		}
	}
}

// reach prompts until the run is in a block of this type, or with none, in a tool.
func (r *llamaRig) reach(block llm.BlockType) {
	r.t.Helper()
	r.stopIn.Store(block)
	for i := range flips {
		r.send("", fmt.Sprint("task ", i))
		if r.runUntilIdle(block == "") {
			return
		}
	}
	r.t.Fatal("the coin never fell the other way")
}

// finish lets the run end, and checks that each input has the toy's answer.
func (r *llamaRig) finish(receipts ...midturn.Receipt) {
	r.t.Helper()
	r.runUntilIdle(false)
	for _, receipt := range receipts {
		answer, err := receipt.Wait(r.t.Context())
		r.must(err)
		if answer.Text() != llamatest.Greeting || answer.Usage.Output == 0 || answer.Usage.Input+answer.Usage.CacheRead == 0 {
			r.t.Errorf("the answer is %q with %+v", answer.Text(), answer.Usage)
		}
	}
}

// before returns the message before the input with this text.
func (r *llamaRig) before(text string) *llm.Message {
	r.t.Helper()
	messages := r.Snapshot().Messages
	i := slices.IndexFunc(messages, func(m *llm.Message) bool { return m.Role == llm.User && m.Text() == text })
	if i < 1 {
		r.t.Fatalf("%q was not delivered", text)
	}
	return messages[i-1]
}

func TestLlamaServer(t *testing.T) {
	info := llm.Info{Provider: "llama.cpp", ID: "toy", BaseURL: llamatest.Start(t), TextOnly: true}
	models := []llm.Model{viaChat(info), viaResponses(info), viaMessages(info)}
	for i, model := range models {
		scenario := func(name string, play func(*llamaRig)) {
			t.Run(model.Info().API+"/"+name, func(t *testing.T) { play(newLlamaRig(t, model)) })
		}
		scenario("a steer and a follow-up", llamaSteerAndFollowUp)
		scenario("several steers", func(r *llamaRig) {
			r.must(r.SetSteeringMode(t.Context(), midturn.All))
			r.reach("")
			one, two := r.send(midturn.AsSteer, "one"), r.send(midturn.AsSteer, "two")
			r.finishTools(1)
			r.finish(one, two)
		})
		for where, block := range map[string]llm.BlockType{"text": llm.TextBlock, "arguments": llm.CallBlock, "a tool": ""} {
			scenario("abort in "+where, func(r *llamaRig) {
				r.reach(block)
				r.must(r.Abort(t.Context()))
				r.finish(r.send("", "again"))
			})
			scenario("interrupt in "+where, func(r *llamaRig) {
				r.reach(block)
				r.finish(r.send(midturn.AsInterrupt, "wait"))
			})
		}
		scenario("a resumed crash", func(r *llamaRig) {
			r.reach("")
			r.send(midturn.AsSteer, "steer")
			r.crash(r.model)
			r.must(r.Resume(t.Context()))
			r.finish()
			if !r.before("steer").IsError {
				r.t.Error("the call that the crash cut off has no error result")
			}
		})
		scenario("a change of API", func(r *llamaRig) {
			r.reach("")
			steer := r.send(midturn.AsSteer, "steer")
			r.must(r.SetModel(t.Context(), models[(i+1)%len(models)]))
			r.finishTools(1)
			r.finish(steer)
		})
	}
	t.Run("a refused image", func(t *testing.T) { llamaRefusesAnImage(t, info) })
	t.Run("a full context", func(t *testing.T) { llamaOverflows(t, models) })
}

func llamaSteerAndFollowUp(r *llamaRig) {
	r.reach("")
	followUp, steer := r.send(midturn.AsFollowUp, "follow up"), r.send(midturn.AsSteer, "steer")
	r.finishTools(1)
	r.finish(steer, followUp)
	if m := r.before("steer"); m.Role != llm.ToolResult || m.Text() != "done" {
		r.t.Errorf("the steer came after %+v, want the tool's result", m)
	}
	if m := r.before("follow up"); m.Text() != llamatest.Greeting {
		r.t.Errorf("the follow-up came after %+v, want the answer", m)
	}
}

// llamaRefusesAnImage sends one to a model that is not known to be text-only.
func llamaRefusesAnImage(t *testing.T, info llm.Info) {
	info.TextOnly = false
	for _, adapter := range []adapter{viaChat, viaResponses, viaMessages} {
		r := newLlamaRig(t, adapter(info))
		followUp, err := r.FollowUp(t.Context(), midturn.Input{Text: "follow up"})
		r.must(err)
		_, err = r.Prompt(t.Context(), midturn.Input{Images: []llm.Image{*providertest.Image().Image}})
		if providertest.Kind(err) != llm.Rejected || len(r.Queue()) != 1 {
			t.Fatalf("got %v, with %d inputs held", err, len(r.Queue()))
		}
		r.must(r.Resume(t.Context()))
		r.finish(followUp)
	}
}

func llamaOverflows(t *testing.T, models []llm.Model) {
	req := providertest.Hello()
	req.Messages[0].Content = llm.Text(strings.Repeat("x", 2*llamatest.ContextWindow))
	for _, model := range models {
		if _, err := providertest.Collect(t.Context(), model, req); providertest.Kind(err) != llm.Overflow {
			t.Errorf("%s: got %v", model.Info().API, err)
		}
	}
}
