package userfiles

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

func hasOneName(path string, _ fs.FileInfo) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var info windows.ByHandleFileInformation
	return windows.GetFileInformationByHandle(windows.Handle(file.Fd()), &info) == nil && info.NumberOfLinks == 1
}

// copyAttributes only checks that a new file has the owner and access list of the
// one at path, as it does where both inherit them from their folder.
func copyAttributes(to *os.File, path string, _ fs.FileInfo) error {
	const parts = windows.OWNER_SECURITY_INFORMATION | windows.DACL_SECURITY_INFORMATION
	wanted, wantedErr := windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, parts)
	has, hasErr := windows.GetNamedSecurityInfo(to.Name(), windows.SE_FILE_OBJECT, parts)
	if err := errors.Join(wantedErr, hasErr); err != nil {
		return err
	}
	if has.String() != wanted.String() {
		return errNoSwap
	}
	return nil
}
