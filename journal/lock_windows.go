package journal

import (
	"errors"
	"io/fs"
	"math"
	"os"

	"golang.org/x/sys/windows"
)

// lock takes one byte far past the end, since Windows keeps readers out of a locked range.
func lock(file *os.File) error {
	const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	err := windows.LockFileEx(windows.Handle(file.Fd()), flags, 0, 1, 0, &windows.Overlapped{OffsetHigh: math.MaxInt32})
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return ErrLocked
	}
	return err
}

func release(file *os.File) error { return file.Close() }

// discard closes first: Windows does not remove a file that anyone has open.
func discard(file *os.File) error {
	err := file.Close()
	_ = os.Remove(file.Name()) // an empty file left behind does no harm
	return err
}

func isUnlinked(fs.FileInfo) bool { return false }

func (f *lockedFile) Number() (uint64, error) {
	var info windows.ByHandleFileInformation
	err := windows.GetFileInformationByHandle(windows.Handle(f.Fd()), &info)
	return uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow), err
}
