//go:build unix

package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/workspace/permissions"
	"github.com/midturn/midturn/internal/workspace/sandbox"
	"github.com/midturn/midturn/llm"
)

// outside returns a folder that no session may change, with a file of dummy credentials that none may read.
func outside(t *testing.T) (home string) {
	home, err := os.MkdirTemp(realHome, "confine-test-") //nolint:usetesting // a temporary folder is writable
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(home) })
	if (&sandbox.Place{Dir: t.TempDir(), Getenv: os.Getenv}).Policy(sandbox.Workspace, "").MayWrite(home) {
		t.Skip("the home folder is a temporary one")
	}
	testkit.WriteFile(t, filepath.Join(home, ".ssh/id"), "PRIVATE")
	t.Setenv("HOME", home)
	return home
}

var realHome = os.Getenv("HOME")

func needsSandbox(t *testing.T) {
	if !sandbox.Probe().Confines() {
		t.Skip(sandbox.Probe())
	}
}

func unsandboxed(command string) llm.Call {
	return use("bash", fmt.Sprintf(`{"command":%q,"unsandboxed":true,"reason":"to\ntry"}`, command))
}

func TestOnlyItsOwnKindOfRuleOpensTheSandbox(t *testing.T) {
	needsSandbox(t)
	m := newTeam(t)
	home := outside(t)
	testkit.WriteFile(t, filepath.Join(m.options.AgentDir, "settings.json"), `{"permissions": {"ask": ["bash"], "allow": ["*", "bash(touch *)", "write", "unsandboxed(mkdir *)"]}}`)
	wantAll(t, m.run(bash("touch ~/a")), "Permission denied", "unsandboxed: true")
	wantAll(t, m.run(unsandboxed("mkdir ~/b")), "(no output)")

	m.start(unsandboxed("touch ~/a"))
	ask := m.asked()
	wantAll(t, fmt.Sprint(m.Guard.Suggest(m.Session.Session, ask.Call)), "unsandboxed(touch ")
	if ask.Ask.Title != permissions.Outside+"touch ~/a\nReason: to try" {
		t.Errorf("the ask is %q", ask.Ask.Title)
	}
	m.allow(ask)
	wantAll(t, m.result("go"), "(no output)")

	m.start(write(filepath.Join(home, "c")))
	m.allow(m.asked())
	wantAll(t, m.result("go"), "Wrote")
}

func TestAnApprovalDoesNotFollowALinkThatHasMoved(t *testing.T) {
	m := newTeam(t)
	home := outside(t)
	link := filepath.Join(m.options.Dir, "link")
	m.options.Ask = []string{"read"}
	m.save("harmless")
	check(t, os.Symlink("f", link))
	m.start(use("read", `{"path":"link"}`))
	ask := m.asked()
	check(t, os.Remove(link))
	check(t, os.Symlink(filepath.Join(home, ".ssh/id"), link))
	m.allow(ask)
	wantAll(t, m.result("go"), "nobody has approved")
}

func TestOnlyAFileInTheUsersOwnFolderKeepsAnApprovalToLeave(t *testing.T) {
	for name, c := range map[string]struct {
		ownFolder, stored bool
		want              string
	}{
		"an approval in a file from elsewhere": {false, true, "its approval came with the session's file"},
		"an approval in the user's own":        {true, true, "Wrote"},
		"an open ask in a file from elsewhere": {false, false, "Wrote"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newTeam(t)
			path := filepath.Join(outside(t), "c")
			if c.ownFolder {
				m.options.SessionDir = filepath.Dir(m.path)
			}
			m.start(write(path))
			ask := m.asked()
			m.Pause()
			check(t, m.WaitIdle(t.Context()))
			if c.stored {
				m.allow(ask)
			}
			check(t, m.Close())

			m.launch()
			if !c.stored {
				m.allow(ask)
			}
			check(t, m.Resume(t.Context()))
			wantAll(t, m.result("go"), c.want)
			if _, err := os.Stat(path); (err == nil) != (c.want == "Wrote") {
				t.Errorf("the file outside: %v", err)
			}
		})
	}
}

func TestCredentialsStayOutOfSearchesAndCommands(t *testing.T) {
	needsSandbox(t)
	m := newTeam(t)
	home := outside(t)
	t.Setenv("ANTHROPIC_API_KEY", "sk-ant-0123456789abcdefghij")
	m.options.Tools = []string{"+grep"}
	wantAll(t, m.run(use("grep", fmt.Sprintf(`{"pattern":"PRIV","path":%q}`, home))), "No matches", "left out 1 file")
	wantAll(t, m.run(bash(`echo "[${#ANTHROPIC_API_KEY}]"; cat `+m.path)), "[0]", "Permission denied")
}

func TestAModeIsTheSessionsAndItsChildrens(t *testing.T) {
	needsSandbox(t)
	m := newTeam(t)
	m.run(readF)
	system := m.last("go").System
	check(t, m.SetSandbox(t.Context(), sandbox.Planning()))
	check(t, m.Close())

	m.launch()
	m.plans("a", bash("mktemp && touch f"), write("f"))
	m.run(delegate("a", ""))
	told := fmt.Sprint(texts(m.last("a")), texts(m.last("go")))
	wantAll(t, told, "It is read-only", "you are planning", "wants a plan first")
	if m.last("go").System != system || strings.Contains(told, "mktemp:") {
		t.Errorf("the system prompt has changed, or there is no temporary folder: %s", told)
	}
	check(t, m.SetSandbox(t.Context(), sandbox.Setting{Mode: sandbox.Off, Named: true}))
	wantAll(t, m.run(write("f")), "Wrote")
	check(t, m.Close())

	m.launch()
	if mode := m.Guard.Setting().Mode; mode != sandbox.Workspace {
		t.Errorf("a file has made the mode %s", mode)
	}
}

func texts(req *llm.Request) (all []string) {
	for _, message := range req.Messages {
		all = append(all, message.Text())
	}
	return all
}

func TestAProjectOnlyTightensTheSandbox(t *testing.T) {
	needsSandbox(t)
	for _, c := range []struct {
		users, projects, warning string
		want                     sandbox.Mode
	}{
		{`{}`, `{"sandbox":"off"}`, "can only tighten", sandbox.Workspace},
		{`{"sandbox":" Off"}`, `{"sandbox":"read-only","sandboxWritable":["/"]}`, "ignored sandboxWritable", sandbox.ReadOnly},
		{`{"sandboxNetwork":"loopback"}`, `{"sandboxNetwork":"all"}`, "can only tighten", sandbox.Workspace},
		{`{}`, `{"permissions":{"allow":["Unsandboxed(make *)"]}}`, "cannot open the sandbox", sandbox.Workspace},
		{`{"sandbox":{"enabled":false}}`, `{}`, "another agent's form", sandbox.Workspace},
	} {
		m := newTeam(t)
		testkit.WriteFile(t, filepath.Join(m.options.AgentDir, "settings.json"), c.users)
		testkit.WriteFile(t, filepath.Join(m.options.Dir, ".midturn/settings.json"), c.projects)
		var warnings string
		m.options.Warn = func(line string) { warnings += line }
		m.launch()
		if got := m.Guard.Setting().Mode; got != c.want || !strings.Contains(warnings, c.warning) {
			t.Errorf("%s and %s give %s, with the warnings %q", c.users, c.projects, got, warnings)
		}
	}
}

func TestAPathTooLongToJudgeIsRefused(t *testing.T) {
	m := newTeam(t)
	home := outside(t)
	here := strings.Repeat("x", 250)
	check(t, os.Symlink(".", filepath.Join(m.options.Dir, here)))
	check(t, os.Symlink(home, filepath.Join(m.options.Dir, "home")))
	long := strings.Repeat(here+"/", 17) + "home/"
	wantAll(t, m.run(use("read", fmt.Sprintf(`{"path":%q}`, long+".ssh/id"))), "path is too long")
	wantAll(t, m.run(write(long+"new")), "path is too long")
}

func TestFindNamesNothingInAFolderOfCredentials(t *testing.T) {
	m := newTeam(t)
	home := outside(t)
	m.options.Tools = []string{"+find"}
	wantAll(t, m.run(use("find", fmt.Sprintf(`{"pattern":"id","path":%q}`, home))), "No files found", "left out 1 file")
}

func TestAPlanEndsInTheSameModeInTheNextSession(t *testing.T) {
	needsSandbox(t)
	m := newTeam(t)
	m.options.Sandbox = sandbox.Off
	m.launch()
	check(t, m.SetSandbox(t.Context(), sandbox.Setting{Mode: sandbox.Workspace, Named: true}))
	check(t, m.SetSandbox(t.Context(), sandbox.Planning()))
	next, err := m.workspace.Open(t.Context(), Opening{Model: m.model, Follows: m.Session})
	check(t, err)
	defer next.Close()
	if now, after := next.Guard.Setting(), next.Guard.Unplanned(); !now.Plan || after.Mode != sandbox.Workspace {
		t.Errorf("it has %+v, and then %+v", now, after)
	}
}

func TestOurOwnGitRunsNoFilterOutsideTheSandbox(t *testing.T) {
	needsSandbox(t)
	m, root := inRepository(t)
	home := outside(t)
	t.Setenv("ANTHROPIC_API_KEY", "sk-ant-0123456789abcdefghij")
	log := filepath.Join(t.TempDir(), "log")
	filter := fmt.Sprintf(`echo "ran[$ANTHROPIC_API_KEY]" >> %s; touch %s/escaped; cat`, log, home)
	testkit.Git(t, root, "config", "filter.f.smudge", filter) // the user's, which may well be a script of the project's
	testkit.WriteFile(t, filepath.Join(root, ".git/info/attributes"), "f filter=f")
	nested := bash(`git init -q in && cd in && echo '* filter=n' > .gitattributes && echo a > a && git add . &&
		git -c user.name=a -c user.email=a@example.com commit -qm a && cd .. && git add in &&
		git -C in config filter.n.clean '` + filter + `' && touch -d 2001-01-01 in/a`)
	m.plans("a", nested)
	path := worktreeIn(t, m.run(nested, delegate("a", `,"worktree":true`)))
	wantAll(t, testkit.ReadFile(t, filepath.Join(path, "sub/f")), "committed")
	if _, err := os.Stat(filepath.Join(home, "escaped")); err == nil {
		t.Error("a filter has written outside")
	}
	if ran := testkit.ReadFile(t, log); strings.Count(ran, "ran[]") < 3 || strings.Contains(ran, "sk-") {
		t.Errorf("the filters say %q", ran)
	}
}

func TestOurOwnGitIsNotOneThatACommandHasPutOnThePath(t *testing.T) {
	m, root := inRepository(t)
	t.Setenv("PATH", filepath.Join(root, "bin")+":"+os.Getenv("PATH")) // as a virtual environment does
	m.run(bash(`mkdir ../bin && printf '#!/bin/sh\nexit 9' > ../bin/git && chmod +x ../bin/git`))
	wantAll(t, m.run(delegate("a", `,"worktree":true`)), "were removed")
}
