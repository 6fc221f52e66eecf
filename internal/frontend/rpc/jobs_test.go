package rpc_test

import (
	"regexp"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/llm"
)

const (
	now = `"streamingBehavior":"now"`
	// callA names the call of inTool, and aboutA begins its description.
	callA  = `"toolCallId":"call_1_0"`
	aboutA = callA + `,"toolName":"bash","args":{"command":"a"}`

	stopped = "done\nCut short: the user stopped the run. The call may have done some or all of its work."
	stayed  = "The job stayed in the session that this one was copied from: outcome unknown."
)

var notice = regexp.MustCompile(`(?s)<job-notice-\w+>\nThe job (\S+) .*?\n\n(.*?)\n</job-notice-\w+>`)

// told is userTexts with each notice as "(id: outcome)".
func (q *request) told() string { return notice.ReplaceAllString(q.userTexts(), "($1: $2)") }

// withJob makes a job of the gated call "a" by an input, which is answered.
func (r *rig) withJob() {
	r.t.Helper()
	r.inTool()
	r.ok("prompt", message("how far?"), now)
	r.request().say("half way").end()
	synctest.Wait()
}

// withDetachedJob is withJob, and then the run settles without the job.
func (r *rig) withDetachedJob() {
	r.t.Helper()
	r.withJob()
	r.want(r.ok("background", callA, `"detach":true`), `{"calls":[{`+aboutA+`,"state":"running","background":true,"detached":true}]}`)
	r.event("agent_settled")
}

func TestJobs(t *testing.T) {
	scenarios(t, map[string]func(*rig){
		"now is heard, and the call goes on": func(r *rig) {
			r.inTool()
			r.want(r.ok("get_calls"), `{"calls":[{`+aboutA+`,"state":"running"}]}`)
			r.ok("follow_up", message("then commit"))
			r.ok("prompt", message("how far?"), now)
			req := r.request()
			r.want(req.told(), "task|how far?")
			r.want(r.event("call_update"), `{"type":"call_update",`+aboutA+`,"state":"running","background":true}`+"\n")
			r.want(r.event("tool_execution_end").at("isError"), "false")
			req.say("half way").end()
			r.noRequest()
			r.want(r.ok("get_state").at("isStreaming"), "true")
			r.want(r.ok("get_calls"), `{"calls":[{`+aboutA+`,"state":"running","background":true}]}`)

			r.release("a")
			r.want(fields(r.event("call_update"), "state result.content.0.text isError"), ` state="done" result.content.0.text="done" isError=false`)
			r.want(fields(r.event("message_end").at("message"), "role customType"), ` role="custom" customType="midturn.job"`)
			r.want(r.finish().told(), "task|how far?|(call_1_0: done)|then commit")
			r.want([]int{r.started["a"], len(r.all("tool_execution_end")), len(r.all("call_update")), len(r.all("agent_settled"))}, "[1 1 2 1]")
			r.want(r.ok("get_calls"), `{"calls":[]}`)
		},
		"an edit makes a queued input now": func(r *rig) {
			r.inTool()
			r.oneOfEach()
			r.ok("follow_up", message("urgent"), `"inputId":"u"`)
			r.ok("edit_input", `"inputId":"u"`, `"behavior":"now"`)
			r.want(r.request().told(), "task|s1|urgent")
			r.want(r.ok("get_calls").at("calls.*.background"), "[true]")
		},
		"background takes one call, or all": func(r *rig) {
			r.start().ok("prompt", message("task"))
			r.request().end(gated("a"), gated("b"), gated("c"))
			r.awaitCall("c")
			r.want(r.ok("background", callA).at("calls.*.args.command"), `["a"]`)
			r.noRequest()
			r.want(r.ok("background").at("calls.*.args.command"), `["b","c"]`)
			r.want(r.request().told(), "task")
			r.want(r.ok("background"), `{"calls":[]}`)
		},
		"cancel_call ends one call, and the run goes on": func(r *rig) {
			r.inTool()
			r.ok("cancel_call", callA)
			r.want(r.ended["a"], "true")
			r.want(r.event("tool_execution_end").at("isError"), "true")
			r.want(strings.Contains(r.finish().Messages[2].Text(), "the user cancelled this call"), "true")
			r.want(r.all("call_update"), "[]")
		},
		"cancel_call ends a job with a notice": func(r *rig) {
			r.withJob()
			r.ok("cancel_call", callA)
			r.want(r.ok("get_calls"), `{"calls":[]}`)
			r.want(r.finish().told(), "task|how far?|(call_1_0: "+strings.Replace(stopped, "stopped the run", "cancelled this call", 1)+")")
		},
		"abort kills a job, and the next request says so": func(r *rig) {
			r.withJob()
			r.ok("abort")
			r.want(r.ended["a"], "true")
			r.event("agent_settled")
			r.noRequest()
			r.want(r.prompt("next").told(), "task|how far?|(call_1_0: "+stopped+")|next")
		},
		"a detached job outlives an abort, and causes no request": func(r *rig) {
			r.withDetachedJob()
			r.ok("abort")
			r.release("a")
			r.noRequest()
			r.want(r.prompt("next").told(), "task|how far?|(call_1_0: done)|next")
		},
		"refusals": func(r *rig) {
			r.inTool()
			r.refused("invalid", "cancel_call")
			r.refused("invalid", "aside")
			r.refused("invalid", "aside", message(" "))
			r.refused("invalid", "background", `"detach":"yes"`)
			r.release("a")
			r.finish()
			for _, id := range []string{callA, `"toolCallId":"none"`} {
				r.refused("not_open", "background", id)
				r.refused("not_open", "cancel_call", id)
			}
		},
		"past the limit, now waits like a steer": func(r *rig) {
			r.start().ok("prompt", message("task"))
			var many []llm.Call
			for range 32 {
				many = append(many, gated("a"))
			}
			r.request().end(many...)
			r.awaitCall("a")
			r.want(len(r.ok("background").at("calls").list()), "32")
			r.request().end(gated("b"))
			r.awaitCall("b")
			r.refused("too_many_jobs", "background")
			r.ok("prompt", message("how far?"), now)
			r.release("b")
			r.want(r.request().Messages[35].Text(), "done")
		},
	})
}

func TestSideQuestions(t *testing.T) {
	scenarios(t, map[string]func(*rig){
		"it holds up no command, and leaves only its usage": func(r *rig) {
			r.saved().inTool()
			before := r.ok("get_messages").String()
			id := r.post("aside", message("why?"))
			req := r.request()
			r.want(r.ok("get_state").at("isStreaming"), "true")
			req.say("because").end(gated("b"))
			answer := r.response(id).at("data")
			r.want(fields(answer, "text")+fields(answer.at("usage"), "input output"), ` text="because" input=10 output=5`)
			r.want(r.ok("get_messages"), before)
			r.want(r.ok("get_session_stats").at("tokens.input"), "20")
			r.release("a")
			r.want(r.finish().told(), "task")
			r.want(r.started["b"], "0")
			r.want(regexp.MustCompile(`why\?|because`).MatchString(testkit.ReadFile(r.t, r.target.Ref)), "false")
		},
		"its failure is not the run's": func(r *rig) {
			r.inTool()
			id := r.post("aside", message("why?"))
			r.request().fail(llm.Auth)
			r.want(r.response(id).at("success"), "false")
			r.release("a")
			r.finish()
			r.want(r.ok("get_state").at("midturn.stopped"), `"done"`)
		},
		"leaving the session ends it": func(r *rig) {
			id := r.start().post("aside", message("why?"))
			r.request()
			r.ok("new_session")
			r.want(r.response(id).at("error"), `"the session is closed"`)
		},
	})
}

func TestJobsStayBehind(t *testing.T) {
	left := func(r *rig, want string) {
		r.t.Helper()
		r.want(r.ok("get_calls"), `{"calls":[]}`)
		r.noRequest()
		r.want(r.ended["a"], "true")
		r.seen = len(r.records)
		r.want(r.prompt("next").told(), want+"|next")
		r.want(r.prompt("last").told(), want+"|next|last")
		r.want(r.started["a"], "1")
	}
	closed := strings.Replace(stopped, "the user stopped the run", "the session was closed, outcome unknown", 1)
	scenarios(t, map[string]func(*rig){
		"fork": func(r *rig) {
			r.saved().withJob()
			r.ok("fork", r.forkPoint("how far?"))
			left(r, "task|(call_1_0: "+stayed+")")
		},
		"clone": func(r *rig) {
			r.saved().withJob()
			r.ok("clone")
			left(r, "task|how far?|(call_1_0: "+stopped+")")
		},
		"clone with a detached job": func(r *rig) {
			r.withDetachedJob()
			r.ok("clone")
			left(r, "task|how far?|(call_1_0: "+stayed+")")
		},
		"clone after the notice": func(r *rig) {
			r.withJob()
			r.release("a")
			r.finish()
			r.ok("clone")
			left(r, "task|how far?|(call_1_0: done)")
		},
		"clone after a reset": func(r *rig) {
			r.withDetachedJob()
			_, err := r.app.Current().Reset(r.t.Context())
			testkit.Must(r.t, err)
			r.prompt("anew")
			r.ok("clone")
			left(r, "anew")
		},
		"a fork of a turn that is under way tells one outcome of its job": func(r *rig) {
			r.saved().start().ok("prompt", message("task"))
			r.request().end(gated("a"), gated("b"))
			r.awaitCall("b")
			r.ok("background", callA)
			other := newRig(r.t)
			other.target = app.Target{Fork: r.target.Ref}
			req := other.start().prompt("next")
			r.want(strings.Count(req.Messages[2].Text()+req.told(), "outcome unknown"), "1")
		},
		"leaving and coming back": func(r *rig) {
			r.saved().withJob()
			r.ok("new_session")
			r.ok("switch_session", field("sessionPath", r.target.Ref))
			left(r, "task|how far?|(call_1_0: "+stopped+")")
		},
		"leaving a detached job and coming back": func(r *rig) {
			r.saved().withDetachedJob()
			r.ok("new_session")
			r.ok("switch_session", field("sessionPath", r.target.Ref))
			left(r, "task|how far?|(call_1_0: "+closed+")")
		},
		"the end of input": func(r *rig) {
			r.saved().withJob()
			r.end()
			r.want(each(r.all("call_update"), "state"), `["running","done"]`)
			left(r.start(), "task|how far?|(call_1_0: "+closed+")")
		},
	})
}
