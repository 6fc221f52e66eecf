package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/midturn/midturn/tool"
)

// remote is a server on HTTP that has sessions and the tool "t", and no optional stream.
type remote struct {
	// before may answer in its place.
	before func(w http.ResponseWriter, r *http.Request, m message) bool
	// Sessions are numbered from 1. It has forgotten those up to forgotten.
	sessions, forgotten, calls atomic.Int32
}

type message struct {
	ID     json.RawMessage
	Method string
	Params struct{ Arguments struct{ Do string } }
}

func answer(w http.ResponseWriter, m message, result string) bool {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, m.ID, result)
	return true
}

func refuse(w http.ResponseWriter, status int, body string) bool {
	w.WriteHeader(status)
	fmt.Fprint(w, body)
	return true
}

func (s *remote) knows(r *http.Request) bool {
	session := r.Header.Get("Mcp-Session-Id")
	return session == "" || session > fmt.Sprint(s.forgotten.Load())
}

func (s *remote) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var m message
	body, _ := io.ReadAll(r.Body)
	_ = json.Unmarshal(body, &m)
	switch {
	case s.before(w, r, m):
	case r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case m.Method == "initialize":
		w.Header().Set("Mcp-Session-Id", fmt.Sprint(s.sessions.Add(1)))
		answer(w, m, `{"protocolVersion":"2025-06-18","capabilities":{"tools":{},"logging":true},"serverInfo":{"version":1,"icons":[{"sizes":"48x48"}]}}`)
	case m.ID == nil:
		w.WriteHeader(http.StatusAccepted)
	case m.Method == "tools/list":
		answer(w, m, `{"tools":[{"name":"t"}]}`)
	case m.Method == "tools/call":
		s.calls.Add(1)
		answer(w, m, `{"content":[{"type":"text","text":"ran"}]}`)
	default:
		answer(w, m, `{}`)
	}
}

func (s *remote) start(t *testing.T) *Pool {
	t.Helper()
	return start(t, options(t, httpEntry(t, s.ServeHTTP, "")))
}

// do calls a tool with one argument, and may be used by any goroutine.
func do(ctx context.Context, t tool.Tool, what string) string {
	result, err := t.Run(ctx, tool.Call{Arguments: []byte(`{"do":"` + what + `"}`)})
	if err != nil {
		return err.Error()
	}
	return result.Content[0].Text
}

func TestAnExpiredSessionIsOpenedAgain(t *testing.T) {
	for _, status := range []int{404, 400, 401, 410} {
		for _, body := range []string{"", "gone", `{"jsonrpc":"2.0","id":"server-error","error":{"code":-32600,"message":"no"}}`, `{"jsonrpc":"2.0","id":null,"error":{"code":-1}}`} {
			const together = 3
			var s remote
			var arrived sync.WaitGroup
			arrived.Add(together)
			s.before = func(w http.ResponseWriter, r *http.Request, m message) bool {
				if !s.knows(r) && m.Method == "tools/call" {
					arrived.Done()
					arrived.Wait()
				}
				return !s.knows(r) && refuse(w, status, body)
			}
			p := s.start(t)
			theTool := find(t, p, "t")
			s.forgotten.Store(1)
			var calls sync.WaitGroup
			for range together {
				calls.Go(func() { holds(t, do(t.Context(), theTool, ""), "ran") })
			}
			calls.Wait()
			if _, notices := visit(t, p, 1); s.sessions.Load() != 2 || s.calls.Load() != together || notices != nil {
				t.Errorf("%d %s: %d sessions, %d calls, and the notices %q", status, body, s.sessions.Load(), s.calls.Load(), notices)
			}
		}
	}
}

func TestAnExpiryThatMayFollowARunCostsOnlyThatCall(t *testing.T) {
	type refuser = func(http.ResponseWriter, message) bool
	status := func(code int) refuser {
		return func(w http.ResponseWriter, _ message) bool { return refuse(w, code, "") }
	}
	failure := func(w http.ResponseWriter, m message) bool {
		w.Header().Set("Content-Type", "application/json")
		return refuse(w, 200, fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32600,"message":"no session"}}`, m.ID))
	}
	for name, refuseStranger := range map[string]refuser{"500": status(500), "503": status(503), "an error under 200": failure} {
		var s remote
		s.before = func(w http.ResponseWriter, r *http.Request, m message) bool {
			return !s.knows(r) && refuseStranger(w, m)
		}
		theTool := find(t, s.start(t), "t")
		s.forgotten.Store(1)
		first := do(t.Context(), theTool, "")
		second := do(t.Context(), theTool, "")
		if !strings.Contains(first, "the outcome is unknown") || second != "ran" || s.calls.Load() != 1 {
			t.Errorf("%s: got %q and %q, from %d calls", name, first, second, s.calls.Load())
		}
	}
}

func TestACallThatAGatewayGaveUpOnIsNotMadeAgain(t *testing.T) {
	for _, status := range []int{408, 424, 499, 502} {
		var s remote
		s.before = func(w http.ResponseWriter, r *http.Request, m message) bool {
			if m.Params.Arguments.Do == "crash" {
				s.calls.Add(1)
				s.forgotten.Store(s.sessions.Load())
				return refuse(w, status, "")
			}
			return !s.knows(r) && refuse(w, 404, "")
		}
		theTool := find(t, s.start(t), "t")
		holds(t, do(t.Context(), theTool, "crash"), fmt.Sprint(status))
		if n := s.calls.Load(); n != 1 {
			t.Errorf("after %d it was made %d times", status, n)
		}
		holds(t, do(t.Context(), theTool, ""), "ran")
	}
}

func TestARefusalKeepsTheServersWords(t *testing.T) {
	for _, body := range []string{`{"error":"denied","error_description":"a scope is missing"}`, `{"message":"a scope is missing"}`, "a scope is missing\n"} {
		s := remote{before: func(w http.ResponseWriter, _ *http.Request, m message) bool {
			return m.Method == "tools/call" && refuse(w, 403, body)
		}}
		holds(t, call(t, s.start(t), "t"), "403 Forbidden", "a scope is missing")
	}
}

func TestARefusedCallCostsNeitherTheSessionNorAnotherCall(t *testing.T) {
	var s remote
	begun, gate := make(chan struct{}), make(chan struct{})
	s.before = func(w http.ResponseWriter, r *http.Request, m message) bool {
		switch what := m.Params.Arguments.Do; {
		case what == "wait":
			close(begun)
			<-gate
		case what == "bad":
			return refuse(w, 400, `{"error":{"message":"a bad date, header-secret"}}`)
		case what == "large":
			return refuse(w, 413, "<html>")
		case what == "throw":
			return refuse(w, 500, "")
		case !s.knows(r):
			return refuse(w, 404, "")
		}
		return false
	}
	theTool := find(t, s.start(t), "t")
	long := make(chan string)
	go func() { long <- do(t.Context(), theTool, "wait") }()
	<-begun
	holds(t, do(t.Context(), theTool, "bad"), "400 Bad Request (a bad date, [hidden])")
	holds(t, do(t.Context(), theTool, "large"), "413")
	holds(t, do(t.Context(), theTool, "throw"), "500")
	if n := s.sessions.Load(); n != 1 {
		t.Errorf("there were %d sessions", n)
	}
	s.forgotten.Store(1)
	holds(t, do(t.Context(), theTool, ""), "ran")
	close(gate)
	holds(t, <-long, "ran")
}

func TestACallThatHasBegunIsNotMadeAgain(t *testing.T) {
	var s remote
	s.before = func(w http.ResponseWriter, r *http.Request, m message) bool {
		if m.Method != "tools/call" {
			return r.Header.Get("Last-Event-ID") == "7" && refuse(w, 404, "")
		}
		s.calls.Add(1)
		w.Header().Set("Content-Type", eventStream)
		fmt.Fprint(w, "no field\nid: 7\nretry: 1\ndata:\n\n")
		return true
	}
	holds(t, call(t, s.start(t), "t"), "the outcome is unknown")
	if n := s.calls.Load(); n != 1 {
		t.Errorf("it was made %d times", n)
	}
}

func TestACommandRunsAgainAfterA401(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the command is written for sh")
	}
	var valid atomic.Value
	s := remote{before: func(w http.ResponseWriter, r *http.Request, _ message) bool {
		token := r.Header.Get("Authorization")
		return token != valid.Load() && refuse(w, 401, `{"error":{"message":"`+token+` is stale"}}`)
	}}
	server := httptest.NewServer(&s)
	t.Cleanup(server.Close)
	o := options(t, `{"url":"`+server.URL+`","headers":{"Authorization":"!echo >>runs; cat token"}}`)
	issue := func(token string) { check(t, os.WriteFile(filepath.Join(o.Dir, "token"), []byte(token), 0o600)) }
	issue("first-secret")
	valid.Store("first-secret")
	theTool := find(t, start(t, o), "t")

	issue("second-secret")
	valid.Store("second-secret")
	var calls sync.WaitGroup
	for range 5 {
		calls.Go(func() { holds(t, do(t.Context(), theTool, ""), "ran") })
	}
	calls.Wait()
	if runs, _ := os.ReadFile(filepath.Join(o.Dir, "runs")); len(runs) != 2 || s.sessions.Load() != 1 {
		t.Errorf("the command ran %d times, for %d sessions", len(runs), s.sessions.Load())
	}

	issue("wrong-secret")
	valid.Store("third-secret")
	holds(t, do(t.Context(), theTool, ""), "401 Unauthorized ([hidden] is stale): give a valid token")
	issue("third-secret")
	holds(t, do(t.Context(), theTool, ""), "ran")
}

func TestTheOptionalStreamDoesNoHarm(t *testing.T) {
	sends := func(status int, text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", eventStream)
			refuse(w, status, text)
		}
	}
	for name, get := range map[string]http.HandlerFunc{
		"silent":  func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"hang-up": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"failure": sends(502, ""),
		"garbage": sends(200, "hello\n\ndata: {\"jsonrpc\":\"2.0\",\"id\":null,\"error\":{}}\n\ndata: {\"jsonrpc\":\"1\",\"id\":1,\"method\":\"ping\"}\n\n"),
	} {
		asked := make(chan struct{}, 100)
		s := remote{before: func(w http.ResponseWriter, r *http.Request, _ message) bool {
			if r.Method == http.MethodGet {
				asked <- struct{}{}
				get(w, r)
			}
			return r.Method == http.MethodGet
		}}
		p := s.start(t)
		<-asked
		holds(t, call(t, p, "t"), "ran")
		if _, notices := visit(t, p, 1); notices != nil || s.sessions.Load() != 1 {
			t.Errorf("%s: %d sessions, and the notices %q", name, s.sessions.Load(), notices)
		}
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func TestTheOptionalStreamIsOpenedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
		statuses := []int{0, 503, 200, 400, 409, 405}
		var tries []string
		began := time.Now()
		server := roundTripper(func(req *http.Request) (*http.Response, error) {
			status := statuses[len(tries)]
			tries = append(tries, fmt.Sprint(time.Since(began), req.Header["Last-Event-Id"]))
			if status == 0 {
				return nil, errors.New("no route")
			}
			body := io.NopCloser(strings.NewReader("id: 7\ndata: " + ping + "\n\nevent: other\ndata: " + ping + "\n\n"))
			return &http.Response{StatusCode: status, Header: http.Header{"Content-Type": {eventStream}}, Body: body}, nil
		})
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://server/mcp", nil)
		check(t, err)
		resp := listen(req, server, &filter{})
		defer resp.Body.Close()
		got, _ := io.ReadAll(resp.Body)
		if want := []string{"0s []", "1s []", "3s []", "7s [7]", "15s []", "31s []"}; !slices.Equal(tries, want) {
			t.Errorf("the tries were %q", tries)
		}
		if strings.Count(string(got), toolsChanged) != 1 || strings.Count(string(got), ping) != 1 || time.Since(began) != time.Hour {
			t.Errorf("the SDK got %q, and the end after %v", got, time.Since(began))
		}
	})
}

func TestAnOddToolSparesTheRest(t *testing.T) {
	s := remote{before: func(w http.ResponseWriter, _ *http.Request, m message) bool {
		return m.Method == "tools/list" && answer(w, m, `{"nextCursor":null,"ttlMs":"soon","tools":[null, 3, {"name":4},
			{"name":"t","description":null,"icons":[{"sizes":"48x48"}],"annotations":{"readOnlyHint":"yes"},"_meta":[]}, {"name":"t"},
			{"name":"huge","inputSchema":{"properties":{"n":{"maximum":1e999}}},"execution":{"taskSupport":"optional"}},
			{"name":"task","execution":{"taskSupport":"required"}},
			{"name":"button","_meta":{"ui":{"visibility":["app"]}}},
			{"name":"header","inputSchema":{"properties":{"a":{"type":"object","x-mcp-header":"A"}}}},
			{"name":"text","inputSchema":"{}"}]}`)
	}}
	tools, notices := visit(t, s.start(t), 1)
	if !slices.Equal(tools, []string{"mcp__my_srv__huge", "mcp__my_srv__t"}) || len(notices) != 1 || strings.Contains(notices[0], "button") {
		t.Fatalf("got %q, with the notices %q", tools, notices)
	}
	holds(t, notices[0], "has no name", "task (it runs only as a task", "header (an \"x-mcp-header\"", "text (its parameters")
}
