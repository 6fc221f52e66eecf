package workspace

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
)

func folders(t *testing.T) Options {
	return Options{Dir: t.TempDir(), AgentDir: t.TempDir(), NoSkills: true, NoContextFiles: true}
}

// serve gives the agent an MCP server with the one tool mcp__s__t.
func serve(t *testing.T, o Options, schema string, run func(arguments string) string) {
	server := sdk.NewServer(&sdk.Implementation{Name: "test"}, nil)
	server.AddTool(&sdk.Tool{Name: "t", InputSchema: json.RawMessage(schema)}, func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: run(string(req.Params.Arguments))}}}, nil
	})
	remote := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	t.Cleanup(remote.Close)
	testkit.WriteFile(t, filepath.Join(o.AgentDir, "mcp.json"), `{"mcpServers":{"s":{"url":"`+remote.URL+`"}}}`)
}

// calling opens a session whose model makes one reply with calls, and then one with words, for each prompt.
func calling(t *testing.T, o Options, replies ...llmtest.Reply) *midturn.Session {
	var script []llmtest.Reply
	for _, reply := range replies {
		script = append(script, reply, llmtest.Say("done"))
	}
	w, err := Load(o)
	check(t, err)
	s, err := w.Open(t.Context(), Opening{Model: llmtest.Script(script...), Closed: w.Close})
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s.Session
}

func wantLastResult(t *testing.T, s *midturn.Session, want string) {
	t.Helper()
	check(t, s.WaitIdle(t.Context()))
	messages := s.Snapshot().Messages
	if got := messages[len(messages)-2].Text(); !strings.Contains(got, want) {
		t.Errorf("the result is %q, and lacks %q", got, want)
	}
}

func begin(t *testing.T, s *midturn.Session) {
	t.Helper()
	_, err := s.Send(t.Context(), midturn.Input{Text: "go"})
	check(t, err)
}

func TestAnMCPServerGetsTheRepairedCall(t *testing.T) {
	o := folders(t)
	serve(t, o, `{"type":"object","properties":{"path":{"type":"string"},"n":{"type":"integer"},"tags":{"$ref":"#/$defs/tags"}},
		"$defs":{"tags":{"type":"array","items":{"type":"string"}}},
		"oneOf":[{"properties":{"id":{"type":"string"}}},{"properties":{"id":{"type":"integer"}}}]}`, func(arguments string) string { return arguments })
	s := calling(t, o, llmtest.Use(" MCP__s__t", `{"file_path":"a","n":"12345678901234567890","tags":"x","id":"7"}`))
	begin(t, s)
	wantLastResult(t, s, `{"path":"a","n":12345678901234567890,"tags":["x"],"id":"7"}`)
}

func TestAPluginsToolSeesTheEditsBeforeIt(t *testing.T) {
	o := folders(t)
	o.Ask = []string{"write"}
	serve(t, o, `{"type":"object"}`, func(string) string {
		text, _ := os.ReadFile(filepath.Join(o.Dir, "f"))
		return "it holds " + string(text)
	})
	reply := llmtest.Use("write", `{"path":"f","content":"the edit"}`)
	reply.Calls = append(reply.Calls, llm.Call{Name: "mcp__s__t", Arguments: []byte("{}")})
	s := calling(t, o, reply)
	begin(t, s)
	testkit.Eventually(t, "the ask", func() bool { return s.State().Waiting })
	_, err := s.Allow(t.Context(), s.Calls()[0].Call.ID)
	check(t, err)
	wantLastResult(t, s, "it holds the edit")
}

func TestTheFirstRuleHoldsAtOnce(t *testing.T) {
	o, write := folders(t), llmtest.Use("write", `{"path":"f","content":""}`)
	s := calling(t, o, write, write, write, write, write)
	var notices []string
	unsubscribe := s.Subscribe(func(e midturn.Event) {
		if notice, ok := e.(midturn.Notice); ok {
			notices = append(notices, notice.Text)
		}
	})
	for _, c := range [][2]string{{"", "Wrote"}, {"{", "Wrote"}, {"{", "Wrote"}, {`{"permissions":{"deny":["write"]}}`, "denies"}, {"{", "no call runs"}} {
		testkit.WriteFile(t, filepath.Join(o.AgentDir, "settings.json"), c[0])
		begin(t, s)
		wantLastResult(t, s, c[1])
	}
	unsubscribe()
	if len(notices) != 1 || !strings.Contains(notices[0], "settings.json") {
		t.Errorf("the notices are %q", notices)
	}
}

func TestAnArgumentThatWouldChangeTheCallIsNotIgnored(t *testing.T) {
	o := folders(t)
	here, _ := json.Marshal(o.Dir)
	for _, c := range [][3]string{
		{"bash", `{"command":"echo ran","workdir":"sub"}`, `Not run: there is no argument "workdir"`},
		{"bash", `{"command":"echo ran","Working_Directory":"/"}`, "begin the command with cd"},
		{"bash", `{"command":"echo it ran","cwd":".","workdir":` + string(here) + `,"dir":null,"description":"sub"}`, "it ran"},
		{"write", `{"path":"f","content":"","append":true}`, "cannot append"},
		{"write", `{"path":"f","content":"","mode":"append"}`, "cannot append"},
		{"write", `{"path":"f","content":"","append":false,"mode":"overwrite"}`, "Wrote"},
	} {
		s := calling(t, o, llmtest.Use(c[0], c[1]))
		begin(t, s)
		wantLastResult(t, s, c[2])
	}
}
