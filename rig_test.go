package midturn_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	ctx   = context.Background()
	pixel = llm.Image{MIMEType: "image/png", Data: []byte("\x89PNG")}
)

// reporter is what testing.T and rapid.T share.
type reporter interface {
	Helper()
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// rig is a session whose model, tools and disk do nothing until a test says so.
// It lives in a synctest bubble, and each of its moves waits for what follows.
type rig struct {
	*midturn.Session
	t      reporter
	config midturn.Config
	disk   *disk
	info   llm.Info

	mu       sync.Mutex
	requests []*llm.Request
	replies  chan llm.Chunk // of the request that is open, or nil
	failures chan error
	gates    map[string]chan struct{} // of the calls that are running
	ran      map[string]bool
	blocks   bool // every call
	events   []midturn.Event
}

func newRig(t reporter, config midturn.Config) *rig {
	r := &rig{t: t, config: config, disk: &disk{}, info: llm.Info{Provider: "rig", ID: "m1"}, gates: map[string]chan struct{}{}, ran: map[string]bool{}}
	r.open()
	t.Cleanup(func() {
		_ = r.Close() // the disk may be full
		r.finishCalls()
	})
	return r
}

// inBubble runs a test on a new rig.
func inBubble(t *testing.T, config midturn.Config, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) { test(t, newRig(t, config)) })
}

func (r *rig) open() {
	r.t.Helper()
	config := r.config
	config.Model, config.Journal = r, r.disk
	config.Tools = append(slices.Clip(config.Tools), r.gated("work", true), r.gated("stubborn", false), oneFile{r.gated("file", true)}, tool.External[struct{}]("client", ""))
	config.Extensions = append(slices.Clip(config.Extensions), midturn.Extension{Name: "rig", BeforeCall: r.beforeCall})
	config.JobTool = true
	s, err := midturn.Open(ctx, config)
	if err != nil {
		r.t.Fatalf("Open: %v", err)
	}
	r.Session = s
	disk := r.disk
	s.Subscribe(func(e midturn.Event) {
		if e, ok := e.(midturn.CallUpdate); ok && e.Ask != nil && !disk.hasSynced(`"op":"ask","toolCallId":"`+e.Call.ID+`"`) {
			r.t.Errorf("the ask of %s is published before it is synced", e.Call.ID)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.events = append(r.events, e)
	})
}

// crash goes on from what a killed process leaves, or with powerCut only from what was synced.
func (r *rig) crash(powerCut bool) {
	left := r.disk.copy(powerCut)
	_ = r.Close() // whatever it still writes, nobody reads
	r.takeEvents()
	r.disk = left
	r.open()
}

func (r *rig) takeEvents() []midturn.Event {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	events := r.events
	r.events = nil
	return events
}

func (r *rig) Info() llm.Info { return r.info }

func (r *rig) Stream(ctx context.Context, req *llm.Request) iter.Seq2[llm.Chunk, error] {
	return func(yield func(llm.Chunk, error) bool) {
		if err := llmtest.Check(req); err != nil {
			r.t.Errorf("a provider would reject %s: %v", outline(req), err)
		}
		replies, failures := make(chan llm.Chunk), make(chan error)
		r.mu.Lock()
		r.requests, r.replies, r.failures = append(r.requests, req), replies, failures
		r.mu.Unlock()
		for {
			select {
			case chunk := <-replies:
				if !yield(chunk, nil) || chunk.Stop != "" {
					return
				}
			case err := <-failures:
				if err != nil {
					yield(llm.Chunk{}, err)
				}
				return
			case <-ctx.Done():
				yield(llm.Chunk{}, ctx.Err())
				return
			}
		}
	}
}

func (r *rig) openRequest() (chan llm.Chunk, chan error) {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.replies, r.failures
}

// stream adds to the reply that the session is waiting for.
func (r *rig) stream(chunks ...llm.Chunk) {
	r.t.Helper()
	for _, chunk := range chunks {
		replies, _ := r.openRequest()
		select {
		case replies <- chunk:
		default:
			r.t.Fatalf("the model has no request to reply to")
		}
	}
	synctest.Wait()
}

func (r *rig) reply(text string) {
	r.t.Helper()
	r.stream(llm.Chunk{Type: llm.TextBlock, Text: text}, llm.Chunk{Stop: llm.StopDone})
}

// call ends the reply with calls of one tool that have these ids.
func (r *rig) call(tool string, ids ...string) {
	r.t.Helper()
	for i, id := range ids {
		r.stream(llm.Chunk{Type: llm.CallBlock, Index: i, CallID: id, ToolName: tool, Text: "{}"})
	}
	r.stream(llm.Chunk{Stop: llm.StopToolUse})
}

// fail ends the reply with an error or, for nil, with nothing.
func (r *rig) fail(err error) {
	r.t.Helper()
	_, failures := r.openRequest()
	select {
	case failures <- err:
	default:
		r.t.Fatalf("the model has no request to fail")
	}
	synctest.Wait()
}

// gated returns a tool whose calls run until finishCalls, and that checks the promises about calls.
func (r *rig) gated(name string, heedsCancel bool) tool.Tool {
	disk := r.disk
	return tool.New(name, "", func(ctx context.Context, _ struct{}, call tool.Call) (tool.Result, error) {
		if !disk.hasSynced(`"id":"` + call.ID + `"`) {
			r.t.Errorf("call %s runs before its reply is synced", call.ID)
		}
		if needsApproval(call.ID) && !disk.hasSynced(`"op":"answer","toolCallId":"`+call.ID+`"`) { // a denial has its result in between
			r.t.Errorf("call %s runs before its approval is synced", call.ID)
		}
		gate := make(chan struct{})
		r.mu.Lock()
		if r.ran[call.ID] {
			r.t.Errorf("call %s runs twice", call.ID)
		}
		r.ran[call.ID], r.gates[call.ID] = true, gate
		r.mu.Unlock()
		if !heedsCancel {
			ctx = context.Background()
		}
		select {
		case <-gate:
			return tool.Text("ok"), nil
		case <-ctx.Done():
			return tool.Result{}, ctx.Err()
		}
	})
}

// needsApproval goes by the call's id.
func needsApproval(id string) bool { return strings.HasPrefix(id, "ask") }

func (r *rig) beforeCall(_ context.Context, _ *midturn.Session, call llm.Call) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.blocks:
		return errors.New("it is forbidden by now")
	case needsApproval(call.ID):
		return midturn.NeedApproval("may it?")
	}
	return nil
}

// answered checks that an answer that was taken would survive a power cut.
func (r *rig) answered(id string, err error) error {
	if err == nil && !r.disk.hasSynced(`"toolCallId":"`+id+`","answers"`) {
		r.t.Errorf("the answer to %s is acknowledged before it is synced", id)
	}
	return err
}

// oneFile is a tool whose calls all work on the same file.
type oneFile struct{ tool.Tool }

func (oneFile) Resource(json.RawMessage) string { return "the file" }

// finishCalls lets these calls end, or all of them.
func (r *rig) finishCalls(ids ...string) {
	synctest.Wait()
	r.mu.Lock()
	for id, gate := range r.gates {
		if len(ids) == 0 || slices.Contains(ids, id) {
			close(gate)
			delete(r.gates, id)
		}
	}
	r.mu.Unlock()
	synctest.Wait()
}

func (r *rig) sleep(d time.Duration) {
	time.Sleep(d) // the bubble's clock
	synctest.Wait()
}

// acknowledged checks that an input that was accepted would survive a power cut.
func (r *rig) acknowledged(receipt midturn.Receipt, err error) (midturn.Receipt, error) {
	if err == nil && !r.disk.hasSynced(`"inputId":"`+receipt.ID+`"`) {
		r.t.Errorf("input %s is acknowledged before it is synced", receipt.ID)
	}
	return receipt, err
}

// send sends a prompt whose id is its text, which must be accepted.
func (r *rig) send(text string, behavior midturn.Behavior) midturn.Receipt {
	r.t.Helper()
	receipt, err := r.acknowledged(r.Send(ctx, midturn.Input{ID: text, Text: text, Behavior: behavior}))
	if err != nil {
		r.t.Fatalf("Send(%q): %v", text, err)
	}
	synctest.Wait()
	return receipt
}

func (r *rig) lastRequest() *llm.Request {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.requests[len(r.requests)-1]
}

// outline is a request's conversation on one line.
func outline(req *llm.Request) string {
	var parts []string
	for _, m := range req.Messages {
		text := m.Text()
		if _, summary, found := strings.Cut(text, "<summary>\n"); found {
			summary, after, _ := strings.Cut(summary, "\n</summary>")
			text = "summary(" + summary + ")" + regexp.MustCompile(`\n\nThese jobs.*`).ReplaceAllString(after, "")
		}
		for _, block := range m.Content {
			switch {
			case block.Image != nil:
				text += "+image"
			case block.Call != nil:
				text += " call(" + block.Call.ID + ")"
			case block.Type == llm.ThinkingBlock:
				text += " thinking(" + block.Text + ")"
			}
		}
		switch text = strings.TrimSpace(text); m.Role {
		case llm.ToolResult:
			text = "result(" + m.CallID + ")"
			if strings.Contains(m.Text(), "Do not start it again") {
				text = "interim(" + m.CallID + ")"
			}
		case llm.Assistant:
			text = "[" + text + "]"
		case llm.User:
			if job := pijson.JobOf(m); job != nil {
				text = fmt.Sprintf("notice(%s: %.24s)", job.ToolCallID, transcript.NoticeOutcome(m))
			}
			if llmx.IsTurnNote(m) {
				text = "note(" + gist(text) + ")"
			}
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, " | ")
}

// gist returns what a turn note is about, in a word or two.
func gist(note string) string {
	var words []string
	if _, rest, found := strings.Cut(note, "never ran: "); found {
		tools, _, _ := strings.Cut(rest, ".")
		words = append(words, tools+" not run")
	}
	if strings.Contains(note, "stopped the work") {
		words = append(words, "stopped")
	}
	if strings.Contains(note, "session ended") {
		words = append(words, "ended")
	}
	if strings.Contains(note, "your own commands") {
		words = append(words, "agent")
	}
	return strings.Join(words, ", ")
}

func ids(inputs []midturn.Accepted) []string {
	list := []string{}
	for _, in := range inputs {
		list = append(list, in.ID)
	}
	return list
}

// disk is a journal that can be full, and that knows what a power cut would leave.
type disk struct {
	mu      sync.Mutex
	records [][]byte
	synced  int
	full    bool
	// hung, if not nil, holds each append until it is closed. Fault, if not nil, is called once in place of one.
	hung  chan struct{}
	fault func() error
}

var errDiskFull = errors.New("no space left")

func (d *disk) Read(context.Context, journal.ReadRequest) iter.Seq2[[]byte, error] {
	records := d.copy(false).records
	return func(yield func([]byte, error) bool) {
		for _, record := range records {
			if !yield(record, nil) {
				return
			}
		}
	}
}

func (d *disk) Append(_ context.Context, req journal.AppendRequest) error {
	d.mu.Lock()
	hung, fault := d.hung, d.fault
	d.fault = nil
	d.mu.Unlock()
	if hung != nil {
		<-hung // deaf to its context, as a file is
	}
	if fault != nil {
		return fault()
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case req.At != len(d.records):
		panic(fmt.Sprintf("append at %d of %d", req.At, len(d.records)))
	case d.full && len(req.Records) > 0:
		return errDiskFull
	}
	d.records = append(d.records, req.Records...)
	if req.Sync {
		d.synced = len(d.records)
	}
	return nil
}

func (d *disk) Close() error { return nil }

func (d *disk) setFull(full bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.full = full
}

// hang makes appends wait until answer is called.
func (d *disk) hang() (answer func()) {
	synctest.Wait()
	d.mu.Lock()
	defer d.mu.Unlock()
	hung := make(chan struct{})
	d.hung = hung
	return sync.OnceFunc(func() {
		d.mu.Lock()
		d.hung = nil
		d.mu.Unlock()
		close(hung)
		synctest.Wait()
	})
}

func (d *disk) failOnce(fault func() error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.fault = fault
}

func (d *disk) copy(onlySynced bool) *disk {
	d.mu.Lock()
	defer d.mu.Unlock()
	left := &disk{records: slices.Clone(d.records), synced: d.synced, full: d.full}
	if onlySynced {
		left.records = left.records[:d.synced]
	}
	return left
}

func (d *disk) hasSynced(text string) bool {
	return slices.ContainsFunc(d.copy(true).records, func(record []byte) bool { return strings.Contains(string(record), text) })
}
