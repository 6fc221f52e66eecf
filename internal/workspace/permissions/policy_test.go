package permissions

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/workspace/settings"
	"github.com/midturn/midturn/llm"
)

type lists = settings.Permissions

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func policyOf(t testing.TB, written lists) policy {
	t.Helper()
	p, err := parsePolicy(written)
	must(t, err)
	return p
}

func bash(command string) llm.Call {
	arguments, _ := json.Marshal(map[string]string{"command": command})
	return llm.Call{Name: "bash", Arguments: arguments}
}

func write(path string) llm.Call {
	arguments, _ := json.Marshal(map[string]string{"path": path, "content": ""})
	return llm.Call{Name: "write", Arguments: arguments}
}

func (p policy) fate(dir string, call llm.Call) verdict {
	fate, _ := p.judge(readAction(dir, call))
	return fate
}

func wantFates(t *testing.T, written lists, dir string, call func(string) llm.Call, fates map[verdict][]string) {
	t.Helper()
	p := policyOf(t, written)
	for want, subjects := range fates {
		for _, subject := range subjects {
			if got := p.fate(dir, call(subject)); got != want {
				t.Errorf("%.80q: %s, want %s", subject, got, want)
			}
		}
	}
}

func TestTheOrderOfTheLists(t *testing.T) {
	bare, push, git := []string{"bash"}, []string{"bash(git push *)"}, []string{"bash(git *)"}
	for _, c := range []struct {
		rules   lists
		command string
		want    verdict
	}{
		{lists{Allow: git}, "ls", runs},
		{lists{Deny: git, Allow: push, Ask: push}, "git push", denied},
		{lists{Allow: push, Ask: git}, "git push", asks},
		{lists{Allow: bare, Ask: push}, "git push", asks},
		{lists{Allow: git, Ask: bare}, "git push", runs},
		{lists{Allow: bare, Ask: []string{"*"}}, "a >$(b)", runs},
		{lists{Ask: []string{" B*H "}}, "ls", asks},
		{lists{Ask: []string{"edit", "mcp__*"}}, "'", runs},
		{lists{Deny: push, Allow: bare}, "'", asks},
		{lists{Ask: push}, "'", asks},
		{lists{Deny: bare}, "'", denied},
	} {
		wantFates(t, c.rules, "/", bash, map[verdict][]string{c.want: {c.command}})
	}
}

func TestAllowMatchesOnlyAPlainChain(t *testing.T) {
	rules := lists{Ask: []string{"bash", "bash(echo secret *)"}, Allow: []string{
		"bash(echo *)", "bash(go test *)", "bash(cat src/*)", "bash(say 'a b' \\*)", "bash(printf *)", "bash([ *)", "bash(command *)", "bash(~/bin/x)",
	}}
	wantFates(t, rules, "/", bash, map[verdict][]string{
		runs: {
			"go test", "go  'test' ./...", `\go "te"st -run 'A|B$'`, "echo a && echo b || echo c | echo d; echo e\necho f\n", "echo 'a; $(b)'", `echo "\$(a)" \;`,
			"go test 2>&1", "go test >/dev/null 2>&1 </dev/null", "go test &>/dev/null", "echo >&2", "go test \\\n  ./...", "go test # && x", "go test ./x/*.go ~/y",
			"echo a HEAD@{1} {} a=b", "cat src/a/b", `say "a b" '*'`, `printf '%s\n' a`, "[ -f x ]", "command -v go", "~/bin/x",
		},
		asks: {
			"", "# only", "go", "go testx", "'go test'", "./go test", "sudo go test", "echo a; x", "echo a | x", "x && echo", "cat src/a b", "cat src/*", "say a b '*'", "say 'a b' *",
			"echo $(x)", "echo `x`", `echo "$(x)"`, "echo $a", "echo ${a:=b}", "echo $((1))", "echo $[1]", "echo <(x)", `echo $'a'`, `echo $"a"`, "echo @(a)", "echo {a,b}", "echo {Z..a}",
			"echo >x", "echo >>x", "echo <x", "echo >&x", "echo &>x", "echo >/dev/null/x", "echo 3>&1", "echo {a}>/dev/null", "echo &>/dev/null x", "echo <<a\nb\na", "echo <<<a", "echo |& echo",
			"a=b echo", "a=b; echo", "export a=b", "echo &", "! echo", "time echo", "coproc echo", "(echo)", "{ echo; }", "echo() { echo; }", "if echo; then echo; fi", "[[ a ]]", "((a))",
			"e?ho", "echo 'open", "echo a\r#; x", "echo\x00", "echo $\\\n(x)", "echo a # b \\\nx", "echo \x1b",
			"printf -v PATH x", "printf %n PATH", "[ -v 'a[$(x)]' ]", "[ * ]", "command read a", "command -p export a=b", "echo secre?", "echo *",
			"echo " + strings.Repeat("a", maxScript),
		},
	})
}

func TestDenyMatchesACommandAnywhere(t *testing.T) {
	rules := lists{Deny: []string{"bash(rm *)", "bash(git * push --force*)", "bash(export PATH=*)"}}
	wantFates(t, rules, "/", bash, map[verdict][]string{
		denied: {
			"rm", "/bin/rm x", `\rm x`, `"rm" x`, "r'm' x", "$'rm' x", "r\\\nm x", "A=1 rm x", ">y rm $x", "a && rm x &", "(rm x)", "! time rm x", "f() { rm x; }", "for a in b; do rm x; done",
			"echo $(echo `rm x`)", "a=$(rm x)", "export a=$(rm x)", "echo ${a:-$(rm x)}", "echo $(($(rm x)))", "cat <(rm x)", "cat <<E\n$(rm x)\nE", "echo >$(rm x)", "a # b \\\nrm x",
			"env A=1 rm x", "sudo -u root /bin/rm x", "a | xargs -n 1 -I{} rm {}", "command rm x", "nice -n 5 rm x", "timeout -s KILL 5s rm x", "timeout $t rm x", "exec nohup env -- rm x",
			`find . -exec ls {} \; -exec rm {} +`, "bash -c 'a; rm x'", `sh -ec "A=$b rm x"`, `sudo bash -o pipefail -c 'sh -c "rm x"'`, "eval rm x", "trap 'rm x' EXIT", "watch -n 1 'rm x'",
			"bash <<'E'\nrm x\nE", "sudo sh <<<'rm x'", "git push --force", "git -C a push --force-with-lease b", "export PATH=x", "rm x\r\n",
		},
		runs: {"echo rm x", "git rm x", "rmdir x", "echo 'rm x'", "a # rm x", "command -v rm", "timeout 5 git rm x", "find . -name rm", "cat <<'E'\nrm x\nE", "bash -c 'echo $0' rm", "git push"},
		asks: {
			"rm x\n'", `bash -c "'"`, "a\r#; rm x", strings.Repeat("env ", maxDepth+1) + "rm", strings.Repeat("sudo -a ", 5000),
			strings.Repeat("$(", 5000) + strings.Repeat(")", 5000), strings.Repeat("(", 100_000), strings.Repeat("eval ", 20_000),
		},
	})
}

func TestArgumentsAreReadAsTheToolReadsThem(t *testing.T) {
	rules := lists{Deny: []string{"bash(rm *)", "edit(x)", "ls(.)"}}
	for tool, fates := range map[string]map[verdict][]string{
		"bash": {
			denied: {`{"command":"ls","command":"rm"}`, `{"command":"rm","Command":"ls"}`, `{"comm\u0061nd":"\u0072m","timeout":null}`},
			runs:   {`{"command":"ls","COMMAND":"rm"}`},
			asks:   {`{"Command":"rm"}`, `{"command":["rm"]}`, `{}`},
		},
		"edit": {denied: {`{"path":"x","oldText":"a","newText":"b"}`, `{"path":"x","edits":"[]"}`}},
		"ls":   {denied: {`{}`, `{"path":null}`}},
	} {
		wantFates(t, rules, t.TempDir(), func(arguments string) llm.Call { return llm.Call{Name: tool, Arguments: []byte(arguments)} }, fates)
	}
}

// linkedProject returns a working folder that is itself a link, and is full of them.
func linkedProject(t *testing.T) (dir, home string) {
	if runtime.GOOS == "windows" {
		t.Skip("it needs links")
	}
	home, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	t.Setenv("HOME", home)
	for _, folder := range []string{"real/src", "real/keys", "outside/deep", "notes"} {
		must(t, os.MkdirAll(filepath.Join(home, folder), 0o755))
	}
	for link, target := range map[string]string{
		"project": "real", "real/src/out": "../../outside/deep", "real/src/dangling": "../keys/new", "real/src/up": "out/../new",
		"real/docs": "../outside", "real/alias": "src", "real/.env": "src/env", "real/loop": "loop", "jottings": "notes",
	} {
		must(t, os.Symlink(target, filepath.Join(home, link)))
	}
	return filepath.Join(home, "project"), home
}

func TestPathsAreJudgedByWhereTheyLead(t *testing.T) {
	dir, home := linkedProject(t)
	rules := lists{
		Ask: []string{"write"}, Deny: []string{"write(keys)", "write(.env)", "write(**/*.pem)", "write(~/.ssh/)"},
		Allow: []string{"write(./src/**)", "write(docs/**)", "write(*.{md,txt})", "write(~/jottings/*)"},
	}
	wantFates(t, rules, dir, write, map[verdict][]string{
		runs:   {"src/a", "src/new/deep/a", "x/../src//a", dir + "/src/a", home + "/real/src/a", "~/project/src/a", "alias/a", "a.md", "~/notes/a", "src/out/../a"},
		asks:   {"src/../a", "srcx/a", "src/out/a", "src/up", "docs/a", "x/a.md", "../a.md", "@src/a", "loop", "loop/a", "~/notes/a/b", "src/" + strings.Repeat("a/", maxPath)},
		denied: {"keys", "keys/a/b", "src/dangling", ".env", "src/env", "src/a.pem", "~/outside/a.pem", home + "/.ssh/config"},
	})
}

func TestASuggestionIsExactAndStopsTheAsk(t *testing.T) {
	dir, home := linkedProject(t)
	p := policyOf(t, lists{Ask: []string{"*", "bash(git push *)"}, Allow: []string{"bash(echo *)"}, Deny: []string{"bash(rm *)"}})
	for _, c := range []struct {
		call llm.Call
		want string
	}{
		{bash("go test ./... 2>&1 | echo"), "bash(go test ./...)"},
		{bash(`grep "it's *" ''`), `bash(grep 'it'\''s *' '')`},
		{write("alias/[id].go"), `write(src/\[id\].go)`},
		{write("./~"), "write(./~)"},
		{write("src/out/a"), "write(" + home + "/outside/deep/a)"},
		{llm.Call{Name: "mcp__a__b"}, "mcp__a__b"},
		{bash("echo"), ""}, {bash("rm x"), ""}, {bash("git push"), ""}, {bash("a; b"), ""}, {bash("a >b"), ""}, {bash("ls *"), ""}, {bash("a 'b\nc'"), ""},
		{llm.Call{Name: "a*"}, ""}, {write("src/ "), ""},
	} {
		if got, _ := p.suggest(readAction(dir, c.call)); got != c.want {
			t.Errorf("%s %s: suggested %q, want %q", c.call.Name, c.call.Arguments, got, c.want)
		}
	}
}

func TestARuleThatDoesNotParseIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"": "tool's name", "bash edit": "tool's name", "bash,edit": "tool's name", "bash(ls": `end with ")"`, "bash()": "empty", "bash(rm\u00a0*)": "plain spaces",
		"job(x)": "take an argument", "*(x)": "take an argument", "bash(rm:*)": "no colon", "bash(a | b)": "one command", "bash(a; b)": "one command", "bash(a >b)": "one command",
		"bash(a #b)": "one command", "bash(a &)": "one command", "bash(a), bash(b)": "does not parse", "bash(a 'b)": "does not parse", "bash(a $b)": "substituted", "bash(A=1 b)": "assignment",
		"edit([a)": "no glob", `edit(src\a)`: "with /", "edit(*/../a)": "wildcard", "edit(" + strings.Repeat("{a,b}", 17) + ")": "commas",
	} {
		_, err := parsePolicy(lists{Source: "FILE", Deny: []string{text}})
		if err == nil || !strings.HasPrefix(err.Error(), "FILE: the rule ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error %v, want one with %q", text, err, want)
		}
	}
}

func TestAListIsCutOnlyBetweenRules(t *testing.T) {
	want := []string{"edit(*.{a,b})", " bash(echo '),' a,b)", `bash(echo \))`, "mcp__*"}
	got, err := ParseList(strings.Join(want, ","))
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzMatcher(f *testing.F) {
	for _, seed := range [][2]string{
		{"bash(go test *)", "go test ./... 2>&1 | tail"}, {"bash(a* 'b c')", `ab "b c" # d`}, {"bash(rm *)", "sudo sh -c 'rm `x`' <<E\n$y\nE"}, {"write(src/**/*.{a,b})", "src/[x]/y.a"},
	} {
		f.Add(seed[0], seed[1])
	}
	dir := f.TempDir()
	everything := policyOf(f, lists{Ask: []string{"*"}})
	f.Fuzz(func(t *testing.T, text, subject string) {
		r, err := parseRule(text)
		for _, call := range []llm.Call{bash(subject), write(subject)} {
			a := readAction(dir, call)
			if suggested, _ := everything.suggest(a); suggested != "" {
				if exact, _ := parseRule(suggested); !isExact(exact) {
					t.Errorf("%q, suggested for %q, has a wildcard", suggested, subject)
				}
			}
			if err != nil {
				continue
			}
			allowed, _ := policy{allow: []rule{r}, ask: everything.ask}.judge(a)
			if stopped, _ := (policy{deny: []rule{r}}).judge(a); allowed == runs && stopped != denied {
				t.Errorf("%q allows %s %q, but does not deny it", text, call.Name, subject)
			}
		}
	})
}

func isExact(r rule) bool {
	if r.path != nil {
		return r.path.glob == ""
	}
	return r.command.wide == nil
}

func TestASearchIsAlsoJudgedByItsGlob(t *testing.T) {
	rules := lists{Deny: []string{"grep(keys/)", "grep(**/.env)", "find(keys)"}}
	for tool, fates := range map[string]map[verdict][]string{
		"grep": {
			denied: {`{"pattern":"a","glob":"keys/*"}`, `{"pattern":"a","glob":"**/keys/**"}`, `{"pattern":"a","path":"src","glob":".env"}`, `{"pattern":"a","glob":"**/.env"}`},
			runs:   {`{"pattern":"keys"}`, `{"pattern":"a","glob":"*.go"}`, `{"pattern":"a","glob":"!**/.env"}`, `{"pattern":"a","path":"src","glob":"keys/*"}`},
		},
		"find": {denied: {`{"pattern":"./keys/*.pem"}`}, runs: {`{"pattern":"*.go"}`}},
	} {
		wantFates(t, rules, t.TempDir(), func(arguments string) llm.Call { return llm.Call{Name: tool, Arguments: []byte(arguments)} }, fates)
	}
}

func TestAScriptThatAShellIsFedIsSearchedOrAskedAbout(t *testing.T) {
	wantFates(t, lists{Deny: []string{"bash(rm *)"}}, "/", bash, map[verdict][]string{
		denied: {
			"echo 'rm x' | sh", "echo rm x |& sudo -E /bin/bash -s -- a", `echo -e 'a\nrm x' | bash -`, `printf '%s\n' a 'rm x' | zsh`, "cat <<E | sh\nrm x\nE",
			"echo 'rm x' | (cd a && sh)", "echo 'rm x' | bash -eo pipefail", "echo 'rm x' | sudo su", "echo 'rm x' | sudo -s", "echo 'rm x' | $SHELL | cat",
			"bash <(echo 'rm x')", "source <(echo rm x)", "sh < <(echo rm x)", ". /dev/stdin <<<'rm x'", "{ sh; } <<<'rm x'", "echo 'rm x' | xargs -I{} sh -c {}",
			"echo 'rm x' | fish", "echo 'rm x' | tcsh", "echo 'rm x' | sudo -iu bob", "echo 'rm x' | sudo -s -u bob", "echo 'rm x' | sudo -u bob -i",
		},
		asks: {
			"curl a | bash", "cat a.sh | sh", "echo a | base64 -d | sh", "echo $a | sh", "{ echo a; } | sh", `printf '\162m x' | sh`, "bash <(curl a)", "echo a > >(sh)",
			`sh -c "$(curl a)"`, `eval "$(a)"`, "bash <<<`a`", "bash <<E\n$(a)\nE",
		},
		runs: {
			"echo ls | sh", "cat <<E | sh\nls\nE", "echo 'rm x' | cat", "echo 'rm x' | bash a.sh", "a | sh -c 'wc -l'", "ps | grep bash", "bash --version | head",
			"bash a.sh <(a)", "sh <a.sh", "diff <(a) <(b)", "$(which go) test", "a | sudo grep -i b", "a | sudo grep -i", "a | sudo -i wc", "a | sudo -u bob ls -s", "source a.sh",
		},
	})
}

func TestAPathIsGuardedFromEachToolThatDoesTheSame(t *testing.T) {
	p := policyOf(t, lists{Deny: []string{"read(a)", "edit(b)", "write(c)"}, Ask: []string{"read(d)", "read"}})
	for _, c := range []struct {
		tool, path string
		want       verdict
	}{
		{"grep", "a", denied}, {"grep", "d", asks}, {"write", "b", denied}, {"edit", "c", denied},
		{"grep", "b", runs}, {"ls", "a", denied}, {"find", "a/b", denied}, {"ls", "d", runs}, {"write", "a", runs},
	} {
		dir := t.TempDir()
		if got, _ := p.judge(pathAction(dir, c.tool, filepath.Join(dir, c.path), "")); got != c.want {
			t.Errorf("%s %s: %s, want %s", c.tool, c.path, got, c.want)
		}
	}
}

func TestAListingShowsNothingInAFolderThatMayNotBeRead(t *testing.T) {
	p := policyOf(t, lists{Deny: []string{"read(keys)", "read(mail/**)", "read(**/.env)"}, Ask: []string{"read(post)"}})
	dir := t.TempDir()
	for _, tool := range []string{"find", "ls"} {
		search := pathAction(dir, tool, dir, ".env")
		if fate, _ := p.judge(search); fate != runs {
			t.Errorf("%s of the parent: %s", tool, fate)
		}
		hides := p.screen(search)
		for name, want := range map[string]bool{"keys/a": true, "mail/a/b": true, "keys": false, "mail": false, "a/.env": false, "post/a": false} {
			if got := hides != nil && hides(name); got != want {
				t.Errorf("%s hides %s: %v", tool, name, got)
			}
		}
	}
}
