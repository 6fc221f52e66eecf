//go:build linux || darwin

package userfiles

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func succeed(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// oldFile enters a new folder that holds the file f.
func oldFile(t *testing.T) {
	t.Chdir(t.TempDir())
	succeed(t, os.WriteFile("f", []byte("old content"), 0o644))
}

func wantContent(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("%s holds %.20q (%v), want %q", path, got, err, want)
	}
}

// asUser gives up root's right to write anywhere, until the test ends.
func asUser(t *testing.T) {
	if os.Geteuid() == 0 {
		succeed(t, syscall.Seteuid(12345))
		t.Cleanup(func() { succeed(t, syscall.Seteuid(0)) })
	}
}

func TestReplaceKeepsModeOwnerAndAttributes(t *testing.T) {
	oldFile(t)
	_ = os.Chown("f", 12345, 54321) // only root may
	succeed(t, os.Chmod("f", 0o751|fs.ModeSetuid))
	hasAttributes := unix.Setxattr("f", "user.tag", []byte("red"), 0) == nil
	var before, after syscall.Stat_t
	succeed(t, syscall.Stat("f", &before), Replace("f", []byte("new")), syscall.Stat("f", &after))
	wantContent(t, "f", "new")
	if after.Ino == before.Ino || after.Mode != before.Mode || after.Uid != before.Uid || after.Gid != before.Gid {
		t.Errorf("before %+v, after %+v", before, after)
	}
	if got, err := extendedAttributes("f"); hasAttributes && got["user.tag"] != "red" {
		t.Errorf("the attributes are %v, %v", got, err)
	}
}

func TestReplaceFollowsLinks(t *testing.T) {
	oldFile(t)
	succeed(t, os.MkdirAll("a/b", 0o755), os.Symlink("a/b", "short"), os.Symlink("../../f", "a/b/link"), os.Symlink("missing", "dangling"))
	succeed(t, Replace("short/link", []byte("one")), Replace("dangling", []byte("two")))
	wantContent(t, "f", "one")
	wantContent(t, "missing", "two")
}

func TestReplaceWritesInPlaceWhereARenameWouldLoseSomething(t *testing.T) {
	for name, prepare := range map[string]func() error{
		"a hard link":        func() error { return os.Link("f", "twin") },
		"a read-only folder": func() error { return os.Chmod(".", 0o555) },
		"another owner":      func() error { return os.Chmod(".", 0o777) },
	} {
		t.Run(name, func(t *testing.T) {
			if name == "another owner" && os.Geteuid() != 0 {
				t.Skip("it takes root to act as two users")
			}
			oldFile(t)
			succeed(t, os.Chmod("f", 0o666), os.Chmod(".", 0o755), prepare())
			t.Cleanup(func() { succeed(t, os.Chmod(".", 0o755)) })
			asUser(t)
			var before, after syscall.Stat_t
			succeed(t, syscall.Stat("f", &before), Replace("f", []byte("new")), syscall.Stat("f", &after))
			wantContent(t, "f", "new")
			if after.Ino != before.Ino {
				t.Error("it is another file")
			}
		})
	}
}

func TestReplaceRefusesAReadOnlyFile(t *testing.T) {
	oldFile(t)
	succeed(t, os.Chmod("f", 0o444), os.Chmod(".", 0o777))
	asUser(t)
	if err := Replace("f", []byte("new")); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("got %v", err)
	}
	wantContent(t, "f", "old content")
}

func TestReplaceThatFindsNoRoomChangesNothing(t *testing.T) {
	const room = 16 << 20 // the limit is the whole process's, so it must leave the test's own log alone
	oldFile(t)
	succeed(t, os.WriteFile("linked", []byte("old"), 0o644), os.Link("linked", "twin"))
	var limit syscall.Rlimit
	succeed(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	succeed(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: room, Max: limit.Max}))
	for _, path := range []string{"f", "linked", "new"} {
		if Replace(path, make([]byte, room+1)) == nil {
			t.Errorf("%s was written", path)
		}
	}
	succeed(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	wantContent(t, "f", "old content")
	wantContent(t, "linked", "old")
	if left, _ := os.ReadDir("."); len(left) != 3 {
		t.Errorf("the folder holds %v", left)
	}
}
