package socket

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/protocol/httpapi"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/internal/workspace/sandbox"
	"github.com/midturn/midturn/llm/llmtest"
)

func TestAConfinedPeerOnlySendsAndOnlyToItsOwnSession(t *testing.T) {
	opts := workspace.Options{Dir: t.TempDir(), AgentDir: t.TempDir(), Model: llmtest.Script(llmtest.Say("ok"))}
	a, err := app.Launch(t.Context(), opts, app.Target{Unsaved: true, ID: "own"})
	testkit.Must(t, err)
	defer a.Close()
	wants := func(status int, mark sandbox.Mark, method, path, body string) string {
		t.Helper()
		answer := httptest.NewRecorder()
		routes := httpapi.SessionRoutes(confined{offer{a, a.Current().Workspace}, mark})
		httpapi.Handler(routes).ServeHTTP(answer, httptest.NewRequest(method, path, strings.NewReader(body)))
		if answer.Code != status {
			t.Errorf("%s %s %s: %d %s", method, path, body, answer.Code, answer.Body)
		}
		return answer.Body.String()
	}
	const session = httpapi.SessionsPath + "/own"
	own := sandbox.MarkFor("own")
	for _, mark := range []sandbox.Mark{0, sandbox.MarkFor("other"), sandbox.MarkFor("own~0123456789ab")} {
		wants(http.StatusForbidden, mark, "GET", httpapi.SessionsPath, "")
		wants(http.StatusForbidden, mark, "POST", session+"/inputs", `{"message":"x"}`)
	}
	for _, route := range httpapi.SessionRoutes(a) {
		path := strings.NewReplacer("{id}", "own", "{inputId}", "i", "{toolCallId}", "c").Replace(route.Path)
		if path != httpapi.SessionsPath && path != session+"/commands" && route.Method+path != "POST"+session+"/inputs" {
			wants(http.StatusForbidden, own, route.Method, path, "{}")
		}
	}
	for _, name := range protocol.Commands.Names(protocol.HTTP) {
		if name != "prompt" && name != "steer" && name != "follow_up" {
			wants(http.StatusForbidden, own, "POST", session+"/commands", `{"type":"`+name+`"}`)
		}
	}
	wants(http.StatusForbidden, own, "POST", session+"/inputs", `{"message":"x","behavior":"interrupt"}`)
	wants(http.StatusForbidden, own, "POST", session+"/commands", `{"type":"prompt","message":"x","streamingBehavior":"interrupt"}`)

	if listing := wants(http.StatusOK, own, "GET", httpapi.SessionsPath, ""); !strings.Contains(listing, `"own"`) {
		t.Errorf("the listing is %s", listing)
	}
	wants(http.StatusAccepted, own, "POST", session+"/inputs", `{"message":"x","inputId":"i","fromAgent":false}`)
	if in, _ := a.Current().Lookup("i"); !in.FromAgent {
		t.Errorf("it passed for the user's: %+v", in)
	}
}

func TestAPeerThatCannotBeToldCountsAsConfined(t *testing.T) {
	listener, err := net.Listen("unix", testkit.TempDir(t)+string(os.PathSeparator)+"s")
	testkit.Must(t, err)
	defer listener.Close()
	conn, err := net.Dial("unix", listener.Addr().String())
	testkit.Must(t, err)
	if _, isConfined := markOfPeer(conn); isConfined {
		t.Error("our own process counts as confined")
	}
	testkit.Must(t, conn.Close())
	if mark, isConfined := markOfPeer(conn); !isConfined || mark != 0 {
		t.Errorf("with no peer: mark %d, confined %t", mark, isConfined)
	}
}
