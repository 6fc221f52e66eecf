package midturn_test

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/tool"
)

// team is a session with children in a synctest bubble. Each member is known by its first input: "top", or a child's name.
// A child has the tools "work", which runs until it is finished or cancelled, and "deploy", which needs approval.
type team struct {
	*midturn.Session
	t       *testing.T
	config  midturn.Config
	journal *journal.Memory
	store   *slowStore // if set, it stands before the journal from the next start

	mu      sync.Mutex
	open    map[string]*teamRequest
	gates   map[string]chan struct{} // by call id
	deploys int
	calls   int
	events  []midturn.Event
}

type teamRequest struct {
	*llm.Request
	reply chan []llm.Chunk
	fail  chan error
}

func inTeam(t *testing.T, config midturn.Config, test func(*testing.T, *team)) {
	synctest.Test(t, func(t *testing.T) {
		m := &team{t: t, config: config, journal: &journal.Memory{}, open: map[string]*teamRequest{}, gates: map[string]chan struct{}{}}
		m.start()
		defer func() { m.must(m.Close()) }()
		test(t, m)
	})
}

func (m *team) start() {
	work := tool.New("work", "", func(ctx context.Context, _ struct{}, call tool.Call) (tool.Result, error) {
		select {
		case <-m.gate(call.ID):
		case <-ctx.Done():
		}
		return tool.Text("worked"), nil
	})
	deploy := tool.Func("deploy", "", func(context.Context, struct{}) (string, error) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.deploys++
		return "deployed", nil
	})
	tools := []tool.Tool{work, deploy}
	for range max(m.config.Limits.Depth, 1) {
		tools = []tool.Tool{work, deploy, midturn.Delegate("agent", "", midturn.Config{Tools: tools})}
	}
	config := m.config
	config.Model = m
	config.Journal = m.journal
	if m.store != nil {
		config.Journal = slowJournal{m.journal, m.store, "top"}
	}
	config.Tools = tools
	config.JobTool = true
	config.Extensions = append(slices.Clip(config.Extensions), midturn.Extension{Name: "rules", BeforeCall: func(_ context.Context, _ *midturn.Session, call llm.Call) error {
		if call.Name == "deploy" {
			return midturn.NeedApproval("Deploy?")
		}
		return nil
	}})
	var err error
	m.Session, err = midturn.Open(ctx, config)
	m.must(err)
	m.Subscribe(func(e midturn.Event) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.events = append(m.events, e)
	})
}

// must fails on an error, and waits for what follows.
func (m *team) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
	synctest.Wait()
}

// crash goes on from what the journals hold now.
func (m *team) crash() {
	left := &journal.Memory{}
	m.copyTree(m.Session, m.journal, left)
	m.must(m.Close())
	m.journal = left
	m.start()
}

func (m *team) copyTree(s *midturn.Session, from, to *journal.Memory) {
	m.must(to.Append(ctx, journal.AppendRequest{Records: m.records(from)}))
	for _, c := range s.Children() {
		source, _ := from.Child(ctx, child.Name(c.SessionID))
		target, _ := to.Child(ctx, child.Name(c.SessionID))
		m.copyTree(m.below(s, c), source.(*journal.Memory), target.(*journal.Memory))
	}
}

func (m *team) records(j journal.Journal) (records [][]byte) {
	for record, err := range j.Read(ctx, journal.ReadRequest{}) {
		m.must(err)
		records = append(records, record)
	}
	return records
}

func (m *team) gate(id string) chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.gates[id] == nil {
		m.gates[id] = make(chan struct{})
	}
	return m.gates[id]
}

func (m *team) finish(callID string) {
	close(m.gate(callID))
	synctest.Wait()
}

func (m *team) Info() llm.Info {
	return llm.Info{Provider: "team", ID: "m", Price: llm.Cost{Output: 1e6}}
}

func (m *team) Stream(ctx context.Context, req *llm.Request) iter.Seq2[llm.Chunk, error] {
	return func(yield func(llm.Chunk, error) bool) {
		if err := llmtest.Check(req); err != nil {
			m.t.Errorf("a provider would reject %s: %v", outline(req), err)
		}
		name := req.Messages[0].Text()
		r := &teamRequest{req, make(chan []llm.Chunk), make(chan error)}
		m.mu.Lock()
		m.open[name] = r
		m.mu.Unlock()
		var chunks []llm.Chunk
		var err error
		select {
		case chunks = <-r.reply:
		case err = <-r.fail:
		case <-ctx.Done():
			err = ctx.Err()
		}
		m.mu.Lock()
		delete(m.open, name)
		m.mu.Unlock()
		if err != nil {
			yield(llm.Chunk{}, err)
		}
		for _, chunk := range chunks {
			if !yield(chunk, nil) {
				return
			}
		}
	}
}

// asking names the members whose requests are open.
func (m *team) asking() string {
	synctest.Wait()
	m.mu.Lock()
	defer m.mu.Unlock()
	return strings.Join(slices.Sorted(maps.Keys(m.open)), " ")
}

func (m *team) request(name string) *teamRequest {
	m.t.Helper()
	if asking := m.asking(); !slices.Contains(strings.Fields(asking), name) {
		m.t.Fatalf("%s has no request open, but only: %s", name, asking)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.open[name]
}

// inputs lists those in a request.
func (r *teamRequest) inputs() string {
	var texts []string
	for _, m := range r.Messages {
		if m.InputID != "" {
			texts = append(texts, m.Text())
		}
	}
	return strings.Join(texts, ", ")
}

// text is all of a request but its inputs and replies.
func (r *teamRequest) text() (text string) {
	for _, m := range r.Messages {
		if m.Role == llm.ToolResult || m.Role == llm.User && m.InputID == "" && !llmx.IsTurnNote(m) {
			text += m.Text() + "\n"
		}
	}
	return text
}

// Each reply has one token, which costs a dollar.
func (m *team) end(name string, stop llm.StopReason, chunks ...llm.Chunk) {
	m.t.Helper()
	m.request(name).reply <- append(chunks, llm.Chunk{Stop: stop, Usage: &llm.Usage{Output: 1}})
	synctest.Wait()
}

func (m *team) say(name, text string) {
	m.t.Helper()
	m.end(name, llm.StopDone, llm.Chunk{Type: llm.TextBlock, Text: text})
}

// call makes calls, and returns their ids. Each is a tool's name, and then any arguments.
func (m *team) call(name string, calls ...string) (ids []string) {
	m.t.Helper()
	var chunks []llm.Chunk
	for i, call := range calls {
		toolName, arguments, _ := strings.Cut(call, " ")
		m.calls++
		ids = append(ids, fmt.Sprint("c", m.calls))
		chunks = append(chunks, llm.Chunk{Index: i, Type: llm.CallBlock, CallID: ids[i], ToolName: toolName, Text: "{" + arguments + "}"})
	}
	m.end(name, llm.StopToolUse, chunks...)
	return ids
}

// agent spells a call that delegates, with more arguments if any.
func agent(prompt string, more ...string) string {
	quoted, _ := json.Marshal(prompt)
	return "agent " + strings.Join(append([]string{`"description":` + string(quoted), `"prompt":` + string(quoted)}, more...), ",")
}

// delegate starts a run with these calls.
func (m *team) delegate(calls ...string) []string {
	m.t.Helper()
	m.send(m.Session, "top", "")
	return m.call("top", calls...)
}

func (m *team) send(s *midturn.Session, text string, behavior midturn.Behavior) {
	m.t.Helper()
	_, err := s.Send(ctx, midturn.Input{Text: text, Behavior: behavior})
	m.must(err)
}

func (m *team) below(s *midturn.Session, c midturn.Child) *midturn.Session {
	m.t.Helper()
	found, err := s.Child(m.t.Context(), c.SessionID)
	m.must(err)
	return found
}

func (m *team) child(name string) *midturn.Session {
	m.t.Helper()
	list := m.Children()
	return m.below(m.Session, list[slices.IndexFunc(list, func(c midturn.Child) bool { return c.Description == name })])
}

func (m *team) states() string {
	synctest.Wait()
	var states []string
	for _, c := range m.Children() {
		states = append(states, string(c.State))
	}
	return strings.Join(states, " ")
}

func (m *team) ask() midturn.RunningCall {
	m.t.Helper()
	open := slices.DeleteFunc(m.Calls(), func(c midturn.RunningCall) bool { return c.Ask == nil })
	if len(open) != 1 {
		m.t.Fatalf("the open asks are %+v, want one", open)
	}
	return open[0]
}

func (m *team) want(what, got, want string) {
	m.t.Helper()
	if got != want {
		m.t.Fatalf("%s: %q, want %q", what, got, want)
	}
}

// told checks that a member's open request has each of these once.
func (m *team) told(name string, parts ...string) {
	m.t.Helper()
	text := m.request(name).text()
	for _, part := range parts {
		if n := strings.Count(text, part); n != 1 {
			m.t.Fatalf("%s is told %q %d times in:\n%s", name, part, n, text)
		}
	}
}
