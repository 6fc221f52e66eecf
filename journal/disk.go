package journal

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/midturn/midturn/internal/base/durable"
)

// disk is the part of a locked file that a File uses.
type disk interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	// Number is the one by which the file system knows the file. A copy has another.
	Number() (uint64, error)
	Truncate(size int64) error
	Sync() error
}

var errCannotCreate = errors.New("cannot create the session file")

type lockedFile struct {
	*os.File
	named bool // its name is known to be on the disk
}

func openLocked(path string) (disk, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		if file, err = create(path); err != nil {
			err = fmt.Errorf("%w: %w", errCannotCreate, err)
		}
	}
	if err != nil {
		return nil, err
	}
	if err := lock(file); err != nil {
		_ = file.Close()
		if errors.Is(err, ErrLocked) {
			return nil, fmt.Errorf("%s: %w: quit that one, or use another session", path, err)
		}
		return nil, &fs.PathError{Op: "lock", Path: path, Err: err}
	}
	f := &lockedFile{File: file}
	if _, err := f.Size(); errors.Is(err, errMoved) { // its last holder removed it before we had the lock
		_ = file.Close()
		return openLocked(path)
	}
	return f, nil
}

// create makes a file that only its owner can read: a conversation holds secrets.
func create(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
}

var errMoved = fmt.Errorf("%w: the file was removed or replaced while it was open", ErrStale)

// Size also checks that the path still leads to this file, since what is
// appended to a removed one is lost.
func (f *lockedFile) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	if isUnlinked(info) {
		return 0, fmt.Errorf("%s: %w", f.Name(), errMoved)
	}
	return info.Size(), nil
}

func (f *lockedFile) Sync() error {
	if err := f.File.Sync(); err != nil {
		return err
	}
	if !f.named {
		f.named = true
		folder := filepath.Dir(f.Name())
		durable.SyncFolder(folder)
		durable.SyncFolder(filepath.Dir(folder)) // the folder may be new too
	}
	return nil
}

func (f *lockedFile) Close() error {
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() && info.Size() == 0 && !isUnlinked(info) {
		return discard(f.File)
	}
	return release(f.File)
}
