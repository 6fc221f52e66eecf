package server

import (
	"context"
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
)

const previewSecret = "a-key-that-no-preview-shows"

// withGuardedCalls has the model answer "use TOOL ARGUMENTS" with that call, as "c". Any but agent needs approval.
func withGuardedCalls(r *rig) {
	r.agent.Secrets = []string{previewSecret}
	r.agent.Extensions = []midturn.Extension{{Name: "guard", BeforeCall: func(_ context.Context, _ *midturn.Session, call llm.Call) error {
		if call.Name == "agent" {
			return nil
		}
		return midturn.NeedApproval("May it?")
	}}}
	r.agent.Model = &llmtest.Model{Respond: func(ctx context.Context, req *llm.Request) llmtest.Reply {
		if use, uses := strings.CutPrefix(req.Messages[len(req.Messages)-1].Text(), "use "); uses {
			name, arguments, _ := strings.Cut(use, " ")
			return llmtest.Reply{Calls: []llm.Call{{ID: "c", Name: name, Arguments: []byte(arguments)}}}
		}
		return r.respond(ctx, req)
	}}
}

func quoted(text string) string {
	data, _ := json.Marshal(text) // a string always encodes
	return string(data)
}

// asksTo makes a session with the file a.txt, in which a call asks. It returns the file's path.
func (r *rig) asksTo(id, use string) string {
	r.t.Helper()
	var d wire.Description
	testkit.Must(r.t, json.Unmarshal(r.want("POST ", `{"id":"`+id+`"}`, "201 ").body, &d))
	path := filepath.Join(d.Cwd, "a.txt")
	testkit.WriteFile(r.t, path, "one\n"+previewSecret+"\n")
	r.want("POST /"+id+"/inputs?wait=true", `{"inputId":"first","message":`+quoted("use "+use)+`}`, `"code":"waiting"`)
	return path
}

func previewOf(callID string) string { return `{"type":"preview_call","toolCallId":"` + callID + `"}` }

const (
	anEdit  = `edit {"path":"a.txt","edits":[{"oldText":"one","newText":"two"}]}`
	itsDiff = `"diff":"-1 one\n+1 two\n 2 [hidden secret]"`
)

func TestAPreviewIsTheDiffThatTheCallThenMakes(t *testing.T) {
	r := newRig(t, withGuardedCalls)
	path := r.asksTo("a", anEdit)
	r.stop()
	r.start()
	r.want("POST /a/commands", previewOf("c"), "200 {"+itsDiff+"}")
	r.want("POST /a/commands", previewOf("other"), "409 ", "not_open")
	r.want("POST /a/commands", `{"type":"preview_call"}`, "400 ")
	equal(t, testkit.ReadFile(t, path), "one\n"+previewSecret+"\n")

	r.want("POST /a/calls/c/answer", `{"allow":true}`, "200 ")
	r.want("GET /a/inputs/first/answer", "", `"answer"`)
	r.want("GET /a/messages", "", itsDiff)
	r.want("POST /a/commands", previewOf("c"), "409 ", "not_open")
}

func TestAPreviewOfOtherCalls(t *testing.T) {
	r := newRig(t, withGuardedCalls)
	for id, c := range map[string]struct{ use, want string }{
		"new":     {`write {"path":"b.txt","content":"new"}`, `200 {"diff":"+1 new"}`},
		"command": {`bash {"command":"true"}`, "200 {}"},
		"reading": {`read {"path":"a.txt"}`, "200 {}"},
	} {
		r.asksTo(id, c.use)
		r.want("POST /"+id+"/commands", previewOf("c"), c.want)
	}
	testkit.WriteFile(t, r.asksTo("stale", anEdit), "changed while it asked")
	r.want("POST /stale/commands", previewOf("c"), `200 {"error":"a.txt was not changed`)
}

func TestAChildsAskHasItsPreviewAtTheRootToo(t *testing.T) {
	r := newRig(t, withGuardedCalls)
	r.asksTo("a", `agent {"description":"Edit","prompt":`+quoted("use "+anEdit)+`}`)
	id := child.ID("a", "c")
	r.want("POST /a/commands", previewOf(child.TreeCallID("a", id, "c")), itsDiff)
	r.want("POST /"+id+"/commands", previewOf("c"), itsDiff)
	r.want("POST /a/commands", previewOf("c"), "409 ") // the root's own call, which does not ask
}
