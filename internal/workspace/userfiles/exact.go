package userfiles

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// What has judged a path from [RealPath] must not be led elsewhere by a link that a command makes meanwhile. So these follow none.

func errMoved(path string) error {
	return fmt.Errorf("%s was replaced, or became a link, while the call ran: try again", path)
}

// openFolder opens the folder at a real path, one name at a time. With create it makes those that are missing.
func openFolder(path string, create bool) (*os.Root, error) {
	if filepath.Dir(path) == path {
		return os.OpenRoot(path)
	}
	above, err := openFolder(filepath.Dir(path), create)
	if errors.Is(err, fs.ErrPermission) { // as /home may be. A folder that we cannot list is none in which commands make links
		if folder, err := os.OpenRoot(path); err == nil {
			return folder, nil
		}
	}
	if err != nil {
		return nil, err
	}
	defer above.Close()
	name := filepath.Base(path)
	entry, err := above.Lstat(name)
	if create && errors.Is(err, fs.ErrNotExist) {
		if err = above.Mkdir(name, 0o777); err == nil || errors.Is(err, fs.ErrExist) {
			entry, err = above.Lstat(name)
		}
	}
	switch {
	case err != nil:
		return nil, about(path, err)
	case entry.Mode()&fs.ModeIrregular != 0: // a mount point on Windows, which RealPath leaves as it is
		return os.OpenRoot(path)
	case entry.Mode()&fs.ModeSymlink != 0:
		return nil, errMoved(path)
	}
	folder, err := above.OpenRoot(name)
	if err != nil {
		return nil, about(path, err)
	}
	if opened, err := folder.Stat("."); err != nil || !os.SameFile(entry, opened) {
		return nil, errors.Join(errMoved(path), folder.Close())
	}
	return folder, nil
}

// about gives an error of an [os.Root] the whole path.
func about(path string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return &fs.PathError{Op: "open", Path: path, Err: failure.Err}
	}
	return err
}

// CheckOpened returns an error unless an open file is the one at a real path.
func CheckOpened(file *os.File, path string) error {
	folder, err := openFolder(filepath.Dir(path), false)
	if err != nil {
		return err
	}
	defer folder.Close()
	return checkEntry(folder, file, path)
}

func checkEntry(folder *os.Root, file *os.File, path string) error {
	entry, entryErr := folder.Lstat(filepath.Base(path))
	opened, err := file.Stat()
	if entryErr != nil || err != nil || !os.SameFile(entry, opened) {
		return errMoved(path)
	}
	return nil
}
