package acp

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/midturn/midturn/internal/testkit"
)

func TestACommandRunsOnlyForAClearYes(t *testing.T) {
	e := newWorld(t).open()
	id := e.prompt("go")
	r := e.asked("go")
	for _, answer := range []string{
		`"result":{"outcome":{"outcome":"selected","optionId":"reject_once"}}`, `"result":{"outcome":{"outcome":"selected","optionId":"yes"}}`,
		`"result":null`, `"result":{"outcome":7}`, `"error":{"code":-32601,"message":"no such method"}`,
		`"error":"of the wrong type"`, `"no":"result"`,
	} {
		r.Bash("touch made")
		request := e.await(permission)
		has(t, request, `"title":"touch made","kind":"execute","status":"pending"`, "allow_once", "allow_always", "reject_once")
		e.write(`{"jsonrpc":"2.0","id":` + at(request, "id") + "," + answer + "}")
		r = e.asked("denied")
		if e.exists("made") {
			t.Fatalf("it ran for %s", answer)
		}
	}
	r.Bash("touch made; echo it ran")
	e.choose(e.await(permission), "allow_once")
	e.asked("it ran").Finish("done")
	e.ends(id, "end_turn")
	has(t, e.all(), `"status":"failed"`, `"status":"pending"`, `"status":"in_progress"`, `"status":"completed"`, "it ran")
}

func TestRulesAndTheOptionSayWhatAsks(t *testing.T) {
	w := newWorld(t)
	w.own("settings.json", `{"permissions": {"allow": ["bash(echo allowed)"], "ask": ["bash(echo guarded)"], "deny": ["bash(rm *)"]}}`)
	e := w.open()
	id := e.prompt("go")
	e.asked("go").Bash("echo allowed")
	e.asked("allowed").Call("read", `{"path":"none"}`)
	e.asked("none").Bash("echo saved")
	request := e.await(permission)
	has(t, request, "Always allow bash(echo saved)")
	e.choose(request, "allow_always")
	e.asked("saved").Bash("echo saved")
	r := e.asked("saved")
	has(t, e.set("approvals", "rules"), `"currentValue":"rules"`)
	r.Bash("echo free")
	e.asked("free").Bash("rm x")
	e.asked("denies").Bash("echo guarded")
	request = e.await(permission, "guarded")
	lacks(t, request, "allow_always")
	e.choose(request, "allow_once")
	e.asked("guarded").Finish("done")
	e.ends(id, "end_turn")

	e.begin("") // the option is each session's own
	e.prompt("again")
	e.asked("again").Bash("echo free")
	e.await(permission, "echo free")
}

func TestChangesCarryTheirDiffsAndLocations(t *testing.T) {
	e := newWorld(t).open()
	path := testkit.WriteFile(t, filepath.Join(e.dir, "a.txt"), "one\ntwo\n")
	diff := func(before, after string) string {
		return fmt.Sprintf(`{"type":"diff","path":%q,"oldText":%q,"newText":%q}`, path, before, after)
	}
	id := e.prompt("go")
	e.asked("go").Call("read", `{"path":"a.txt","offset":2}`)
	e.await(fmt.Sprintf(`"title":"read a.txt","kind":"read","status":"in_progress","locations":[{"path":%q,"line":2}]`, path))
	e.asked("two").Call("edit", `{"path":"a.txt","edits":[{"oldText":"two","newText":"2"}]}`)
	e.choose(e.await(permission, `"kind":"edit"`, diff("one\ntwo\n", "one\n2\n")), "allow_once")
	e.await(`"completed"`, `"line":2`, diff("one\ntwo\n", "one\n2\n"))
	e.set("approvals", "rules")
	e.asked("Made 1").Call("write", `{"path":"a.txt","content":""}`)
	e.await(`"completed"`, diff("one\n2\n", ""))
	r := e.asked("Wrote")
	testkit.WriteFile(t, path, strings.Repeat("x", maxWholeFile)+"end")
	r.Call("edit", `{"path":"a.txt","edits":[{"oldText":"end","newText":"END"}]}`)
	e.await(`"completed"`, diff("end", "END"))
	e.asked("Made 1").Finish("done")
	e.ends(id, "end_turn")
	e.reopen("session/load", e.session)
	e.await(`"completed"`, diff("two", "2"))
}

// cancelDuring cancels while a request for permission is open: by its outcome, or with a yes that comes too late.
func (e *editor) cancelDuring(request string, outcomeFirst bool) {
	if outcomeFirst {
		e.reply(request, `{"outcome":{"outcome":"cancelled"}}`)
		return
	}
	e.cancel()
	e.await("$/cancel_request", `"requestId":`+at(request, "id"))
	e.choose(request, "allow_once")
}

func TestACancelWithdrawsAnApprovalInEitherOrder(t *testing.T) {
	e := newWorld(t).open()
	for _, outcomeFirst := range []bool{false, true} {
		id := e.prompt("go")
		e.asked("go").Bash("touch made")
		request := e.await(permission)
		e.steer("queued")
		e.cancelDuring(request, outcomeFirst)
		e.ends(id, "cancelled")
		e.await("agent_message_chunk", "queued")
	}
	e.quit()
	if e.exists("made") || e.model.Pending() > 0 {
		t.Error("the run went on")
	}
}

func TestAnOpenAskComesAgainAfterALoad(t *testing.T) {
	for name, leave := range map[string]func(*editor){"quit": (*editor).quit, "crash": func(e *editor) { e.process.Kill() }} {
		t.Run(name, func(t *testing.T) {
			old := newWorld(t).open()
			old.prompt("go")
			old.asked("go").Call("write", `{"path":"new.txt","content":"text"}`)
			old.await(permission)
			old.response(old.steer("then this"))
			leave(old)

			e := old.connect("{}")
			loaded := e.reopen("session/load", old.session)
			e.choose(e.await(permission, `"newText":"text"`), "allow_once")
			e.asked("then this").Finish("done")
			e.await("done")
			has(t, e.all(), `"tool_call"`, loaded, "still queued", "then this", permission, `"completed"`, "user_message_chunk", "then this")
			if !e.exists("new.txt") {
				t.Error("the file was not written")
			}
		})
	}
}

func TestAQuestionIsAFormWhereTheClientHasThose(t *testing.T) {
	w := newWorld(t)
	e := w.connect(`{"elicitation":{"form":{}}}`, "--tools", "+ask_user").begin("")
	id := e.prompt("go")
	e.asked("go").Call("ask_user", `{"question":"Which?","options":["red","blue"]}`)
	e.reply(e.await("elicitation/create", "Which?", `"enum":["red","blue"]`), `{"action":"accept","content":{"choice":"blue"}}`)
	e.asked("blue").Call("ask_user", `{"question":"Why?"}`)
	e.reply(e.await("elicitation/create", "Why?"), `{"action":"accept","content":{"answer":"because"}}`)
	e.asked("because").Call("ask_user", `{"question":"Sure?"}`)
	e.reply(e.await("elicitation/create", "Sure?"), `{"action":"decline"}`)
	e.asked("without an answer").Finish("done")
	e.ends(id, "end_turn")

	e = w.open("--tools", "+ask_user")
	id = e.prompt("go")
	e.asked("go").Call("ask_user", `{"question":"Which?"}`)
	e.asked("Ask it in your reply").Finish("Which?")
	e.ends(id, "end_turn")
}

func TestADetachedJobStaysInProgress(t *testing.T) {
	e := newWorld(t).open()
	e.set("approvals", "rules")
	open := testkit.Gate(t, filepath.Join(e.dir, "gate"))
	id := e.prompt("serve")
	e.asked("serve").Call("bash", `{"command":"cat gate","background":true}`)
	e.asked("as the job").Finish("serving")
	e.ends(id, "end_turn")
	lacks(t, e.all(), `"completed"`)
	open()
	e.await(`"completed"`, "opened")
	e.quit()

	again := e.connect("{}")
	again.reopen("session/load", e.session)
	has(t, again.all(), "cat gate", "serving", `"completed"`, "opened")
	lacks(t, again.all(), "as the job", `"failed"`)
}

func TestTheClientsMCPServers(t *testing.T) {
	w := newWorld(t)
	const value = "!touch ran $HOME" // in mcp.json, that would be a command
	handler := sdk.NewStreamableHTTPHandler(func(r *http.Request) *sdk.Server { return wordServer(r.Header.Get("X-Word")) }, nil)
	web := httptest.NewServer(handler)
	t.Cleanup(web.Close)
	self, err := os.Executable()
	testkit.Must(t, err)
	e := w.connect(`{"session":{"notices":{}}}`).begin(fmt.Sprintf(`{"name":"local","command":%q,"args":[],"env":[{"name":"SERVE_WORD","value":%q}]},`+
		`{"type":"http","name":"web","url":%q,"headers":[{"name":"X-Word","value":%[2]q}]},{"type":"sse","name":"old","url":%[3]q,"headers":[]}`, self, value, web.URL))
	e.await(`"notice"`, `"warning"`, "left out the client's MCP server", "SSE")
	for _, name := range []string{"mcp__local__word", "mcp__web__word"} {
		var r *testkit.Request
		testkit.Eventually(t, name, func() bool { // a request waits only so long for a server
			e.prompt("go")
			if r = e.asked("go"); strings.Contains(string(r.Body), name) {
				return true
			}
			r.Finish("not yet")
			return false
		})
		r.Call(name, `{}`)
		e.choose(e.await(permission, name), "allow_once")
		e.asked(fmt.Sprintf("%x", value)).Finish("done")
	}
	e.begin("").prompt("another session")
	lacks(t, string(e.asked("another session").Body), "mcp__")
	e.quit()
}

func TestAWriteOverAFileNeverLooksLikeANewOne(t *testing.T) {
	e := newWorld(t).open()
	testkit.WriteFile(t, filepath.Join(e.dir, "large"), strings.Repeat("x", maxWholeFile+1))
	e.prompt("go")
	e.asked("go").Call("write", `{"path":"large","content":"new"}`)
	request := e.await(permission)
	has(t, request, "replaces all that the file holds", `"newText":"new"`)
	e.choose(request, "reject_once")
	e.asked("denied").Call("write", `{"path":"fresh","content":"new"}`)
	lacks(t, e.await(permission), "replaces")
}

func TestWhatIsApprovedHasNothingInvisible(t *testing.T) {
	e := newWorld(t).connect(`{"elicitation":{"form":{}}}`, "--tools", "+ask_user").begin("")
	id := e.prompt("go")
	e.asked("go").Bash("echo a\u202eb")
	e.await(`"tool_call"`, `"title":"echo a<U+202E>b"`)
	request := e.await(permission)
	has(t, request, `"title":"echo a<U+202E>b"`, `"rawInput":{"command":"echo a`+"\u202e")
	lacks(t, at(request, "params.options"), "\u202e")
	e.choose(request, "reject_once")

	e.asked("denied").Call("write", `{"path":"a\u200b.txt","content":"x\u200by\rz\r\n"}`)
	request = e.await(permission)
	has(t, request, `"title":"write a<U+200B>.txt"`, `"newText":"x<U+200B>y^Mz\r\n"`)
	e.choose(request, "allow_once")
	r := e.asked("Wrote")
	has(t, testkit.ReadFile(t, filepath.Join(e.dir, "a\u200b.txt")), "x\u200by")

	r.Call("ask_user", `{"question":"Which\u200b?","options":["red","r\u200bed"]}`)
	e.reply(e.await("elicitation/create", "Which<U+200B>?", `["red","r<U+200B>ed"]`), `{"action":"accept","content":{"choice":"r<U+200B>ed"}}`)
	e.asked("r\u200bed").Finish("done")
	e.ends(id, "end_turn")
}
