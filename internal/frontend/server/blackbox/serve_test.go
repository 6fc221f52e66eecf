//go:build unix

package blackbox

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/midturn/midturn/internal/testkit"
)

// extension leaves its process id and its environment in the folder where it runs.
const extension = `#!/bin/sh
echo $$ >extension.pid
env >extension.env
read -r hello
echo '{"type":"response","id":"1","success":true,"data":{"protocol":1}}'
while read -r line; do :; done
`

// lives reports whether the process that wrote its id to a file is running.
func (m *machine) lives(file string) bool {
	text, _ := os.ReadFile(filepath.Join(m.project, file)) // it may not have started yet
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	return err == nil && syscall.Kill(pid, 0) == nil
}

func TestAFoldersProgramsEndWhenItsLastSessionLeavesMemory(t *testing.T) {
	t.Parallel()
	root := newMachine(t)
	testkit.WriteFile(t, filepath.Join(root.home, ".midturn/extensions/e"), extension)
	testkit.WriteFile(t, filepath.Join(root.home, ".midturn/mcp.json"), `{"mcpServers":{"m":{"command":"sh","args":["-c","echo $$ >mcp.pid; while read -r line; do :; done"]}}}`)
	sub, s := root.in("sub"), root.serve("--demo", "--max-sessions", "2")
	running := func(m *machine, want bool) {
		t.Helper()
		equal(t, m.lives("extension.pid"), want)
		testkit.Eventually(m.t, fmt.Sprint("the MCP server's running to be ", want), func() bool { return m.lives("mcp.pid") == want })
	}
	running(root, false)
	s.must("POST", "", `{"id":"a"}`)
	s.must("POST", "", `{"id":"b"}`)
	running(root, true)
	s.must("DELETE", "/a", "")
	s.must("POST", "", `{"id":"c","cwd":"sub"}`)
	running(root, true)
	running(sub, true)
	s.must("POST", "", `{"id":"d","cwd":"sub"}`) // in the place of b
	running(root, false)
	s.must("GET", "/b", "")
	running(root, true)

	s.stop()
	running(root, false)
	running(sub, false)
}

func TestAWorkingFolderCannotChooseTheExtension(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	testkit.WriteFile(t, filepath.Join(m.project, "e"), extension)
	testkit.WriteFile(t, filepath.Join(m.project, "sub/e"), "#!/bin/sh\nexit 1\n")
	m.serve("--demo", "-e", "./e").must("POST", "", `{"cwd":"sub"}`)
	equal(t, m.in("sub").lives("extension.pid"), true)
}

func TestToolsAndExtensionsAreNotGivenTheToken(t *testing.T) {
	t.Parallel()
	const token = "the-token-that-is-given"
	m := newMachine(t).with("MIDTURN_TOKEN="+token, "AUTH=Bearer "+token, "OTHER=kept")
	model := m.newModel()
	model.release()
	s := m.serve(append(model.Flags(), "-e", testkit.WriteFile(t, filepath.Join(m.home, "e"), extension))...)
	equal(t, s.token, "")
	s.token = token
	s.must("POST", "", `{"id":"a"}`)
	for _, environment := range []string{m.run(0, "send", "--url", s.url, "--wait", "now run env"), testkit.ReadFile(t, filepath.Join(m.project, "extension.env"))} {
		contains(t, environment, "OTHER=kept")
		if strings.Contains(environment, token) {
			t.Errorf("the token is in:\n%s", environment)
		}
	}
}

func TestSIGTERMLetsTheTurnFinish(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	model := m.newModel()
	s := m.serve(append(model.Flags(), "--shutdown-timeout", "1h")...)
	s.must("POST", "", `{"id":"a"}`)
	s.must("POST", "/a/inputs", `{"message":"task"}`)
	m.awaitStreams(model, 1)
	s.must("POST", "/a/inputs", `{"message":"next","behavior":"followUp","inputId":"n"}`)
	s.Signal(syscall.SIGTERM)
	testkit.Eventually(m.t, "the shutdown to begin", func() bool {
		_, err := s.call("GET", "/a", "")
		return err != nil
	})
	contains(t, m.run(1, "send", "--url", s.url, "--steer", "late"), "shutting down")
	model.release()
	s.Exits(0)
	for line := range strings.Lines(s.Stderr()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("logged %s", line)
		}
	}

	s = m.serve(model.Flags()...)
	contains(t, s.must("GET", "", ""), `"stopped":"closed"`)
	contains(t, s.must("GET", "/a/messages", ""), "echo: task")
	equal(t, m.run(0, "queue", "--url", s.url), "n  followUp  next\n")
	s.stop()

	s = m.serve(append(model.Flags(), "--resume-interrupted")...)
	equal(t, m.run(0, "send", "--url", s.url, "--wait", "--id", "n", "next"), "echo: next\n")
}

func TestIdleSessionsDoNotUseUpTheOpenFiles(t *testing.T) {
	t.Parallel()
	const files = 60
	m := newMachine(t)
	cmd := m.serveCommand("--demo")
	cmd.Args = append([]string{"sh", "-c", fmt.Sprintf(`ulimit -n %d; exec "$0" "$@"`, files)}, cmd.Args...)
	cmd.Path = "/bin/sh"
	s := m.launch(cmd)
	for range files {
		s.must("POST", "", "")
	}
	equal(t, s.outcomes()[""], files)
}

func TestAServerThatCannotStartSaysWhy(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	fails := func(m *machine, words string, args ...string) {
		t.Helper()
		contains(t, m.start(m.serveCommand(args...)).Exits(1), words)
	}
	fails(m, "no model is set up")
	fails(m, "another with --root", "--demo", "--root", "missing")
	fails(m, "cannot run the extension", "--demo", "-e", "missing")
	fails(m.with("MIDTURN_TOKEN=short"), "at least 16", "--demo")
	s := m.serve("--demo")
	fails(m, "another midturn serve", "--demo")
	fails(m.in("other"), "another address with --listen", "--demo", "--listen", strings.TrimPrefix(s.url, "http://"))
}
