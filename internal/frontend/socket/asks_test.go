package socket_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/tool"
)

// waiter is an agent whose call "w" waits for approval.
type waiter struct {
	*app.App
	t      *testing.T
	client *http.Client
	ran    atomic.Bool
}

func newWaiter(t *testing.T) *waiter {
	w := &waiter{t: t}
	work := tool.New("work", "Works.", func(context.Context, struct{}, tool.Call) (tool.Result, error) {
		w.ran.Store(true)
		return tool.Text("done"), nil
	})
	model := &llmtest.Model{Respond: func(_ context.Context, req *llm.Request) llmtest.Reply {
		if req.Messages[len(req.Messages)-1].Text() == "task" {
			return llmtest.Reply{Calls: []llm.Call{{ID: "w", Name: "work", Arguments: []byte("{}")}}}
		}
		return llmtest.Say("ok")
	}}
	var sockets string
	w.App, sockets = listenWith(t, workspace.Options{
		Dir: t.TempDir(), Model: model, Ask: []string{"work"}, Extensions: []midturn.Extension{{Name: "work", Tools: []tool.Tool{work}}},
	})
	paths, _ := filepath.Glob(filepath.Join(sockets, "*"))
	w.client = &http.Client{Timeout: testkit.Patience, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", paths[0]) },
	}}
	w.want("/inputs?wait=true", `{"message":"task"}`, `"code":"waiting"`)
	return w
}

// want posts below the session's path. The status and the body must hold a text.
func (w *waiter) want(path, body, text string) {
	w.t.Helper()
	resp, err := w.client.Post("http://agent/v1/sessions/"+w.Current().State().ID+path, "application/json", strings.NewReader(body))
	testkit.Must(w.t, err)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	testkit.Must(w.t, err)
	if got := fmt.Sprintf("%d %s", resp.StatusCode, data); !strings.Contains(got, text) {
		w.t.Fatalf("%s %s: no %s in: %s", path, body, text, got)
	}
}

// hasRun lets all that can run end first.
func (w *waiter) hasRun() bool {
	testkit.Must(w.t, w.Current().Resume(w.t.Context()))
	testkit.Eventually(w.t, "the agent to rest", func() bool {
		state, calls := w.Current().State(), w.Current().Calls()
		return (state.Waiting || !wire.Working(state)) && (len(calls) == 0 || calls[0].Ask != nil)
	})
	return w.ran.Load()
}

func TestTheSocketTakesNoAnswer(t *testing.T) {
	w := newWaiter(t)
	for _, answer := range []string{`"allow":true`, `"allow":false`, `"content":"done"`} {
		w.want("/calls/w/answer", "{"+answer+"}", `403 {"code":"forbidden"`)
		w.want("/commands", `{"type":"answer_call","toolCallId":"w",`+answer+"}", `403 {"code":"forbidden"`)
	}
	w.want("/commands", `{"type":"extension_ui_response","confirmed":true}`, "is not offered")
	if w.hasRun() {
		t.Fatal("the call ran")
	}
	_, err := w.Current().Allow(t.Context(), "w")
	testkit.Must(t, err)
	if !w.hasRun() {
		t.Error("the agent's own answer did not run the call")
	}
}

func TestNoOtherCommandOnTheSocketRunsAnUnapprovedCall(t *testing.T) {
	commands := []string{`"background","detach":true`}
	for _, name := range newWaiter(t).Current().Workspace.Table.Names(protocol.HTTP) {
		commands = append(commands, `"`+name+`"`)
	}
	for _, behavior := range []string{"steer", "followUp", "now", "interrupt"} {
		commands = append(commands, `"prompt","streamingBehavior":"`+behavior+`"`)
	}
	for _, command := range commands {
		w := newWaiter(t)
		w.want("/commands", `{"type":`+command+`,"toolCallId":"w","allow":true,"message":"yes"}`, "")
		if w.hasRun() {
			t.Errorf("%s ran the call", command)
		}
	}
}

func TestTheSocketMakesAndDeletesNoSession(t *testing.T) {
	w := newWaiter(t)
	for method, path := range map[string]string{"POST": "/v1/sessions", "DELETE": "/v1/sessions/" + w.Current().ID} {
		req, err := http.NewRequestWithContext(t.Context(), method, "http://agent"+path, nil)
		testkit.Must(t, err)
		resp, err := w.client.Do(req)
		testkit.Must(t, err)
		testkit.Must(t, resp.Body.Close())
		if resp.StatusCode != http.StatusMethodNotAllowed {
			t.Errorf("%s %s: %s", method, path, resp.Status)
		}
	}
}
