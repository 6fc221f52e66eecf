package userfiles

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// maxLinks is more than a system follows in one path.
const maxLinks = 255

// RealPath returns where a path leads once its links are followed,
// also if nothing is there yet: writing to a dangling link creates its target.
func RealPath(path string) string {
	links := maxLinks
	return realPath(path, &links)
}

func realPath(path string, links *int) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	// Nothing is cleaned before it is followed: the ".." after a linked folder is not the folder before it.
	const separator = string(filepath.Separator)
	dir, name := filepath.Split(strings.TrimRight(filepath.FromSlash(path), separator))
	if name == "" {
		return path
	}
	dir = realPath(cmp.Or(dir, "."), links)
	path = filepath.Join(dir, name)
	target, err := os.Readlink(path)
	if err != nil || *links == 0 {
		return path
	}
	*links--
	if !filepath.IsAbs(target) {
		target = dir + separator + target
	}
	return realPath(target, links)
}

// FoldCase leaves out of a path what the disks of this system usually do not tell apart.
func FoldCase(path string) string {
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		return strings.ToLower(path)
	}
	return path
}

// Below returns the way from dir to path, and whether that stays in dir. It goes by their spelling, and follows no link.
func Below(dir, path string) (way string, inside bool) {
	way, err := filepath.Rel(dir, path)
	first, _, _ := strings.Cut(way, string(filepath.Separator)) // filepath.IsLocal would put a name that Windows reserves outside every folder
	return way, err == nil && first != ".."
}
