package workspace

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/tool"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func script(name string) string {
	return `#!/bin/sh
read -r hello
echo '{"type":"response","id":"1","success":true,"data":{"protocol":1,"commands":[{"name":"` + name + `"}],"tools":[{"name":"` + name + `"}]}}'
cat >/dev/null
`
}

// furnish returns options for a user who has one of everything, in a project that asks for more.
func furnish(t *testing.T) Options {
	t.Helper()
	server := sdk.NewServer(&sdk.Implementation{Name: "test"}, nil)
	sdk.AddTool(server, &sdk.Tool{Name: "t"}, func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, struct{}, error) {
		return nil, struct{}{}, nil
	})
	remote := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	t.Cleanup(remote.Close)

	root := t.TempDir()
	t.Setenv("HOME", root)
	for name, text := range map[string]string{
		"agent/AGENTS.md": "CONTEXT", "agent/prompts/fix.md": "Fix it.", "agent/skills/pdf/SKILL.md": "---\ndescription: PDFs\n---\nRead it.",
		"agent/extensions/a.sh": script("found"), "agent/mcp.json": `{"mcpServers":{"s":{"url":"` + remote.URL + `"}}}`,
		"project/named.sh": script("named"), "project/.midturn/extensions/a.sh": script("untrusted"),
		"project/.midturn/mcp.json": `{"mcpServers":{"untrusted":{"url":"` + remote.URL + `"}}}`,
	} {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		check(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o644))
	}
	own := tool.Func("own", "", func(context.Context, struct{}) (string, error) { return "", nil })
	return Options{
		Dir: filepath.Join(root, "project"), AgentDir: filepath.Join(root, "agent"), Tools: []string{"read"},
		Extensions: []midturn.Extension{{Name: "go", Tools: []tool.Tool{own}}},
		Warn: func(line string) {
			if !strings.Contains(line, "a project is not trusted") {
				t.Error(line)
			}
		},
	}
}

func TestOptionsChooseWhatASessionHas(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it needs sh")
	}
	for want, change := range map[string]func(*Options){
		"read own found mcp__s__t /found /fix /skill:pdf CONTEXT": func(*Options) {},
		"read own found mcp__s__t /found /fix CONTEXT":            func(o *Options) { o.NoSkills = true },
		"read own found mcp__s__t /found /skill:pdf":              func(o *Options) { o.NoTemplates, o.NoContextFiles = true, true },
		"/found /fix /skill:pdf CONTEXT":                          func(o *Options) { o.NoTools = true },
		"own /found /fix /skill:pdf CONTEXT":                      func(o *Options) { o.ExcludeTools = []string{"Read", "mcp__*", "f*d"} },
		"read own found /found /fix /skill:pdf CONTEXT":           func(o *Options) { o.NoMCP = true },
		"read own named /named /fix /skill:pdf CONTEXT":           func(o *Options) { o.NoExtensions, o.ExtensionPaths = true, []string{"named.sh"} },
		"read own mcp__s__t /fix /skill:pdf CONTEXT":              func(o *Options) { o.NoExtensions, o.ExtensionPaths = true, []string{builtinMCP} },
	} {
		opts, model := furnish(t), llmtest.Script(llmtest.Say("ok"))
		change(&opts)
		a, err := Load(opts)
		check(t, err)
		s, err := a.Open(t.Context(), Opening{Model: model, Closed: a.Close})
		check(t, err)
		_, err = s.Prompt(t.Context(), midturn.Input{Text: "go"})
		check(t, err)
		check(t, s.Close())
		check(t, a.Close())

		var has []string
		for _, spec := range model.Requests()[0].Tools {
			has = append(has, spec.Name)
		}
		for _, c := range a.Commands() {
			has = append(has, "/"+c.Name)
		}
		if strings.Contains(model.Requests()[0].System, "CONTEXT") {
			has = append(has, "CONTEXT")
		}
		if got := strings.Join(has, " "); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
