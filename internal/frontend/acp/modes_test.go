package acp

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/midturn/midturn/internal/testkit"
)

func (e *editor) setMode(id string) string {
	return e.call("session/set_mode", e.about(`"modeId":`+quote(id)))
}

func TestAModeHoldsFromTheNextCall(t *testing.T) {
	const write = `{"path":".git/config","content":""}`
	e := newWorld(t).open()
	has(t, e.all(), `"currentModeId":"ask"`, `"id":"plan"`, `"id":"read-only"`, `"id":"ask"`, `"id":"rules"`, `"id":"off"`)
	has(t, e.setMode("yolo"), `"code":-32602`, "plan, read-only, ask, rules or off")
	has(t, e.setMode("plan"), `"result":{}`)
	e.await("current_mode_update", `"currentModeId":"plan"`)
	e.await("config_option_update", `"currentValue":"plan"`)
	id := e.prompt("go")
	r := e.asked("go")
	has(t, string(r.Body), "The user wants a plan first")
	r.Call("write", `{"path":"made","content":""}`)
	r = e.asked("you are planning")

	e.set("approvals", "rules") // as an editor may by itself
	r.Call("write", `{"path":"made","content":""}`)
	r = e.asked("you are planning")

	e.setMode("rules")
	r.Call("write", `{"path":"made","content":""}`)
	r = e.model.Next()
	if !e.exists("made") {
		t.Fatal("the write did not run")
	}
	r.Call("write", write)
	e.choose(e.await(permission, permissionsOutside), "reject_once")
	r = e.asked("denied")

	e.set("sandbox", "off")
	e.await("current_mode_update", `"currentModeId":"off"`)
	r.Call("write", write)
	r = e.model.Next()
	if !e.exists(".git/config") {
		t.Fatal("the write did not run with the sandbox off")
	}
	e.setMode("ask")
	r.Bash("echo again")
	e.choose(e.await(permission, "echo again"), "allow_once")
	e.asked("You can now change the project").Finish("done")
	e.ends(id, "end_turn")
}

const permissionsOutside = `"title":"Outside the sandbox: `

func TestALoadedSessionShowsItsStoredMode(t *testing.T) {
	e := newWorld(t).open()
	id := e.prompt("go")
	e.asked("go").Finish("done")
	e.ends(id, "end_turn")
	for mode, shown := range map[string]string{"plan": "plan", "read-only": "read-only", "off": "ask", "workspace": "ask"} {
		e.setMode(mode)
		has(t, e.reopen("session/load", e.session), `"currentModeId":"`+shown+`"`)
	}
	e.quit()
	lacks(t, e.all(), "earlier launch", "wants a plan")
}

func TestLeavingTheSandboxShowsWhyAndOffersRules(t *testing.T) {
	e := newWorld(t).open()
	saved := filepath.Join(e.home, ".midturn", "permissions.json")
	leave := func(r *testkit.Request, command string) {
		r.Call("bash", `{"command":"`+command+`","unsandboxed":true,"reason":"It needs the key."}`)
	}
	e.prompt("go")
	leave(e.asked("go"), "git version")
	request := e.await(permission)
	has(t, at(request, "params.toolCall.content"), `Outside the sandbox: git version\nReason: It needs the key.`)
	has(t, request, permissionsOutside, `"allow_session"`, "Allow unsandboxed(git version) for this session", "Always allow unsandboxed(git version) in", `"allow_always_wide"`, "unsandboxed(git version *)")
	e.choose(request, "allow_session")
	leave(e.asked("git version"), "git version")
	leave(e.asked("git version"), "git version --build-options")
	request = e.await(permission, "--build-options")
	if _, err := os.Stat(saved); err == nil {
		t.Error("the session's rule was saved")
	}
	e.choose(request, "allow_always_wide")
	e.asked("git version")
	rules, err := os.ReadFile(saved)
	testkit.Must(t, err)
	has(t, string(rules), "unsandboxed(git version *)")
}
