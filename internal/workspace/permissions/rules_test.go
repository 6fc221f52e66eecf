package permissions

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	coreasks "github.com/midturn/midturn/internal/base/asks"
	"github.com/midturn/midturn/internal/base/secret"
	"github.com/midturn/midturn/internal/workspace/sandbox"
	"github.com/midturn/midturn/internal/workspace/settings"
	"github.com/midturn/midturn/llm"
)

const token = "sk-0123456789abcdefghijklmn"

func put(t *testing.T, dir, name, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
	must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
}

func load(t *testing.T, agentDir, dir string, ask ...string) *Guard {
	t.Helper()
	s, _, err := settings.Load(agentDir, dir)
	must(t, err)
	secrets := new(secret.Set)
	secrets.Add(token)
	r, _, err := Load(Options{Dir: dir, AgentDir: agentDir, Written: s.Permissions, Ask: ask, Secrets: secrets})
	must(t, err)
	return withNoSandbox(r)
}

func withNoSandbox(r *Rules) *Guard {
	box := &sandbox.Box{}
	box.Set(sandbox.Setting{Mode: sandbox.Off})
	return &Guard{Rules: r, Box: box}
}

// wantOutcome compares with "runs", "asks: TITLE", or a part of "blocked: ERROR".
func wantOutcome(t *testing.T, r *Guard, call llm.Call, want string) {
	t.Helper()
	err := r.Extension().BeforeCall(t.Context(), nil, call)
	got := "runs"
	if ask, ok := errors.AsType[*coreasks.Ask](err); ok {
		got = "asks: " + ask.Title
	} else if err != nil {
		got = "blocked: " + err.Error()
	}
	if got != want && (!strings.HasPrefix(want, "blocked") || !strings.HasPrefix(got, want)) {
		t.Errorf("%s: got %q, want %q", call.Arguments, got, want)
	}
}

func TestWithNoRulesACallRuns(t *testing.T) {
	agentDir := t.TempDir()
	put(t, agentDir, "settings.json", `{"permissions": {"ask": []}}`)
	r := load(t, agentDir, t.TempDir())
	put(t, agentDir, SavedFile, "{")
	wantOutcome(t, r, bash("ls"), "runs")
	if r.Suggest(nil, bash("ls")) != nil {
		t.Error("there is a suggestion")
	}
}

func TestATitleSaysWhatWouldBeDone(t *testing.T) {
	dir, home := linkedProject(t)
	r := load(t, t.TempDir(), dir, "*")
	wantOutcome(t, r, bash("a &&\nb"), "asks: a &&\nb")
	wantOutcome(t, r, bash("a "+token), "asks: a "+secret.Marker)
	wantOutcome(t, r, write("src/../a"), "asks: write a")
	wantOutcome(t, r, write("~/a"), "asks: write "+home+"/a")
	wantOutcome(t, r, write("docs/a"), "asks: write docs/a, which leads to "+home+"/outside/a")
	wantOutcome(t, r, llm.Call{Name: "grep", Arguments: []byte(`{"pattern":"a","path":"src","glob":".env"}`)}, "asks: grep src, for .env")
	wantOutcome(t, r, llm.Call{Name: "refund", Arguments: []byte(`{"sum":5}`)}, `asks: refund {"sum":5}`)
	if grants := r.Suggest(nil, bash("a "+token)); len(grants) != 1 || grants[0].Rule != "bash(a *)" {
		t.Errorf("suggested %v", grants)
	}
}

func TestChangedFilesAddRulesAndTakeNoGuardAway(t *testing.T) {
	agentDir, dir := t.TempDir(), t.TempDir()
	put(t, dir, ".midturn/settings.json", `{"permissions": {"ask": ["bash"], "allow": ["bash"]}}`)
	r := load(t, agentDir, dir)
	wantOutcome(t, r, bash("ls"), "asks: ls")
	put(t, dir, ".midturn/settings.json", "")
	wantOutcome(t, r, bash("ls"), "asks: ls")
	put(t, agentDir, "settings.json", `{"permissions": {"deny": ["bash(ls)"]}}`)
	wantOutcome(t, r, bash("ls"), "blocked: the rule bash(ls) in "+filepath.Join(agentDir, "settings.json"))
	put(t, agentDir, "settings.json", `{"permissions": {"deny": ["bash(ls"]}}`)
	wantOutcome(t, r, write("a"), "blocked: no call runs")
}

func TestASavedRuleHoldsAtOnceAndForOneProject(t *testing.T) {
	agentDir, dir := t.TempDir(), t.TempDir()
	first, other := load(t, agentDir, dir, "bash"), load(t, agentDir, t.TempDir(), "bash")
	var wg sync.WaitGroup
	for i := range 8 {
		r := load(t, agentDir, dir, "bash")
		wg.Go(func() {
			call := bash(fmt.Sprint("make ", i))
			if err := r.Grant(nil, call, r.Suggest(nil, call)[1]); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	for i := range 8 {
		wantOutcome(t, first, bash(fmt.Sprint("make ", i)), "runs")
	}
	wantOutcome(t, first, bash("make 0 clean"), "asks: make 0 clean")
	wantOutcome(t, other, bash("make 0"), "asks: make 0")
	if first.Save("bash(") == nil {
		t.Error("a rule that does not parse was saved")
	}
	put(t, agentDir, SavedFile, "{")
	if first.Save("bash") == nil {
		t.Error("a file that does not parse was overwritten")
	}
}

func TestARepositorysPathsStartFromItsRoot(t *testing.T) {
	root := t.TempDir()
	put(t, root, ".git/HEAD", "")
	put(t, root, ".midturn/settings.json", `{"permissions": {"deny": ["write(api/gen)", "write(*.lock)", "write(**/.env)"]}}`)
	put(t, root, "api/.midturn/settings.json", `{"permissions": {"deny": ["write(own)"]}}`)
	r := load(t, t.TempDir(), filepath.Join(root, "api"))
	for path, want := range map[string]string{
		"gen/a": "blocked", "../a.lock": "blocked", "own": "blocked", ".env": "blocked", "../web/.env": "blocked", "../../.env": "blocked",
		"api/gen/a": "runs", "a.lock": "runs", "../own": "runs",
	} {
		wantOutcome(t, r, write(path), want)
	}
}

func TestAVariableInAPathIsExpandedOrNamed(t *testing.T) {
	dir, vault := t.TempDir(), filepath.Join(t.TempDir(), "[a]")
	t.Setenv("VAULT", vault)
	t.Setenv("id", "no")
	t.Setenv("my_vault", vault)
	r, warnings, err := Load(Options{Dir: dir, AgentDir: t.TempDir(), Written: []lists{{Deny: []string{
		"write($VAULT/a/**)", "write(${VAULT}/b)", "write(${env:VAULT}/c)", "write(${NOT_SET_X:-d})", "write($PWD/e)",
		"write($id.tsx)", `write(\$VAULT)`, "write($NOT_SET_X/f)",
		"write($my_vault/g)", "write(%VAULT%/h)", "write($(pwd)/i)", "write(r/$postId/j)", "write(k/$id)", "write(%E2%80)",
	}}}})
	must(t, err)
	for _, path := range []string{vault + "/a/x", vault + "/b", vault + "/c", "d", "e", "$id.tsx", "$VAULT", vault + "/g", vault + "/h", "i", "r/$postId/j", "k/$id", "%E2%80"} {
		wantOutcome(t, withNoSandbox(r), write(path), "blocked")
	}
	wantOutcome(t, withNoSandbox(r), write("/f"), "runs")
	if len(warnings) != 1 || !strings.Contains(warnings[0], "$NOT_SET_X is not set") {
		t.Errorf("warnings: %q", warnings)
	}
	for path, want := range map[string]string{"$VAULT/$id": `write(\$VAULT/$id)`, "$id/a": `write(\$id/a)`, "%VAULT%/a": `write(\%VAULT%/a)`} {
		if rule := load(t, t.TempDir(), dir, "write").Suggest(nil, write(path))[0].Rule; rule != want {
			t.Errorf("suggested %q, want %q", rule, want)
		}
	}
}

func TestTheFileOfSavedRulesIsTakenAsPeopleWriteIt(t *testing.T) {
	agentDir, dir := t.TempDir(), t.TempDir()
	put(t, agentDir, SavedFile, fmt.Sprintf("\uFEFF{\r\n// mine\r\n"+`"Deny": ["bash(rm *)"], "ask": ["bash"], "denny": ["x"], %q: ["bash(ls)"]}`, dir+"/"))
	r, warnings, err := Load(Options{Dir: dir, AgentDir: agentDir})
	must(t, err)
	if len(warnings) != 1 || !strings.Contains(warnings[0], `"denny"`) {
		t.Errorf("warnings: %q", warnings)
	}
	must(t, errors.Join(r.Save("bash(a)"), r.Save("bash(b)")))
	for command, want := range map[string]string{"rm x": "blocked", "ls": "runs", "a": "runs", "b": "runs", "c": "asks: c"} {
		wantOutcome(t, withNoSandbox(r), bash(command), want)
	}
	if text, _ := os.ReadFile(filepath.Join(agentDir, SavedFile)); !strings.Contains(string(text), "// mine") {
		t.Errorf("the comment is gone: %s", text)
	}
}

func TestARepeatedListOfSavedRulesIsNamed(t *testing.T) {
	agentDir := t.TempDir()
	put(t, agentDir, SavedFile, `{"deny": ["bash"], "/a-b": ["edit"], "/ab": ["edit"], "deny": ["edit"]}`)
	_, warnings, err := Load(Options{Dir: t.TempDir(), AgentDir: agentDir})
	if err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], `"deny" is there twice`) {
		t.Errorf("got %q, %v", warnings, err)
	}
}

func TestCallsShareTheRulesUntilTheyChange(t *testing.T) {
	agentDir := t.TempDir()
	r := load(t, agentDir, t.TempDir(), "bash")
	must(t, r.Save("bash(go test *)"))
	patterns := func() []rule {
		p, err := r.current()
		must(t, err)
		return p.allow
	}
	if first, second := patterns(), patterns(); first[0].command != second[0].command {
		t.Error("each call parsed the rules for itself")
	}
	must(t, r.Save("bash(go vet)"))
	if got := len(patterns()); got != 2 {
		t.Errorf("%d rules after the second was saved", got)
	}
}

func TestANewRuleHoldsForTemplatesAndImportsToo(t *testing.T) {
	agentDir, dir := t.TempDir(), t.TempDir()
	r := load(t, agentDir, dir)
	want := func(when string, allowed bool) {
		t.Helper()
		run, read := r.MayRun("git push"), r.MayRead(filepath.Join(dir, ".env"))
		if (run == nil) != allowed || (read == nil) != allowed {
			t.Errorf("%s: running gives %v, and reading %v", when, run, read)
		}
	}
	put(t, agentDir, "settings.json", `{`)
	want("before any rule", true)
	put(t, agentDir, "settings.json", `{"permissions": {"deny": ["bash(git push *)", "read(.env)"]}}`)
	want("with the rules", false)
	put(t, agentDir, "settings.json", `{"permissions": {"deny": ["bash(git push *)", "read(.env)"`)
	want("while they do not parse", false)
}
