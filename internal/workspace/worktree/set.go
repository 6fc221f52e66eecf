package worktree

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/midturn/midturn/internal/workspace/userfiles"
)

const (
	namePrefix  = "midturn-"
	nameLetters = "abcdefghijklmnopqrstuvwxyz0123456789-"
	maxSlug     = 30
)

// Set is the worktrees of the user's checkout. They lie outside it, where neither its tools nor its git clean meet them.
type Set struct {
	// Neither path has a link in it.
	folder, checkout string
	git              git
}

// Of returns the set of the checkout that holds dir.
func Of(agentDir, dir string) Set {
	root := userfiles.ProjectRoot(userfiles.RealPath(dir))
	sum := sha256.Sum256([]byte(root))
	name := fmt.Sprintf("%s-%x", filepath.Base(root), sum[:4])
	return Set{folder: userfiles.RealPath(filepath.Join(agentDir, "worktrees", name)), checkout: root, git: findGit()}
}

// NewName returns a name for a worktree and its branch that no other has.
func NewName(description string) string {
	words := strings.FieldsFunc(strings.ToLower(description), func(r rune) bool { return r == '-' || !strings.ContainsRune(nameLetters, r) })
	slug := strings.Join(words, "-")
	slug = slug[:min(len(slug), maxSlug)]
	return strings.ReplaceAll(namePrefix+slug+"-"+strings.ToLower(rand.Text()[:8]), "--", "-")
}

// Tree returns the worktree of an agent whose parent works in dir. Its name is from [NewName], by way of a file that anyone could write.
func (s Set) Tree(name, dir string) (Tree, error) {
	if !strings.HasPrefix(name, namePrefix) || strings.Trim(name, nameLetters) != "" {
		return Tree{}, fmt.Errorf("%.100q is not the name of one of midturn's worktrees: start a new agent", name)
	}
	from, inner := s.split(userfiles.RealPath(dir))
	path := filepath.Join(s.folder, name)
	return Tree{Path: path, Dir: filepath.Join(path, inner), From: from, git: s.git}, nil
}

// InCheckout returns the path in the user's checkout that matches one in a worktree. Any other stays as it is.
func (s Set) InCheckout(path string) string {
	if root, inner := s.split(path); root != "" && root != s.checkout {
		return filepath.Join(s.checkout, inner)
	}
	return path
}

// CheckChange refuses an agent that works in dir, in a worktree, the files of the user's checkout and of the other worktrees. Both paths are real.
func (s Set) CheckChange(dir, path string) error {
	own, _ := s.split(dir)
	if root, inner := s.split(path); root != "" && !userfiles.SameFile(root, own) {
		return fmt.Errorf("%s belongs to another checkout, which you must not change: yours is %s", path, filepath.Join(own, inner))
	}
	return nil
}

// split returns the root of the worktree or the checkout that holds a path, or "", and the path from there.
func (s Set) split(path string) (root, inner string) {
	if rest, inside := below(s.folder, path); inside {
		name, inner, _ := strings.Cut(rest, string(filepath.Separator))
		return filepath.Join(s.folder, name), inner
	}
	if inner, inside := below(s.checkout, path); inside {
		return s.checkout, inner
	}
	return "", ""
}

// below returns a clean path from dir on, in its own letter case.
func below(dir, path string) (rest string, inside bool) {
	const separator = string(filepath.Separator)
	dirs, names := strings.Split(dir, separator), strings.Split(path, separator)
	if len(names) < len(dirs) || userfiles.FoldCase(strings.Join(names[:len(dirs)], separator)) != userfiles.FoldCase(dir) {
		return "", false
	}
	return filepath.Join(names[len(dirs):]...), true
}
