package rpc_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/testkit"
)

// slowHandler holds each input that says "slow" until that gate is released.
func (r *rig) slowHandler() *rig {
	r.opts.Extensions[0].OnInput = func(ctx context.Context, _ *midturn.Session, in midturn.Input) (midturn.Decision, error) {
		if in.Text == "slow" {
			defer context.AfterFunc(ctx, func() { r.update(func() {}) })()
			r.await(func() bool { return r.open["slow"] || ctx.Err() != nil })
		}
		return midturn.Pass(), nil
	}
	return r
}

func TestCommandsTakeEffectInOrder(t *testing.T) {
	scenarios(t, map[string]func(*rig){
		"in one write": func(r *rig) {
			r.start().write(r.line("prompt", message("task")) + r.line("follow_up", message("a"), `"inputId":"a"`) + r.line("follow_up", message("b")) +
				r.line("edit_input", `"inputId":"a"`, message("a2")) + r.line("prompt", message("bare")) + r.line("get_queue"))
			r.want(r.response(6).at("data.inputs.*.text"), `["a2","b"]`)
			r.want(each(r.all("response"), "id"), "[1,2,3,4,5,6]")
			r.want(r.response(5).at("code"), `"busy"`)
		},
		"behind an abort": func(r *rig) {
			r.inTool()
			r.write(r.line("abort") + r.line("prompt", message("next")))
			r.want(r.response(r.sent).at("data.disposition"), `"started"`)
			r.want(r.request().userTexts(), "task|next")
		},
		"behind a new session": func(r *rig) {
			r.inTool()
			r.write(r.line("follow_up", message("old")) + r.line("new_session") + r.line("prompt", message("new")))
			r.want(r.response(r.sent-1).at("data.inputs.*.text"), `["old"]`)
			r.want(r.finish() == nil, "true") // the old session's run has settled
			r.want(r.finish().userTexts(), "new")
		},
		"events come before their command's response": func(r *rig) {
			r.start().ok("steer", message("s1"))
			r.want(each(r.records, "type"), `["queue_update","input_update","response"]`)
		},
		"an answer to no question gets no response": func(r *rig) {
			r.start().write(`{"type":"extension_ui_response","id":"x","confirmed":true,"name":5}` + "\n")
			r.ok("get_state")
			r.want(len(r.records), "1")
		},
	})
}

func TestSlowInputHandler(t *testing.T) {
	scenarios(t, map[string]func(*rig){
		"is not overtaken": func(r *rig) {
			r.slowHandler().inReply()
			r.write(r.line("steer", message("slow")) + r.line("steer", message("quick")) + r.line("get_queue"))
			synctest.Wait()
			r.want(len(r.all("response")), "1")
			r.release("slow")
			r.want(r.response(r.sent).at("data.inputs.*.text"), `["slow","quick"]`)
		},
		"does not hold up an abort, and starts no run after it": func(r *rig) {
			r.slowHandler().inReply()
			slow := r.post("prompt", message("slow"), asSteer)
			r.post("get_state")
			r.ok("abort")
			r.release("slow")
			r.want(r.response(slow).at("data.held"), "true")
			r.noRequest()
			r.want(r.queue(), `["slow"]`)
		},
		"gives its input back at a stop": func(r *rig) {
			r.slowHandler().inReply()
			r.ok("follow_up", message("f1"))
			slow := r.post("steer", message("slow"))
			r.post("steer", message("behind"))
			synctest.Wait()
			r.want(r.ok("abort", `"clearQueue":true`).at("inputs.*.text"), `["f1","slow","behind"]`)
			r.want(r.response(slow).at("data.state"), `"returned"`)
			r.want(r.queue(), "[]")
		},
		"does not outlast a signal": func(r *rig) {
			r.slowHandler().start()
			slow := r.post("steer", message("slow"))
			synctest.Wait()
			r.signal()
			testkit.Must(r.t, r.served())
			r.want(r.response(slow).at("success"), "false")
		},
	})
}

func TestEndOfInput(t *testing.T) {
	scenario(t, func(r *rig) {
		r.saved().inTool()
		r.write(r.line("follow_up", message("f1")) + strings.TrimSpace(r.line("get_state")))
		r.end()
		r.want(r.response(r.sent).at("data.pendingMessageCount"), "1")
		r.want(r.ended["a"], "true")
		r.want(each(r.all("agent_settled"), "aborted"), "[true]")
		r.want(r.start().queue(), `["f1"]`)
	})
}

func TestClientThatStopsReading(t *testing.T) {
	flood := func(r *rig) (*request, string) {
		req, piece := r.inReply(), strings.Repeat("word ", 1000)
		r.stall()
		for range 100 {
			req.say(piece)
		}
		synctest.Wait()
		return req, "so far" + strings.Repeat(piece, 100)
	}
	scenarios(t, map[string]func(*rig){
		"does not slow the run, and misses nothing": func(r *rig) {
			req, whole := flood(r)
			req.end()
			testkit.Must(r.t, r.app.Current().WaitIdle(r.t.Context()))
			r.unstall()
			r.event("agent_settled")
			var text strings.Builder
			for _, delta := range each(r.all("message_update"), "assistantMessageEvent.delta").list() {
				text.WriteString(delta.text())
			}
			r.want(text.String() == whole, "true")
		},
		"can still send, and abort": func(r *rig) {
			flood(r)
			for i := range 300 { // more than are read ahead
				r.post("set_session_name", field("name", fmt.Sprint(i)))
			}
			abort := r.post("abort")
			synctest.Wait()
			r.want(r.app.Current().State().Stopped, "aborted")
			r.unstall()
			r.response(abort)
			r.want(len(r.all("response")), "302")
		},
		"ends the run and the server once it is too far behind": func(r *rig) {
			flood(r)
			for range 64 + 4 { // the relay may take some before it is stuck
				r.app.Current().Notify(midturn.Notice{Text: strings.Repeat("x", 1<<20)})
				synctest.Wait()
			}
			r.want(errors.Is(r.served(), midturn.ErrTooSlow), "true")
			r.want(r.app.Current().State().Running, "false")
		},
		"does not outlast a signal": func(r *rig) {
			flood(r)
			r.signal()
			r.want(r.served(), "the client did not read the last records")
		},
		"ends the server by closing its end": func(r *rig) {
			req := r.saved().inReply()
			r.ok("follow_up", message("f1"))
			r.out.Close()
			req.say("more")
			r.want(r.served(), "io: read/write on closed pipe")
			r.want(r.start().queue(), `["f1"]`)
		},
	})
}
