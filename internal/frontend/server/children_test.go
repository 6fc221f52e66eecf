package server

import (
	"context"
	"io"
	"os"
	"testing"

	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
)

// withTeam has the model hand "team" to a child, which calls the client's tool lookup.
func withTeam(r *rig) {
	r.agent.Model = &llmtest.Model{Respond: func(ctx context.Context, req *llm.Request) llmtest.Reply {
		switch req.Messages[len(req.Messages)-1].Text() {
		case "team":
			return llmtest.Reply{Calls: []llm.Call{{ID: "t", Name: "agent", Arguments: []byte(`{"description":"Look","prompt":"look"}`)}}}
		case "look":
			return llmtest.Reply{Calls: []llm.Call{{ID: "l", Name: "lookup", Arguments: []byte(`{}`)}}}
		}
		return r.respond(ctx, req)
	}}
}

func TestAChildIsASessionWhoseAskIsAlsoItsRoots(t *testing.T) {
	r := newRig(t, withTeam)
	id := child.ID("a", "t")
	r.want("POST ", `{"id":"a","tools":[{"name":"lookup"}],"meta":7}`, "201 ")
	root := r.watch("a", "")
	r.want("POST /a/inputs?wait=true", `{"message":"team","inputId":"first"}`, `"code":"waiting"`, `"sessionId":"`+id+`"`)
	root.until(`"child_update"`)
	root.until(`"call_update"`)
	r.want("GET ?parent=a&waiting=true", "", `"id":"`+id+`","parent":"a"`, `"meta":7`)
	r.want("POST /a/commands", `{"type":"get_children"}`, `"state":"waiting"`)
	r.want("POST /a/commands", `{"type":"get_queue","sessionId":"`+id+`"}`, "400 ")
	r.want("POST /"+id+"/commands", `{"type":"compact"}`, "400 ")
	own := r.watch(id, "")
	own.until(`"snapshot"`)
	r.want("POST /"+id+"/inputs", `{"message":"shorter","behavior":"steer","inputId":"s"}`, "202 ")
	r.want("POST /"+id+"/calls/l/answer", `{"content":"found"}`, "200 {}")
	own.until("agent_settled")
	r.want("GET /a/inputs/first/answer", "", `"answer"`)

	r.want("POST /"+id+"/inputs", `{"message":"shorter","behavior":"steer","inputId":"s"}`, "200 ", `"duplicate":true`)
	r.want("POST /"+id+"/inputs", `{"message":"more"}`, "409 ", "not_open")
	r.want("GET /a/entries", "", "echo shorter")
	r.want("GET /"+id+"/entries", "", "found")
	r.want("GET //metrics", "", `midturn_model_request_seconds_count{model="llmtest/scripted",purpose="turn",outcome="ok"} 4`)

	r.want("DELETE /a", "", "200 ")
	_, err := io.Copy(io.Discard, own.lines) // its stream ends with it
	testkit.Must(t, err)
	left, err := os.ReadDir(r.options.Agent.Path)
	testkit.Must(t, err)
	for _, entry := range left {
		if entry.IsDir() {
			t.Errorf("%s is left", entry.Name())
		}
	}
}

func TestStoppingARootNamesTheChildOfEachInput(t *testing.T) {
	r := newRig(t, withTeam)
	id := child.ID("a", "t")
	r.want("POST ", `{"id":"a","tools":[{"name":"lookup"}]}`, "201 ")
	r.want("POST /a/inputs?wait=true", `{"message":"team"}`, `"code":"waiting"`)
	r.want("POST /"+id+"/inputs", `{"message":"later","behavior":"followUp"}`, "202 ")
	r.stop()
	r.start()
	r.want("POST /a/stop", "", `"text":"later","sessionId":"`+id+`"`)
	r.want("GET /"+id, "", `"stopped":"aborted"`)
}
