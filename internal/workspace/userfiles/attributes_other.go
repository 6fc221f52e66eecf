//go:build !linux && !darwin && !windows

package userfiles

import (
	"io/fs"
	"os"
)

// We do not know how this system keeps a file's attributes, so files are written in place.

func hasOneName(string, fs.FileInfo) bool { return false }

func copyAttributes(*os.File, string, fs.FileInfo) error { return errNoSwap }
