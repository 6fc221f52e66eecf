// Package userfiles finds the agent directory, and reads the files that users write.
package userfiles

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/base/textx"
)

// ProjectFolder holds a project's settings, templates and skills.
const ProjectFolder = ".midturn"

// maxFoundSize bounds a file that midturn reads without being asked to.
const maxFoundSize = 256 << 10

// AgentDir returns the absolute path of the agent directory: flag, else
// MIDTURN_DIR, else ~/.midturn.
func AgentDir(flag string, getenv func(string) string) (string, error) {
	dir := cmp.Or(flag, getenv("MIDTURN_DIR"), "~/.midturn")
	home := getenv("HOME")
	if runtime.GOOS == "windows" {
		home = cmp.Or(getenv("USERPROFILE"), home)
	}
	if home == "" && inHome(dir) {
		return "", fmt.Errorf("cannot find %s, because HOME is not set: set it, or give a full path in MIDTURN_DIR or --agent-dir", dir)
	}
	return filepath.Abs(expandHome(dir, home))
}

// ExpandHome replaces a leading ~ with the user's home directory.
func ExpandHome(path string) string {
	home, _ := os.UserHomeDir() // without one, the path stays as it is
	return expandHome(path, home)
}

// ShortenHome writes the user's home directory as ~, if path is in there.
func ShortenHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil {
		if way, inside := Below(home, path); inside {
			return filepath.Join("~", way)
		}
	}
	return path
}

// Shorten spells a path for the user: from dir if it is in root, also by their real names, or else from the home folder.
func Shorten(path, dir, root string) string {
	if _, inside := Below(root, path); !inside {
		dir = RealPath(dir)
		root = RealPath(root)
	}
	if _, inside := Below(root, path); !inside {
		return ShortenHome(path)
	}
	way, _ := Below(dir, path)
	return way
}

// Resolve returns a path that a user wrote: from dir, unless it is absolute or begins with ~.
func Resolve(dir, path string) string {
	path = ExpandHome(path)
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func expandHome(path, home string) string {
	if home == "" || !inHome(path) {
		return path
	}
	return filepath.Join(home, path[1:])
}

func inHome(path string) bool {
	return path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/")
}

// ProjectRoot returns the root of the Git repository that holds dir, or else
// dir. A home directory that is kept in Git does not count.
func ProjectRoot(dir string) string {
	if dirs := upToRepository(dir); dirs != nil {
		return dirs[0]
	}
	return dir
}

// InRepository reports whether dir is in a Git repository, as [ProjectDirs] finds one.
func InRepository(dir string) bool { return repositoryDirs(dir) != nil }

// ProjectDirs returns the folders whose [ProjectFolder] counts for work in dir: each from its repository's root down to dir.
func ProjectDirs(dir string) []string {
	if dirs := repositoryDirs(dir); dirs != nil {
		return dirs
	}
	return []string{dir}
}

// repositoryDirs is upToRepository, also for a link that leads into one.
func repositoryDirs(dir string) []string {
	if dirs := upToRepository(dir); dirs != nil {
		return dirs
	}
	if target := RealPath(dir); target != dir {
		return upToRepository(target)
	}
	return nil
}

// upToRepository returns the folders from the repository's root down to dir, or nil if dir is in none.
func upToRepository(dir string) (dirs []string) {
	home := ExpandHome("~")
	for at := dir; !SameFile(at, home) && at != filepath.Dir(at); at = filepath.Dir(at) {
		dirs = slices.Insert(dirs, 0, at)
		if _, err := os.Lstat(filepath.Join(at, ".git")); err == nil {
			return dirs
		}
	}
	return nil
}

// SameFile reports whether two paths are equal, or lead to one file.
func SameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return a == b || errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// ReadText reads a file with [textx.Decode]. Its lines end in "\n".
func ReadText(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, err := textx.Decode(data)
	if err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), err
}

// CheckFound returns an error unless path is safe to read unasked: a regular
// file of modest size that no link puts outside root. An empty root allows
// any link.
func CheckFound(root, path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s: not a regular file", path)
	case info.Size() > maxFoundSize:
		return fmt.Errorf("%s: larger than %d KB; shorten it", path, maxFoundSize>>10)
	}
	return CheckInside(root, path)
}

// CheckInside returns an error if a link puts path outside root. An empty root
// allows any link.
func CheckInside(root, path string) error {
	if root == "" {
		return nil
	}
	realRoot, rootErr := filepath.EvalSymlinks(root)
	target, targetErr := filepath.EvalSymlinks(path)
	if err := errors.Join(rootErr, targetErr); err != nil {
		return err
	}
	if _, inside := Below(realRoot, target); !inside {
		return fmt.Errorf("%s: a link leads outside %s; copy it there, or into the agent directory", path, root)
	}
	return nil
}
