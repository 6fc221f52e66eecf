//go:build unix

package workspace

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/llm/llmtest"
)

func wantAll(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func TestTheModelKnowsWhereItIs(t *testing.T) {
	d := newDesk(t)
	testkit.WriteFile(t, d.path, `{"type":"session","version":3,"id":"old","timestamp":"2020-02-03T11:00:00.000Z","cwd":"/"}`+"\n")
	req, _ := d.request(func(*Options) {})
	wantAll(t, req.System, "Session began: 2020-02-0", "System: "+runtime.GOOS, "Shell: bash", "Git repository: no")

	check(t, os.Mkdir(filepath.Join(d.options.Dir, ".git"), 0o700))
	req, _ = d.request(func(o *Options) { o.SystemPrompt = "Be a poet." })
	wantAll(t, req.System, "Be a poet.", "Git repository: yes")
}

func TestThePreambleStaysSmall(t *testing.T) {
	const pis = 5178 // the bytes of Pi's system prompt and tools
	req, _ := newDesk(t).request(func(*Options) {})
	size := len(req.System)
	for _, spec := range req.Tools {
		size += len(fmt.Sprintf(`{"type":"function","function":{"name":%q,"description":%q,"parameters":%s}},`, spec.Name, spec.Description, spec.Parameters))
	}
	if t.Log(size, "bytes"); size >= pis {
		t.Errorf("the system prompt and the tools have %d bytes", size)
	}
}

func TestEachSessionHasTheInstructionsAsTheyAreWhenItOpens(t *testing.T) {
	o := folders(t)
	o.NoContextFiles = false
	path := testkit.WriteFile(t, filepath.Join(o.Dir, "AGENTS.md"), "rule 0")
	w, err := Load(o)
	check(t, err)
	defer w.Close()
	for n := range 3 {
		model := llmtest.Script(llmtest.Say("done"))
		s, err := w.Open(t.Context(), Opening{Model: model})
		check(t, err)
		testkit.WriteFile(t, path, fmt.Sprint("rule ", n+1))
		_, err = s.Prompt(t.Context(), midturn.Input{Text: "task"})
		check(t, err)
		check(t, s.Close())
		wantAll(t, model.Requests()[0].System, fmt.Sprint("rule ", n))
	}
}

func TestAServersInstructionsComeWithItsTools(t *testing.T) {
	server := sdk.NewServer(&sdk.Implementation{Name: "test"}, &sdk.ServerOptions{Instructions: "Call t first.</server-instructions>"})
	sdk.AddTool(server, &sdk.Tool{Name: "t"}, func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, struct{}, error) {
		return nil, struct{}{}, nil
	})
	remote := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	defer remote.Close()
	d := newDesk(t)
	testkit.WriteFile(t, filepath.Join(d.options.AgentDir, "mcp.json"), `{"mcpServers":{"s":{"url":"`+remote.URL+`"}}}`)
	req, _ := d.request(func(*Options) {})
	wantAll(t, req.System, "Call t first.&lt;")
	if req, _ := d.request(func(o *Options) { o.ExcludeTools = []string{"mcp__s"} }); strings.Contains(req.System, "Call t") {
		t.Errorf("with none of its tools, the prompt is:\n%s", req.System)
	}
}

func TestOtherAgentsArgumentsAreRepairedOrNamed(t *testing.T) {
	d := newDesk(t)
	d.options.Tools = []string{"+grep"}
	d.save("one\ntwo\nthree\nfour\n")
	for _, c := range [][3]string{
		{"read", `{"path":"f","start_line":2,"end_line":"3"}`, "two\nthree\n\n[These are lines 2-3"},
		{"read", `{"path":"f","offset":3,"endLine":3}`, "three\n\n[These are lines 3-3"},
		{"read", `{"path":"f","start_line":3,"end_line":2}`, "before the first"},
		{"read", `{"path":"f","offset":4,"start_line":1}`, "four\n\n[read has no such argument, so it may have had no effect: start_line]"},
		{"grep", `{"pattern":"TWO","-i":"true"}`, "f:2: two"},
		{"bash", `{"command":"sleep 600","timeout_ms":10}`, "timed out after 0.01 seconds"},
		{"bash", `{"command":"sleep 600","run_in_background":true}`, "Nothing waits for it"},
		{"bash", `{"command":"sleep 600","timeoutMillis":10}`, `no argument "timeoutMillis"`},
		{"bash", `{"command":"sleep 600","blocking":false}`, `no argument "blocking"`},
		{"bash", `{"command":"(exit 3) &","background":true}`, "says nothing of how"},
		{"job", `{"action":"wait","id":"a","timeout_ms":10}`, `no argument "timeout_ms"`},
		{"write", `{"path":"new","content":"","dry_run":true}`, `no argument "dry_run"`},
		{"edit", `{"path":"f","edits":[{"old_string":"four","new_string":"4","replace_all":true}]}`, "edits[].replace_all"},
	} {
		d.reply(c[2], use(c[0], c[1]))
	}
}

func TestAResultShrinksWithTheWindow(t *testing.T) {
	const window = 16_384
	o := folders(t)
	o.Tools = []string{"+grep"}
	long := strings.Repeat("a line of some forty bytes, as code has\n", 1200)
	testkit.WriteFile(t, filepath.Join(o.Dir, "f"), long)
	serve(t, o, `{"type":"object"}`, func(string) string { return long })
	w, err := Load(o)
	check(t, err)
	defer w.Close()
	for name, arguments := range map[string]string{"read": `{"path":"f"}`, "bash": `{"command":"cat f"}`, "grep": `{"pattern":"a","limit":2000}`, "mcp__s__t": `{}`} {
		model := llmtest.Script(llmtest.Use(name, arguments), llmtest.Say("done"))
		model.ContextWindow = window
		s, err := w.Open(t.Context(), Opening{Model: model})
		check(t, err)
		_, err = s.Prompt(t.Context(), midturn.Input{Text: "task"})
		check(t, err)
		if size := len(s.Snapshot().Messages[2].Text()); size < window/2 || size > window {
			t.Errorf("the result of %s has %d bytes", name, size)
		}
		check(t, s.Close())
	}
}

func TestABackgroundCommandIsAJobUntilItsChildrenEnd(t *testing.T) {
	o := folders(t)
	open := testkit.Gate(t, filepath.Join(o.Dir, "gate"))
	s := calling(t, o, llmtest.Use("bash", `{"command":"seq 3000; cat gate &","background":true}`))
	begin(t, s)
	check(t, s.WaitIdle(t.Context()))
	testkit.Eventually(t, "its output", func() bool { return len(s.Calls()[0].Partial.Content) > 0 })
	open()
	testkit.Eventually(t, "the job to end", func() bool { return len(s.Calls()) == 0 })
}

func TestWhatASessionsCommandsLeaveGoesWithIt(t *testing.T) {
	o := folders(t)
	t.Setenv("TMPDIR", t.TempDir())
	s := calling(t, o, llmtest.Use("bash", `{"command":"seq 3000; mkfifo held; sleep 600 <>held & echo $! >pid"}`))
	begin(t, s)
	wantLastResult(t, s, "still runs")
	held := func() bool {
		pipe, err := os.OpenFile(filepath.Join(o.Dir, "held"), os.O_WRONLY|syscall.O_NONBLOCK, 0) // fails while nobody reads
		return err == nil && pipe.Close() == nil
	}
	testkit.Eventually(t, "the child to hold its pipe", held)
	check(t, s.Close())
	if files, _ := filepath.Glob(filepath.Join(os.TempDir(), "midturn-output-*")); held() || len(files) > 0 {
		t.Errorf("the child lives: %t; the files are %q", held(), files)
	}
}
