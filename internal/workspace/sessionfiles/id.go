package sessionfiles

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/workspace/userfiles"
	"github.com/midturn/midturn/journal"
)

const (
	// idLock is held from finding that an id has no file until it has one.
	idLock     = ".ids.lock"
	idLockWait = 10 * time.Second
)

// WithID returns the path of the session that has exactly this id, or "".
func (f Folder) WithID(id string) (string, error) {
	path, err := f.first(func(info Info) bool { return info.ID == id })
	if path != "" || err != nil {
		return path, err
	}
	return f.namedFor(id), nil
}

// namedFor goes by the files' names, and so also finds a session that another midturn has begun and not yet written to.
func (f Folder) namedFor(id string) string {
	entries, _ := os.ReadDir(f.Path) // then there is none
	for _, entry := range entries {
		if _, rest, _ := strings.Cut(entry.Name(), "_"); rest != id+extension {
			continue
		}
		path := filepath.Join(f.Path, entry.Name())
		if header := transcript.HeaderOf(path); header == nil || header.ID == id && f.holds(path, header.Cwd) {
			return path
		}
	}
	return ""
}

// OpenID opens the file of the session that has this id, or else makes it.
// Of several processes that do so at once, all get the same file or find it locked.
func (f Folder) OpenID(ctx context.Context, id string) (*journal.File, error) {
	path, err := f.WithID(id) // without the lock, since it may read every session
	if err != nil {
		return nil, err
	}
	if path != "" && transcript.HeaderOf(path) != nil { // an empty file goes when its maker quits
		return journal.OpenFile(path)
	}
	lock, err := userfiles.Lock(ctx, filepath.Join(f.Path, idLock), idLockWait)
	if err != nil {
		return nil, fmt.Errorf("cannot begin the session %s in %s: %w: choose another folder (--session-dir)", id, f.Path, err)
	}
	defer lock.Close()
	return journal.OpenFile(cmp.Or(f.namedFor(id), f.NewPath(id)))
}
