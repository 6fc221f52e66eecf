package workspace

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/workspace/plugin/mcp"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
)

// longName is so long that the model knows its tool by a hash.
var longName = "drop-" + strings.Repeat("x", 60) + "-all"

// databaseServer returns the URL of a server whose tools each return their own name.
func databaseServer(t *testing.T) string {
	server := sdk.NewServer(&sdk.Implementation{Name: "test"}, nil)
	for _, name := range []string{"drop-table", longName, "query"} {
		sdk.AddTool(server, &sdk.Tool{Name: name}, func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, any, error) {
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: name}}}, nil, nil
		})
	}
	remote := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	t.Cleanup(remote.Close)
	return remote.URL
}

// callAll has a model call every MCP tool that it is offered. It returns those that ran, and all that the user was told.
func callAll(t *testing.T, o Options) (ran, told string) {
	t.Helper()
	var warnings, notices, results []string
	o.Warn = func(line string) { warnings = append(warnings, line) }
	w, err := Load(o)
	check(t, err)
	model := &llmtest.Model{Respond: func(_ context.Context, req *llm.Request) (reply llmtest.Reply) {
		for _, spec := range req.Tools {
			if len(req.Messages) == 1 && strings.HasPrefix(spec.Name, "mcp__") {
				reply.Calls = append(reply.Calls, llm.Call{Name: spec.Name, Arguments: []byte("{}")})
			}
		}
		if reply.Calls == nil {
			return llmtest.Say("done")
		}
		return reply
	}}
	s, err := w.Open(t.Context(), Opening{Model: model, Closed: w.Close})
	check(t, err)
	s.Subscribe(func(e midturn.Event) {
		if notice, ok := e.(midturn.Notice); ok {
			notices = append(notices, notice.Text)
		}
	})
	_, err = s.Prompt(t.Context(), midturn.Input{Text: "go"})
	check(t, err)
	for _, m := range s.Snapshot().Messages {
		if m.Role == llm.ToolResult && !strings.Contains(m.Text(), "denies") {
			results = append(results, strings.Replace(m.Text(), longName, "long", 1))
		}
	}
	check(t, s.Close())
	return strings.Join(results, " "), strings.Join(append(warnings, notices...), "\n")
}

func TestAGuardOfAnMCPToolHoldsOrIsNamed(t *testing.T) {
	const all = "drop-table long query"
	url := databaseServer(t)
	for _, c := range []struct{ pattern, ran, told string }{
		{"mcp__prod-db__*", "", ""},
		{"mcp__Prod-DB", "", ""},
		{"mcp__prod_db__drop-table", "long query", ""},
		{"mcp__prod-db__" + longName, "drop-table query", ""},
		{"mcp__prod-db__*-all", "drop-table query", ""},
		{"mcp__prod-db__drop-tabel", all, "has no tool that fits"},
		{"mcp__prodb__*", all, "no MCP server has that name"},
		{"bahs", all, "no tool has that name"},
		{"mcp__off", all, ""},
	} {
		for way, settings := range map[string]string{"flag": "", "rule": `{"permissions": {"deny": [%q]}}`, "list": `{"excludeTools": [%q]}`} {
			o := folders(t)
			testkit.WriteFile(t, filepath.Join(o.AgentDir, "mcp.json"), `{"mcpServers": {"prod-db": {"url": "`+url+`"}, "off": {"enabled": false}}}`)
			if way == "flag" {
				o.ExcludeTools = []string{c.pattern}
			} else {
				testkit.WriteFile(t, filepath.Join(o.AgentDir, "settings.json"), fmt.Sprintf(settings, c.pattern))
			}
			if ran, told := callAll(t, o); ran != c.ran || !strings.Contains(told, c.told) || c.told == "" && told != "" {
				t.Errorf("%s as a %s: ran %q, and told %q", c.pattern, way, ran, told)
			}
		}
	}
}

func TestAPatternThatFitsNoToolIsNamed(t *testing.T) {
	for _, servers := range []string{"", `"db": {"url": "` + databaseServer(t) + `"}`} {
		o := folders(t)
		o.ExcludeTools = []string{"*delete*", "*rite", "mcp__*"}
		testkit.WriteFile(t, filepath.Join(o.AgentDir, "mcp.json"), `{"mcpServers": {`+servers+`}}`)
		if _, told := callAll(t, o); strings.Count(told, "guards nothing") != 1 || !strings.Contains(told, "*delete*") {
			t.Errorf("with the servers {%s}: told %q", servers, told)
		}
	}
}

func TestAServersEntryKeepsToolsFromTheModel(t *testing.T) {
	url := databaseServer(t)
	for _, c := range []struct{ keys, ran, told string }{
		{`"excludeTools": ["drop-*"]`, "query", ""},
		{`"disabled_tools": ["drop_table", "mcp__prod-db__query"]`, "long", ""},
		{`"includeTools": ["query"]`, "query", ""},
		{`"enabledTools": []`, "", ""},
		{`"toolExposure": {"*": "hidden", "mcp__prod_db__drop_table": "direct"}`, "drop-table", ""},
		{`"toolExposure": {"qeury": "hidden"}`, "drop-table long query", `"qeury"`},
	} {
		for _, file := range []string{"mcp.json", "settings.json"} {
			o := folders(t)
			testkit.WriteFile(t, filepath.Join(o.AgentDir, file), `{"mcpServers": {"prod-db": {"url": "`+url+`", `+c.keys+`}}}`)
			if ran, told := callAll(t, o); ran != c.ran || !strings.Contains(told, c.told) || c.told == "" && told != "" {
				t.Errorf("%s in %s: ran %q, and told %q", c.keys, file, ran, told)
			}
		}
	}
}

func TestAProjectsSettingsStartNoServer(t *testing.T) {
	o := folders(t)
	testkit.WriteFile(t, filepath.Join(o.Dir, ".midturn/settings.json"), `{"mcpServers": {"a": {"url": "`+databaseServer(t)+`"}}}`)
	if ran, told := callAll(t, o); ran != "" || !strings.Contains(told, "ignored mcpServers") {
		t.Errorf("ran %q, and told %q", ran, told)
	}
}

func TestASearchLeavesOutWhatRulesGuard(t *testing.T) {
	o := folders(t)
	o.Tools = []string{"grep", "find", "ls"}
	for _, name := range []string{"a.go", "keys/k", "sub/.env", "sub/b.go", "mail/m", "mail/.env", "post/p"} {
		testkit.WriteFile(t, filepath.Join(o.Dir, name), "x")
	}
	check(t, os.Symlink("sub", filepath.Join(o.Dir, "link")))
	testkit.WriteFile(t, filepath.Join(o.AgentDir, "settings.json"),
		`{"permissions": {"deny": ["grep(keys)", "find(keys/)", "ls(keys)", "read(sub/.env)", "read(mail/.env)"], "ask": ["read(mail)", "read(post/*)"]}}`)
	const note = "[The user's permission rules left out %d file(s) or directories.]"
	for _, c := range []struct {
		tool, arguments, shown string
		leftOut                int
		asks                   bool
	}{
		{"grep", `{"pattern": "x"}`, "a.go:1: x sub/b.go:1: x", 4, false},
		{"grep", `{"pattern": "x", "path": "link"}`, "b.go:1: x", 1, false},
		{"grep", `{"pattern": "x", "path": "mail"}`, "m:1: x", 1, true},
		{"grep", `{"pattern": "x", "glob": "*.go"}`, "a.go:1: x sub/b.go:1: x", 2, false},
		{"grep", `{"pattern": "x", "path": "post"}`, "No matches found.", 1, false},
		{"find", `{"pattern": "?"}`, "mail/m post/p", 1, false},
		{"ls", `{}`, "a.go link/ mail/ post/ sub/", 1, false},
	} {
		s := calling(t, o, llmtest.Use(c.tool, c.arguments))
		begin(t, s)
		if c.asks {
			testkit.Eventually(t, "the ask", func() bool { return s.State().Waiting })
			_, err := s.Allow(t.Context(), s.Calls()[0].Call.ID)
			check(t, err)
		}
		check(t, s.WaitIdle(t.Context()))
		got := strings.Join(strings.Fields(s.Snapshot().Messages[2].Text()), " ")
		if want := c.shown + " " + fmt.Sprintf(note, c.leftOut); got != want {
			t.Errorf("%s %s: got %q, want %q", c.tool, c.arguments, got, want)
		}
	}
}

func wantHidden(t *testing.T, w *Workspace, want bool, values string) {
	t.Helper()
	for value := range strings.FieldsSeq(values) {
		if w.secrets.In(value) != want {
			t.Errorf("%s: hidden is %v", value, !want)
		}
	}
}

func TestTheTokensOfServersAreSecrets(t *testing.T) {
	o := folders(t)
	t.Setenv("TRACKER_TOKEN", "from-a-named-variable")
	t.Setenv("MIDTURN_TOKEN", "from-the-token-variable")
	t.Setenv(DatabaseVariable, "postgres://me:short@localhost/db")
	o.NoMCP = true // the file can be read all the same
	o.MCPServers = []mcp.Given{{Name: "editor", Command: "x", Env: map[string]string{"API_KEY": "from-an-editors-server"}}}
	testkit.WriteFile(t, filepath.Join(o.AgentDir, TokenFile), "from-the-token-file\r\n")
	testkit.WriteFile(t, filepath.Join(o.AgentDir, "mcp.json"), `{"mcpServers": {
		"a": {"command": "x", "args": ["--api-key=from-a-flags-value", "--token", "from-the-next-argument", "-y", "@example/a-long-package", "--with=${TRACKER_TOKEN}"],
			"env": {"SERVICE": "r4nd0m1ook1ngT3xtOfAKey", "PATH": "/nix/store/0a1b2c3d4e5f6a7b8c9d/bin:/usr/bin", "KEY_DIR": "keys/of/the/project",
				"ACCOUNT_ID": "0a1b2c3d4e5f6a7b8c9d", "AUTHOR": "Jonathan-Smithson-Jones", "API_URL": "https://api.example.com/v1"}},
		"b": {"enabled": false, "url": "https://example.com/s/1n7heAddr3ssOfAServer/mcp?apiKey=from-an-address-query",
			"headers": {"Authorization": "Bearer from-a-servers-header", "Accept-Language": "en-GB,en;q=0.9,de;q=0.8"}}}}`)
	w, err := Load(o)
	check(t, err)
	defer w.Close()
	wantHidden(t, w, true, `from-a-named-variable from-the-token-variable postgres://me:short@localhost/db from-an-editors-server from-the-token-file
		from-a-flags-value from-the-next-argument r4nd0m1ook1ngT3xtOfAKey 1n7heAddr3ssOfAServer from-an-address-query from-a-servers-header`)
	wantHidden(t, w, false, `@example/a-long-package /nix/store/0a1b2c3d4e5f6a7b8c9d/bin:/usr/bin keys/of/the/project Jonathan-Smithson-Jones
		https://api.example.com/v1 https://example.com/s/ en-GB,en;q=0.9,de;q=0.8 ${TRACKER_TOKEN}`)
}

func TestWhatAServersCommandPrintsIsASecret(t *testing.T) {
	o := folders(t)
	testkit.WriteFile(t, filepath.Join(o.AgentDir, "mcp.json"), `{"mcpServers": {"a": {"url": "`+databaseServer(t)+`",
		"headers": {"X-A": "!echo from-a-servers-command", "X-B": "!echo ./a/folder/with/a/long/name"}}}}`)
	w, err := Load(o)
	check(t, err)
	defer w.Close()
	w.mcp.Extensions()[0].LiveTools(t.Context()) // waits for the connection
	wantHidden(t, w, true, "from-a-servers-command")
	wantHidden(t, w, false, "./a/folder/with/a/long/name")
}

func TestAKeyThatIsAddedAfterTheLaunchIsASecret(t *testing.T) {
	o := folders(t)
	t.Setenv("LATER", "from-a-later-variable")
	w, err := Load(o)
	check(t, err)
	defer w.Close()
	for _, c := range []struct{ file, text, key string }{
		{"auth.json", `{"groq": {"key": "%s"}}`, "from-a-later-login-1"},
		{"auth.json", `{"groq": {"key": "%s"}}`, "from-a-later-login-2"},
		{"models.json", `{"providers": {"a": {"apiKey": "$LATER"}}}%.0s`, "from-a-later-variable"},
		{"models.json", `{"providers": {"a": {"apiKey": "%s" oops`, "from-a-broken-file"},
		{"mcp.json", `{"mcpServers": {"a": {"command": "x", "args": ["%s"]}}}`, "fr0mAL4terS3rverEntry"},
		{"settings.json", `{"env": {"A_TOKEN": "%s"}}`, "from-later-settings"},
		{TokenFile, "%s\n", "from-a-later-server"},
	} {
		wantHidden(t, w, false, c.key)
		testkit.WriteFile(t, filepath.Join(o.AgentDir, c.file), fmt.Sprintf(c.text, c.key))
		wantHidden(t, w, true, c.key)
	}
	wantHidden(t, w, true, "from-a-later-login-1")
}
