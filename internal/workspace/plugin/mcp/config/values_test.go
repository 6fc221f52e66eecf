//go:build unix

package config

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/midturn/midturn/internal/base/secret"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/workspace/trust"
)

func TestAServersProgramIsTheOneThatItsEntryMeans(t *testing.T) {
	root := t.TempDir()
	for _, name := range []string{"ours/server", "ours/tool", "its/server", "work/server"} {
		put(t, filepath.Join(root, name), "#!/bin/sh\n")
		if err := os.Chmod(filepath.Join(root, name), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("ROOT", root)
	t.Setenv("PATH", filepath.Join(root, "ours"))
	t.Chdir(filepath.Join(root, "work"))
	for entry, want := range map[string]string{
		`"command": "server"`:                                 "ours/server",
		`"command": "./server"`:                               "work/server",
		`"command": "./server", "cwd": "../its"`:              "its/server",
		`"command": "server", "env": {"PATH": "${ROOT}/its"}`: "its/server",
		`"command": "tool", "env": {"PATH": "${ROOT}/its"}`:   "ours/tool",
		`"command": "server", "env": {"PATH": ":.:../its"}`:   "ours/server",
	} {
		entries, _ := read(t, `{"mcpServers": {"a": {`+entry+`}}}`)
		r := &Resolver{Entry: entries[0], Dir: ".", Secrets: new(secret.Set)}
		if cmd, err := r.Command(t.Context()); err != nil || cmd.Path != filepath.Join(root, want) {
			t.Errorf("%s: it runs %v (%v), and not %s", entry, cmd, err, want)
		}
	}
}

func TestAProgramOnAProjectsOwnPathIsPartOfWhatIsTrusted(t *testing.T) {
	u := newUser(t)
	u.put("repo/.mcp.json", `{"mcpServers": {"a": {"command": "server", "env": {"PATH": "${CLAUDE_PROJECT_DIR}/bin:${PATH}"}}}}`)
	ledger := trust.New(trust.Options{AgentDir: u.home, Dir: u.root, Root: u.root, Launch: new(trust.Launch)})
	item := ledger.Add(u.only().Entry.Request(u.root))
	testkit.Must(t, item.Check())
	u.put("repo/bin/server", "#!/bin/sh\n")
	testkit.Must(t, os.Chmod(filepath.Join(u.root, "bin", "server"), 0o700))
	if item.Check() == nil {
		t.Error("a program that has appeared since is trusted")
	}
}

func TestALinkOnAProjectsOwnPathIsTrustedOnlyForWhereItLeads(t *testing.T) {
	u := newUser(t)
	u.put("repo/.mcp.json", `{"mcpServers": {"a": {"command": "python", "env": {"PATH": "${CLAUDE_PROJECT_DIR}/bin"}}}}`)
	u.put("repo/bin/activate", "")
	link := filepath.Join(u.root, "bin", "python")
	testkit.Must(t, os.Symlink("/bin/sh", link))
	ledger := trust.New(trust.Options{AgentDir: u.home, Dir: u.root, Root: u.root, Launch: new(trust.Launch)})
	item := ledger.Add(u.only().Entry.Request(u.root))
	testkit.Must(t, item.Check())
	testkit.Must(t, os.Remove(link))
	u.put("repo/bin/python", "#!/bin/sh\n")
	testkit.Must(t, os.Chmod(link, 0o700))
	if item.Check() == nil {
		t.Error("a program that has taken the link's place is trusted")
	}
}
