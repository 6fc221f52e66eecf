package server

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/midturn/midturn/internal/pool"
	"github.com/midturn/midturn/internal/pool/files"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/protocol/httpapi"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const token = "a-token-of-enough-length"

// rig is a server and its client. Its model repeats what it is sent, and holds
// the reply to "hold" open until the gate lets it go.
type rig struct {
	t       *testing.T
	agent   workspace.Options
	scope   []string
	options Options
	gate    chan struct{}
	holding chan struct{} // gets a value as each held reply begins
	// wrap may replace the store.
	wrap func(pool.Store) pool.Store
	// listen may replace the loopback socket.
	listen func() (net.Listener, *http.Transport)
	// timeout bounds each request.
	timeout time.Duration

	files  *files.Store
	store  *countingStore
	url    string
	client *http.Client
	log    lockedBuffer
	// signal begins the shutdown, and stop also waits for it.
	signal, stop func()
}

func newRig(t *testing.T, changes ...func(*rig)) *rig {
	t.Helper()
	r := &rig{t: t, gate: make(chan struct{}), holding: make(chan struct{}, 100), timeout: testkit.Patience}
	r.agent = workspace.Options{Dir: t.TempDir(), AgentDir: t.TempDir(), Model: &llmtest.Model{Respond: r.respond}}
	r.options = Options{Token: token, MaxSessions: 100, IdleTimeout: time.Hour, Log: slog.New(slog.NewJSONHandler(&r.log, nil))}
	r.listen = func() (net.Listener, *http.Transport) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		testkit.Must(t, err)
		return listener, &http.Transport{}
	}
	for _, change := range changes {
		change(r)
	}
	r.start()
	return r
}

func (r *rig) respond(_ context.Context, req *llm.Request) llmtest.Reply {
	text := strings.Join(llmtest.Heard(req), "+")
	reply := llmtest.Say("echo " + text)
	switch text {
	case "hold":
		reply.Until = r.gate
		r.holding <- struct{}{}
	case "fail":
		reply.Err = &llm.Error{Kind: llm.Rejected, Message: "the model said no"}
	}
	return reply
}

// start starts a server, also anew on the files of one that has stopped.
func (r *rig) start() {
	r.t.Helper()
	agent, err := NewAgent(r.t.Context(), r.agent, r.scope)
	testkit.Must(r.t, err)
	files := agent.Files()
	testkit.Must(r.t, files.Start(r.t.Context()))
	r.options.Agent = agent
	r.options.Logins, err = agent.Logins()
	testkit.Must(r.t, err)
	listener, transport := r.listen()
	r.files, r.store = files, &countingStore{Store: files}
	if r.wrap != nil {
		r.store.Store = r.wrap(files)
	}
	r.url, r.client, r.options.Store = "http://"+listener.Addr().String(), &http.Client{Transport: transport, Timeout: r.timeout}, r.store
	ctx, cancel := context.WithCancel(context.WithoutCancel(r.t.Context()))
	done, options := make(chan error), r.options
	go func() { done <- Serve(ctx, listener, options) }()
	r.signal, r.stop = cancel, sync.OnceFunc(func() {
		transport.CloseIdleConnections()
		cancel()
		testkit.Must(r.t, testkit.Receive(r.t, "the server to stop", done))
		transport.CloseIdleConnections()
	})
	r.t.Cleanup(r.stop)
}

// countingStore knows how many sessions are in memory.
type countingStore struct {
	pool.Store
	mu   sync.Mutex
	open int
}

func (c *countingStore) add(n int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open += n
	return c.open
}

func (c *countingStore) Claim(ctx context.Context, id string, create bool) (*pool.Claim, error) {
	claim, err := c.Store.Claim(ctx, id, create)
	if err != nil {
		return nil, err
	}
	c.add(1)
	return &pool.Claim{Journal: claim.Journal, Release: func(ctx context.Context, remove bool) error {
		defer c.add(-1)
		return claim.Release(ctx, remove)
	}}, nil
}

type lockedBuffer struct {
	mu sync.Mutex
	bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.Buffer.Write(p)
}

type response struct {
	status int
	header http.Header
	body   []byte
}

func (r response) code() string {
	var refusal wire.Refusal
	_ = json.Unmarshal(r.body, &refusal) // a success has none
	return string(refusal.Code)
}

// request takes a line such as "GET /a/inputs", whose path is below /v1/sessions
// unless it begins with "//", and headers such as "Origin: x".
func (r *rig) request(line string, body io.Reader, headers ...string) *http.Request {
	method, path, _ := strings.Cut(line, " ")
	path = httpapi.SessionsPath + path
	if strings.Contains(line, " //") {
		_, path, _ = strings.Cut(line, " /")
	}
	req, err := http.NewRequestWithContext(r.t.Context(), method, r.url+path, body)
	if err != nil {
		panic(err)
	}
	req.Header.Set("Authorization", "Bearer "+token)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		req.Header.Set(name, value)
	}
	return req
}

// try may be called from any goroutine.
func (r *rig) try(line, body string, headers ...string) response {
	r.t.Helper()
	return r.exchange(r.request(line, strings.NewReader(body), headers...), body)
}

func (r *rig) exchange(req *http.Request, sent string) response {
	r.t.Helper()
	resp, err := r.client.Do(req)
	if err != nil {
		r.t.Error(err)
		return response{}
	}
	defer resp.Body.Close()
	got := response{status: resp.StatusCode, header: resp.Header}
	if got.body, err = io.ReadAll(resp.Body); err == nil {
		err = conformExchange(req, sent, got)
	}
	if err != nil {
		r.t.Errorf("%s %s: %v", req.Method, req.URL, err)
	}
	return got
}

// want makes a request whose status and body, as in `200 {"id":"a"}`, must hold each part.
func (r *rig) want(line, body string, parts ...string) response {
	r.t.Helper()
	return r.holds(r.try(line, body), parts...)
}

func (r *rig) holds(resp response, parts ...string) response {
	r.t.Helper()
	for _, part := range parts {
		if text := fmt.Sprintf("%d %s", resp.status, resp.body); !strings.Contains(text, part) {
			r.t.Fatalf("no %s in: %s", part, text)
		}
	}
	return resp
}

func (r *rig) create(id string) { r.want("POST ", `{"id":"`+id+`"}`, "201 ") }

// busy makes a session that is in the middle of a reply to the input "first".
func (r *rig) busy(id string) {
	r.t.Helper()
	r.create(id)
	r.want("POST /"+id+"/inputs", `{"message":"hold","inputId":"first"}`, "202 ", `"started"`)
	testkit.Receive(r.t, "a held reply", r.holding)
}

// events is a client's stream.
type events struct {
	t     *testing.T
	body  io.Closer
	lines *bufio.Reader
	// lastID is that of the last event read.
	lastID string
}

func (r *rig) watch(id, lastID string) *events {
	r.t.Helper()
	resp, err := r.client.Do(r.request("GET /"+id+"/events", nil, "Last-Event-ID: "+lastID))
	testkit.Must(r.t, err)
	r.t.Cleanup(func() { _ = resp.Body.Close() })
	equal(r.t, resp.Header.Get("Content-Type"), "text/event-stream")
	return &events{r.t, resp.Body, bufio.NewReader(resp.Body), lastID}
}

// next returns an event's data, or "" at the end of the stream.
func (e *events) next() string {
	for {
		line, err := e.lines.ReadString('\n')
		if err != nil {
			return ""
		}
		switch field, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); field {
		case "id":
			e.lastID = value
		case "data":
			if strings.Contains(value, `"text_delta"`) { // too many to check
				return value
			}
			if err := conform(dig(spec(), "components", "schemas", "Event"), []byte(value)); err != nil {
				e.t.Error(err)
			}
			return value
		}
	}
}

// until returns the events through the first that holds a text.
func (e *events) until(text string) (list []string) {
	e.t.Helper()
	for {
		data := e.next()
		list = append(list, data)
		if data == "" {
			e.t.Fatalf("the stream ended before %s: %.500q", text, list)
		} else if strings.Contains(data, text) {
			return list
		}
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v\nwant %v", got, want)
	}
}

// pipes is a network in memory, on which testing/synctest can run the clock.
type pipes struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func inMemory(r *rig) {
	r.timeout = 0 // the clock jumps by hours, and a wait that cannot end fails by itself
	r.listen = func() (net.Listener, *http.Transport) {
		p := &pipes{conns: make(chan net.Conn), closed: make(chan struct{})}
		return p, &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
			client, server := net.Pipe()
			p.conns <- server
			return client, nil
		}}
	}
}

func (p *pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.conns:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (p *pipes) Close() error {
	p.once.Do(func() { close(p.closed) })
	return nil
}

func (p *pipes) Addr() net.Addr { return &net.UnixAddr{Name: "memory"} }

// httpCommands lists what /commands takes.
func httpCommands(t *testing.T) []string {
	w, err := workspace.Load(workspace.Options{Dir: t.TempDir(), AgentDir: t.TempDir()})
	testkit.Must(t, err)
	defer w.Close()
	return w.Table.Names(protocol.HTTP)
}
