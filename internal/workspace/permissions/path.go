package permissions

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/midturn/midturn/internal/workspace/userfiles"
)

const (
	// maxPath bounds the bytes of a path. Linux opens none that is longer.
	maxPath = 4096
	// maxCommas bounds the work of matching, which each {a,b} doubles.
	maxCommas = 16
	// globSyntax holds the characters that stand for themselves only after a backslash.
	globSyntax = `\*?[]{}`
)

// place is a call's path and the working folder: absolute, as they were given and with links followed.
type place struct{ given, target, dir, realDir string }

func locate(dir, given string) place {
	return place{given: given, target: userfiles.RealPath(given), dir: dir, realDir: userfiles.RealPath(dir)}
}

// child returns the place of a name below p, with no look at the disk.
func (p place) child(name string) place {
	p.given = filepath.Join(p.given, name)
	p.target = filepath.Join(p.target, name)
	return p
}

func (p place) moved(move func(path string) string) place {
	return place{given: move(p.given), target: move(p.target), dir: move(p.dir), realDir: move(p.realDir)}
}

// pattern returns the argument of a rule that matches this path and no other.
func (p place) pattern() string {
	name, inside := below(p.realDir, p.target)
	if !inside {
		name = filepath.ToSlash(p.target)
	}
	if strings.IndexAny(name, "~ ") == 0 {
		name = "./" + name
	}
	return escapeVariables(escapeGlob(name))
}

// pathPattern is the argument of a rule for a file tool.
type pathPattern struct {
	// base is the part with no wildcard, as a user writes a path. glob is the rest, and may be empty.
	base, glob string
	// unset is a variable in it that has no value, or else empty.
	unset string
}

func parsePathPattern(argument string) (*pathPattern, error) {
	argument, unset := expandVariables(argument)
	if strings.HasSuffix(argument, "/") {
		argument += "**"
	}
	if !doublestar.ValidatePattern(argument) {
		return nil, errors.New(`its path is no glob: close each [ and {, or put \ before it`)
	}
	if strings.Count(argument, ",") > maxCommas {
		return nil, fmt.Errorf("its path has more than %d commas: write several rules", maxCommas)
	}
	var base strings.Builder
	globFrom := 0
	for i := 0; i < len(argument); i++ {
		switch c := argument[i]; {
		case c == '\\' && strings.IndexByte(globSyntax+"$%", argument[i+1]) < 0:
			return nil, errors.New("write its path with /, on Windows too")
		case c == '\\':
			i++
		case c == '/':
			globFrom = i + 1
		case strings.IndexByte("*?[{", c) >= 0:
			glob := argument[globFrom:]
			if slices.Contains(strings.Split(glob, "/"), "..") {
				return nil, errors.New(`".." cannot follow a wildcard: write the path without it`)
			}
			folder, _ := path.Split(base.String())
			return &pathPattern{base: folder, glob: path.Clean(glob), unset: unset}, nil
		}
		base.WriteByte(argument[i])
	}
	return &pathPattern{base: base.String(), unset: unset}, nil
}

// allows judges only where a path leads. Links in the rule's own path are followed too, but
// not those in the project: it is not trusted, and its "src" may be a link to anywhere.
func (p *pathPattern) allows(at place) bool {
	name, inside := p.nameOf(at)
	return inside && fits(p.glob, name)
}

// opens is allows for a call that leaves the sandbox. No wildcard opens credentials, nor a hidden name such as .git or .bashrc.
func (p *pathPattern) opens(a action) bool {
	name, _ := p.nameOf(a.place)
	return p.allows(a.place) && (p.glob == "" || !a.credential && !strings.Contains("/"+name, "/."))
}

// nameOf returns the name of a path's target below the pattern's base.
func (p *pathPattern) nameOf(at place) (name string, inside bool) {
	base := filepath.Clean(userfiles.Resolve(at.realDir, p.base))
	if inner, inside := below(at.dir, base); inside {
		base = filepath.Join(at.realDir, inner)
	} else if _, inside := below(at.realDir, base); !inside {
		base = userfiles.RealPath(base)
	}
	return below(base, at.target)
}

// fence is the path of a deny or ask rule, with its links followed once for any number of files.
type fence struct {
	// bases and glob are folded as the disk folds letter case.
	bases []string
	glob  string
	// home, if not empty, is the folder outside which the glob holds at any depth.
	home string
}

// fence starts the pattern from ruleDir, or if that is empty from the working folder of a call.
func (p *pathPattern) fence(ruleDir string, call place) fence {
	dir := cmp.Or(ruleDir, call.dir)
	base := filepath.Clean(userfiles.Resolve(dir, p.base))
	realBase := userfiles.RealPath(base)
	f := fence{bases: slices.Compact([]string{userfiles.FoldCase(base), userfiles.FoldCase(realBase)}), glob: userfiles.FoldCase(p.glob)}
	if p.base == "" && strings.HasPrefix(p.glob, "**") {
		f.home = realBase
	}
	return f
}

// catches judges a path by both of its names, and takes a folder to mean all that is in it.
func (f fence) catches(at place) bool {
	bases := f.bases
	if _, inside := below(f.home, at.target); f.home != "" && !inside {
		bases = append(slices.Clip(bases), userfiles.FoldCase(filepath.VolumeName(at.target))+string(filepath.Separator))
	}
	for _, base := range bases {
		for _, full := range slices.Compact([]string{at.given, at.target}) {
			name, inside := below(base, userfiles.FoldCase(full))
			if inside && (f.glob == "" || fits(f.glob, name) || name != "." && fits(f.glob+"/**", name)) {
				return true
			}
		}
	}
	return false
}

// below is [userfiles.Below] with slashes, as globs have them. The name of dir itself is ".".
func below(dir, full string) (name string, inside bool) {
	name, inside = userfiles.Below(dir, full)
	return filepath.ToSlash(name), inside
}

func fits(glob, name string) bool {
	if name == "." {
		return glob == "" || glob == "**"
	}
	return doublestar.MatchUnvalidated(glob, name)
}
