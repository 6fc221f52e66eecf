package userfiles

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const (
	// lockName is not "settings.json.lock": Pi needs that name for a directory.
	lockName = ".settings.lock"
	lockWait = 5 * time.Second
)

// Update runs change, which reads and replaces a file of the agent directory. The
// lock spans both, or two processes would lose each other's changes. A missing file is made empty first.
func Update(agentDir, name string, change func(path string) error) error {
	lock, err := Lock(context.Background(), filepath.Join(agentDir, lockName), lockWait)
	if err != nil {
		return err
	}
	defer lock.Close()

	path := filepath.Join(agentDir, name)
	// Opening creates a missing file, behind a link too, and respects a read-only one.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	file.Close()
	return change(path)
}

// Lock makes the folder of a lock file, and waits so long for other processes to let go of that.
func Lock(ctx context.Context, path string, wait time.Duration) (io.Closer, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	lock := flock.New(path)
	if _, err := lock.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return nil, fmt.Errorf("locking %s: %w", path, err)
	}
	return lock, nil
}
