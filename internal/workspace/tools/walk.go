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

// walker visits what a search seeks, in order of name. It leaves out .git
// and what Git ignores, and follows no link.
type walker struct {
	root  string
	fits  func(name string) bool
	sieve *sieve
	// visit gets a path from the root, with forward slashes, and returns whether to go on.
	visit func(name string, entry fs.DirEntry) bool
	// unreadable counts what had to be skipped.
	unreadable int
}

func (s searcher) walkerFor(search Search) (*walker, error) {
	fits, err := globMatcher(search.Root, cmp.Or(search.Glob, "*"))
	if err != nil {
		return nil, err
	}
	sieve, err := s.sieveFor(search)
	return &walker{root: search.Root, fits: fits, sieve: sieve}, err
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
		if (fits || entry.IsDir()) && !w.sieve.passes(name) {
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

// withNotes adds to a result what the walk left out.
func (w *walker) withNotes(result string) string {
	if w.unreadable > 0 {
		result = withNote(result, fmt.Sprintf("[%d file(s) or directories could not be read.]", w.unreadable))
	}
	return withNote(result, w.sieve.note())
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
