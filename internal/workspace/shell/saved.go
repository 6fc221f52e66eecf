package shell

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// What is too long for a model is saved in the temporary folder. These keep it from filling the disk.
const (
	// maxSaved is for one command, which may never stop printing.
	maxSaved = 128 << 20
	// The others are for all of a user's files, whichever process wrote them.
	maxSavedTotal = 1 << 30
	maxSavedFiles = 1000
)

var (
	// savedPrefix names the user, since the folder may be shared with others.
	savedPrefix = fmt.Sprintf("midturn-output-%d-", max(os.Getuid(), 0))
	// processPrefix begins the names of this process's files, which go when it ends.
	processPrefix = fmt.Sprintf("%s%06x-", savedPrefix, rand.Uint32()>>8)
)

var errMadeRoom = errors.New("its file was removed while the command ran")

// createSaved makes a file that lasts until the owner closes, or newer ones need its room.
func (o *Owner) createSaved() (*os.File, error) {
	if err := startWatchdog(); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(savedPath(""), o.filePrefix()+"*.log")
	if err == nil {
		_ = pruneBeside(file.Name()) // now too, since the command may never end
	}
	return file, err
}

// savedPath is absolute, since commands and the watchdog have other working folders.
func savedPath(name string) string {
	path, _ := filepath.Abs(filepath.Join(os.TempDir(), name)) // with no working folder, it names nothing
	return path
}

func removeSaved(prefix string) {
	entries, _ := os.ReadDir(savedPath("")) // what cannot be listed cannot be removed
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			os.RemoveAll(savedPath(entry.Name()))
		}
	}
}

// closeSaved keeps the file, unless writing it has failed.
func closeSaved(file *os.File, writeErr error) (path string, err error) {
	if err := cmp.Or(writeErr, file.Close()); err != nil {
		os.Remove(file.Name())
		return "", err
	}
	if pruneBeside(file.Name()) != nil {
		return "", errMadeRoom
	}
	return file.Name(), nil
}

// pruneBeside removes the files that were written longest ago, until the rest
// and the one at path are within the bounds. It fails if that one is gone.
func pruneBeside(path string) error {
	kept, err := os.Lstat(path)
	if err != nil {
		return err
	}
	dir := filepath.Dir(path)
	entries, _ := os.ReadDir(dir) // what cannot be listed cannot be removed
	var others []fs.FileInfo
	for _, entry := range entries {
		if name := entry.Name(); name != kept.Name() && strings.HasPrefix(name, savedPrefix) && strings.HasSuffix(name, ".log") {
			if info, err := entry.Info(); err == nil {
				others = append(others, info)
			}
		}
	}
	slices.SortFunc(others, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	total := kept.Size()
	for i, info := range others {
		total += info.Size()
		if total > maxSavedTotal || i+1 >= maxSavedFiles {
			os.Remove(filepath.Join(dir, info.Name())) // another process may have been first
		}
	}
	return nil
}
