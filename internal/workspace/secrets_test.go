//go:build unix

package workspace

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/secret"
	"github.com/midturn/midturn/internal/workspace/models"
	"github.com/midturn/midturn/internal/workspace/shell"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/tool"
)

// Either half of token gives it away.
const (
	firstHalf, secondHalf = "QZfirst-half-", "QZsecond-half"
	token                 = firstHalf + secondHalf
)

// load returns a workspace whose folder, agent directory and temporary folder are one, with these files.
func load(t *testing.T, opts Options, files map[string]string) *Workspace {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	t.Setenv("TMPDIR", dir)
	for name, text := range files {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	opts.Dir, opts.AgentDir, opts.Secrets = dir, dir, []string{token}
	w, err := Load(opts)
	check(t, err)
	t.Cleanup(func() { check(t, w.Close()) })
	return w
}

func toolOf(t *testing.T, w *Workspace, name string) tool.Tool {
	t.Helper()
	cfg := w.kit.config(time.Now())
	all := slices.Clone(cfg.Tools)
	for _, ext := range cfg.Extensions {
		all = append(all, ext.Tools...)
		if ext.LiveTools != nil {
			all = append(all, ext.LiveTools(t.Context())...)
		}
	}
	i := slices.IndexFunc(all, func(t tool.Tool) bool { return t.Spec().Name == name })
	if i < 0 {
		t.Fatalf("there is no tool %s", name)
	}
	return all[i]
}

// allShown makes a call, and returns its progress, its result, its error and every saved output.
func allShown(t *testing.T, w *Workspace, name, arguments string) string {
	t.Helper()
	var shown strings.Builder
	show := func(r tool.Result) { fmt.Fprintf(&shown, "%v %s\n", r.Content, r.Details) }
	owner := shell.NewOwner()
	defer owner.Close()
	result, err := toolOf(t, w, name).Run(shell.WithOwner(t.Context(), owner), tool.Call{Arguments: []byte(arguments), OnProgress: show})
	show(result)
	saved, _ := filepath.Glob(filepath.Join(w.Dir, "midturn-output-*"))
	for _, path := range saved {
		text, err := os.ReadFile(path)
		check(t, errors.Join(err, os.Remove(path)))
		shown.Write(text)
	}
	return fmt.Sprint(shown.String(), err)
}

// randomName is that of a saved output, which can have any two letters.
var randomName = regexp.MustCompile(`midturn-output-[\w-]+\.log`)

func TestNoToolShowsASecretOrAPartOfOne(t *testing.T) {
	padding := strings.Repeat("x", shell.MaxBytes-len(firstHalf)) // puts a cut in the middle of the token
	server := sdk.NewServer(&sdk.Implementation{Name: "test"}, nil)
	sdk.AddTool(server, &sdk.Tool{Name: "t"}, func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, struct{}, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: padding + token + padding}}}, struct{}{}, nil
	})
	remote := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	t.Cleanup(remote.Close)
	own := tool.New("own", "", func(_ context.Context, args struct{ Panic bool }, call tool.Call) (tool.Result, error) {
		if args.Panic {
			panic(token)
		}
		call.Progress(tool.Text(firstHalf))
		return tool.Result{Content: append(llm.Text(firstHalf), llm.Text(secondHalf)...), Details: []byte(`["` + token + `"]`)}, errors.New(token)
	})
	w := load(t, Options{
		Tools: []string{"+grep"}, ExtensionPaths: []string{"ext.sh"}, Extensions: []midturn.Extension{{Name: "go", Tools: []tool.Tool{own}}},
	}, map[string]string{
		"head": padding + token + padding, "tail": token + padding, "env": "KEY=" + token + "\nA=1\n",
		"row":      "needle" + strings.Repeat("x", 485) + token + padding,
		"mcp.json": `{"mcpServers":{"s":{"url":"` + remote.URL + `"}}}`,
		"ext.sh": `#!/bin/sh
read -r hello
echo '{"type":"response","id":"1","success":true,"data":{"protocol":1,"tools":[{"name":"program"}]}}'
read -r call
echo '{"type":"progress","id":"2","data":{"content":"'$(cat head)'"}}'
echo '{"type":"response","id":"2","success":true,"data":{"content":"'$(cat head)'","details":"` + token + `"}}'
read -r call
echo ` + token + strings.Repeat("x", 400-len(secondHalf)) + ` >&2
`,
	})
	for _, c := range [][2]string{
		{"bash", `{"command": "cat tail"}`}, {"bash", `{"command": "cat head"}`},
		{"read", `{"path": "head"}`}, {"grep", `{"pattern": "needle", "path": "row"}`},
		{"edit", `{"path": "env", "edits": [{"oldText": "A=1", "newText": "A=2"}]}`},
		{"own", `{"Panic": false}`}, {"own", `{"Panic": true}`},
		{"program", "{}"}, {"program", "{}"}, {"mcp__s__t", "{}"},
	} {
		shown := randomName.ReplaceAllString(allShown(t, w, c[0], c[1]), "")
		if strings.Contains(shown, "QZ") || !strings.Contains(shown, "[hidden") && !strings.Contains(shown, "secret]") {
			t.Errorf("%s shows %s", c, strings.ReplaceAll(shown, "xx", ""))
		}
	}
	if toolOf(t, w, "edit").(tool.Ordered).Resource([]byte(`{"path": "env"}`)) == "" {
		t.Error("calls of edit have lost their order")
	}
}

func TestACommandThatPrintsASecretInTwoPieces(t *testing.T) {
	w := load(t, Options{}, nil)
	var chunks []string
	command := "mkfifo gate; printf '<" + firstHalf + "'; read <gate; printf '" + secondHalf + "> Q'"
	result, err := w.Shell.Run(t.Context(), command, func(chunk string) {
		if chunks == nil {
			check(t, os.WriteFile(filepath.Join(w.Dir, "gate"), []byte("\n"), 0))
		}
		chunks = append(chunks, chunk)
	})
	if want := "<" + secret.Marker + "> Q"; err != nil || result.Output != want || strings.Join(chunks, "") != want {
		t.Errorf("got %q in the pieces %q, %v", result.Output, chunks, err)
	}
}

func TestKeysFromEverywhereAreSecrets(t *testing.T) {
	remote := httptest.NewServer(http.NotFoundHandler())
	defer remote.Close()
	t.Setenv("GROQ_API_KEY", "from-the-environment")
	t.Setenv("A_VARIABLE_WITH_A_LONG_NAME", "from-a-named-variable")
	w := load(t, Options{Choice: models.Choice{APIKey: "from-the-command-line"}}, map[string]string{
		"auth.json": `{"groq": {"key": "from-the-auth-file"}, "nobody": {"key": "from-an-unused-login"}, "xai": {"type": "oauth", "access": "from-an-oauth-login"}}`,
		"models.json": `{"providers": {
			"a": {"baseUrl": "http://me:from-a-url-password@localhost:9", "apiKey": "$A_VARIABLE_WITH_A_LONG_NAME"},
			"b": {"baseUrl": "` + remote.URL + `", "apiKey": "!echo from-a-key-command", "models": [{"id": "m"}],
				"headers": {"Authorization": "Bearer from-a-secret-header", "HTTP-Referer": "https://example.com/project"}}}}`,
	})
	for value := range strings.FieldsSeq(`from-the-environment from-a-named-variable from-the-command-line from-the-auth-file
		from-an-unused-login from-an-oauth-login from-a-url-password from-a-secret-header`) {
		if !w.secrets.In(value) {
			t.Errorf("%s is not hidden", value)
		}
	}
	if text := "$A_VARIABLE_WITH_A_LONG_NAME https://example.com/project !echo from-a-key-command"; w.secrets.In(text) {
		t.Errorf("too much is hidden: %s", w.secrets.Hide(text))
	}
	model, _, err := w.Models.Resolve(t.Context(), models.Choice{Model: "b/m"})
	check(t, err)
	for _, err := range model.Stream(t.Context(), &llm.Request{}) {
		if !w.secrets.In("from-a-key-command") {
			t.Errorf("the command's key is not hidden after %v", err)
		}
	}
}

func TestTheMarkerNeverTakesASecretsPlace(t *testing.T) {
	const old, marked = "KEY=" + token + "\nA=1\n", `"KEY=` + secret.Marker + `"`
	for _, c := range []struct{ tool, arguments, want string }{
		{"write", `{"path": "env", "content": ` + marked + `}`, "would take its place"},
		{"edit", `{"path": "env", "edits": [{"oldText": "A=1", "newText": ` + marked + `}]}`, "would take its place"},
		{"edit", `{"path": "env", "edits": [{"oldText": ` + marked + `, "newText": "KEY="}]}`, "stands for a secret"},
		{"write", `{"path": "notes", "content": ` + marked + `}`, "would take its place"},
		{"write", `{"path": "new", "content": ` + marked + `}`, "would take its place"},
	} {
		w := load(t, Options{}, map[string]string{"env": old, "notes": "no secret"})
		shown := allShown(t, w, c.tool, c.arguments)
		if now, _ := os.ReadFile(filepath.Join(w.Dir, "env")); !strings.Contains(shown, c.want) || string(now) != old {
			t.Errorf("%s %s: %s; the file holds %q", c.tool, c.arguments, shown, now)
		}
	}
}

func TestRulesHoldForEverySpellingOfACall(t *testing.T) {
	w := load(t, Options{}, map[string]string{"settings.json": `{"permissions":{"deny":["read(it’s.env)"]}}`, "it’s.env": "private"})
	for _, arguments := range []string{`{"path":"@it’s.env"}`, `{"file_path":"it's.env"}`, `{"PATH":" @it's.env","limit":"1",}`} {
		var result string
		model := &llmtest.Model{Respond: func(_ context.Context, req *llm.Request) llmtest.Reply {
			if last := req.Messages[len(req.Messages)-1]; last.Role == llm.ToolResult {
				result = last.Text()
				return llmtest.Say("done")
			}
			return llmtest.Use(" Read", arguments)
		}}
		s, err := w.Open(t.Context(), Opening{Model: model})
		check(t, err)
		_, err = s.Prompt(t.Context(), midturn.Input{Text: "task"})
		check(t, errors.Join(err, s.Close()))
		if !strings.Contains(result, "read(it’s.env)") {
			t.Errorf("%s gave %q", arguments, result)
		}
	}
}
