package socket

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/windows"
)

const errRefused = windows.WSAECONNREFUSED

func defaultDir() string {
	return filepath.Join(cmp.Or(os.Getenv("LocalAppData"), os.TempDir()), "midturn")
}

// folderKey names a folder by whichever link or letter case it is reached.
func folderKey(dir string) (string, error) {
	dir, err := filepath.EvalSymlinks(dir)
	sum := sha256.Sum256([]byte(strings.ToLower(dir)))
	return fmt.Sprintf("%x", sum[:6]), err
}

// checkPrivate relies on Windows, which keeps other users out of a profile's folders.
func checkPrivate(string) error { return nil }

func exists(pid int) bool {
	process, err := os.FindProcess(pid)
	if err == nil {
		_ = process.Release() // it was only looked at
	}
	return err == nil
}
