package rpc_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/llm"
)

// child is a sub-agent, with its first request.
type child struct {
	*request
	id string
	to string // its id as a command's field
}

// delegating starts a run that gives each task to a child, in one turn.
func (r *rig) delegating(tasks ...string) []child {
	r.t.Helper()
	r.opts.Tools = []string{"agent", "ask_user"}
	r.start().ok("prompt", message("task"))
	var calls []llm.Call
	for _, task := range tasks {
		calls = append(calls, call("agent", "{"+field("description", "job "+task)+","+field("prompt", task)+"}"))
	}
	r.request().end(calls...)
	children := make([]child, len(tasks))
	for range tasks {
		req := r.request()
		children[slices.Index(tasks, req.userTexts())].request = req
	}
	for i, listed := range r.ok("get_children").at("children").list() {
		children[i].id = listed.at("sessionId").text()
		children[i].to = field("sessionId", children[i].id)
	}
	return children
}

// of returns the types of the records so far that have a child's id.
func (r *rig) of(c child) (types []string) {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, v := range r.records {
		if v.at("sessionId").text() == c.id {
			types = append(types, v.at("type").text())
		}
	}
	return types
}

func (r *rig) childStates() value { return r.ok("get_children").at("children.*.state") }

func TestACommandGoesToTheChildThatItNames(t *testing.T) {
	scenarios(t, map[string]func(*rig){
		"a client that does not watch sees only its states": func(r *rig) {
			a := r.delegating("a")[0]
			r.want(r.ok("get_children"), `{"children":[{`+a.to+`,"toolCallId":"call_1_0","description":"job a","type":"general","state":"running","cost":0}]}`)
			a.say("report").end()
			r.finish()
			r.want(r.of(a), "[]")
			r.want(len(r.all("agent_settled")), "1")
			r.want(strings.HasSuffix(each(r.all("child_update"), "child.state").String(), `"running","ended"]`), "true")
			r.want(r.ok("get_last_assistant_text", a.to), `{"text":"report"}`)
			r.refused("not_open", "steer", a.to, message("late"))
		},
		"commands keep the order read, across sessions": func(r *rig) {
			release := make(chan struct{})
			r.opts.Extensions[0].OnInput = func(_ context.Context, _ *midturn.Session, in midturn.Input) (midturn.Decision, error) {
				if in.Text == "slow" {
					<-release
				}
				return midturn.Pass(), nil
			}
			c := r.delegating("a", "b")
			r.post("steer", c[0].to, message("slow"))
			r.post("steer", c[1].to, message("other"))
			r.post("steer", c[0].to, message("quick"))
			last := r.post("get_queue", c[0].to)
			synctest.Wait()
			close(release)
			r.want(r.response(last).at("data.inputs.*.text"), `["slow","quick"]`)
			r.want(r.ok("get_queue", c[1].to).at("inputs.*.text"), `["other"]`)
			r.want(r.queue(), "[]")
		},
		"an abort ends only that child": func(r *rig) {
			c := r.delegating("a", "b")
			r.ok("abort", c[0].to)
			synctest.Wait()
			r.want(r.childStates(), `["ended","running"]`)
			c[1].say("report").end()
			results := r.finish().Messages[2:]
			r.want([]bool{results[0].IsError, results[1].IsError}, "[true false]")
		},
		"so does one that is held up, ahead of its turn": func(r *rig) {
			starts := make(chan struct{}, 1)
			r.opts.Extensions[0].Start = func(context.Context, *midturn.Session) error {
				starts <- struct{}{} // the next session waits here
				return nil
			}
			c := r.delegating("a", "b")
			r.post("new_session")
			r.post("abort", c[0].to)
			time.Sleep(time.Minute)
			states := r.app.Current().Children()
			<-starts
			r.want([]midturn.ChildState{states[0].State, states[1].State}, "[ended running]")
		},
		"a wrong id reaches nobody": func(r *rig) {
			a := r.delegating("a")[0]
			root := r.ok("get_state").at("sessionId").text()
			for _, id := range []string{"", "other", root + "~", root + "~0123456789ab", a.id + "~0123456789ab", root + "~../x"} {
				for _, command := range []string{"steer", "abort", "watch", "unwatch"} {
					r.refused("not_found", command, field("sessionId", id), message("lost"))
				}
			}
			r.want(r.queue(), "[]")
			r.want(r.childStates(), `["running"]`)
			r.want(r.ok("get_state", field("sessionId", root)).at("isStreaming"), "true")
		},
		"what is for the main session changes neither": func(r *rig) {
			a := r.delegating("a")[0]
			for _, command := range []string{"compact", "new_session", "clone", "bash", "cycle_model", "set_auto_retry", "set_session_name"} {
				r.want(r.refused("invalid", command, a.to), command+" is not for a sub-agent: send it to the main session")
			}
			r.want(r.childStates(), `["running"]`)
		},
	})
}

func TestWatchingAChild(t *testing.T) {
	scenarios(t, map[string]func(*rig){
		"its events follow a snapshot, and come before its end": func(r *rig) {
			c := r.delegating("a", "b")
			c[0].say("so far")
			synctest.Wait()
			r.ok("watch", c[0].to)
			r.want(r.all("snapshot")[0].at("reply.content.0.text"), `"so far"`)
			c[0].say(", so good").end()
			c[1].say("unseen")
			r.want(r.event("agent_settled").at("sessionId").text(), c[0].id)
			r.want(r.event("child_update").at("child.state"), `"ended"`)
			r.want(r.of(c[0]), "[snapshot message_update message_update message_end turn_end agent_end agent_settled]")
			r.want(r.of(c[1]), "[]")
		},
		"a command's events come before its response, and none after unwatch": func(r *rig) {
			a := r.delegating("a")[0]
			r.refused("invalid", "watch")
			r.ok("watch", a.to)
			r.ok("watch", a.to)
			r.ok("steer", a.to, message("more"))
			r.want(each(r.all("queue_update"), "steering"), `[["more"]]`)
			r.ok("unwatch", a.to)
			r.ok("unwatch", a.to)
			a.say("report").end()
			r.want(r.of(a), "[snapshot snapshot queue_update input_update]")
		},
		"it goes on with the child's next task, and ends with the session": func(r *rig) {
			a := r.delegating("a")[0]
			r.ok("watch", a.to)
			a.say("report").end()
			r.request().end(call("agent", `{"description":"again","prompt":"more","id":"call_1_0"}`))
			r.want(r.request().userTexts(), "a|more")
			r.ok("new_session")
			r.want(each(r.all("agent_settled"), "sessionId"), `["`+a.id+`","`+a.id+`"]`)
			r.refused("not_found", "get_state", a.to)
		},
	})
}

func TestAChildsAskIsAnsweredAsTheRoots(t *testing.T) {
	asking := func(r *rig) (child, value) {
		r.opts.Ask = []string{"bash"}
		a := r.delegating("a")[0]
		a.end(gated("a"))
		dialog := r.event("extension_ui_request")
		r.want(dialog.at("title").text(), `Sub-agent "job a": Allow bash?`)
		return a, dialog
	}
	scenarios(t, map[string]func(*rig){
		"by its dialog": func(r *rig) {
			_, dialog := asking(r)
			r.respond(dialog, `"confirmed":true`)
			r.awaitCall("a")
		},
		"by its call_update": func(r *rig) {
			a, _ := asking(r)
			update := r.all("call_update")[0]
			r.want(update.at("sessionId").text(), a.id)
			r.ok("answer_call", `"toolCallId":`+update.at("toolCallId").String(), allow)
			r.awaitCall("a")
		},
		"by a dialog from before a restart": func(r *rig) {
			_, dialog := asking(r.saved())
			r.end()
			r.want(r.start().event("extension_ui_request"), dialog.String())
			r.respond(dialog, `"confirmed":true`)
			r.ok("resume")
			r.awaitCall("a")
		},
		"a watcher gets one dialog": func(r *rig) {
			r.opts.Ask = []string{"bash"}
			a := r.delegating("a")[0]
			r.ok("watch", a.to)
			a.end(gated("a"))
			synctest.Wait()
			r.want(len(r.all("extension_ui_request")), "1")
		},
	})
}

func TestLeavingLosesNoInputOfAChild(t *testing.T) {
	leaves := map[string]func(*rig) value{
		"new_session": func(r *rig) value { return r.ok("new_session") },
		"clone":       func(r *rig) value { return r.ok("clone") },
		"fork":        func(r *rig) value { return r.ok("fork", r.forkPoint("task")) },
	}
	works := map[string]func(*rig, child){
		"working":  func(*rig, child) {},
		"asking":   func(_ *rig, a child) { a.end(askUser()) },
		"detached": func(r *rig, _ child) { r.ok("background", `"detach":true`); r.request().say("meanwhile").end() },
		"failed":   func(r *rig, a child) { a.fail(llm.Rejected); r.request() },
	}
	for how, leave := range leaves {
		for state, work := range works {
			leaving := func(r *rig, want string) child {
				a := r.delegating("a")[0]
				r.ok("follow_up", a.to, message("waits"), `"inputId":"w"`)
				work(r, a)
				synctest.Wait()
				r.want(leave(r).at("inputs"), `[{"inputId":"w","state":"`+want+`","behavior":"followUp","text":"waits",`+a.to+`}]`)
				r.want(r.ok("get_children"), `{"children":[]}`)
				return a
			}
			scenarios(t, map[string]func(*rig){
				how + " of an unsaved " + state: func(r *rig) { leaving(r, "returned") },
				how + " of a saved " + state: func(r *rig) {
					a := leaving(r.saved(), "queued")
					r.ok("switch_session", field("sessionPath", r.target.Ref))
					r.want(r.ok("get_queue", a.to).at("inputs.*.text"), `["waits"]`)
				},
			})
		}
	}
}
