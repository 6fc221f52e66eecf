package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/midturn/midturn/internal/workspace/sandbox/launcher"
)

// Landlock can only add rights to a folder and all below it. So what is hidden is left out by granting all
// its siblings, and only a mount can take anything back below what is writable.

const (
	reads      = unix.LANDLOCK_ACCESS_FS_READ_FILE
	connects   = unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	fileWrites = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	writes     = fileWrites | unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE | unix.LANDLOCK_ACCESS_FS_REFER |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SYM | unix.LANDLOCK_ACCESS_FS_MAKE_SOCK | unix.LANDLOCK_ACCESS_FS_MAKE_FIFO
)

var rights = [...]uint64{Hidden: 0, Readable: reads, Shared: reads | writes, Writable: reads | writes | connects}

// grants fills a Landlock ruleset.
type grants struct {
	ruleset int
	handled uint64
	err     error
}

// handled returns the rights that this Landlock can withhold.
func (l Layers) handled() uint64 {
	handled := rights[Writable] | unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK
	for version, right := range map[int]uint64{landlockMoves: unix.LANDLOCK_ACCESS_FS_REFER, landlockTruncate: unix.LANDLOCK_ACCESS_FS_TRUNCATE, landlockSockets: connects} {
		if l.Landlock < version {
			handled &^= right
		}
	}
	return handled
}

// newRuleset returns one that grants nothing yet.
func (l Layers) newRuleset() (*os.File, error) {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: l.handled()}
	if l.Landlock >= landlockSignals {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return nil, errno
	}
	return os.NewFile(fd, "ruleset"), nil
}

func (l Layers) grant(ruleset *os.File, p *Policy) error {
	g := grants{ruleset: int(ruleset.Fd()), handled: l.handled()}
	apart := map[string]bool{"/": true}
	for _, r := range p.rules {
		if r.access == Hidden && exists(r.path) {
			apart[r.path] = false
			for dir := filepath.Dir(r.path); !p.isWritable(dir) && dir != "/"; dir = filepath.Dir(dir) {
				apart[dir] = p.MayRead(dir)
			}
		}
	}
	apart["/dev"] = false
	g.addReads("/", apart)
	for _, r := range p.rules {
		granted := rights[r.access]
		if apart[r.path] {
			granted &^= reads
			g.addReads(r.path, apart)
		}
		g.add(unix.AT_FDCWD, r.path, granted)
	}
	for _, name := range devices {
		g.add(unix.AT_FDCWD, "/dev/"+name, reads|fileWrites)
	}
	for _, socket := range slices.Concat(lookups, p.Sockets) {
		g.add(unix.AT_FDCWD, socket, connects)
	}
	return g.err
}

// addReads grants each entry of a folder, but for those that stand apart: it leaves those out, or goes into them.
func (g *grants) addReads(path string, apart map[string]bool) {
	dir, err := os.Open(path)
	if err != nil {
		return
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0) // the others stay closed
	for _, name := range names {
		below := filepath.Join(path, name)
		switch entered, standsApart := apart[below]; {
		case !standsApart:
			g.add(int(dir.Fd()), name, reads)
		case entered:
			g.addReads(below, apart)
		}
	}
}

// add grants rights on a path, if it is there. One that has become a link since it was resolved gets none.
func (g *grants) add(dir int, path string, rights uint64) {
	if rights &= g.handled; rights == 0 {
		return
	}
	fd, err := unix.Openat2(dir, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return
	}
	defer unix.Close(fd)
	var info unix.Stat_t
	if rights != reads && unix.Fstat(fd, &info) == nil && info.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= reads | fileWrites | connects
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(fd)}
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(g.ruleset), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 && errno != unix.EBADFD {
		g.err = &os.PathError{Op: "grant", Path: path, Err: errno}
	}
}

// planMounts takes back what Landlock grants too much.
func (l Layers) planMounts(steps *plan, p *Policy) {
	steps.add(launcher.OwnMounts, "")
	steps.add(launcher.OwnTerminals, "")
	rules := p.sorted()
	pinned := map[string]bool{}
	for _, r := range rules {
		above := filepath.Dir(r.path)
		switch {
		case !p.isWritable(above) || !exists(r.path): // Landlock alone gets it right
		case r.access >= Shared:
			if _, access := p.ruleFor(above); access < Shared {
				steps.add(launcher.MountWritable, r.path)
			}
		default:
			p.pin(steps, above, r.access == Hidden, pinned)
			if r.access != Hidden || opensBelow(rules, r.path) {
				steps.add(launcher.MountReadOnly, r.path)
			}
			if r.access == Hidden {
				hide(steps, r.path, rules)
			}
		}
	}
	if l.Landlock < landlockSockets {
		for _, path := range p.amongRunners {
			if exists(path) {
				rules = append(rules, rule{path, Readable})
			}
		}
		for _, path := range p.runners {
			hide(steps, path, rules)
		}
	}
}

// pin mounts the folders above a guard on themselves, since one could otherwise be renamed, and so slip from the
// next command's guards. No file can be renamed from one mount to another, so only Git's are pinned for what is not secret.
func (p *Policy) pin(steps *plan, dir string, secret bool, pinned map[string]bool) {
	_, access := p.ruleFor(dir)
	if pinned[dir] || access < Shared || !p.isWritable(filepath.Dir(dir)) || dir == "/" || !secret && !strings.Contains(dir+"/", "/.git/") {
		return
	}
	pinned[dir] = true
	p.pin(steps, filepath.Dir(dir), secret, pinned)
	steps.add(launcher.MountWritable, dir)
}

// hide covers a path, or if rules open something below it, each entry that they do not.
func hide(steps *plan, path string, rules []rule) {
	info, err := os.Lstat(path)
	switch {
	case os.IsPermission(err): // a command could open the folder again
		dir := filepath.Dir(path)
		hide(steps, dir, slices.DeleteFunc(slices.Clone(rules), func(r rule) bool { return within(dir, r.path) }))
	case slices.ContainsFunc(rules, func(r rule) bool { return r.path == path && r.access > Hidden }):
	case err != nil || info.Mode()&(os.ModeSymlink|os.ModeDevice) != 0: // as when a variable names /dev/null
	case !info.IsDir():
		steps.add(launcher.HideFile, path)
	case !opensBelow(rules, path):
		steps.add(launcher.HideFolder, path)
	default:
		entries, err := os.ReadDir(path)
		if err != nil {
			steps.add(launcher.HideFolder, path)
		}
		for _, entry := range entries {
			hide(steps, filepath.Join(path, entry.Name()), rules)
		}
	}
}

func opensBelow(rules []rule, dir string) bool {
	return slices.ContainsFunc(rules, func(r rule) bool { return r.access > Hidden && within(dir, r.path) })
}

// isWritable reports whether Landlock lets a command write at a path, whatever a nearer rule takes back.
func (p *Policy) isWritable(path string) bool {
	for ; path != "/"; path = filepath.Dir(path) {
		if p.rules[path].access >= Shared {
			return true
		}
	}
	return p.rules["/"].access >= Shared
}
