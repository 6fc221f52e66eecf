//go:build unix

package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/workspace/prompts"
	"github.com/midturn/midturn/internal/workspace/sandbox"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/tool"
)

// team is a parent whose first input is "go", and its children. The script of each is found by its first input.
type team struct {
	desk
	*Session
	workspace *Workspace
	model     *llmtest.Model

	mu      sync.Mutex
	scripts map[string][]llm.Call
}

func newTeam(t *testing.T) *team {
	m := &team{desk: newDesk(t), scripts: map[string][]llm.Call{}}
	m.model = &llmtest.Model{Respond: func(_ context.Context, req *llm.Request) llmtest.Reply {
		m.mu.Lock()
		defer m.mu.Unlock()
		who := req.Messages[0].Text()
		calls := m.scripts[who]
		if len(calls) == 0 {
			return llmtest.Say("report of " + who)
		}
		m.scripts[who] = calls[1:]
		return llmtest.Reply{Calls: calls[:1]}
	}}
	return m
}

// plans has a session make these calls, one in each reply.
func (m *team) plans(who string, calls ...llm.Call) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.scripts[who] = calls
}

func (m *team) define(name, head string) {
	testkit.WriteFile(m, filepath.Join(m.options.Dir, ".claude/agents", name+".md"), "---\ndescription: Helps\n"+head+"\n---\nYou are the "+name+".")
}

func (m *team) launch() {
	var err error
	m.workspace, err = Load(m.options)
	check(m.T, err)
	file, err := journal.OpenFile(m.path)
	check(m.T, err)
	s, err := m.workspace.Open(m.Context(), Opening{Model: m.model, Journal: file, Closed: m.workspace.Close})
	check(m.T, err)
	m.Cleanup(func() { check(m.T, s.Close()) })
	m.Session = s
}

// start has the parent make these calls.
func (m *team) start(calls ...llm.Call) {
	if m.Session == nil {
		m.launch()
	}
	m.plans("go", calls...)
	begin(m.T, m.Session.Session)
}

// run is start, and returns the parent's last result.
func (m *team) run(calls ...llm.Call) string {
	m.start(calls...)
	return m.result("go")
}

// last returns a session's last request, once all have come to rest.
func (m *team) last(who string) *llm.Request {
	m.Helper()
	check(m.T, m.WaitIdle(m.Context()))
	for _, req := range slices.Backward(m.model.Requests()) {
		if req.Messages[0].Text() == who {
			return req
		}
	}
	m.Fatalf("%s has made no request", who)
	return nil
}

func (m *team) result(who string) string {
	m.Helper()
	messages := m.last(who).Messages
	return messages[len(messages)-1].Text()
}

// asked returns the call that the tree waits for.
func (m *team) asked() midturn.RunningCall {
	var i int
	var calls []midturn.RunningCall
	testkit.Eventually(m, "the ask", func() bool {
		calls = m.Calls()
		i = slices.IndexFunc(calls, func(c midturn.RunningCall) bool { return c.Ask != nil })
		return i >= 0
	})
	return calls[i]
}

func (m *team) allow(call midturn.RunningCall) {
	_, err := m.Allow(m.Context(), call.Call.ID)
	check(m.T, err)
}

// delegate returns a call that has this id and prompt. More has further arguments, each after a comma.
func delegate(id, more string) llm.Call {
	call := use("agent", fmt.Sprintf(`{"description":"job","prompt":%q%s}`, id, more))
	call.ID = id
	return call
}

func write(path string) llm.Call {
	return use("write", fmt.Sprintf(`{"path":%q,"content":"the child's"}`, path))
}

func bash(command string) llm.Call { return use("bash", fmt.Sprintf(`{"command":%q}`, command)) }

func named(name string) tool.Tool {
	return tool.Func(name, "", func(context.Context, struct{}) (string, error) { return "this is " + name, nil })
}

func TestAChildHasAtMostItsParentsTools(t *testing.T) {
	for _, c := range []struct {
		tools, exclude []string
		kind, head     string
		want           string
	}{
		{want: "read bash edit write own mcp__s__t job"},
		{kind: "explore", want: "read grep find ls"},
		{kind: "explore", tools: []string{"-bash"}, want: "read"},
		{kind: "explore", exclude: []string{"grep"}, want: "read find ls"},
		{tools: []string{"grep", "agent"}, exclude: []string{"own", "mcp__s"}, want: "grep"},
		{kind: "helper", head: "tools: Bash, Glob, mcp__s, Task", want: "bash find mcp__s__t job"},
		{kind: "helper", head: "tools: Bash, Write, Grep", tools: []string{"-bash"}, want: "write"},
		{kind: "helper", head: "disallowedTools: Edit, KillShell, mcp__*", want: "read bash write own"},
		{kind: "helper", head: "tools: []", want: ""},
	} {
		m := newTeam(t)
		serve(t, m.options, `{"type":"object"}`, func(string) string { return "" })
		m.options.Tools = c.tools
		m.options.ExcludeTools = c.exclude
		m.options.Extensions = []midturn.Extension{{Name: "go", Tools: []tool.Tool{named("own")}}}
		m.define("helper", c.head)
		wantAll(t, m.run(delegate("a", `,"subagent_type":"`+c.kind+`"`)), "report of a")
		if req := m.last("a"); toolsOf(req) != c.want || strings.Contains(req.System, "You are the helper.") != (c.kind == "helper") {
			t.Errorf("%+v: the tools are %q, and the system prompt is:\n%s", c, toolsOf(req), req.System)
		}
		check(t, m.Close())
	}
}

func TestAGrandchildIsNarrowedByBothTypes(t *testing.T) {
	m := newTeam(t)
	m.options.Extensions = []midturn.Extension{{Name: "go", Tools: []tool.Tool{named("own")}}}
	testkit.WriteFile(t, filepath.Join(m.options.AgentDir, "settings.json"), `{"agents":{"maxDepth":2,"maxChildren":2}}`)
	m.define("lead", "tools: Read, Agent")
	m.plans("a", delegate("b", ""))
	m.run(delegate("a", `,"type":"lead"`))
	if a, b := toolsOf(m.last("a")), toolsOf(m.last("b")); a != "read agent" || b != "read" {
		t.Errorf("the tools are %q and %q", a, b)
	}
	if m.run(delegate("c", "")); len(m.Children()) != 1 {
		t.Errorf("past the bound, the children are %+v", m.Children())
	}
}

func TestABadCallStartsNothing(t *testing.T) {
	m := newTeam(t)
	m.define("broken", "tols: Read")
	testkit.WriteFile(t, filepath.Join(m.options.AgentDir, "agents/far.md"), "---\ndescription: Helps\nmodel: nowhere/x\n---")
	for arguments, want := range map[string]string{
		`"prompt":" \n"`:                      "the prompt is blank",
		`"prompt":"a","type":"nobody"`:        "the types are far, general, explore",
		`"prompt":"a","type":"broken"`:        `broken.md: "tols"`,
		`"prompt":"a","type":"far"`:           "far.md names cannot be used",
		`"prompt":"a","worktree":true`:        "needs a Git repository",
		`"prompt":"a","Isolation":"worktree"`: "needs a Git repository",
		`"prompt":"a","isolation":"remote"`:   "no isolation",
		`"prompt":"a","resume":"nobody"`:      "no sub-agent",
		`"prompt":"a","wait":false`:           "nothing was done",
	} {
		wantAll(t, m.run(use("agent", `{"description":"job",`+arguments+"}")), want)
	}
	testkit.Git(t, m.options.Dir, "init")
	wantAll(t, m.run(delegate("a", `,"worktree":true`)), "needs a commit")
	if children := m.Children(); len(children) > 0 {
		t.Errorf("the children are %+v", children)
	}
}

func TestAnotherToolNamedAgentWins(t *testing.T) {
	m := newTeam(t)
	m.options.Warn = func(line string) { t.Error(line) }
	m.options.ExtensionPaths = []string{testkit.WriteFile(t, filepath.Join(t.TempDir(), "a.sh"), script("agent"))}
	m.run()
	if req := m.last("go"); toolsOf(req) != "read bash edit write agent job" || req.Tools[4].Description != "" {
		t.Errorf("the tools are %+v", req.Tools)
	}
}

func TestABackgroundChildsReportIsANotice(t *testing.T) {
	m := newTeam(t)
	gate := filepath.Join(t.TempDir(), "gate")
	open := testkit.Gate(t, gate)
	m.plans("a", bash("cat "+gate))
	m.start(delegate("a", `,"run_in_background":"true"`), write("meanwhile"))
	testkit.Eventually(t, "the parent's next call", func() bool {
		_, err := os.Stat(filepath.Join(m.options.Dir, "meanwhile"))
		return err == nil
	})
	open()
	check(t, m.WaitIdle(t.Context()))
	if !slices.ContainsFunc(m.last("go").Messages, func(m *llm.Message) bool { return m.Role == llm.User && strings.Contains(m.Text(), "report of a") }) {
		t.Error("no notice has the report")
	}
}

func TestMaxTurnsEndsOnlyThatTask(t *testing.T) {
	m := newTeam(t)
	m.define("brief", "maxTurns: 2")
	m.plans("a", bash("true"), bash("true"), bash("echo third"))
	wantAll(t, m.run(bash("true"), bash("true"), delegate("a", `,"type":"brief"`)), "limit on turns")
	wantAll(t, m.run(delegate("more", `,"id":"a"`)), "report of a")
	wantAll(t, m.result("a"), "third")
}

func TestAChildKnowsOnlyTheFilesThatItHasSeen(t *testing.T) {
	m := newTeam(t)
	m.save("first")
	m.plans("a", write("f"))
	wantAll(t, m.run(readF, delegate("a", ""), writeF), "has changed since you last saw it")
	wantAll(t, m.result("a"), "which you had not read")
}

func TestWhatAChildsCommandLeavesBehindIsItsRoots(t *testing.T) {
	m := newTeam(t)
	m.plans("a", bash("echo $MIDTURN_CALLER; sleep 600 &"))
	m.run(delegate("a", ""))
	wantAll(t, m.result("a"), m.Children()[0].SessionID)
	if left := m.Owner.Leftovers(); len(left) != 1 {
		t.Errorf("the root has %q", left)
	}
}

func TestAChildKeepsTheScopeAndItsAskThroughARestart(t *testing.T) {
	m := newTeam(t)
	m.options.Ask = []string{"write"}
	m.options.ExcludeTools = []string{"bash"}
	m.plans("a", write("f"))
	m.start(delegate("a", ""))
	m.asked()
	check(t, m.Close())

	m.options.Ask = nil
	m.options.ExcludeTools = nil
	m.plans("a", write("g"))
	m.launch()
	first := m.asked()
	m.allow(first)
	testkit.Eventually(t, "the second ask", func() bool { return m.asked().Ask.Title == "write g" })
	m.allow(m.asked())
	wantAll(t, m.result("go"), "report of a")
	m.holds("the child's")
	if tools := toolsOf(m.last("a")); tools != "read edit write" {
		t.Errorf("the tools are %q", tools)
	}
}

func TestAChildWhoseDefinitionIsGoneDoesNotGoOn(t *testing.T) {
	m := newTeam(t)
	m.options.Ask = []string{"read"}
	m.define("reader", "tools: Read")
	m.plans("a", readF, write("f"))
	m.start(delegate("a", `,"type":"reader"`))
	m.asked()
	check(t, m.Close())
	check(t, os.RemoveAll(filepath.Join(m.options.Dir, ".claude")))
	m.launch()
	m.allow(m.asked())
	wantAll(t, m.result("go"), `no type "reader"`)
}

func inRepository(t *testing.T) (_ *team, root string) {
	m := newTeam(t)
	root = testkit.Repository(t, m.options.Dir, map[string]string{"sub/f": "committed", "sub/secret": "hush"})
	m.options.Dir = filepath.Join(root, "sub")
	return m, root
}

func worktreeIn(t *testing.T, result string) string {
	t.Helper()
	found := regexp.MustCompile(`in the worktree (.*), on the branch`).FindStringSubmatch(result)
	if found == nil {
		t.Fatalf("no worktree in %q", result)
	}
	return found[1]
}

func TestAChildInAWorktreeLeavesTheCheckoutAlone(t *testing.T) {
	m, root := inRepository(t)
	m.save("uncommitted")
	t.Setenv("GIT_DIR", filepath.Join(root, ".git"))
	t.Setenv("GIT_WORK_TREE", root)
	mine := filepath.Join(m.options.Dir, "f")
	m.plans("a", readF, bash("ln -s "+mine+" link"), write(mine), write("link"), write(filepath.Join(root, "new")),
		use("edit", `{"path":"link","edits":[{"oldText":"un","newText":""}]}`), write("f"), bash("git add . && git commit -m work"))
	result := m.run(delegate("a", `,"isolation":"worktree"`))
	wantAll(t, result, "report of a", "All of it is committed", "has uncommitted changes")

	var results []string
	for _, message := range m.last("a").Messages {
		if message.Role == llm.ToolResult {
			results = append(results, message.Text())
		}
	}
	if results[0] != "committed" || strings.Count(strings.Join(results, ""), "belongs to another checkout") != 4 {
		t.Errorf("the results are %q", results)
	}
	path := worktreeIn(t, result)
	wantAll(t, m.last("a").System, "Working directory: "+filepath.Join(path, "sub"))
	if theirs, mine := testkit.Git(t, root, "show", filepath.Base(path)+":sub/f"), testkit.Git(t, root, "status", "-s"); theirs != "the child's" || mine != "M sub/f" {
		t.Errorf("the branch has %q, and the checkout %q", theirs, mine)
	}
	m.holds("uncommitted")
}

func TestAWorktreeIsMadeAgainForAChildThatGoesOn(t *testing.T) {
	m, _ := inRepository(t)
	wantAll(t, m.run(delegate("a", `,"worktree":true`)), "were removed")
	check(t, m.Close())
	m.launch()
	m.plans("a", write("f"))
	path := worktreeIn(t, m.run(delegate("more", `,"id":"a"`)))
	wantAll(t, testkit.ReadFile(t, filepath.Join(path, "sub/f")), "the child's")
	m.holds("committed")
	wantAll(t, m.run(delegate("b", ""), delegate("late", `,"id":"b","worktree":true`)), "has no worktree")
}

func TestRulesJudgeAWorktreeAsTheCheckout(t *testing.T) {
	m, root := inRepository(t)
	m.options.Tools = []string{"+grep"}
	rules := fmt.Sprintf(`{"permissions":{"deny":["read(%s/sub/secret)","write(%s/)"],"ask":["write"]}}`, root, m.options.AgentDir)
	testkit.WriteFile(t, filepath.Join(m.options.AgentDir, "settings.json"), rules)
	m.plans("a", use("read", `{"path":"secret"}`), use("grep", `{"pattern":"hush|committed"}`), write("../top"), write("../top"))
	m.start(delegate("a", `,"worktree":true`))
	ask := m.asked()
	wantAll(t, ask.Ask.Title, "worktrees")
	asker, err := m.Child(t.Context(), ask.SessionID)
	check(t, err)
	rule := m.Guard.Suggest(asker, ask.Call)[0].Rule
	check(t, m.Guard.Save(rule))
	m.allow(ask)
	worktreeIn(t, m.result("go")) // so the second write did not ask

	var all string
	for _, message := range m.last("a").Messages {
		all += message.Text()
	}
	if wantAll(t, all, "denies this call", "f:1: committed"); strings.Contains(all, "hush") {
		t.Errorf("the child has seen %s", all)
	}
}

func TestADefinitionsModel(t *testing.T) {
	o := folders(t)
	testkit.WriteFile(t, filepath.Join(o.AgentDir, "models.json"), `{"providers":{
		"near":{"baseUrl":"http://near.invalid","api":"openai-completions","apiKey":"k","models":[{"id":"big"},{"id":"small-haiku"}]},
		"far":{"baseUrl":"http://far.invalid","api":"openai-completions","apiKey":"k","models":[{"id":"opus"}]}}}`)
	w, err := Load(o)
	check(t, err)
	defer w.Close()
	for name, want := range map[string][2]string{ // in a project's file, and in the user's
		"haiku":                 {"near/small-haiku", "near/small-haiku"},
		"near/small-haiku:high": {"near/small-haikuhigh", "near/small-haikuhigh"},
		"opus":                  {"", ""},
		"far/opus":              {"", "far/opus"},
		"near/unlisted":         {"", "near/unlisted"},
	} {
		for i, ofProject := range []bool{true, false} {
			model, thinking, err := w.modelOf(t.Context(), prompts.Agent{Model: name, OfProject: ofProject}, llm.Info{Provider: "near", ID: "big"})
			check(t, err)
			var got string
			if model != nil {
				got = llmx.Name(model.Info()) + string(thinking)
			}
			if got != want[i] {
				t.Errorf("%s, of a project: %v: got %q, want %q", name, ofProject, got, want[i])
			}
		}
	}
}

// approver has the tool work, and asks before each call of that. It allows each ask that it hears of, and logs all that it is sent.
const approver = `#!/bin/sh
answer() { echo "{\"type\":\"response\",\"id\":\"$(field id)\",\"success\":true,\"data\":$1}"; }
field() { echo "$line" | sed "s/.*\"$1\":\"\([^\"]*\)\".*/\1/"; }
while read -r line; do
	echo "$line" >>log
	line=${line%%,\"inputs\"*}
	case $line in
	*'"hello"'*) answer '{"protocol":1,"hooks":["before_call","call_update"],"tools":[{"name":"work"}]}';;
	*'"before_call"'*'"work"'*) answer '{"action":"ask"}';;
	*'"before_call"'*) answer '{"action":"allow"}';;
	*'"call_update"'*'"waiting"'*)
		echo '{"type":"follow_up","message":"to no session"}'
		echo "{\"type\":\"answer_call\",\"sessionId\":\"$(field sessionId)\",\"toolCallId\":\"$(field toolCallId)\",\"allow\":true}";;
	*'"type":"tool"'*) answer "{\"content\":\"worked for $(field sessionId).\"}";;
	esac
done
`

func TestToAnExtensionAChildIsASessionOfItsOwn(t *testing.T) {
	m := newTeam(t)
	m.options.ExtensionPaths = []string{testkit.WriteFile(t, filepath.Join(t.TempDir(), "a.sh"), approver)}
	m.plans("a", use("work", "{}"))
	m.start(delegate("a", ""))
	testkit.Eventually(t, "the parent's follow-up", func() bool { return m.result("go") == "to no session" })
	id := m.Children()[0].SessionID
	wantAll(t, m.result("a"), "worked for "+id+".")
	check(t, m.Close())

	log := testkit.ReadFile(t, filepath.Join(m.options.Dir, "log"))
	ids := fmt.Sprintf(`"sessionId":%q,"parentSessionId":%q}`, id, m.State().ID)
	for _, once := range []string{`"hello"`, `"session_start",` + ids, `"session_end",` + ids, `"state":"waiting"`} {
		if strings.Count(log, once) != 1 {
			t.Errorf("%s is not there once:\n%s", once, log)
		}
	}
}

func TestTheListOfSessionsCountsWhatWaitsInChildren(t *testing.T) {
	m := newTeam(t)
	m.options.Ask = []string{"write"}
	m.options.SessionDir = filepath.Dir(m.path)
	m.plans("b", write("f"))
	m.start(delegate("a", ""), delegate("b", ""))
	asker, err := m.Child(t.Context(), m.asked().SessionID)
	check(t, err)
	_, err = asker.FollowUp(t.Context(), midturn.Input{Text: "more"})
	check(t, err)
	check(t, m.Close())
	if list, err := m.workspace.Sessions.Survey(); err != nil || len(list) != 1 || list[0].Asks != 1 || list[0].Queued != 1 || list[0].Written != "go\n" {
		t.Errorf("the list is %+v, %v", list, err)
	}
}

func TestAChildHasWhatAHostGaveItsParent(t *testing.T) {
	m := newTeam(t)
	w, err := Load(m.options)
	check(t, err)
	m.Session, err = w.Open(t.Context(), Opening{Model: m.model, Closed: w.Close, Instructions: "You work for a shop.",
		Open: func(ctx context.Context, cfg midturn.Config) (*midturn.Session, error) {
			cfg.Tools = append(cfg.Tools, named("refund"), named("grep"))
			return midturn.Open(ctx, cfg)
		}})
	check(t, err)
	defer m.Close()
	m.run(delegate("a", ""), delegate("b", `,"type":"explore"`))
	wantAll(t, m.last("a").System, "You work for a shop.")
	if a, b := toolsOf(m.last("a")), toolsOf(m.last("b")); a != "read bash edit write refund grep job" || b != "read find ls grep" {
		t.Errorf("the tools are %q and %q", a, b)
	}
}

// notices returns what the parent is told from now on.
func (m *team) notices() func() string {
	var all string
	stop := m.Subscribe(func(e midturn.Event) {
		if n, ok := e.(midturn.Notice); ok {
			all += n.Text + "\n"
		}
	})
	return func() string {
		stop()
		return all
	}
}

func TestAMisspeltMCPDenialTakesAllThatItMayMean(t *testing.T) {
	m := newTeam(t)
	serve(t, m.options, `{"type":"object"}`, func(string) string { return "" })
	path := filepath.Join(m.options.AgentDir, "mcp.json")
	server := regexp.MustCompile(`\{"url".*?\}`).FindString(testkit.ReadFile(t, path))
	testkit.WriteFile(t, path, `{"mcpServers":{"s":`+server+`,"other":`+server+`}}`)
	m.options.AwaitMCP = true
	cases := []struct{ denied, want string }{
		{"mcp__s__t", "mcp__other__t"}, {"mcp__s__tt", "mcp__other__t"}, {"mcp__ss", ""}, {"mcp__s_t", ""}, {"mcp__*__tt", ""},
	}
	for i, c := range cases {
		m.define(fmt.Sprint("type", i), "tools: mcp__*\ndisallowedTools: "+c.denied)
	}
	m.define("picky", "tools: mcp__s__tt, mcp__other")
	m.launch()
	told := m.notices()
	m.run(delegate("a", `,"type":"picky"`))
	if wantAll(t, told(), `no tool fits "mcp__s__tt"`); toolsOf(m.last("a")) != "mcp__other__t" {
		t.Errorf("the tools are %q", toolsOf(m.last("a")))
	}
	for i, c := range cases {
		told := m.notices()
		name := fmt.Sprint("type", i)
		m.run(delegate(name, `,"type":"`+name+`"`))
		if got, text := toolsOf(m.last(name)), told(); got != c.want || strings.Contains(text, c.denied) != (i > 0) {
			t.Errorf("without %s the tools are %q, and the user is told %q", c.denied, got, text)
		}
	}
}

func TestAWarningInAChildReachesTheUser(t *testing.T) {
	m := newTeam(t)
	m.options.Sandbox = sandbox.Off // which would keep the settings from the command
	m.plans("a", bash("echo { >"+filepath.Join(m.options.AgentDir, "settings.json")), bash("true"))
	m.launch()
	told := m.notices()
	m.run(delegate("a", ""), bash("true"))
	wantAll(t, told(), "no rule holds")
}
