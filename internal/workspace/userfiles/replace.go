package userfiles

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// errNoSwap says that a new file cannot take the place of the old one.
var errNoSwap = errors.New("it cannot be replaced")

// Replace gives a file, which need not exist, new content. A crash or a full disk
// leaves the old content or the new, since a new file is renamed over the old. Where
// that would lose the file's owner, attributes or hard links, it is written in place.
func Replace(path string, content []byte) error {
	path = RealPath(path)
	folder, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	return replace(folder, path, content)
}

// ReplaceExactly is [Replace] for a real path, which must still be one. It makes the folders that are missing.
func ReplaceExactly(path string, content []byte) error {
	folder, err := openFolder(filepath.Dir(path), true)
	if err != nil {
		return err
	}
	return replace(folder, path, content)
}

// replace closes the file's folder.
func replace(folder *os.Root, path string, content []byte) error {
	defer folder.Close()
	old, err := statWritable(folder, path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	err = swap(folder, path, old, content)
	if errors.Is(err, errNoSwap) {
		return writeInPlace(folder, path, old == nil, content)
	}
	if err != nil {
		return fmt.Errorf("%s was not changed: %w", path, err)
	}
	return nil
}

func openToWrite(folder *os.Root, path string, flags int) (*os.File, error) {
	file, err := folder.OpenFile(filepath.Base(path), os.O_WRONLY|syscall.O_NONBLOCK|flags, 0o666)
	if err != nil {
		return nil, about(path, err)
	}
	if err := checkEntry(folder, file, path); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// statWritable refuses a read-only file, which a rename would replace all the same.
func statWritable(folder *os.Root, path string) (fs.FileInfo, error) {
	file, err := openToWrite(folder, path, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Stat()
}

// swap renames a new file to path. old describes what is there, or is nil.
func swap(folder *os.Root, path string, old fs.FileInfo, content []byte) error {
	mode := fs.FileMode(0o666)
	if old != nil {
		if !old.Mode().IsRegular() || !hasOneName(path, old) {
			return errNoSwap
		}
		mode = 0o600 // until it has the old file's
	}
	name := ".midturn-" + rand.Text() + ".tmp"
	temp, err := folder.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return noSwap(err)
	}
	defer folder.Remove(name) //nolint:errcheck // it is gone once it is renamed
	defer temp.Close()
	if _, err := temp.Write(content); err != nil {
		return err
	}
	if old != nil {
		if err := copyAttributes(temp, path, old); err != nil {
			return noSwap(err)
		}
	}
	// Without the sync, a power cut could keep the rename and lose the content.
	if err := errors.Join(temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return noSwap(folder.Rename(name, filepath.Base(path))) // it fails for a file that is a mount point
}

// noSwap sends a failure on to writing in place, except a full disk, on which that could leave a part.
func noSwap(err error) error {
	if err == nil || errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return err
	}
	return errNoSwap
}

// writeInPlace grows the file first, so that a full disk leaves the old content whole.
func writeInPlace(folder *os.Root, path string, isNew bool, content []byte) error {
	flags := 0
	if isNew {
		flags = os.O_CREATE | os.O_EXCL
	}
	file, err := openToWrite(folder, path, flags)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		return errors.Join(err, file.Close())
	}
	size := info.Size()
	shared := min(size, int64(len(content)))
	if _, err := file.WriteAt(content[shared:], shared); err != nil {
		return errors.Join(err, file.Truncate(size), file.Close())
	}
	if _, err = file.WriteAt(content[:shared], 0); err == nil && shared < size {
		err = file.Truncate(shared)
	}
	return errors.Join(err, file.Close())
}
