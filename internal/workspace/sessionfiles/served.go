package sessionfiles

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/base/shelf"
)

// rootName is the file in served/ that says whose that folder is.
const rootName = "root"

// Served is where a server keeps its sessions: apart, so that --continue never picks one up.
// Clients choose the ids, so two roots of one name cannot share it. The first
// has served/, and any other a folder beside that.
type Served struct {
	Path string

	first, root string
	inRoot      func(cwd string) bool
}

// Served returns the place for the server whose root is the working folder. It changes nothing.
func (f Folder) Served(inRoot func(cwd string) bool) Served {
	s := Served{first: filepath.Join(f.Path, "served"), root: f.dir, inRoot: inRoot}
	sum := sha256.Sum256([]byte(s.root))
	s.Path = fmt.Sprintf("%s-%x", s.first, sum[:8])
	if _, err := os.Stat(s.Path); err != nil && s.isFirst() {
		s.Path = s.first
	}
	return s
}

func (s Served) firstRoot() string {
	root, _ := os.ReadFile(filepath.Join(s.first, rootName)) // then nobody has said
	return string(root)
}

func (s Served) isFirst() bool {
	if root := s.firstRoot(); root != "" {
		return root == s.root
	}
	foreign, _ := Folder{Path: s.first}.first(func(info Info) bool { return !s.inRoot(info.Dir) }) // the server's start says if it cannot be read
	return foreign == ""
}

// Take makes the folder the root's, with all of its sessions in it. The caller has the folder's lock.
func (s Served) Take() error {
	if s.Path != s.first {
		return s.gather()
	}
	if s.firstRoot() == s.root {
		return nil
	}
	return os.WriteFile(filepath.Join(s.first, rootName), []byte(s.root), 0o600)
}

// gather moves in the root's sessions from served/, where they may lie among another root's.
func (s Served) gather() error {
	list, err := Folder{Path: s.first}.all()
	for _, info := range list {
		to := filepath.Join(s.Path, filepath.Base(info.Path))
		if _, taken := os.Lstat(to); s.inRoot(info.Dir) && errors.Is(taken, fs.ErrNotExist) {
			err = errors.Join(err, move(info.Path, to))
		}
	}
	return err
}

// move takes a session's children first, so that it is moved again if a crash comes between.
func move(from, to string) error {
	if err := os.Rename(child.Folder(from), child.Folder(to)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	shelf.Remove(from)
	return os.Rename(from, to)
}
