package tools

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/testkit"
)

func TestGrep(t *testing.T) {
	p := newProject(t, map[string]string{
		".gitignore": "*.log\n", "out.log": "two", "binary": "two\x00",
		"a.go": "one\r\ntwo\r\nthree\r\nfour\r\nfive\r\nsix\r\nTwo\r\n", "src/b.txt": "\uFEFFtwo (2)",
	})
	p.want("grep", `{"pattern": "^two"}`, "a.go:2: two\nsrc/b.txt:1: two (2)")
	p.want("grep", `{"pattern": "two$", "ignoreCase": true, "context": 1}`, "a.go-1- one\na.go:2: two\na.go-3- three\na.go-6- six\na.go:7: Two")
	p.want("grep", `{"pattern": "one|three", "context": 2}`, "a.go:1: one\na.go-2- two\na.go:3: three\na.go-4- four\na.go-5- five")
	p.want("grep", `{"pattern": "(2", "literal": true, "path": "src"}`, "b.txt:1: two (2)")
	p.want("grep", `{"pattern": "two", "glob": "*.{txt,md}"}`, "src/b.txt:1: two (2)")
	p.want("grep", `{"pattern": "two", "glob": "!*.txt", "limit": 1}`, "a.go:2: two")
	p.want("grep", `{"pattern": "two", "path": "out.log"}`, "out.log:1: two")
	p.want("grep", `{"pattern": "two", "limit": 1}`, "a.go:2: two\n\n[These are the first 1. For more, use limit=2 or narrow the pattern, path or glob.]")
	p.want("grep", `{"pattern": "seven"}`, "No matches found.")
	p.wantError("grep", `{"pattern": "(2"}`, "set literal to true")
	p.wantError("grep", `{"pattern": "a", "glob": "[a"}`, "not a valid glob")
	p.wantError("grep", `{"pattern": "a", "path": "none"}`, "does not exist")
}

func TestGrepCutsLongOutput(t *testing.T) {
	p := newProject(t, map[string]string{
		"long": strings.Repeat("中", maxSearchedLine/2) + "needle" + strings.Repeat("中", 1000) + "\nneedle",
		"many": strings.Repeat("hay\n", 3000),
	})
	rows := strings.Split(p.text("grep", `{"pattern": "needle"}`), "\n")
	if len(rows) != 2 || len(rows[0]) > 600 || !strings.Contains(rows[0], "中needle中") || strings.Contains(rows[0], "\uFFFD") || rows[1] != "long:2: needle" {
		t.Errorf("got %.700q", rows)
	}
	if got := p.text("grep", `{"pattern": "hay", "limit": 9999}`); !strings.Contains(got, "many:2000: hay\n\n[The output was cut") {
		t.Errorf("ends in %q", got[len(got)-200:])
	}
}

func TestFindAndLs(t *testing.T) {
	p := newProject(t, map[string]string{".git/x.go": "", ".hidden.go": "", "B.go": "", "a/src/c.go": "", "src/deep/d.go": ""})
	must(t, os.Symlink(".", p.path("loop")))
	must(t, os.Mkdir(p.path("a/empty"), 0o755))
	p.want("find", `{"pattern": "*.go"}`, ".hidden.go\nB.go\na/src/c.go\nsrc/deep/d.go")
	p.want("find", `{"pattern": "src/**/*.go"}`, "a/src/c.go\nsrc/deep/d.go")
	p.want("find", `{"pattern": "./src/**/*.go"}`, "src/deep/d.go")
	p.want("find", `{"pattern": "s*", "path": "a"}`, "src/")
	p.want("find", `{"pattern": "*.go", "limit": 1}`, ".hidden.go\n\n[These are the first 1. For more, use limit=2 or narrow the pattern or path.]")
	p.want("find", `{"pattern": "*.rs"}`, "No files found.")
	p.want("ls", `{}`, ".git/\n.hidden.go\na/\nB.go\nloop/\nsrc/")
	p.want("ls", `{"limit": 1}`, ".git/\n\n[These are the first 1. For more, use limit=2 or search by pattern.]")
	p.want("ls", `{"path": "a/empty"}`, "(empty directory)")
	p.wantError("ls", `{"path": "B.go"}`, "not a directory")
}

func TestIgnoreRulesAgreeWithGit(t *testing.T) {
	files := map[string]string{
		".gitignore": "\uFEFF*.log\r\n!keep.log\n# note\n/top\nbuild/\n!build/in\ndoc/*.tmp\n**/gen/x\nout/**\n!out/kept\n" +
			"{a,b}\n\\#hash\n\\!bang\nspace  \nend\\ \n[0-9].o\n[!k].c\n[open\n",
		"sub/.gitignore": "!again.log\n/own\n",
	}
	for name := range strings.SplitSeq("x.log,keep.log,sub/y.log,sub/again.log,top,sub/top,build/in,sub/build,doc/a.tmp,doc/d/a.tmp,sub/doc/a.tmp,"+
		"gen/x,sub/gen/x,out/gone,out/kept,a,#hash,# note,!bang,space,end ,end,1.o,k.o,j.c,k.c,own,sub/own,sub/d/own,sub/private,[open", ",") {
		files[name] = ""
	}
	files["{a,b}"] = ""
	p := newProject(t, files)
	git := func(dir string, args ...string) string {
		cmd := exec.Command("git", append([]string{"-c", "core.excludesFile="}, args...)...)
		cmd.Dir, cmd.Env = p.path(dir), []string{"GIT_CONFIG_NOSYSTEM=1"}
		out, err := cmd.Output()
		must(t, err)
		return string(out)
	}
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	git(".", "init")
	p.text("write", `{"path": ".git/info/exclude", "content": "private"}`)
	for _, dir := range []string{".", "sub", "doc"} {
		want := strings.Split(strings.TrimSuffix(git(dir, "ls-files", "--others", "--exclude-standard"), "\n"), "\n")
		got := strings.Split(p.text("find", `{"pattern": "*", "path": "`+dir+`"}`), "\n")
		got = slices.DeleteFunc(got, func(name string) bool { return strings.HasSuffix(name, "/") })
		slices.Sort(got)
		if !slices.Equal(got, want) {
			t.Errorf("in %s:\n got %q\nwant %q", dir, got, want)
		}
	}
}

func TestGrepFindsAMatchAcrossThePiecesOfALongLine(t *testing.T) {
	p := newProject(t, map[string]string{"f": strings.Repeat("x", maxSearchedLine-3) + "needle" + strings.Repeat("x", 1000) + "\n"})
	if got := p.text("grep", `{"pattern":"needle"}`); !strings.HasPrefix(got, "f:1: ") || !strings.Contains(got, "needle") {
		t.Errorf("got %q", got)
	}
}

func TestAWorktreeIgnoresWhatItsRepositoryExcludes(t *testing.T) {
	p := newProject(t, nil)
	testkit.Repository(t, p.path("main"), map[string]string{"a.txt": ""})
	testkit.Git(t, p.path("main"), "worktree", "add", "--quiet", p.path("linked"))
	testkit.WriteFile(t, p.path("main/.git/info/exclude"), "/private.txt\n")
	testkit.WriteFile(t, p.path("linked/private.txt"), "")
	if got := p.text("find", `{"pattern": "*.txt", "path": "linked"}`); got != "a.txt" {
		t.Errorf("got %q", got)
	}
}
