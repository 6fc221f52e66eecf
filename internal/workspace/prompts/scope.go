package prompts

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// What one scope may cost at start-up, however it is laid out.
const (
	maxEntries  = 5000
	maxBytes    = 8 << 20
	maxWarnings = 20
	// maxListed is how many names of a directory are looked through for a context file.
	maxListed = 500
)

// loader gathers a library from several scopes.
type loader struct {
	Options
	lib      *Library
	warnings []string
	// seen holds the real paths already visited, so that links neither loop nor repeat.
	seen    map[string]bool
	ignored []ignoredKey
}

// scope reads the user's files or the project's, within its own limits.
type scope struct {
	*loader
	name string
	// root is the directory that links may not leave, or "" if they may lead anywhere.
	root                   string
	entriesLeft, bytesLeft int
}

func (l *loader) newScope(name string) *scope {
	return &scope{loader: l, name: name, entriesLeft: maxEntries, bytesLeft: maxBytes}
}

func (l *loader) warn(err error) {
	switch {
	case len(l.warnings) < maxWarnings:
		l.warnings = append(l.warnings, textx.OneLine(err.Error()))
	case len(l.warnings) == maxWarnings:
		l.warnings = append(l.warnings, "more files have problems; fix those above to see them")
	}
}

// admit reports whether something is at path and passes the check.
func (s *scope) admit(path string, check func(root, path string) error) bool {
	if _, err := os.Stat(path); err != nil {
		if _, lstatErr := os.Lstat(path); lstatErr == nil {
			s.warn(fmt.Errorf("%s: a link that leads nowhere: %w", path, errors.Unwrap(err)))
		}
		return false
	}
	err := check(s.root, path)
	if err != nil {
		s.warn(err)
	}
	return err == nil
}

// firstVisit reports whether no link has led to path before.
func (l *loader) firstVisit(path string) bool {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	first := !l.seen[path]
	l.seen[path] = true
	return first
}

// list returns the paths in dir, sorted, or none if it is no directory.
func (s *scope) list(dir string) []string {
	if s.entriesLeft <= 0 || isFile(dir) || !s.firstVisit(dir) || !s.admit(dir, userfiles.CheckInside) {
		return nil
	}
	paths, err := readPaths(dir, s.entriesLeft)
	if err != nil {
		s.warn(err)
	}
	s.entriesLeft -= len(paths)
	if s.entriesLeft <= 0 {
		s.warn(fmt.Errorf("%s: stopped looking for templates, skills and agents after %d files; move other files away", dir, maxEntries))
	}
	return paths
}

// listContext returns the paths in dir that may be context files. The directory
// may be huge, or closed to listing, so the usual spellings are also tried by name.
func (s *scope) listContext(dir string) []string {
	paths, err := readPaths(dir, maxListed)
	if err != nil || len(paths) == maxListed {
		for _, name := range contextNames {
			for _, spelling := range []string{name, strings.ToUpper(name), strings.ToLower(name), name[:1] + strings.ToLower(name[1:])} {
				if _, err := os.Lstat(filepath.Join(dir, spelling)); err == nil {
					paths = append(paths, filepath.Join(dir, spelling))
				}
			}
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !isMarkdown(path) })
}

func readPaths(dir string, limit int) ([]string, error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	names, err := file.Readdirnames(limit)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	slices.Sort(names)
	for i, name := range names {
		names[i] = filepath.Join(dir, name)
	}
	return names, err
}

// isFile reports whether path leads to something other than a directory.
func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

func isMarkdown(path string) bool {
	return strings.EqualFold(filepath.Ext(path), ".md")
}

// named returns the path among paths that has this name in any letter case, or "".
func named(paths []string, name string) string {
	var found string
	for _, path := range paths {
		if base := filepath.Base(path); base == name || found == "" && strings.EqualFold(base, name) {
			found = path
		}
	}
	return found
}

// read returns a file's text without the blank space around it.
func (s *scope) read(path string) (text string, ok bool) {
	if path == "" || s.bytesLeft <= 0 || !s.admit(path, userfiles.CheckFound) {
		return "", false
	}
	text, err := userfiles.ReadText(path)
	s.bytesLeft -= len(text)
	if s.bytesLeft <= 0 {
		s.warn(fmt.Errorf("%s: stopped reading after %d MB of instructions; remove some", path, maxBytes>>20))
	}
	switch {
	case err != nil && !errors.Is(err, userfiles.ErrNotUTF8):
		s.warn(err)
		return "", false
	case strings.Contains(text, "\x00"):
		s.warn(fmt.Errorf("%s: it holds NUL characters; remove them, or save it as UTF-8", path))
		return "", false
	case err != nil:
		s.warn(err)
	}
	return strings.TrimSpace(strings.ToValidUTF8(text, "\uFFFD")), true
}
