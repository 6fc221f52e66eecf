package sandbox

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// Place is where sessions work. Its fields must not change once it is used.
type Place struct {
	// Dir and AgentDir are absolute.
	Dir, AgentDir string
	// Getenv reads the environment of commands.
	Getenv func(string) string
	// Writable is added to what [Workspace] allows, and Guarded taken from it. Hidden has more credentials.
	Writable, Guarded, Hidden []string
	// Loopback narrows the network of [Workspace].
	Loopback bool

	// found is looked for once, since a command can change what a later look would find.
	once  sync.Once
	found struct {
		home, project, git    string
		runners, amongRunners []string
		writable              []rule
		makeCaches            func()
	}
}

// Policy returns what [ReadOnly] or [Workspace] allows here now. Temp is the real path of the session's own folder, or "".
func (pl *Place) Policy(mode Mode, temp string) *Policy {
	pl.once.Do(pl.find)
	p := &Policy{Mode: mode, Loopback: pl.Loopback || mode == ReadOnly, runners: pl.found.runners, amongRunners: pl.found.amongRunners}
	if mode == Workspace {
		for _, r := range pl.found.writable {
			p.set(r.access, r.path)
		}
		pl.openHome(p)
		p.makeCaches = pl.found.makeCaches
	}
	pl.hide(p)
	if mode == Workspace {
		pl.guard(p)
	}
	if temp != "" {
		p.set(Writable, temp)
	}
	return p
}

func (pl *Place) find() {
	f := &pl.found
	home, _ := os.UserHomeDir() // with none, nothing is known to be there
	if home = cmp.Or(pl.Getenv("HOME"), home); home != "" {
		f.home = userfiles.RealPath(home)
	}
	f.project = userfiles.RealPath(userfiles.ProjectRoot(pl.Dir))
	f.git = gitFolderOutside(f.project)
	f.runners = pl.locate(runners...)
	f.amongRunners = pl.locate(amongRunners...)
	add := func(access Access, paths ...string) {
		for _, path := range paths {
			if !pl.holdsHome(path) {
				f.writable = append(f.writable, rule{path, access})
			}
		}
	}
	for _, path := range pl.locate(temporary...) { // also if the home folder is in one
		f.writable = append(f.writable, rule{path, Shared})
	}
	add(Shared, pl.locate("$TMPDIR", os.TempDir())...)
	add(Writable, f.project)
	if f.git != "" {
		add(Writable, f.git)
	}
	programs := map[string]string{}
	f.makeCaches = sync.OnceFunc(func() {
		for path, program := range programs {
			makeCache(path, program)
		}
	})
	for _, cache := range caches {
		if path := pl.expand(cache.path); path != "" && !pl.isPlanted(path) {
			path = userfiles.RealPath(path)
			programs[path] = cmp.Or(programs[path], cache.program)
			access := Writable
			if cache.path == sharedCache {
				access = Shared
			}
			add(access, path)
		}
	}
	for _, path := range pl.Writable {
		if !pl.isPlanted(path) {
			f.writable = append(f.writable, rule{userfiles.RealPath(path), Writable})
		}
	}
}

// holdsHome reports whether a folder has so much below it that it is no project, cache or temporary folder.
func (pl *Place) holdsHome(dir string) bool {
	return filepath.Dir(dir) == dir || pl.found.home != "" && within(dir, pl.found.home)
}

// isEveryones reports whether a folder is one that all programs use, such as /tmp, which a variable may name for its program's files.
func (pl *Place) isEveryones(dir string) bool {
	return pl.holdsHome(dir) || slices.Contains(pl.found.writable, rule{dir, Shared})
}

// isPlanted reports whether a path leaves a writable folder through a link, which a command may have made.
func (pl *Place) isPlanted(path string) bool {
	target := userfiles.RealPath(path)
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		above := userfiles.RealPath(dir)
		if slices.ContainsFunc(pl.found.writable, func(r rule) bool { return within(r.path, above) && !within(r.path, target) }) {
			return true
		}
	}
	return false
}

func makeCache(path, program string) {
	if _, err := os.Stat(path); err == nil || program == "" {
		return
	}
	if _, err := exec.LookPath(program); err == nil {
		_ = os.MkdirAll(path, 0o700) // the program then fails as it would have
	}
}

// openHome is for work in the home folder or above it. Only what is there and not hidden becomes writable,
// since the kernel cannot let a folder take new files and keep out a new .profile.
func (pl *Place) openHome(p *Policy) {
	home := pl.found.home
	if home == "" || !within(pl.found.project, home) {
		return
	}
	entries, _ := os.ReadDir(home) // then nothing is opened
	for _, entry := range entries {
		if name := entry.Name(); !strings.HasPrefix(name, ".") && name != "Library" && name != "AppData" && entry.Type()&os.ModeSymlink == 0 {
			p.set(Writable, filepath.Join(home, name))
		}
	}
}

var holdsSecret = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?im)^[^#;\n]*(_auth\w*|_password|npmAuth\w+)\s*[=:]\s*["']?[^$\s"']`)
})

func (pl *Place) hide(p *Policy) {
	p.set(Hidden, slices.DeleteFunc(pl.locate(pl.everyPlaceOf(credentials)...), pl.isEveryones)...)
	for _, path := range pl.locate(pl.Hidden...) {
		if root, access := p.ruleFor(path); !within(path, pl.found.project) && (root != path || access < Shared) { // else it holds much else
			p.set(Hidden, path)
		}
	}
	for _, path := range pl.locate(mixedFiles...) {
		if text, err := userfiles.ReadText(path); os.IsPermission(err) || text != "" && holdsSecret().MatchString(text) {
			p.set(Hidden, path)
		}
	}
	for _, dir := range slices.Compact(pl.locate(pl.AgentDir, ".midturn")) {
		p.set(Hidden, dir)
		entries, _ := os.ReadDir(dir) // then all of it is hidden
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			switch opens, isLink := slices.Contains(openInAgentDir, strings.ToLower(entry.Name())), entry.Type()&os.ModeSymlink != 0; {
			case opens && isLink:
				p.tighten(Readable, userfiles.RealPath(path))
			case opens:
				p.set(Readable, path)
			case isLink: // as to a folder of dotfiles
				p.set(Hidden, userfiles.RealPath(path))
			}
		}
	}
}

func (pl *Place) guard(p *Policy) {
	project := pl.found.project
	paths := slices.Concat(pl.Guarded, ownSockets)
	own := filepath.Join(project, ".git")
	if info, err := os.Lstat(own); err == nil && info.IsDir() {
		paths = append(paths, guardedInGit(own)...)
	} else if err == nil { // it says where the Git folder is
		paths = append(paths, own)
	}
	if pl.found.git != "" {
		paths = append(paths, guardedInGit(pl.found.git)...)
	}
	for _, dir := range userfiles.ProjectDirs(pl.Dir) {
		for _, name := range agentFiles {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	p.tighten(Readable, pl.locate(paths...)...)
}

// everyPlaceOf fills in the variables of paths with each entry of their value, which may be a list, and with their default.
func (pl *Place) everyPlaceOf(known []string) (paths []string) {
	for _, path := range known {
		name, rest, hasVariable := cutVariable(path)
		if !hasVariable {
			paths = append(paths, path)
			continue
		}
		for _, value := range filepath.SplitList(pl.Getenv(name)) {
			if filepath.IsAbs(value) {
				paths = append(paths, filepath.Join(value, rest))
			}
		}
		if usual, has := defaults[name]; has {
			paths = append(paths, filepath.Join(usual, rest))
		}
	}
	return paths
}

// cutVariable parts a path of known.go into the variable with which it begins, and the rest.
func cutVariable(known string) (name, rest string, found bool) {
	variable, found := strings.CutPrefix(known, "$")
	name, rest, _ = strings.Cut(variable, "/")
	return name, rest, found
}

// locate returns the real paths that those of known.go, or absolute ones, stand for here.
func (pl *Place) locate(known ...string) (paths []string) {
	for _, path := range known {
		if path = pl.expand(path); path == "" {
			continue
		}
		if exists(path) { // most are not there, and this is much quicker
			path = userfiles.RealPath(path)
		}
		paths = append(paths, path)
	}
	return paths
}

// exists also counts what may be in a closed folder, since a command can close one for the next to open.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil || os.IsPermission(err)
}

// expand returns "" for a path whose variable, or whose home, there is not.
func (pl *Place) expand(known string) string {
	if strings.HasSuffix(known, "-$UID") {
		return strings.TrimSuffix(known, "$UID") + strconv.Itoa(os.Getuid())
	}
	if name, rest, hasVariable := cutVariable(known); hasVariable {
		value, _, _ := strings.Cut(pl.Getenv(name), string(filepath.ListSeparator))
		if !filepath.IsAbs(value) {
			value = defaults[name]
		}
		if value == "" {
			return ""
		}
		known = filepath.Join(value, rest)
	}
	switch {
	case filepath.IsAbs(known):
		return filepath.Clean(known)
	case pl.found.home == "" || strings.HasPrefix(known, "/"): // that of another system
		return ""
	}
	return filepath.Join(pl.found.home, known)
}
