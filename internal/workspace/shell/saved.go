package shell

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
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

// savedPrefix names the user, since the folder may be shared with others.
var savedPrefix = fmt.Sprintf("midturn-output-%d-", max(os.Getuid(), 0))

var errMadeRoom = errors.New("its file was removed while the command ran")

// Save puts an output in a file, which lasts until newer ones need its room.
func Save(text string) (path string, err error) {
	file, err := createSaved()
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(text)
	return closeSaved(file, err)
}

func createSaved() (*os.File, error) {
	file, err := os.CreateTemp("", savedPrefix+"*.log")
	if err == nil {
		_ = pruneBeside(file.Name()) // now too, since a process that is killed closes nothing
	}
	return file, err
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
