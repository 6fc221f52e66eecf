package worktree

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/midturn/midturn/internal/testkit"
)

// repository has the one file f, and a worktree that is yet to be made.
type repository struct {
	*testing.T
	Tree
	set Set
}

func newRepository(t *testing.T) repository {
	dir := testkit.Repository(t, t.TempDir(), map[string]string{"f": "committed", ".gitignore": "*.log"})
	set := Of(t.TempDir(), dir)
	tree, err := set.Tree(NewName("Fix the tests!"), dir)
	testkit.Must(t, err)
	tree.Confine = unconfined
	return repository{t, tree, set}
}

func unconfined(cmd *exec.Cmd, _ string) error { return cmd.Start() }

func (r repository) begin() { testkit.Must(r, r.Make(r.Context())) }

func (r repository) put(name, text string) { testkit.WriteFile(r, filepath.Join(r.Path, name), text) }

func (r repository) commit() {
	r.put("f", "the child's")
	testkit.Git(r, r.Path, "commit", "-am", "work")
}

func (r repository) holds(want string) {
	r.Helper()
	if got := testkit.ReadFile(r, filepath.Join(r.Path, "f")); got != want {
		r.Errorf("f holds %q, want %q", got, want)
	}
}

func (r repository) finish(wanted ...string) {
	r.Helper()
	for range 2 { // as after a crash
		got := r.Finish(r.Context())
		for _, want := range wanted {
			if !strings.Contains(got, want) {
				r.Errorf("no %q in %q", want, got)
			}
		}
	}
}

func TestAnUnchangedOneLeavesNothingAndIsMadeAgainFromHEAD(t *testing.T) {
	r := newRepository(t)
	testkit.WriteFile(t, filepath.Join(r.From, "f"), "later")
	r.begin()
	r.holds("committed")
	r.finish("midturn-fix-the-tests-", "were removed", "uncommitted changes")
	if left := testkit.Git(t, r.From, "for-each-ref") + testkit.Git(t, r.From, "worktree", "list"); strings.Contains(left, "midturn-") || exists(r.Path) {
		t.Errorf("Git still has %s", left)
	}
	testkit.Git(t, r.From, "commit", "-am", "later")
	r.begin()
	r.holds("later")
	r.commit()
	testkit.Git(t, r.From, "commit", "--allow-empty", "-m", "later still")
	r.finish("HEAD has moved")
}

func TestWorkIsKept(t *testing.T) {
	for name, c := range map[string]struct {
		work func(repository)
		want string
	}{
		"a commit":        {repository.commit, "All of it is committed"},
		"an edit":         {func(r repository) { r.put("f", "new") }, "changes that are not committed"},
		"an ignored file": {func(r repository) { r.put("a.log", "new") }, "files that Git ignores"},
		"a hidden new file": {func(r repository) {
			testkit.Git(r, r.From, "config", "status.showUntrackedFiles", "no")
			r.put("g", "new")
		}, "changes that are not committed"},
		"a commit on no branch": {func(r repository) {
			testkit.Git(r, r.Path, "checkout", "--detach")
			r.commit()
		}, "left that branch"},
		"a commit that was left behind": {func(r repository) {
			r.commit()
			testkit.Git(r, r.Path, "checkout", "--detach", "HEAD~")
		}, "left that branch"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepository(t)
			r.begin()
			c.work(r)
			r.begin()
			r.finish(r.Path, c.want)
			if !r.isWhole() {
				t.Error("the worktree is gone")
			}
		})
	}
}

func TestABranchOutlivesItsFolder(t *testing.T) {
	r := newRepository(t)
	r.begin()
	r.commit()
	testkit.Must(t, os.RemoveAll(r.Path))
	r.finish("What it committed is on the branch")
	r.begin()
	r.holds("the child's")
	r.finish("All of it is committed")

	testkit.Git(t, r.From, "merge", r.Branch())
	testkit.Git(t, r.From, "worktree", "remove", r.Path)
	r.begin()
	r.holds("the child's")
	r.finish("were removed")
}

func TestOneThatWasHalfMadeIsMadeAnew(t *testing.T) {
	r := newRepository(t)
	testkit.Git(t, r.From, "worktree", "add", "--no-checkout", "--lock", "-b", r.Branch(), r.Path+".new")
	r.begin()
	r.holds("committed")
	r.finish("were removed")
}

func TestAFolderThatIsNoWorktreeIsLeftAlone(t *testing.T) {
	r := newRepository(t)
	r.put("f", "somebody's")
	if err := r.Make(t.Context()); err == nil {
		t.Error("it was made")
	}
	r.finish("left as they are")
	r.holds("somebody's")
}

func TestSeveralAreMadeAtOnceWithNoHookAndWhateverTheEnvironmentNames(t *testing.T) {
	r := newRepository(t)
	ran := filepath.Join(r.From, "ran")
	hook := testkit.WriteFile(t, filepath.Join(r.From, ".git/hooks/post-checkout"), "#!/bin/sh\ntouch "+ran)
	testkit.Must(t, os.Chmod(hook, 0o700))
	t.Setenv("GIT_DIR", t.TempDir())
	var all errgroup.Group
	for range 4 {
		tree, err := r.set.Tree(NewName("修复"), r.From)
		testkit.Must(t, err)
		tree.Confine = unconfined
		all.Go(func() error { return tree.Make(t.Context()) })
	}
	testkit.Must(t, all.Wait())
	if exists(ran) {
		t.Error("the hook ran")
	}
}

func TestAStoredNameCannotLeadElsewhere(t *testing.T) {
	set := Of(t.TempDir(), t.TempDir())
	for _, name := range []string{"", "main", "--force", "midturn-a/../../b", "midturn-a b"} {
		if tree, err := set.Tree(name, set.checkout); err == nil {
			t.Errorf("%q names %s", name, tree.Path)
		}
	}
}

func TestOneWithASubmoduleStays(t *testing.T) {
	r := newRepository(t)
	inner := testkit.Repository(t, filepath.Join(r.From, "inner"), map[string]string{"g": ""})
	testkit.Git(t, r.From, "add", "inner")
	testkit.Git(t, r.From, "commit", "-m", "a submodule")
	r.begin()
	r.finish("were removed")
	r.begin()
	testkit.Git(t, r.Path, "clone", inner, "inner")
	r.finish("left as they are: it has a submodule")
}
