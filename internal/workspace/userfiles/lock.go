package userfiles

import (
	"context"
	"fmt"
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
	if err := os.MkdirAll(agentDir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(agentDir, lockName))
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	if _, err := lock.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return fmt.Errorf("locking %s: %w", lock.Path(), err)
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
