//go:build unix

package changes_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/base/secret"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/workspace/changes"
	"github.com/midturn/midturn/internal/workspace/tools"
	"github.com/midturn/midturn/internal/workspace/userfiles"
	"github.com/midturn/midturn/internal/workspace/worktree"
	"github.com/midturn/midturn/tool"
)

const key = "sk-a-secret-of-some-length-0123456789"

// session stands for one whose checkout has the files a and b.
type session struct {
	*testing.T
	changes.Finder
	edits    []changes.Edit
	baseline *changes.Baseline
	stored   string
}

func begin(t *testing.T) *session {
	dir := userfiles.RealPath(t.TempDir())
	testkit.Repository(t, dir, map[string]string{"a": "one\ntwo\n", "b": "bee\n", ".gitignore": "ignored\n"})
	secrets := new(secret.Set)
	secrets.Add(key)
	deniesB := func(tools.Search) (func(string) bool, error) {
		return func(name string) bool { return name == "b" }, nil
	}
	return &session{T: t, Finder: changes.Finder{Files: tools.Place{Dir: dir, Secrets: secrets, Screen: deniesB}, Checkout: worktree.Of(t.TempDir(), dir).Checkout()}}
}

func (s *session) user(script string) {
	s.Helper()
	cmd := exec.Command("sh", "-ec", `commit() { git -c user.name=u -c user.email=u@example.com commit -q "$@"; }; `+script)
	cmd.Dir = s.Files.Dir
	if out, err := cmd.CombinedOutput(); err != nil {
		s.Fatalf("%s: %v: %s", script, err, out)
	}
}

func (s *session) command(script string) {
	s.Helper()
	if s.baseline == nil {
		stored, err := jsonx.Marshal(s.Baseline(s.Context()))
		if err == nil {
			err = jsonx.Unmarshal(stored, &s.baseline)
		}
		if err != nil {
			s.Fatal(err)
		}
		s.stored = string(stored)
	}
	s.user(script)
}

func (s *session) edit(path, old, next string) {
	s.Helper()
	edit, err := tools.Select(s.Files, []string{"edit"})
	if err != nil {
		s.Fatal(err)
	}
	result, err := edit[0].Run(s.Context(), tool.Call{Arguments: fmt.Appendf(nil, `{"path":%q,"edits":[{"oldText":%q,"newText":%q}]}`, path, old, next)})
	if err != nil {
		s.Fatal(err)
	}
	s.edits = append(s.edits, changes.Edit{Revision: *tools.RevisionIn(result.Details), Time: time.Now()})
}

// shows checks each file's kind, name, and changed lines or reason.
func (s *session) shows(want ...string) {
	s.Helper()
	report, err := s.Find(s.Context(), s.edits, s.baseline)
	if err != nil || report.Blind != "" {
		s.Fatal(err, report.Blind)
	}
	var got []string
	for _, f := range report.Files {
		lines := slices.DeleteFunc(strings.Split(f.Diff, "\n"), func(line string) bool { return strings.HasPrefix(line, " ") })
		got = append(got, fmt.Sprintf("%s %s: %s%s", f.Kind, filepath.Base(f.Path), strings.Join(lines, "|"), f.Why))
	}
	if !slices.Equal(got, want) {
		s.Errorf("the changes are\n%q, want\n%q", got, want)
	}
}

func TestEditsAloneAddUp(t *testing.T) {
	s := begin(t)
	s.edit("a", "one", "1")
	s.edit("a", "1", "uno")
	s.edit("b", "bee", "wasp")
	s.edit("b", "wasp", "bee")
	s.shows("changed a: -1 one|+1 uno")
	s.user("echo mine >> a")
	s.shows("changed a: it has changed in another way")
}

func TestEarlierWorkIsLeftOutOfWhatEditsAndCommandsDid(t *testing.T) {
	s := begin(t)
	s.user("echo mine >> a; echo mine > untracked; echo mine > ignored; rm b")
	s.edit("a", "one", "1")
	s.edit("untracked", "mine", "edited")
	s.command("echo formatted >> a; echo new > 'new file'")
	s.edit("a", "two", "2")
	s.edit("ignored", "mine", "edited")
	s.shows("changed a: -1 one|-2 two|+1 1|+2 2|+4 formatted", "changed ignored: -1 mine|+1 edited", "added new file: +1 new", "changed untracked: -1 mine|+1 edited")
}

func TestCommitsHideNothingAndAddNothing(t *testing.T) {
	s := begin(t)
	s.user("echo mine >> a")
	s.command("git mv b c; commit -am work")
	s.shows("removed b: -1 bee", "added c: +1 bee")
}

func TestWorkThatACommandThrewAwayShows(t *testing.T) {
	s := begin(t)
	s.user("echo mine >> a; echo mine > untracked")
	s.command("git checkout -q a; rm untracked")
	s.shows("changed a: -3 mine", "removed untracked: it was not committed, and its old text was not kept")
}

func TestBeforeTheFirstCommit(t *testing.T) {
	s := begin(t)
	s.user("rm -rf .git; git init -q")
	s.command("echo new > c; git add .; commit -m first")
	s.shows("added c: +1 new")
}

func TestWhatHasNoLinesIsNamed(t *testing.T) {
	s := begin(t)
	s.command(`printf 'bee\r\n' > b; printf '\0' > binary; : > empty; ln -s a link`)
	s.shows("changed b: only its line ends, its byte order mark or a secret differ", "added binary: not a text file", "added empty: empty", "added link: not a regular file")
}

func TestSecretsAreNeitherStoredNorShown(t *testing.T) {
	s := begin(t)
	s.user("echo " + key + " >> a; echo denied >> b; echo private > untracked")
	s.command("echo " + key + " > c")
	for _, word := range []string{key, "denied", "private"} {
		if strings.Contains(s.stored, word) {
			t.Errorf("the baseline has %q: %s", word, s.stored)
		}
	}
	s.shows("added c: +1 " + secret.Marker)
}

func TestNoFilterRuns(t *testing.T) {
	s := begin(t)
	s.user(`git config filter.x.clean 'touch ignored; cat'; git config filter.x.required true; echo '* filter=x' > .git/info/attributes; touch -t 200001010000 a`)
	s.command("echo BEE > b")
	s.shows("changed b: -1 bee|+1 BEE")
	if _, err := os.Stat(filepath.Join(s.Files.Dir, "ignored")); err == nil {
		t.Error("the filter has run")
	}
}

func TestWhatCommandsMadeAndTookBackAroundAnEditIsNoChange(t *testing.T) {
	s := begin(t)
	s.user("echo mine > ignored; git update-index --assume-unchanged b; git init -q nested; echo mine > nested/c")
	s.command("echo formatted >> a; echo draft > scratch")
	s.edit("b", "bee", "wasp")
	s.edit("nested/c", "mine", "edited")
	s.edit("a", "one", "1")
	s.edit("scratch", "draft", "second draft")
	s.edit("ignored", "mine", "edited")
	s.command("git checkout -q a; echo formatted >> b; rm scratch ignored nested/c")
	const unexplained = ": it has changed in another way"
	s.shows("changed b"+unexplained, "removed ignored"+unexplained, "removed c"+unexplained)
}

func TestACommittedFileInUTF16IsComparedAsText(t *testing.T) {
	s := begin(t)
	s.user(`printf '\377\376x\0\n\0' > wide; git add wide; commit -m wide`)
	s.command("true")
	s.edit("wide", "x", "y")
	s.shows("changed wide: -1 x|+1 y")
}
