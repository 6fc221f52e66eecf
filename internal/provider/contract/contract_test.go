package contract

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// service is a strict server with the adapter that talks to it.
type service struct {
	name, model string
	api         api
	adapter     adapter
	// takesThinking says that the model's own thinking is expected back.
	takesThinking bool
}

// Most of these have an address that says nothing, so their rules must be found by the model's name.
var services = []service{
	{"OpenAI Responses", "gpt-5", responsesAPI{}, viaResponses, true},
	{"Anthropic with a budget", "claude-sonnet-4-5", messagesAPI{}, viaMessages, true},
	{"Anthropic adaptive", "claude-opus-5", messagesAPI{}, viaMessages, true},
	{"Gemini", "gemini-3-pro", geminiAPI{}, viaGemini, false},
	{"OpenAI Chat", "gpt-4.1", chatAPI{}, viaChat, false},
	{"Mistral", "mistralai/Devstral-Small", chatAPI{alternates: true, ids: `^[a-zA-Z0-9]{9}$`}, viaChat, false},
	{"DeepSeek", "deepseek-v4-pro", chatAPI{reasoningField: "reasoning_content", needsReasoning: true}, viaChat, true},
	{"Kimi", "kimi-k2.6", chatAPI{reasoningField: "reasoning_content", needsReasoning: true, idFormat: "functions.work:%[2]d"}, viaChat, true},
	{"DashScope", "qwen3.6-plus", chatAPI{reasoningField: "reasoning_content", blankLaterIDs: true}, viaChat, true},
	{"vLLM", "glm-5", chatAPI{reasoningField: "reasoning"}, viaChat, true},
	{"Ollama", "qwen3", chatAPI{reasoningField: "reasoning", index: "zero"}, viaChat, true},
	{"Gemini as OpenAI", "gemini-3-flash", chatAPI{signsCalls: true, index: "none", idFormat: "-"}, viaChat, false},
	{"OpenRouter to Gemini", "google/gemini-3-pro", chatAPI{reasoningField: "reasoning", details: true}, viaChat, true},
	{"OpenRouter to Claude", "anthropic/claude-sonnet-5", chatAPI{reasoningField: "reasoning", details: true, ids: `^[\w-]+$`}, viaChat, true},
}

var (
	twoCalls = reply{thinking: "a plan", text: "On it.", calls: []string{`{"command":"first"}`, `{"command":"second"}`}}
	oneCall  = reply{thinking: "a step", calls: []string{`{"command":"third"}`}}
	final    = reply{thinking: "all set", text: "Finished."}
	// afterCalls is the conversation once twoCalls has its results.
	afterCalls = []string{"user: task", "assistant: On it.", "call", "call", "result", "result"}
)

func then(before []string, more ...string) []string { return slices.Concat(before, more) }

func (s service) start(t *testing.T) (*server, llm.Model) {
	server := newServer(t, s.api, s.model)
	return server, s.adapter(server.info())
}

func forEachService(t *testing.T, test func(*testing.T, service)) {
	for _, s := range services {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			test(t, s)
		})
	}
}

// busyInTools starts a run, and leaves it in the calls of twoCalls.
func busyInTools(t *testing.T, server *server, model llm.Model) *rig {
	r := newRig(t, model, "work")
	r.send("", "task")
	server.next("user: task").answer(twoCalls)
	r.inTools(2)
	return r
}

func TestSteerAfterToolResults(t *testing.T) {
	forEachService(t, func(t *testing.T, s service) {
		server, model := s.start(t)
		r := busyInTools(t, server, model)
		r.send(midturn.AsSteer, "steer")
		r.send(midturn.AsFollowUp, "follow up")
		r.finishTools(3)

		steered := then(afterCalls, "user: steer")
		req := server.next(steered...)
		if got := req.texts("call"); !slices.Equal(got, twoCalls.calls) {
			t.Errorf("the calls came back as %q", got)
		}
		if got := req.texts("thinking"); s.takesThinking && !slices.Equal(got, []string{twoCalls.thinking}) {
			t.Errorf("the thinking came back as %q", got)
		}
		req.answer(oneCall)
		server.next(then(steered, "call", "result")...).answer(final)
		server.next(then(steered, "call", "result", "assistant: Finished.", "user: follow up")...).answer(final)

		want := llm.Usage{Input: 40, Output: 7, CacheRead: 60, Cost: llm.Cost{Input: 40, Output: 7, CacheRead: 6}}
		if last := r.settle(); last.Text() != final.text || last.Usage != want {
			t.Errorf("the answer is %q with %+v, want %q with %+v", last.Text(), last.Usage, final.text, want)
		}
	})
}

func TestSeveralSteersInOneRequest(t *testing.T) {
	forEachService(t, func(t *testing.T, s service) {
		server, model := s.start(t)
		r := busyInTools(t, server, model)
		r.must(r.SetSteeringMode(t.Context(), midturn.All))
		r.send(midturn.AsSteer, "one")
		r.send(midturn.AsSteer, "", llm.Image{MIMEType: "image/png", Data: []byte("picture")})
		r.send(midturn.AsSteer, "three")
		r.finishTools(2)
		server.next(then(afterCalls, "user: one", "user: <image>", "user: three")...).answer(final)
		r.settle()
	})
}

func TestSteerAfterAnImageAndAnEmptyResult(t *testing.T) {
	forEachService(t, func(t *testing.T, s service) {
		server, model := s.start(t)
		r := busyInTools(t, server, model)
		r.send(midturn.AsSteer, "steer")
		r.finished <- tool.Result{Content: []llm.Block{{Type: llm.ImageBlock, Image: &llm.Image{MIMEType: "image/png", Data: []byte("picture")}}}}
		r.finished <- tool.Text("")

		want := then(afterCalls, "user: (From the result of work:)", "user: <image>", "user: steer")
		if s.api == (messagesAPI{}) { // the only one whose results hold images
			want = then(afterCalls, "user: steer")
		}
		server.next(want...).answer(final)
		r.settle()
	})
}

// holdAt starts a run, and returns when the session has taken in twoCalls up to a place.
func holdAt(t *testing.T, s service, p place) (*server, *rig) {
	block := map[place]llm.BlockType{inThinking: llm.ThinkingBlock, inSignature: llm.ThinkingBlock, inText: llm.TextBlock, inArguments: llm.CallBlock}[p]
	reached := make(chan struct{})
	signal := sync.OnceFunc(func() { close(reached) })
	server, model := s.start(t)
	r := newRig(t, tap{model, func(_ context.Context, c llm.Chunk) {
		if c.Type == block && c.Text != "" && (p != inSignature || strings.HasSuffix(twoCalls.thinking, c.Text)) {
			signal()
		}
	}}, "work")
	r.send("", "task")
	server.next("user: task").hold(twoCalls, p)
	r.await("the reply", reached)
	return server, r
}

// finishAfter checks the next request, and that the conversation can go on from it through a call.
func finishAfter(server *server, r *rig, want ...string) {
	r.t.Helper()
	server.next(want...).answer(oneCall)
	r.inTools(1)
	r.finishTools(1)
	server.next(then(want, "call", "result")...).answer(final)
	r.settle()
	if len(r.started) > 0 {
		r.t.Error("a call ran that should not have")
	}
}

func TestAbortInAReply(t *testing.T) {
	for _, p := range []place{inThinking, inSignature, inText, inArguments} {
		t.Run(string(p), func(t *testing.T) {
			forEachService(t, func(t *testing.T, s service) {
				server, r := holdAt(t, s, p)
				r.must(r.Abort(t.Context()))
				r.send("", "again")
				finishAfter(server, r, "user: task", "note", "user: again")
			})
		})
	}
}

func TestInterruptInAReply(t *testing.T) {
	kept := map[place][]string{inThinking: nil, inSignature: nil, inText: {"assistant: On "}, inArguments: {"assistant: On it.", "note"}}
	for p, text := range kept {
		t.Run(string(p), func(t *testing.T) {
			forEachService(t, func(t *testing.T, s service) {
				server, r := holdAt(t, s, p)
				r.send(midturn.AsInterrupt, "wait")
				finishAfter(server, r, slices.Concat([]string{"user: task"}, text, []string{"user: wait"})...)
			})
		})
	}
}

func TestAHistoryWithNotesOnlyGrowsAtItsEnd(t *testing.T) {
	forEachService(t, func(t *testing.T, s service) {
		server, model := s.start(t)
		inCall := make(chan struct{}, 1)
		r := newRig(t, tap{model, func(_ context.Context, c llm.Chunk) {
			if c.Type == llm.CallBlock && len(inCall) == 0 {
				inCall <- struct{}{}
			}
		}}, "work")
		r.send("", "task")
		req := server.next("user: task")
		r.must(r.Abort(t.Context()))
		r.send("", "another")
		req = server.after(req, "note", "user: another")

		req.hold(twoCalls, beforeEnd)
		r.await("a call to stream", inCall)
		r.send(midturn.AsNow, "how far")
		req = server.after(req, "assistant: On it.", "note", "user: how far")

		req.answer(oneCall)
		r.inTools(1)
		_, err := r.Send(t.Context(), midturn.Input{Text: "lint failed", Behavior: midturn.AsSteer, FromAgent: true})
		r.must(err)
		r.finishTools(1)
		req = server.after(req, "call", "result", "note", "user: lint failed")

		r.crash(s.adapter(server.info()))
		r.must(r.Resume(t.Context()))
		server.after(req).answer(final)
		r.settle()
	})
}

func TestAbortInATool(t *testing.T) {
	forEachService(t, func(t *testing.T, s service) {
		server, model := s.start(t)
		r := busyInTools(t, server, model)
		r.must(r.Abort(t.Context()))
		r.send("", "again")
		finishAfter(server, r, then(afterCalls, "user: again")...)
	})
}

func TestInterruptInATool(t *testing.T) {
	forEachService(t, func(t *testing.T, s service) {
		server, model := s.start(t)
		r := busyInTools(t, server, model)
		r.send(midturn.AsInterrupt, "wait")
		finishAfter(server, r, then(afterCalls, "user: wait")...)
	})
}

func TestResumedCrash(t *testing.T) {
	forEachService(t, func(t *testing.T, s service) {
		server, model := s.start(t)
		r := busyInTools(t, server, model)
		r.finishTools(2)
		server.next(afterCalls...).answer(oneCall)
		r.inTools(1)
		r.send(midturn.AsSteer, "steer")
		r.crash(s.adapter(server.info()))
		r.must(r.Resume(t.Context()))
		finishAfter(server, r, then(afterCalls, "call", "result", "user: steer")...)
	})
}

func TestCutStream(t *testing.T) {
	for _, p := range []place{inText, inArguments, beforeEnd} {
		t.Run(string(p), func(t *testing.T) {
			forEachService(t, func(t *testing.T, s service) {
				server, model := s.start(t)
				r := newRig(t, model, "work")
				r.send("", "task")
				req := server.next("user: task")
				req.hold(twoCalls, p)
				r.send(midturn.AsSteer, "steer")
				req.cut()
				finishAfter(server, r, "user: task", "user: steer")
			})
		})
	}
}

func TestArgumentsCutOffByTheTokenLimit(t *testing.T) {
	forEachService(t, func(t *testing.T, s service) {
		if s.api == (geminiAPI{}) {
			t.Skip("its calls come whole")
		}
		server, model := s.start(t)
		r := newRig(t, model, "work")
		r.send("", "task")
		cutOff := oneCall
		cutOff.atLimit = true
		server.next("user: task").answer(cutOff)
		finishAfter(server, r, "user: task", "call", "result")
	})
}

func TestReplyOfThinkingAlone(t *testing.T) {
	forEachService(t, func(t *testing.T, s service) {
		server, model := s.start(t)
		r := newRig(t, model, "work")
		r.send("", "task")
		req := server.next("user: task")
		r.send(midturn.AsFollowUp, "well?")
		req.answer(reply{thinking: "nothing to say", text: "\n\n"})
		finishAfter(server, r, "user: task", "user: well?")
	})
}

// The model changes in a turn's calls, with a steer and a follow-up waiting, and then changes back.
func TestChangeOfProvider(t *testing.T) {
	for _, to := range services {
		t.Run(fmt.Sprint("to ", to.name, " from"), func(t *testing.T) {
			forEachService(t, func(t *testing.T, from service) {
				first, firstModel := from.start(t)
				second := newServer(t, to.api, to.model+"-other")
				r := busyInTools(t, first, firstModel)
				r.send(midturn.AsSteer, "steer")
				r.send(midturn.AsFollowUp, "follow up")
				r.must(r.SetModel(t.Context(), to.adapter(second.info())))
				r.finishTools(2)

				steered := then(afterCalls, "user: steer")
				req := second.next(steered...)
				if got := req.texts("thinking"); len(got) > 0 {
					t.Errorf("another model was sent the thinking %q", got)
				}
				req.answer(oneCall)
				r.inTools(1)
				r.must(r.SetModel(t.Context(), firstModel))
				r.finishTools(1)
				first.next(then(steered, "call", "result")...).answer(final)
				first.next(then(steered, "call", "result", "assistant: Finished.", "user: follow up")...).answer(final)
				r.settle()
			})
		})
	}
}
