package rpc_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/frontend/rpc"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

const pixel = `{"type":"image","mimeType":"image/png","data":"iVBORw0KGgo="}`

// rig is a client of the RPC frontend over pipes, and the model and tool behind it.
// The model answers, and a tool call ends, only when the test says so.
type rig struct {
	t      *testing.T
	opts   workspace.Options
	target app.Target

	app    *app.App
	in     *io.PipeWriter
	out    *io.PipeReader
	signal context.CancelFunc
	served func() error
	sent   int

	mu          sync.Mutex
	changed     sync.Cond
	records     []value
	seen        int // records that event has passed
	requests    []*request
	taken       int
	stalled     bool           // the client has stopped reading
	hungUp      int            // outputs that have ended
	started     map[string]int // calls of the gated tool
	open, ended map[string]bool
}

// scenario runs f in a bubble, where a wait that cannot end fails at once.
func scenario(t *testing.T, f func(*rig)) {
	t.Setenv("HOME", t.TempDir())
	synctest.Test(t, func(t *testing.T) { f(newRig(t)) })
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, target: app.Target{Unsaved: true}, started: map[string]int{}, open: map[string]bool{}, ended: map[string]bool{}}
	r.changed.L = &r.mu
	r.opts = workspace.Options{
		Dir: t.TempDir(), AgentDir: t.TempDir(), Model: r, Tools: []string{"read", "write"},
		Extensions: []midturn.Extension{{Name: "gate", Tools: []tool.Tool{gatedTool{r}}}},
	}
	return r
}

func (r *rig) agentFile(name, text string) {
	testkit.WriteFile(r.t, filepath.Join(r.opts.AgentDir, name), text)
}

func (r *rig) want(got any, want string) {
	r.t.Helper()
	if fmt.Sprint(got) != want {
		r.t.Fatalf("got  %.2000v\nwant %s", fmt.Sprint(got), want)
	}
}

// saved makes the session a file.
func (r *rig) saved() *rig {
	r.target = app.Target{Ref: filepath.Join(r.t.TempDir(), "session.jsonl")}
	return r
}

func (r *rig) start() *rig {
	r.t.Helper()
	ctx, signal := context.WithCancel(context.Background())
	a, err := app.Launch(ctx, r.opts, r.target)
	testkit.Must(r.t, err)
	stdin, in := io.Pipe()
	out, stdout := io.Pipe()
	r.app, r.in, r.out, r.signal = a, in, out, signal
	r.update(func() { r.records, r.seen = nil, 0 })
	var serving sync.WaitGroup
	serving.Go(func() {
		err = rpc.Serve(ctx, a, stdin, stdout)
		stdout.Close()
		stdin.Close()
	})
	go r.listen(out)
	served := sync.OnceValue(func() error {
		serving.Wait()
		return err
	})
	r.served = served
	r.t.Cleanup(func() {
		signal()
		r.unstall()
		_ = served() // the tests that care have asked
	})
	return r
}

func (r *rig) listen(out io.Reader) {
	lines := bufio.NewReader(out)
	for {
		r.await(func() bool { return !r.stalled })
		line, err := lines.ReadBytes('\n')
		if err != nil {
			r.update(func() { r.hungUp++ })
			return
		}
		r.update(func() { r.records = append(r.records, line) })
	}
}

// end closes standard input, and reads all that is left.
func (r *rig) end() {
	r.t.Helper()
	r.mu.Lock()
	before := r.hungUp
	r.mu.Unlock()
	r.in.Close()
	testkit.Must(r.t, r.served())
	r.await(func() bool { return r.hungUp > before })
}

// crash starts again on what the file holds at this moment, and then extra.
func (r *rig) crash(extra string) *rig {
	r.t.Helper()
	stored := testkit.ReadFile(r.t, r.target.Ref)
	r.end()
	testkit.WriteFile(r.t, r.target.Ref, stored+extra)
	return r.start()
}

func (r *rig) stall()   { r.update(func() { r.stalled = true }) }
func (r *rig) unstall() { r.update(func() { r.stalled = false }) }

func (r *rig) update(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
	r.changed.Broadcast()
}

func (r *rig) await(ready func() bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for !ready() {
		r.changed.Wait()
	}
}

func (r *rig) write(text string) {
	r.t.Helper()
	_, err := io.WriteString(r.in, text)
	testkit.Must(r.t, err)
}

// line returns a command with the next id. Fields are JSON without the braces.
func (r *rig) line(command string, fields ...string) string {
	r.sent++
	return "{" + strings.Join(append([]string{fmt.Sprintf(`"id":%d,"type":%q`, r.sent, command)}, fields...), ",") + "}\n"
}

func (r *rig) post(command string, fields ...string) int {
	r.t.Helper()
	r.write(r.line(command, fields...))
	return r.sent
}

func (r *rig) response(id int) (found value) {
	prefix := fmt.Sprintf(`{"id":%d,"type":"response"`, id)
	r.await(func() bool {
		for _, v := range slices.Backward(r.records) {
			found = v
			if strings.HasPrefix(string(v), prefix) {
				return true
			}
		}
		return false
	})
	return found
}

func (r *rig) send(command string, fields ...string) value {
	r.t.Helper()
	return r.response(r.post(command, fields...))
}

// ok sends a command that must succeed, and returns its data.
func (r *rig) ok(command string, fields ...string) value {
	r.t.Helper()
	response := r.send(command, fields...)
	if response.at("success").String() != "true" {
		r.t.Fatalf("%s failed: %s", command, response)
	}
	return response.at("data")
}

// refused sends a command that must fail with this code, and returns the error.
func (r *rig) refused(code, command string, fields ...string) string {
	r.t.Helper()
	response := r.send(command, fields...)
	if response.at("code").text() != code || response.at("success").String() != "false" {
		r.t.Fatalf("%s %s: got %s, want the code %q", command, fields, response, code)
	}
	return response.at("error").text()
}

func message(text string) string { return field("message", text) }

func field(name, text string) string {
	quoted, _ := json.Marshal(text)
	return fmt.Sprintf("%q:%s", name, quoted)
}

// all returns the records of one type so far.
func (r *rig) all(kind string) (list []value) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.records), func(v value) bool { return v.at("type").text() != kind })
}

func (r *rig) nextEvent(kind string) value {
	for r.seen < len(r.records) {
		r.seen++
		if r.records[r.seen-1].at("type").text() == kind {
			return r.records[r.seen-1]
		}
	}
	return nil
}

func (r *rig) event(kind string) (found value) {
	r.await(func() bool {
		found = r.nextEvent(kind)
		return found != nil
	})
	return found
}

func (r *rig) request() *request {
	r.await(func() bool { return r.taken < len(r.requests) })
	r.mu.Lock()
	defer r.mu.Unlock()
	r.taken++
	return r.requests[r.taken-1]
}

func (r *rig) noRequest() {
	r.t.Helper()
	synctest.Wait()
	if r.taken < len(r.requests) {
		r.t.Fatalf("an unexpected request: %s", r.request().userTexts())
	}
}

// finish answers each request with text until the agent settles, and returns the last.
func (r *rig) finish() (last *request) {
	for {
		settled := false
		r.await(func() bool {
			settled = r.nextEvent("agent_settled") != nil
			return settled || r.taken < len(r.requests)
		})
		if settled {
			return last
		}
		last = r.request()
		last.say(fmt.Sprint("answer ", last.number)).end()
	}
}

// prompt runs one prompt after another, and returns the last request.
func (r *rig) prompt(prompts ...string) (last *request) {
	r.t.Helper()
	for _, text := range prompts {
		r.ok("prompt", message(text))
		last = r.finish()
	}
	return last
}

// inReply starts a run, and leaves its reply streaming.
func (r *rig) inReply() *request {
	r.t.Helper()
	r.start().ok("prompt", message("task"))
	req := r.request().say("so far")
	r.awaitText()
	return req
}

func (r *rig) awaitText() {
	for r.event("message_update").at("assistantMessageEvent.type").text() != "text_delta" {
		continue
	}
}

// inTool starts a run, and leaves it in the gated call "a".
func (r *rig) inTool() {
	r.t.Helper()
	r.start().ok("prompt", message("task"))
	r.request().end(gated("a"))
	r.awaitCall("a")
}

func (r *rig) awaitCall(name string) { r.await(func() bool { return r.started[name] > 0 }) }
func (r *rig) release(name string)   { r.update(func() { r.open[name] = true }) }

func gated(name string) llm.Call { return call("bash", "{"+field("command", name)+"}") }

func call(name, arguments string) llm.Call { return llm.Call{Name: name, Arguments: []byte(arguments)} }

// gatedTool runs until its command is released. The command "true" always is.
type gatedTool struct{ *rig }

func (gatedTool) Spec() llm.ToolSpec {
	return llm.ToolSpec{Name: "bash", Parameters: []byte(`{"type":"object"}`)}
}

func (g gatedTool) Run(ctx context.Context, req tool.Call) (tool.Result, error) {
	name := value(req.Arguments).at("command").text()
	g.update(func() { g.started[name]++ })
	defer g.update(func() { g.ended[name] = true })
	defer context.AfterFunc(ctx, func() { g.update(func() {}) })()
	g.await(func() bool { return name == "true" || g.open[name] || ctx.Err() != nil })
	return tool.Result{Content: llm.Text("done")}, context.Cause(ctx)
}
