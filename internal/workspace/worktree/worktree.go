// Package worktree gives a sub-agent a Git worktree and a branch of its own.
// Each step can be repeated after a crash, and none removes work.
package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/midturn/midturn/internal/workspace/userfiles"
)

const (
	// startRef is the commit from which a worktree began. Git keeps it with the worktree, and removes it with that.
	startRef = "refs/worktree/midturn-start"
	// lockWait is how long the worktrees of a large repository may wait for each other.
	lockWait = 10 * time.Minute
)

// Tree is one worktree, which need not exist.
type Tree struct {
	// Path is its root. The last part of that is its branch.
	Path string
	// Dir is the folder in it that matches the one in which the parent works.
	Dir string
	// From is the root of the checkout from whose HEAD it begins.
	From string
	// Confine starts the commands of Git's that run filters, which a model may have written, as in a repository that it has nested.
	Confine Starter

	git git
}

// Branch returns the name of its branch.
func (t Tree) Branch() string { return filepath.Base(t.Path) }

func (t Tree) ref() string { return "refs/heads/" + t.Branch() }

// Check returns an error unless a worktree can begin from the checkout that holds dir. It changes nothing.
func (s Set) Check(ctx context.Context, dir string) error {
	if !userfiles.InRepository(dir) {
		return fmt.Errorf("a worktree needs a Git repository, and %s is in none: do without one", dir)
	}
	switch _, err := s.git.run(ctx, dir, "rev-parse", "--verify", "HEAD^{commit}"); {
	case s.git == "":
		return errors.New("a worktree needs Git, which was not installed when midturn started: do without one")
	case err != nil:
		return fmt.Errorf("a worktree needs a commit to begin from: make one, or do without a worktree (%w)", err)
	}
	return nil
}

// Make makes the worktree, unless it is there. It begins from HEAD, or from its branch if that has commits which HEAD lacks.
func (t Tree) Make(ctx context.Context) error {
	if t.isWhole() {
		return os.MkdirAll(t.Dir, 0o777)
	}
	if exists(t.Path) {
		return fmt.Errorf("%s is no longer a worktree: have the user move it away, or start a new agent", t.Path)
	}
	lock, err := t.lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()

	// It gets its name only once it is whole, since files that are missing would pass for deleted.
	draft := t.Path + ".new"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	for _, gone := range []string{draft, t.Path} {
		_, _ = t.git.run(ctx, t.From, "worktree", "remove", "--force", "--force", gone) // Git seldom has a record of either
	}
	if err := t.add(ctx, draft); err != nil {
		return err
	}
	if _, err := t.git.runWith(ctx, draft, []string{"reset", "--hard", "--quiet", "--no-recurse-submodules"}, t.Confine); err != nil {
		return err
	}
	if _, err := t.git.run(ctx, t.From, "worktree", "move", draft, t.Path); err != nil {
		return err
	}
	return os.MkdirAll(t.Dir, 0o777) // which may hold no file that is committed
}

// add makes the worktree with no files yet.
func (t Tree) add(ctx context.Context, path string) error {
	unmerged, err := t.git.run(ctx, t.From, "rev-list", "--max-count=1", "--ignore-missing", t.ref(), "^HEAD", "--")
	if err != nil {
		return err
	}
	if unmerged != "" { // with no start, it never counts as unchanged
		_, err := t.git.run(ctx, t.From, "worktree", "add", "--no-checkout", path, t.Branch())
		return err
	}
	if _, err := t.git.run(ctx, t.From, "worktree", "add", "--no-checkout", "--no-track", "-B", t.Branch(), path, "HEAD"); err != nil {
		return err
	}
	_, err = t.git.run(ctx, path, "update-ref", startRef, "HEAD")
	return err
}

// Finish removes the worktree and its branch if nothing in them has changed. It returns what the parent must know.
func (t Tree) Finish(ctx context.Context) string {
	var start string
	if t.isWhole() {
		start, _ = t.git.run(ctx, t.Path, "rev-parse", "--verify", "--quiet", startRef) // it may have none
	}
	outcome, err := t.settle(ctx, start)
	if err != nil {
		outcome = fmt.Sprintf("Its worktree %s and its branch %s were left as they are: %v.", t.Path, t.Branch(), err)
	}
	// Of a checkout that Git cannot read there is nothing to say.
	if head, err := t.git.run(ctx, t.From, "rev-parse", "HEAD"); err == nil && start != "" && head != start {
		outcome += " Your own HEAD has moved since, which it did not see."
	}
	if changes, _ := t.status(ctx, t.From); changes != "" {
		outcome += " Your own checkout has uncommitted changes, which it did not see."
	}
	return outcome
}

func (t Tree) settle(ctx context.Context, start string) (outcome string, _ error) {
	if !exists(t.Path) {
		return t.describeGone(ctx), nil
	}
	if !t.isWhole() {
		return "", errors.New("the folder is no longer a worktree")
	}
	head, headErr := t.git.run(ctx, t.Path, "rev-parse", "HEAD")
	branch, branchErr := t.git.run(ctx, t.Path, "branch", "--show-current")
	changes, statusErr := t.status(ctx, t.Path, "--ignored")
	if err := errors.Join(headErr, branchErr, statusErr); err != nil {
		return "", err
	}
	if head == start && branch == t.Branch() && changes == "" {
		err := t.remove(ctx, start)
		return t.describeGone(ctx), err
	}

	outcome = fmt.Sprintf("Its work is not in your checkout. It is in the worktree %s, on the branch %s", t.Path, t.Branch())
	if start != "" {
		outcome += fmt.Sprintf(", which began at %.12s", start)
	}
	outcome += "."
	if branch != t.Branch() {
		outcome += fmt.Sprintf(" It has left that branch, and is at %.12s.", head)
	}
	return outcome + describeChanges(changes), nil
}

func (t Tree) describeGone(ctx context.Context) string {
	if _, err := t.git.run(ctx, t.From, "rev-parse", "--verify", "--quiet", t.ref()); err == nil {
		return fmt.Sprintf("Its worktree is gone. What it committed is on the branch %s.", t.Branch())
	}
	return fmt.Sprintf("It left no change, so its worktree and its branch %s were removed.", t.Branch())
}

// describeChanges is given what [status] returned.
func describeChanges(changes string) string {
	switch {
	case changes == "":
		return " All of it is committed."
	case strings.HasPrefix(changes, "!!"): // these come last
		return " Only files that Git ignores are not committed."
	}
	return " It has changes that are not committed."
}

// remove makes the checks that Git would, since Git's own would run filters unconfined.
func (t Tree) remove(ctx context.Context, start string) error {
	lock, err := t.lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := t.checkNoSubmodule(ctx); err != nil {
		return err
	}
	if changes, err := t.status(ctx, t.Path); err != nil || changes != "" {
		return cmp.Or(err, errors.New("a command that still runs has changed it"))
	}
	ctx = context.WithoutCancel(ctx) // one that is half removed would pass for changed
	if _, err := t.git.run(ctx, t.From, "worktree", "remove", "--force", t.Path); err != nil {
		return err
	}
	_, err = t.git.run(ctx, t.From, "update-ref", "-d", t.ref(), start)
	return err
}

// checkNoSubmodule fails if one was ever checked out, since it may have commits that no status shows.
func (t Tree) checkNoSubmodule(ctx context.Context) error {
	own, ownErr := t.git.run(ctx, t.Path, "rev-parse", "--absolute-git-dir")
	entries, listErr := t.git.run(ctx, t.Path, "ls-files", "--stage", "-z")
	isCheckedOut := func(entry string) bool {
		_, name, _ := strings.Cut(entry, "\t")
		return strings.HasPrefix(entry, "160000 ") && exists(filepath.Join(t.Path, name, ".git"))
	}
	if exists(filepath.Join(own, "modules")) || slices.ContainsFunc(strings.Split(entries, "\x00"), isCheckedOut) {
		return errors.New("it has a submodule")
	}
	return errors.Join(ownErr, listErr)
}

// lock is needed because Git fails when it reads the record of a worktree that is being written.
func (t Tree) lock(ctx context.Context) (io.Closer, error) {
	return userfiles.Lock(ctx, filepath.Join(filepath.Dir(t.Path), ".lock"), lockWait)
}

// isWhole keeps Git from looking for a repository in the folders above.
func (t Tree) isWhole() bool { return exists(filepath.Join(t.Path, ".git")) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
