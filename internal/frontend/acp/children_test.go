package acp

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/frontend/socket"
	"github.com/midturn/midturn/internal/testkit"
)

// delegate has the model start a child, and returns the prompt's id and the child's first request. More has further arguments, each after a comma.
func (e *editor) delegate(more string) (id string, _ *testkit.Request) {
	id = e.prompt("go")
	e.asked("go").Call("agent", `{"description":"scout","prompt":"the task"`+more+`}`)
	return id, e.asked("the task")
}

// steerChild does what a user would in a terminal beside the editor.
func (e *editor) steerChild(text string) {
	run := func(args ...string) string { return testkit.Start(e.t, e.command(testkit.Binary(), args...)).Exits(0) }
	child := regexp.MustCompile(regexp.QuoteMeta(e.session) + "~[0-9a-f]+").FindString(run("queue"))
	run("send", "--steer", "--session", child, text)
}

func TestAChildsProgressAndApprovalsShow(t *testing.T) {
	e := newWorld(t).open()
	id, r := e.delegate("")
	call := at(e.await(`"tool_call"`, `"title":"agent scout","kind":"think"`), "params.update.toolCallId")
	r.InputTokens = 70_000
	r.Bash("echo saved")
	e.await(`"toolCallId":`+quote(call), "bash", "echo saved")
	e.await("usage_update", `"amount":0.07`)
	request := e.await(permission)
	has(t, request, `"sessionId":`+quote(e.session), `"title":"Sub-agent \"scout\": echo saved","kind":"execute"`, "Always allow bash(echo saved)")
	e.choose(request, "allow_always")
	e.await(`"toolCallId":`+quote(at(request, "params.toolCall.toolCallId")), `"completed"`, "saved")
	e.asked("saved").Bash("echo saved")
	e.asked("saved").Bash("touch made")
	e.choose(e.await(permission, "touch made"), "reject_once")
	e.asked("denied").Finish("all is well")
	e.await(`"toolCallId":`+quote(call), `"completed"`, "all is well")
	e.asked("all is well").Bash("echo saved")
	e.asked("saved").Finish("done")
	e.ends(id, "end_turn")
	if e.exists("made") || strings.Count(e.all(), permission) != 2 {
		t.Errorf("a denied command ran, or an allowed one asked:\n%s", e.all())
	}
}

func TestAChildsDiffIsOfItsOwnWorktree(t *testing.T) {
	w := newWorld(t)
	path := testkit.WriteFile(t, filepath.Join(w.dir, "a.txt"), "one\ntwo\n")
	testkit.Start(t, w.command("sh", "-c", "git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm first")).Exits(0)
	testkit.WriteFile(t, path, "uncommitted\ntwo\n")
	e := w.open()
	_, r := e.delegate(`,"worktree":true`)
	r.Call("edit", `{"path":"a.txt","edits":[{"oldText":"two","newText":"2"}]}`)
	request := e.await(permission, `Sub-agent \"scout\": edit `, `"oldText":"one\ntwo\n","newText":"one\n2\n"`)
	lacks(t, request, quote(path))
	own := at(request, "params.toolCall.content.0.path")
	e.choose(request, "allow_once")
	e.await(`"completed"`, fmt.Sprintf(`"path":%q,"oldText":"one\ntwo\n","newText":"one\n2\n"`, own))
	has(t, testkit.ReadFile(t, own), "one\n2\n")
}

func TestAChildsNameCannotHideItsCommand(t *testing.T) {
	e := newWorld(t).open()
	e.prompt("go")
	e.asked("go").Call("agent", `{"description":"x\": ls \u202e`+strings.Repeat("#", 150)+`","prompt":"the task"}`)
	e.asked("the task").Bash("touch made")
	title := at(e.await(permission), "params.toolCall.title")
	has(t, title, `Sub-agent "x\": ls `, `": touch made`)
	lacks(t, title, "\u202e", strings.Repeat("#", 40))
}

func TestACancelReachesAChildAndHandsBackItsInputs(t *testing.T) {
	e := newWorld(t).open()
	for _, outcomeFirst := range []bool{false, true} {
		id, r := e.delegate("")
		r.Bash("touch made")
		request := e.await(permission)
		e.steerChild("unheard")
		e.cancelDuring(request, outcomeFirst)
		e.ends(id, "cancelled")
		e.await(`"toolCallId":`+quote(at(request, "params.toolCall.toolCallId")), `"failed"`)
		e.await("The sub-agent did not finish", `"failed"`)
		e.await("agent_message_chunk", `For the sub-agent \"scout\"`)
		e.await("agent_message_chunk", "unheard")
		e.call("session/close", e.about("")) // so that the next child is the only one in the folder
		e.begin("")
	}
	e.quit()
	lacks(t, e.all(), "was not taken", "stays in its queue")
	if e.exists("made") || e.model.Pending() > 0 {
		t.Error("the work went on")
	}
}

func TestAChildsAskComesAgainAfterACrash(t *testing.T) {
	old := newWorld(t).open()
	_, r := old.delegate("")
	r.Call("write", `{"path":"new.txt","content":"text"}`)
	old.await(permission)
	old.steerChild("then this")
	old.process.Kill()

	e := old.connect("{}")
	loaded := e.reopen("session/load", old.session)
	e.choose(e.await(permission, `Sub-agent \"scout\": write new.txt`, `"newText":"text"`), "allow_once")
	e.asked("then this").Finish("written")
	e.asked("written").Finish("done")
	e.await("agent_message_chunk", "done")
	has(t, e.all(), "agent scout", loaded, "queued for sub-agents", "scout", "then this", permission, `"completed"`, `"completed"`, "written")
	lacks(t, e.all(), `"failed"`, "last run was cut off")
	if !e.exists("new.txt") {
		t.Error("the file was not written")
	}
}

func TestAChildThatWasCutOffGoesOnWithItsParent(t *testing.T) {
	for _, more := range []string{"", `,"background":true`} {
		t.Run(more, func(t *testing.T) {
			old := newWorld(t).open()
			old.prompt("go")
			old.asked("go").Call("agent", `{"description":"scout","prompt":"the task"`+more+`}`)
			if more != "" { // the two requests come in either order
				for _, r := range []*testkit.Request{old.model.Next(), old.model.Next()} {
					if strings.Contains(r.Chat().Last().Content.Text, "as the job") {
						r.Finish("started")
					}
				}
				old.await("usage_update")
				old.await("usage_update")
			} else {
				old.asked("the task")
			}
			old.process.Kill()

			e := old.connect("{}")
			e.reopen("session/load", old.session)
			e.await("/continue goes on")
			id := e.prompt("/continue")
			e.asked("the task").Finish("found it")
			e.asked("found it").Finish("done")
			e.ends(id, "end_turn")
			has(t, e.all(), "agent scout", `"completed"`, "found it", "done")
			lacks(t, e.all(), `"failed"`)
		})
	}
}

func TestOneChildIsAnsweredWhileAnotherIsHeld(t *testing.T) {
	old := newWorld(t).open()
	_, first := old.delegate("")
	testkit.Start(t, old.command(testkit.Binary(), "send", "--now", "another")).Exits(0)
	old.asked("another").Call("agent", `{"description":"builder","prompt":"build"}`)
	old.asked("build")
	first.Bash("echo approved")
	old.await(permission)
	old.process.Kill()

	e := old.connect("{}")
	e.reopen("session/load", old.session)
	e.await("/continue goes on")
	e.choose(e.await(permission, "scout", "echo approved"), "allow_once")
	e.asked("approved").Finish("scouted")
	e.await(`"completed"`, "scouted")
	id := e.prompt("/continue")
	e.asked("build").Finish("built")
	r := e.model.Next()
	has(t, string(r.Body), "built", "scouted")
	r.Finish("done")
	e.ends(id, "end_turn")
}

func TestADetachedChildDoesNotWaitForACancelledApproval(t *testing.T) {
	e := newWorld(t).open()
	id, r := e.delegate("")
	e.post(`{"type":"background","detach":true}`)
	e.asked("as the job").Finish("started")
	e.ends(id, "end_turn")
	r.Bash("touch made")
	e.reply(e.await(permission), `{"outcome":{"outcome":"cancelled"}}`)
	e.asked("gave no answer")
}

// post sends a command to the session over the agent's socket.
func (e *editor) post(command string) {
	i := slices.IndexFunc(e.env, func(pair string) bool { return strings.HasPrefix(pair, socket.DirVariable+"=") })
	paths, err := filepath.Glob(strings.TrimPrefix(e.env[i], socket.DirVariable+"=") + "/*")
	testkit.Must(e.t, err)
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", paths[0])
	}
	agent := http.Client{Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}
	response, err := agent.Post("http://agent/v1/sessions/"+e.session+"/commands", "application/json", strings.NewReader(command))
	testkit.Must(e.t, err)
	testkit.Must(e.t, response.Body.Close())
}
