package rpc_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/llm"
)

func scenarios(t *testing.T, cases map[string]func(*rig)) {
	for name, play := range cases {
		t.Run(name, func(t *testing.T) { scenario(t, play) })
	}
}

func (r *rig) queue() value { return r.ok("get_queue").at("inputs.*.text") }

func (r *rig) states(id string) value {
	return each(slices.DeleteFunc(r.all("input_update"), func(v value) bool { return v.at("inputId").text() != id }), "state")
}

func TestEndingARunLosesNoInput(t *testing.T) {
	scenarios(t, map[string]func(*rig){
		"abort in a tool takes nothing": func(r *rig) {
			r.inTool()
			r.oneOfEach()
			r.ok("abort")
			r.want(r.queue(), `["s1","f1"]`)
		},
		"stop hands both queues back": func(r *rig) {
			r.inTool()
			r.oneOfEach()
			r.want(fields(r.ok("abort", `"clearQueue":true`), "steering followUp"), ` steering=["s1"] followUp=["f1"]`)
			r.want(r.ended["a"], "true")
			r.event("agent_settled")
			r.want(r.prompt("next").userTexts(), "task|next")
		},
		"a failed request holds the queue": func(r *rig) {
			req := r.inReply()
			r.ok("follow_up", message("f1"))
			r.ok("follow_up", message("f2"))
			req.fail(llm.Auth)
			r.want(r.event("agent_settled").at("reason"), `"error"`)
			r.noRequest()
			r.want(r.ok("get_state").at("midturn"), `{"protocol":1,"stopped":"error"}`)
			r.ok("resume")
			r.want(r.finish().userTexts(), "task|f1|f2")
			r.want(len(r.requests), "4")
		},
		"abort_retry holds the queue, and does nothing else": func(r *rig) {
			req := r.inReply()
			r.ok("abort_retry")
			r.want(r.ok("get_state").at("isStreaming"), "true")
			req.fail(llm.Transient)
			r.event("auto_retry_start")
			r.ok("follow_up", message("f1"))
			r.ok("abort_retry")
			r.want(each(r.all("auto_retry_end"), "success"), "[false]")
			r.noRequest()
			r.want(r.queue(), `["f1"]`)
		},
		"pause lets the tool finish": func(r *rig) {
			r.inTool()
			r.ok("steer", message("s1"))
			r.ok("pause")
			r.release("a")
			r.want(r.event("tool_execution_end").at("isError"), "false")
			r.want(r.event("agent_settled").at("reason"), `"paused"`)
			r.noRequest()
			r.ok("resume")
			r.want(r.request().userTexts(), "task|s1")
		},
		"interrupt cuts a tool short": func(r *rig) {
			r.inTool()
			r.oneOfEach()
			r.ok("prompt", message("now"), asInterrupt)
			req := r.request()
			r.want(req.userTexts(), "task|s1|now")
			r.want(r.ended["a"], "true")
			req.say("ok").end()
			r.want(r.finish().userTexts(), "task|s1|now|f1")
		},
		"interrupt keeps what was said": func(r *rig) {
			r.inReply()
			r.ok("prompt", message("now"), asInterrupt)
			r.want(outline(r.request()), `user:"task" | assistant:"so far" | user:"now"`)
		},
		"the queue survives a crash": func(r *rig) {
			r.saved().inTool()
			r.ok("steer", message("s1"), `"images":[`+pixel+`]`)
			r.ok("follow_up", message("f1"))
			r.want(r.crash("").ok("get_state").at("midturn.stopped"), `"crashed"`)
			r.noRequest()
			r.ok("resume")
			r.want(r.finish().userTexts(), "task|s1<image>|f1")
			r.want(r.started["a"], "1")
		},
		"a torn last line loses nothing before it": func(r *rig) {
			r.saved().inReply()
			r.ok("follow_up", message("f1"))
			r.crash(`{"type":"message","id":"to`).ok("follow_up", message("f2"))
			r.want(r.crash("").queue(), `["f1","f2"]`)
		},
		"input during a compaction is delivered after it": func(r *rig) {
			r.agentFile("settings.json", `{"compaction":{"keepRecentTokens":1}}`)
			r.start().prompt("one", "two", "three")
			id := r.post("compact", field("customInstructions", "keep the numbers"))
			req := r.request()
			r.want(strings.Contains(req.System+req.userTexts(), "keep the numbers"), "true")
			r.want(r.ok("prompt", message("s1"), asSteer).at("disposition"), `"queued"`)
			req.say("a summary").end()
			r.want(r.response(id).at("data.summary"), `"a summary"`)
			r.want(strings.Count(r.finish().userTexts(), "s1"), "1")
		},
	})
}

func TestInputsHaveAnIdentity(t *testing.T) {
	scenarios(t, map[string]func(*rig){
		"equal texts stay apart": func(r *rig) {
			r.start().ok("follow_up", message("continue"))
			r.ok("prompt", message("continue"))
			r.request()
			r.want(r.queue(), `["continue"]`)
		},
		"an input comes back whole": func(r *rig) {
			r.inReply()
			r.ok("follow_up", message("stays"))
			r.ok("steer", message("look"), `"images":[`+pixel+`],"inputId":"k","source":"chat","meta":{"row":7}`)
			r.want(r.ok("clear_queue", `"queue":"steering"`).at("inputs"),
				`[{"inputId":"k","state":"returned","behavior":"steer","text":"look","images":[{"type":"image","data":"iVBORw0KGgo=","mimeType":"image/png"}],"source":"chat","meta":{"row":7}}]`)
			r.want(r.queue(), `["stays"]`)
		},
		"each has a receipt": func(r *rig) {
			req := r.inReply()
			kept, dropped := r.ok("steer", message("same")).at("inputId").text(), r.ok("steer", message("same")).at("inputId").text()
			r.want(r.ok("remove_input", field("inputId", dropped)).at("inputs.*.text"), `["same"]`)
			req.end()
			r.want(r.finish().userTexts(), "task|same")
			r.want(fmt.Sprint(r.states(kept), r.states(dropped)), `["queued","delivered"] ["queued","returned"]`)
			r.want(each(r.all("message_end"), "message.inputId").at("1").text(), kept)
			r.refused("not_queued", "remove_input", field("inputId", kept))
			r.want(r.ok("steer", message("late")).at("held"), "true")
		},
		"a resend counts once": func(r *rig) {
			req := r.saved().inReply()
			r.ok("steer", message("s1"), `"inputId":"k"`)
			r.want(r.ok("steer", message("s1"), `"inputId":"k"`).at("duplicate"), "true")
			r.refused("conflict", "steer", message("other"), `"inputId":"k"`)
			req.end()
			r.want(r.finish().userTexts(), "task|s1")
			r.want(r.crash("").ok("steer", message("s1"), `"inputId":"k"`).at("state"), `"delivered"`)
			r.want(r.queue(), "[]")
		},
		"a returned one is found, and not sent again": func(r *rig) {
			r.saved().inReply()
			r.ok("steer", message("s1"), `"inputId":"k"`)
			r.ok("abort", `"clearQueue":true`)
			r.want(fields(r.crash("").ok("get_input", `"inputId":"k"`).at("inputs.0"), "state text"), ` state="returned" text="s1"`)
			r.refused("conflict", "steer", message("s1"), `"inputId":"k"`)
			r.want(r.ok("get_input", `"inputId":"other"`), `{"inputs":[]}`)
		},
		"a reply names what it answers": func(r *rig) {
			r.start().ok("prompt", message("task"), `"inputId":"t"`)
			req := r.request()
			r.ok("steer", message("s1"), `"inputId":"s"`)
			r.ok("follow_up", message("f1"), `"inputId":"f"`)
			req.end(gated("true"))
			r.finish()
			r.want(r.ok("get_messages").at("messages.*.inReplyTo"), `[["t","s"],["f"]]`)
		},
		"a new one does not overtake": func(r *rig) {
			r.inReply()
			r.ok("follow_up", message("f1"))
			r.ok("abort")
			r.event("agent_settled")
			r.ok("prompt", message("f2"), asFollowUp)
			r.want(r.finish().userTexts(), "task|f1|f2")
		},
		"a queued one is edited, moved and promoted": func(r *rig) {
			req := r.inReply()
			for _, name := range []string{"a", "b", "c"} {
				r.ok("follow_up", message(name), field("inputId", name))
			}
			r.ok("edit_input", `"inputId":"a"`, message("a2"))
			r.ok("edit_input", `"inputId":"b","before":"a"`)
			r.ok("edit_input", `"inputId":"c","behavior":"steer","images":[`+pixel+`]`)
			r.want(r.queue(), `["c","b","a2"]`)
			req.end()
			r.want(r.finish().userTexts(), "task|c<image>|b|a2")
		},
	})
}

func TestBadInputIsRefused(t *testing.T) {
	scenarios(t, map[string]func(*rig){
		"wrong values": func(r *rig) {
			r.inReply()
			const depth = 9999 // a record can hold it, and the session's entry cannot
			for _, bad := range []struct{ command, fields, says string }{
				{"prompt", `"message":"x","streamingBehavior":"later"`, `"later"`},
				{"set_steering_mode", `"mode":"some"`, `"some"`},
				{"steer", `"message":" "`, "empty"},
				{"follow_up", `"message":5`, `"message" must be a string`},
				{"steer", `"images":[{"mimeType":"image/png","data":"data:,x"}]`, "base64"},
				{"steer", `"message":"x","meta":` + strings.Repeat("[", depth) + strings.Repeat("]", depth), "levels deep"},
				{"clear_queue", `"queue":"both"`, `"both"`},
				{"edit_input", `"message":"x"`, `"inputId"`},
				{"bash", `"cmd":"ls"`, `"command"`},
				{"set_auto_retry", `"on":true`, `"enabled"`},
				{"set_thinking_level", `"level":"huge"`, `"huge"`},
				{"set_model", `"provider":"test"`, `"modelId"`},
				{"set_session_name", `"name":" "`, "empty"},
				{"switch_session", `"path":"x"`, `"sessionPath"`},
				{"fork", `"entryId":"nope"`, `"nope"`},
				{"get_entries", `"since":"nope"`, "Entry not found: nope"},
				{"export_html", `"outputPath":"x"`, "export_html is not supported"},
			} {
				if got := r.refused("invalid", bad.command, bad.fields); !strings.Contains(got, bad.says) {
					r.t.Errorf("%s: %q does not say %s", bad.command, got, bad.says)
				}
			}
			r.refused("busy", "prompt", message("x"))
			r.want(fields(r.ok("get_state"), "isStreaming pendingMessageCount"), " isStreaming=true pendingMessageCount=0")
		},
		"a full queue": func(r *rig) {
			r.opts.Limits.Inputs = 2
			r.inReply()
			r.oneOfEach()
			r.refused("queue_full", "steer", message("s2"))
			r.want(r.queue(), `["s1","f1"]`)
		},
		"a record past the limit": func(r *rig) {
			r.start().refused("too_large", "steer", `"message":"`+strings.Repeat("x", wire.MaxRecord)+`"`)
			r.want(r.queue(), "[]")
		},
	})
}
