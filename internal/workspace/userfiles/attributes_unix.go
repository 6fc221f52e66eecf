//go:build linux || darwin

package userfiles

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

func hasOneName(_ string, info fs.FileInfo) bool {
	return info.Sys().(*syscall.Stat_t).Nlink == 1
}

// copyAttributes gives a file the owner, extended attributes and mode of the one at path.
func copyAttributes(to *os.File, path string, info fs.FileInfo) error {
	owner := info.Sys().(*syscall.Stat_t)
	if err := to.Chown(int(owner.Uid), int(owner.Gid)); err != nil {
		return err
	}
	wanted, wantedErr := extendedAttributes(path)
	inherited, inheritedErr := extendedAttributes(to.Name()) // such as its folder's access list
	err := errors.Join(wantedErr, inheritedErr)
	for name := range inherited {
		if _, ok := wanted[name]; !ok {
			err = errors.Join(err, unix.Removexattr(to.Name(), name))
		}
	}
	for name, value := range wanted {
		if has, ok := inherited[name]; !ok || has != value {
			err = errors.Join(err, unix.Setxattr(to.Name(), name, []byte(value), 0))
		}
	}
	return errors.Join(err, to.Chmod(info.Mode())) // last, since a change of owner clears the setuid bit
}

func extendedAttributes(path string) (map[string]string, error) {
	buffer := make([]byte, 64<<10) // the most that Linux allows
	size, err := unix.Listxattr(path, buffer)
	if errors.Is(err, errors.ErrUnsupported) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	attributes := map[string]string{}
	for name := range strings.FieldsFuncSeq(string(buffer[:size]), func(r rune) bool { return r == 0 }) {
		if size, err = unix.Getxattr(path, name, buffer); err != nil {
			return nil, err
		}
		attributes[name] = string(buffer[:size])
	}
	return attributes, nil
}
