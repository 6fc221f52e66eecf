package coding_test

import (
	"bytes"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/coding"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func setUp(t *testing.T, userFiles map[string]string) (coding.Options, *llmtest.Model) {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	model := llmtest.Script(llmtest.Say("one"), llmtest.Say("two"))
	opts := coding.Options{Dir: t.TempDir(), AgentDir: t.TempDir(), Model: model}
	for name, text := range userFiles {
		path := filepath.Join(opts.AgentDir, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		check(t, os.WriteFile(path, []byte(text), 0o644))
	}
	return opts, model
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func say(t *testing.T, opts coding.Options, text string) {
	t.Helper()
	s, err := coding.Open(t.Context(), opts)
	check(t, err)
	_, err = s.Prompt(t.Context(), midturn.Input{Text: text})
	check(t, err)
	check(t, s.Close())
}

func TestSessionHasTheUsersFilesAndGoesOn(t *testing.T) {
	opts, model := setUp(t, map[string]string{"AGENTS.md": "Use tabs.", "prompts/fix.md": "Fix $1.", "extensions/pi.ts": ""})
	var log bytes.Buffer
	opts.Logger, opts.ExcludeTools = slog.New(slog.NewTextHandler(&log, nil)), []string{"bash"}
	say(t, opts, "/fix it")
	opts.Continue = true
	say(t, opts, "more")
	req := model.Requests()[1]
	if len(req.Messages) != 3 || req.Messages[0].Text() != "Fix it." || !strings.Contains(req.System, "Use tabs.") || len(req.Tools) != 4 {
		t.Errorf("the request is %+v", req)
	}
	if !strings.Contains(log.String(), "pi.ts") {
		t.Errorf("the log is %q", log.String())
	}
}

func TestAHostsOwnDelegateWorksBesideTheToolAgent(t *testing.T) {
	opts, _ := setUp(t, nil)
	const task = `{"description":"job","prompt":"task"}`
	opts.Model = llmtest.Script(llmtest.Use("agent", task), llmtest.Say("the agent's"), llmtest.Use("research", task), llmtest.Say("done"))
	research := midturn.Delegate("research", "", midturn.Config{Model: llmtest.Script(llmtest.Say("the researcher's"))})
	opts.Extensions = []midturn.Extension{{Name: "mine", Tools: []tool.Tool{research}}}
	opts.NoSession = true
	s, err := coding.Open(t.Context(), opts)
	check(t, err)
	defer s.Close()
	_, err = s.Prompt(t.Context(), midturn.Input{Text: "go"})
	check(t, err)
	messages := s.Snapshot().Messages
	if first, second := messages[2].Text(), messages[4].Text(); !strings.Contains(first, "the agent's") || !strings.Contains(second, "the researcher's") {
		t.Errorf("the results are %q and %q", first, second)
	}
}

func TestNoSessionStoresNothing(t *testing.T) {
	opts, _ := setUp(t, nil)
	opts.NoSession = true
	say(t, opts, "hello")
	if files, err := os.ReadDir(opts.AgentDir); err != nil || len(files) > 0 {
		t.Errorf("the agent directory holds %v (%v)", files, err)
	}
}

// Each script leaves a file when its input is closed.
const (
	extension = `#!/bin/sh
read -r hello
echo '{"type":"response","id":"1","success":true,"data":{"protocol":1,"tools":[{"name":"mine"}]}}'
cat >/dev/null; touch extension-ended
`
	server = `read -r initialize
echo '{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":"2024-11-05","capabilities":{"tools":{}}}}'
read -r initialized; read -r list
echo '{"jsonrpc":"2.0","id":2,"result":{"tools":[{"name":"theirs"}]}}'
cat >/dev/null; touch server-ended
`
)

func TestProgramsEndWithTheSession(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it needs sh")
	}
	opts, model := setUp(t, map[string]string{"extensions/x.sh": extension, "mcp.json": `{"mcpServers":{"s":{"command":"sh","args":["server.sh"]}}}`})
	check(t, os.WriteFile(filepath.Join(opts.Dir, "server.sh"), []byte(server), 0o644))
	opts.Tools = []string{}
	say(t, opts, "hello")
	if tools := model.Requests()[0].Tools; len(tools) != 2 || tools[0].Name != "mine" || tools[1].Name != "mcp__s__theirs" {
		t.Errorf("the tools are %v", tools)
	}
	check(t, os.Remove(filepath.Join(opts.Dir, "server-ended")))
	check(t, os.Remove(filepath.Join(opts.Dir, "extension-ended")))

	opts.Session = "no-such-id"
	if _, err := coding.Open(t.Context(), opts); err == nil {
		t.Fatal("a session that does not exist was opened")
	}
	check(t, os.Remove(filepath.Join(opts.Dir, "extension-ended")))
}

func TestOptionsThatChooseDifferentSessionsAreRefused(t *testing.T) {
	base, _ := setUp(t, nil)
	for want, opts := range map[string]coding.Options{
		"Session and Continue":   {Session: "a.jsonl", Continue: true},
		"Session and NoSession":  {Session: "a.jsonl", NoSession: true},
		"Continue and NoSession": {Continue: true, NoSession: true},
		"Session and Journal":    {Session: "a.jsonl", Journal: new(journal.Memory)},
		"Continue and Journal":   {Continue: true, Journal: new(journal.Memory)},
		"NoSession and Journal":  {NoSession: true, Journal: new(journal.Memory)},
	} {
		opts.Dir, opts.AgentDir, opts.Model = base.Dir, base.AgentDir, base.Model
		s, err := coding.Open(t.Context(), opts)
		if err == nil {
			check(t, s.Close())
		}
		if !errors.Is(err, midturn.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s give the error %v", want, err)
		}
	}
}
