package tools

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Search is a call of grep, find or ls.
type Search struct {
	// Root is absolute. Glob says which files below it are sought, as the call does, and may be empty.
	Tool, Root, Glob string
}

// Screen returns a test for what a search must leave out, or nil if it may show everything. The
// test is given a path from the root, with forward slashes, and with no link in its folders.
type Screen func(Search) (hides func(name string) bool, _ error)

// walker visits what a search seeks, in order of name. It leaves out .git
// and what Git ignores, and follows no link.
type walker struct {
	root  string
	fits  func(name string) bool
	hides func(name string) bool // nil if nothing is hidden
	// visit gets a path from the root, with forward slashes, and returns whether to go on.
	visit func(name string, entry fs.DirEntry) bool
	// unreadable counts what had to be skipped, and hidden what the screen left out, and credentials what the sandbox did.
	unreadable, hidden, credentials int
}

func (w Place) walkerFor(search Search) (*walker, error) {
	fits, err := globMatcher(search.Root, cmp.Or(search.Glob, "*"))
	if err != nil {
		return nil, err
	}
	tree := &walker{root: search.Root, fits: fits}
	if w.Screen != nil {
		tree.hides, err = w.Screen(search)
	}
	return tree, err
}

// screens reports whether a name must be left out, and counts it if so.
func (w *walker) screens(name string) bool {
	if w.hides == nil || !w.hides(name) {
		return false
	}
	w.hidden++
	return true
}

func (w *walker) walk(ctx context.Context) error {
	if err := checkDir(w.root); err != nil {
		return err
	}
	w.descend(ctx, w.root, "", rulesAbove(w.root))
	return ctx.Err()
}

func (w *walker) descend(ctx context.Context, dir, prefix string, rules ignoreRules) bool {
	entries, err := os.ReadDir(dir)
	if err != nil {
		w.unreadable++
	}
	rules = rules.enter(dir)
	for _, entry := range entries {
		full, name := filepath.Join(dir, entry.Name()), prefix+entry.Name()
		if entry.Name() == ".git" || rules.ignores(full, entry.IsDir()) {
			continue
		}
		fits := w.fits(name)
		if (fits || entry.IsDir()) && w.screens(name) {
			continue
		}
		if ctx.Err() != nil || fits && !w.visit(name, entry) {
			return false
		}
		if entry.IsDir() && !w.descend(ctx, full, name+"/", rules) {
			return false
		}
	}
	return true
}

// withNotes keeps the model from taking what it was shown for all that there is.
func (w *walker) withNotes(result string) string {
	if w.unreadable > 0 {
		result = withNote(result, fmt.Sprintf("[%d file(s) or directories could not be read.]", w.unreadable))
	}
	if w.credentials > 0 {
		result = withNote(result, fmt.Sprintf("[The sandbox left out %d file(s) that may hold credentials.]", w.credentials))
	}
	if w.hidden > 0 {
		result = withNote(result, fmt.Sprintf("[The user's permission rules left out %d file(s) or directories.]", w.hidden))
	}
	return result
}

func checkDir(path string) error {
	info, err := os.Stat(path)
	if err == nil && !info.IsDir() {
		return fmt.Errorf("%s is not a directory", path)
	}
	return explainPath(path, err)
}

// globMatcher returns a test for paths below root. A glob fits at any depth,
// unless it starts with "./" or is absolute. A leading "!" reverses it.
func globMatcher(root, glob string) (func(name string) bool, error) {
	pattern, negated := strings.CutPrefix(filepath.ToSlash(glob), "!")
	if below, ok := strings.CutPrefix(pattern, strings.TrimSuffix(filepath.ToSlash(root), "/")+"/"); ok {
		pattern = "./" + below
	}
	if !strings.HasPrefix(pattern, "./") {
		pattern = "**/" + pattern
	}
	if pattern = path.Clean(pattern); !doublestar.ValidatePattern(pattern) {
		return nil, fmt.Errorf(`%q is not a valid glob: close each [ and {, or put \ before it`, glob)
	}
	return func(name string) bool { return doublestar.MatchUnvalidated(pattern, name) != negated }, nil
}
