//go:build unix

package socket

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

const errRefused = syscall.ECONNREFUSED

// defaultDir ignores TMPDIR and XDG_RUNTIME_DIR, which differ between a terminal and a cron job.
func defaultDir() string { return fmt.Sprintf("/tmp/midturn-%d", os.Getuid()) }

// folderKey names a folder by whichever link or letter case it is reached.
func folderKey(dir string) (string, error) {
	var stat syscall.Stat_t
	if err := syscall.Stat(dir, &stat); err != nil {
		return "", &fs.PathError{Op: "stat", Path: dir, Err: err}
	}
	return fmt.Sprintf("%x.%x", uint32(stat.Dev), stat.Ino), nil
}

func checkPrivate(dir string) error {
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || !info.IsDir() || int(stat.Uid) != os.Getuid() || info.Mode().Perm()&0o077 != 0 {
		return fmt.Errorf("%s must be a folder of your own with mode 700: fix that, or set %s to another", dir, DirVariable)
	}
	return nil
}

func exists(pid int) bool { return !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }
