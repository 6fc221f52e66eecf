package rpc_test

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/llm"
)

const asSteer, asFollowUp, asInterrupt = `"streamingBehavior":"steer"`, `"streamingBehavior":"followUp"`, `"streamingBehavior":"interrupt"`

// Each file in testdata/traces is what Pi 1.10.0 did in the scenario of its name.
func TestDoesWhatPiDid(t *testing.T) {
	traces, _ := filepath.Glob("testdata/traces/*.txt")
	if len(traces) != len(recorded) {
		t.Fatalf("%d traces for %d scenarios", len(traces), len(recorded))
	}
	for name, play := range recorded {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(r *rig) {
				play(r)
				synctest.Wait()
				if got, want := r.trace(), testkit.ReadFile(r.t, "testdata/traces/"+name+".txt"); got != strings.ReplaceAll(want, "\r\n", "\n") {
					r.t.Errorf("got:\n%s\nwant:\n%s", got, want)
				}
			})
		})
	}
}

var recorded = map[string]func(*rig){
	"idle_prompt_starts_a_run": func(r *rig) {
		r.start().prompt("task")
		r.ok("get_last_assistant_text")
	},
	"busy_prompt_without_behavior_is_refused": func(r *rig) {
		req := r.inReply()
		r.send("prompt", message("wait, leave that file alone"))
		r.ok("get_state")
		req.end()
		r.finish()
	},
	"busy_prompt_with_behavior_is_queued": func(r *rig) {
		req := r.inReply()
		r.ok("prompt", message("f1"), asFollowUp)
		r.ok("prompt", message("s1"), asSteer)
		r.ok("get_state")
		req.end()
		r.finish()
	},
	"idle_prompt_with_behavior_starts_a_run": func(r *rig) {
		r.start().ok("prompt", message("task"), asFollowUp)
		r.finish()
	},
	"steer_waits_for_the_whole_tool_batch": func(r *rig) {
		r.start().ok("prompt", message("task"))
		r.request().end(gated("a"), gated("b"))
		r.awaitCall("a")
		r.awaitCall("b")
		r.ok("steer", message("s1"))
		r.release("b")
		r.noRequest()
		r.release("a")
		r.finish()
	},
	"steer_during_a_reply_lets_its_tools_run": func(r *rig) {
		req := r.inReply()
		r.ok("steer", message("s1"))
		req.end(call("write", `{"path":"note.txt","content":"hello"}`))
		r.finish()
	},
	"follow_up_waits_until_tools_stop": func(r *rig) {
		r.inTool()
		r.ok("follow_up", message("f1"))
		r.release("a")
		r.request().end(gated("true"))
		r.finish()
	},
	"steering_holds_follow_ups_back": func(r *rig) {
		req := r.inReply()
		r.ok("follow_up", message("f1"))
		r.ok("follow_up", message("f2"))
		req.end()
		req = r.request().say("on f1")
		r.ok("steer", message("s1"))
		req.end()
		r.finish()
	},
	"one_at_a_time_takes_a_turn_each": func(r *rig) {
		r.inTool()
		r.threeOfEach()
		r.release("a")
		r.finish()
	},
	"steering_mode_all_makes_one_request": func(r *rig) {
		r.inTool()
		r.threeOfEach()
		r.ok("set_steering_mode", `"mode":"all"`)
		r.release("a")
		r.finish()
	},
	"modes_come_from_settings": func(r *rig) {
		r.agentFile("settings.json", `{"followUpMode":"all"}`)
		r.inTool()
		r.ok("get_state")
		r.threeOfEach()
		r.release("a")
		r.finish()
	},
	"mode_setters_write_settings": func(r *rig) {
		r.start().ok("set_steering_mode", `"mode":"all"`)
		r.ok("set_follow_up_mode", `"mode":"all"`)
		r.end()
		r.start().ok("get_state")
	},
	"clear_queue_returns_both_queues": func(r *rig) {
		r.inTool()
		r.threeOfEach()
		r.ok("clear_queue")
		r.ok("clear_queue")
		r.release("a")
		r.finish()
	},
	"clear_then_abort_returns_to_the_editor": func(r *rig) {
		r.inReply()
		r.oneOfEach()
		r.ok("clear_queue")
		r.ok("abort")
		r.ok("get_state")
		r.event("agent_settled")
		r.prompt("next")
	},
	"abort_leaves_the_queues_for_the_next_run": func(r *rig) {
		r.inReply()
		r.oneOfEach()
		r.ok("abort")
		r.event("agent_settled")
		r.noRequest()
		r.ok("get_state")
		r.prompt("next")
	},
	"idle_steer_waits_for_the_next_prompt": func(r *rig) {
		r.start().ok("steer", message("s1"))
		r.ok("steer", message("s2"))
		r.ok("follow_up", message("f1"))
		r.noRequest()
		r.prompt("task")
	},
	"steer_joins_a_retried_request": func(r *rig) {
		r.start().ok("prompt", message("task"))
		r.request().fail(llm.Transient)
		r.event("auto_retry_start")
		r.oneOfEach()
		r.finish()
	},
	"failed_tool_calls_do_not_end_the_run": func(r *rig) {
		req := r.inReply()
		r.ok("steer", message("s1"))
		req.end(call("no_such_tool", "{}"))
		r.request().end(call("read", "{}"))
		r.finish()
	},
	"queued_templates_are_expanded": func(r *rig) {
		r.agentFile("prompts/review.md", "---\ndescription: d\n---\nReview $1 for ${2:-bugs}.")
		req := r.inReply()
		r.ok("steer", message(`/review "the parser"`))
		r.ok("follow_up", message("/usr/bin/env is a path, not a command"))
		req.end()
		r.finish()
	},
	"queued_images_are_delivered": func(r *rig) {
		req := r.inReply()
		r.ok("steer", message("look"), `"images":[`+pixel+`]`)
		r.ok("follow_up", message(""), `"images":[`+pixel+`]`)
		req.end()
		r.finish()
		r.ok("get_state")
	},
	"framing_survives_odd_lines": func(r *rig) {
		req := r.inReply()
		r.write("{not json\n" + `{"id":9,"type":"steer","message":"改用方案 B` + "\u2028" + `🙂\nsecond line"}` + "\r\n")
		r.response(9)
		r.send("no_such_command")
		req.end()
		r.finish()
	},
	"read_then_steer_then_follow_up": func(r *rig) {
		testkit.WriteFile(r.t, filepath.Join(r.opts.Dir, "package.json"), "{}")
		testkit.WriteFile(r.t, filepath.Join(r.opts.Dir, "pnpm-lock.yaml"), "lockfileVersion: '9.0'\n")
		req := r.inReply()
		r.ok("steer", message("Also read pnpm-lock.yaml first."))
		r.ok("follow_up", message("Finally summarize both files."))
		req.end(call("read", `{"path":"package.json"}`))
		r.request().end(call("read", `{"path":"pnpm-lock.yaml"}`))
		r.finish()
		r.ok("clear_queue")
	},
}

func (r *rig) oneOfEach() {
	r.ok("steer", message("s1"))
	r.ok("follow_up", message("f1"))
}

func (r *rig) threeOfEach() {
	for _, n := range []string{"1", "2", "3"} {
		r.ok("follow_up", message("f"+n))
		r.ok("steer", message("s"+n))
	}
}

// trace reduces a scenario to what a client can rely on.
func (r *rig) trace() string {
	lines := []string{"# model requests"}
	for _, req := range r.requests {
		lines = append(lines, outline(req))
	}
	lines = append(lines, "", "# responses")
	responses := r.all("response")
	id := func(v value) int {
		n, _ := strconv.Atoi(v.at("id").String())
		return n
	}
	slices.SortStableFunc(responses, func(a, b value) int { return cmp.Compare(id(a), id(b)) })
	for _, v := range responses {
		lines = append(lines, responseLine(v))
	}
	lines = append(lines, "", "# events")
	for _, v := range r.records {
		if line := eventLine(v); line != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

func quote(text string) string { return strings.ReplaceAll(strconv.Quote(text), `\u2028`, "\u2028") }

func outline(req *request) string {
	var parts []string
	for _, m := range req.Messages {
		if llmx.IsTurnNote(m) { // Pi has none
			continue
		}
		part := fmt.Sprintf("%s:%s", m.Role, quote(textOf(m)))
		if m.Role == llm.ToolResult {
			part = "result(" + m.CallID + ")"
		}
		for _, c := range m.Calls() {
			part += " call(" + c.ID + ")"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, " | ")
}

func fields(v value, names string) (text string) {
	for name := range strings.FieldsSeq(names) {
		if found := v.at(name); found != nil {
			text += " " + name + "=" + strings.ReplaceAll(found.String(), `","`, `", "`)
		}
	}
	return text
}

func responseLine(v value) string {
	switch command := v.at("command").text(); v.at("error").text() {
	case "":
		return command + " ok" + fields(v.at("data"), "disposition steering followUp isStreaming steeringMode followUpMode pendingMessageCount text")
	case midturn.ErrBusy.Error():
		return command + " refused: " + midturn.ErrBusy.Error()
	default:
		return command + " refused"
	}
}

func eventLine(v value) string {
	kind, m := v.at("type").text(), v.at("message")
	if names, traced := map[string]string{
		"agent_start": "", "agent_end": "willRetry", "agent_settled": "aborted", "turn_start": "", "turn_end": "",
		"queue_update": "steering followUp", "auto_retry_start": "attempt", "auto_retry_end": "success",
		"tool_execution_start": "toolCallId toolName", "tool_execution_end": "toolCallId isError",
	}[kind]; traced {
		return kind + fields(v, names)
	} else if kind != "message_end" {
		return ""
	}
	text := ""
	for _, block := range m.at("content").list() {
		text += block.at("text").text()
		if block.at("type").text() == "image" {
			text += "<image>"
		}
	}
	if role := m.at("role").text(); role != "toolResult" {
		return strings.TrimSpace(strings.Join([]string{kind, role, quote(text), m.at("stopReason").text()}, " "))
	}
	return "message_end toolResult " + m.at("toolCallId").text()
}
