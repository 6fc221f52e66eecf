package rpc_test

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/midturn/midturn/llm"
)

const (
	allow    = `"allow":true`
	waitingA = aboutA + `,"state":"waiting","ask":{"kind":"approval","title":"a"}`
	denied   = "not run: the call was denied. Do not try to do the same in another way."
)

// asking starts a run whose one call waits, and returns its dialog.
func (r *rig) asking(c llm.Call) value {
	r.t.Helper()
	r.opts.Ask, r.opts.Tools = []string{"bash"}, []string{"ask_user"}
	r.start().ok("prompt", message("task"))
	r.request().end(c)
	return r.event("extension_ui_request")
}

func askUser(fields ...string) llm.Call {
	return call("ask_user", "{"+strings.Join(append(fields, `"question":"Which?"`), ",")+"}")
}

func (r *rig) respond(dialog value, fields string) {
	r.t.Helper()
	r.write(`{"type":"extension_ui_response","id":` + dialog.at("id").String() + "," + fields + "}\n")
}

// result finishes the run, and returns what the model was told of its first call.
func (r *rig) result() string {
	m := r.finish().Messages[2]
	if m.IsError {
		return "error: " + textOf(m)
	}
	return textOf(m)
}

// stillWaits checks that the call "a" asks, and has not run.
func (r *rig) stillWaits() {
	r.t.Helper()
	r.noRequest()
	r.want(r.ok("get_calls"), `{"calls":[{`+waitingA+`}]}`)
	r.want(r.ok("get_state").at("midturn.waiting"), "true")
	r.want(r.started["a"], "0")
}

func (r *rig) runsOnce() {
	r.t.Helper()
	r.release("a")
	r.want(r.result(), "done")
	r.want(r.started["a"], "1")
}

func TestAnswerCall(t *testing.T) {
	scenarios(t, map[string]func(*rig){
		"only an answer lets the call run": func(r *rig) {
			r.asking(gated("a"))
			r.want(r.all("call_update")[0], `{"type":"call_update",`+waitingA+"}\n")
			r.refused("busy", "prompt", message("yes"))
			r.ok("steer", message("yes"))
			r.ok("resume")
			r.stillWaits()
			r.want(r.ok("answer_call", callA, allow), "{}")
			r.runsOnce()
			r.want(each(r.all("call_update"), "state"), `["waiting","running","done"]`)
			r.want(len(r.all("tool_execution_end")), "1")
		},
		"the first answer wins, also after a crash": func(r *rig) {
			r.saved().asking(gated("a"))
			r.ok("answer_call", callA, `"allow":false,"reason":"Friday"`)
			r.want(r.result(), "error: "+denied+" The reason given: Friday")
			r.crash("")
			r.want(r.ok("answer_call", callA, `"allow":false,"reason":"Friday"`), `{"duplicate":true}`)
			r.refused("conflict", "answer_call", callA, allow)
			r.want(r.started["a"], "0")
		},
		"a result of blocks": func(r *rig) {
			r.asking(askUser())
			r.ok("answer_call", callA, `"content":[{"type":"text","text":"this"},`+pixel+`],"isError":true`)
			r.want(r.result(), "error: this<image>")
		},
		"an empty result": func(r *rig) {
			r.asking(askUser())
			r.ok("answer_call", callA, `"content":""`)
			r.want(r.result(), "")
		},
		"refusals of an approval": func(r *rig) {
			r.asking(gated("a"))
			r.refused("invalid", "answer_call", allow)
			for _, answer := range []string{`"reason":"no"`, `"allow":null`, `"allow":"false"`, `"content":"yes"`, allow + `,"content":"yes"`} {
				r.refused("invalid", "answer_call", callA, answer)
			}
			r.refused("not_open", "answer_call", `"toolCallId":"none"`, allow)
			r.stillWaits()
			r.ok("abort")
			r.refused("not_open", "answer_call", callA, allow)
			r.want(r.started["a"], "0")
		},
		"refusals of a result": func(r *rig) {
			r.asking(askUser())
			for _, answer := range []string{allow, `"content":7`, `"content":null`, `"content":[null]`, `"content":[{"type":"text"}]`,
				`"content":[{"type":"toolCall","id":"x","name":"bash"}]`, `"content":[{"type":"image","mimeType":"image/png","data":"?"}]`} {
				r.refused("invalid", "answer_call", callA, answer)
			}
			r.want(r.ok("get_calls").at("calls.*.state"), `["waiting"]`)
		},
		"a call that asks nothing": func(r *rig) {
			r.inTool()
			r.refused("not_open", "answer_call", callA, `"content":"done"`)
		},
	})
}

func TestDialogs(t *testing.T) {
	const closed = "error: The user closed the question without an answer."
	confirm := ` method="confirm" title="Allow bash?" message="a"`
	choose := ` method="select" title="Which?" options=["x", "y"]`
	for name, c := range map[string]struct {
		call                     llm.Call
		dialog, response, result string
	}{
		"confirmed":            {gated("a"), confirm, `"confirmed":true`, "done"},
		"not confirmed":        {gated("a"), confirm, `"confirmed":false`, "error: " + denied},
		"confirm is cancelled": {gated("a"), confirm, `"confirmed":true,"cancelled":true`, "error: " + denied},
		"select":               {askUser(`"options":["x","y"]`), choose, `"value":"y"`, "y"},
		"select is cancelled":  {askUser(`"options":["x","y"]`), choose, `"cancelled":true`, closed},
		"input":                {askUser(), ` method="input" title="Which?"`, `"value":"mine"`, "mine"},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(r *rig) {
				r.release("a")
				dialog := r.asking(c.call)
				r.want(fields(dialog, "method title message options"), c.dialog)
				r.respond(dialog, c.response)
				r.want(r.result(), c.result)
				r.want([]int{len(r.all("response")), len(r.all("extension_ui_request"))}, "[1 1]")
			})
		})
	}
	scenarios(t, map[string]func(*rig){
		"one is sent again on start, and not for becoming a job": func(r *rig) {
			first := r.saved().asking(gated("a"))
			r.crash("")
			r.want(r.event("call_update"), `{"type":"call_update",`+waitingA+"}\n")
			r.want(r.event("extension_ui_request"), first.String())
			r.stillWaits()
			r.ok("background")
			r.request().say("meanwhile").end()
			r.release("a")
			r.respond(first, `"confirmed":true`)
			r.want(r.finish().told(), "task|(call_1_0: done)")
			r.want(len(r.all("extension_ui_request")), "1")
		},
		"a response that comes second is told so": func(r *rig) {
			dialog := r.asking(gated("a"))
			r.ok("answer_call", callA, `"allow":false`)
			r.respond(dialog, `"confirmed":true`)
			r.want(strings.Contains(r.event("extension_ui_request").at("message").text(), "the first one counts"), "true")
			r.want(r.started["a"], "0")
		},
		"a malformed response settles nothing": func(r *rig) {
			r.respond(r.asking(gated("a")), `"confirmed":"yes"`)
			r.stillWaits()
		},
		"a late response misses a call of the same id in another session": func(r *rig) {
			late := r.saved().asking(gated("a"))
			r.ok("new_session")
			r.update(func() { r.requests, r.taken = nil, 0 }) // so that the model repeats its ids
			r.ok("prompt", message("task"))
			r.request().end(gated("a"))
			r.event("extension_ui_request")
			r.respond(late, `"confirmed":true`)
			r.want(strings.Contains(r.event("extension_ui_request").at("message").text(), "another session"), "true")
			r.stillWaits()
		},
	})
}

func TestAsksStayWithTheirSession(t *testing.T) {
	comeBack := func(r *rig) {
		r.t.Helper()
		r.want(r.ok("get_calls"), `{"calls":[]}`)
		r.want(r.ok("get_state").at("isStreaming"), "false")
		r.refused("not_open", "answer_call", callA, allow)
		r.seen = len(r.records)
		r.prompt("elsewhere")
		r.ok("switch_session", field("sessionPath", r.target.Ref))
		dialog := r.event("extension_ui_request")
		r.stillWaits()
		r.respond(dialog, `"confirmed":true`)
		r.runsOnce()
	}
	scenarios(t, map[string]func(*rig){
		"new_session": func(r *rig) {
			r.saved().asking(gated("a"))
			r.ok("new_session")
			comeBack(r)
		},
		"fork": func(r *rig) {
			r.saved().asking(gated("a"))
			r.ok("fork", r.forkPoint("task"))
			comeBack(r)
		},
		"clone": func(r *rig) {
			r.saved().asking(gated("a"))
			r.ok("clone")
			comeBack(r)
		},
		"a clone does not have the ask of a job": func(r *rig) {
			r.saved().asking(gated("a"))
			r.ok("background")
			r.request().say("meanwhile").end()
			synctest.Wait()
			r.ok("clone")
			r.refused("not_open", "answer_call", callA, allow)
			r.seen = len(r.records)
			r.want(r.prompt("next").told(), "task|(call_1_0: "+stayed+")|next")
			r.ok("switch_session", field("sessionPath", r.target.Ref))
			r.want(r.ok("get_calls").at("calls.*.state"), `["waiting"]`)
		},
		"a switch to the same session": func(r *rig) {
			r.saved().asking(gated("a"))
			r.ok("switch_session", field("sessionPath", r.target.Ref))
			r.stillWaits()
		},
		"the end of input": func(r *rig) {
			r.saved().asking(gated("a"))
			r.end()
			r.start().stillWaits()
			r.ok("answer_call", callA, allow)
			r.runsOnce()
		},
	})
}

func TestADialogHasNothingInvisible(t *testing.T) {
	scenarios(t, map[string]func(*rig){
		"an approval": func(r *rig) {
			r.want(r.asking(gated("a\u202eb\r")).at("message").text(), "a<U+202E>b^M")
			r.want(r.ok("get_calls").at("calls").list()[0].at("args.command").text(), "a\u202eb\r")
		},
		"a question": func(r *rig) {
			dialog := r.asking(askUser(`"options":["red","r\u200bed"]`))
			r.want(dialog.at("options").list()[1].text(), "r<U+200B>ed")
			r.respond(dialog, `"value":"r<U+200B>ed"`)
			r.want(r.result(), "r\u200bed")
		},
	})
}
