package journal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func readAll(t rapid.TB, j Journal) []string {
	t.Helper()
	records := []string{}
	for record, err := range j.Read(context.Background(), ReadRequest{}) {
		if err != nil {
			t.Fatal(err)
		}
		records = append(records, string(record))
	}
	return records
}

func add(j Journal, at int, sync bool, records ...string) error {
	req := AppendRequest{At: at, Sync: sync}
	for _, record := range records {
		req.Records = append(req.Records, []byte(record))
	}
	return j.Append(context.Background(), req)
}

func mustOpen(t *testing.T, path string) *File {
	t.Helper()
	f, err := OpenFile(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func TestBothJournalsAppendAtTheExpectedPosition(t *testing.T) {
	long := `"` + strings.Repeat("x", 1<<20) + `"`
	for _, j := range []Journal{&Memory{}, mustOpen(t, filepath.Join(t.TempDir(), "new", "s.jsonl"))} {
		if err := errors.Join(add(j, 0, false, "1", long), add(j, 2, true), add(j, 2, true, "3")); err != nil {
			t.Fatal(err)
		}
		if err := add(j, 2, true, "stale"); !errors.Is(err, ErrStale) {
			t.Errorf("%T: error = %v, want ErrStale", j, err)
		}
		if got := readAll(t, j); !slices.Equal(got, []string{"1", long, "3"}) {
			t.Errorf("%T: read %.20q", j, got)
		}
	}
}

func TestOnlyATornLastLineIsCutAway(t *testing.T) {
	for content, want := range map[string]string{
		"{}\n{\"a\":":           "{}\n",
		"{}\n{\"a\x00\x00":      "{}\n",
		"{}\n\x00\x00\x00":      "{}\n",
		"{}\n\x00\x00{\"a\":":   "{}\n",
		"{}\n\x00{}":            "{}\n\x00{}\n",
		"{}\n{\"a\":1}":         "{}\n{\"a\":1}\n",
		"{}\r\n\r\n{}\r\n":      "{}\r\n\r\n{}\r\n",
		"{\"a\":\n{}\n":         "{\"a\":\n{}\n",
		"{}\r{}\r":              "{}\r{}\r\n",
		"{}\n{\"a\":1}{":        "{}\n{\"a\":1}{\n",
		"{someone's notes}":     "{someone's notes}\n",
		"{}\n{\"a\":\"\xe6\x94": "{}\n",
		"someone's own notes":   "someone's own notes\n",
	} {
		path := filepath.Join(t.TempDir(), "s.jsonl")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		f := mustOpen(t, path)
		count := len(readAll(t, f))
		if before, _ := os.ReadFile(path); string(before) != content {
			t.Errorf("opening changed %q to %q", content, before)
		}
		err := add(f, count, true, "{}")
		if after, _ := os.ReadFile(path); err != nil || string(after) != want+"{}\n" {
			t.Errorf("%q became %q, error %v", content, after, err)
		}
	}
}

func TestNULPaddingIsNoPartOfARecord(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s.jsonl")
	if err := os.WriteFile(path, []byte("{}\x00\n\x00\x00{}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := readAll(t, mustOpen(t, path)); !slices.Equal(got, []string{"{}", "{}"}) {
		t.Errorf("read %q", got)
	}
}

func TestOneWriterAtATime(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s.jsonl")
	first := mustOpen(t, path)
	if _, err := OpenFile(path); !errors.Is(err, ErrLocked) {
		t.Errorf("error = %v, want ErrLocked", err)
	}
	if err := first.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(path); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("an unused file was left behind: %v", err)
	}
	if err := add(first, 0, true, "{}"); !errors.Is(err, os.ErrClosed) {
		t.Errorf("error = %v, want ErrClosed", err)
	}
	mustOpen(t, path)
}

func TestAFileThatAnotherProgramChangedIsNotWritten(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not let an open file be replaced")
	}
	for name, meddle := range map[string]func(path string) error{
		"appended to": func(path string) error { return os.WriteFile(path, []byte("{}\n{}\n"), 0o600) },
		"removed":     os.Remove,
	} {
		f := mustOpen(t, filepath.Join(t.TempDir(), "s.jsonl"))
		if err := errors.Join(add(f, 0, true, "{}"), meddle(f.Path())); err != nil {
			t.Fatal(err)
		}
		if err := add(f, 1, true, "{}"); !errors.Is(err, ErrStale) {
			t.Errorf("%s: error = %v, want ErrStale", name, err)
		}
	}
}

func TestAFileThatCannotBeMadeYetIsMadeLater(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "folder")
	if err := os.Symlink("missing", folder); err != nil { // unlike a mode, this stops root too
		t.Skip(err)
	}
	f := mustOpen(t, filepath.Join(folder, "s.jsonl"))
	if err := add(f, 0, true, "1"); err == nil {
		t.Fatal("the append succeeded")
	}
	if err := errors.Join(os.Remove(folder), add(f, 0, true, "2")); err != nil {
		t.Fatal(err)
	}
	if got := readAll(t, f); !slices.Equal(got, []string{"2"}) {
		t.Errorf("read %q", got)
	}
}

// forgetful is a file whose writes stay in a cache until they are synced. As on
// Linux, a sync that fails drops what it was to write, and the next succeeds.
type forgetful struct {
	cache, platter []byte
	dirty          map[int]bool
	fault          string // the call that fails
}

var errFault = errors.New("input/output error")

func (d *forgetful) ReadAt(p []byte, off int64) (int, error) {
	if n := copy(p, d.cache[off:]); n < len(p) {
		return n, io.EOF
	}
	return len(p), nil
}

func (d *forgetful) WriteAt(p []byte, off int64) (n int, err error) {
	if strings.Contains(d.fault, "write") {
		p, err = p[:len(p)/2], errFault
	}
	d.cache = resize(d.cache, max(len(d.cache), int(off)+len(p)))
	for i := range copy(d.cache[off:], p) {
		d.dirty[int(off)+i] = true
	}
	return len(p), err
}

func (d *forgetful) Truncate(size int64) error {
	if strings.Contains(d.fault, "truncate") {
		return errFault
	}
	d.cache = resize(d.cache, int(size))
	return nil
}

func (d *forgetful) Sync() error {
	defer clear(d.dirty)
	if d.fault == "sync" {
		return errFault
	}
	d.platter = resize(d.platter, len(d.cache))
	for i := range d.dirty {
		if i < len(d.cache) {
			d.platter[i] = d.cache[i]
		}
	}
	return nil
}

func (d *forgetful) Size() (int64, error)    { return int64(len(d.cache)), nil }
func (d *forgetful) Number() (uint64, error) { return 1, nil }
func (d *forgetful) Close() error            { return nil }

func resize(b []byte, size int) []byte {
	return append(b[:min(size, len(b))], make([]byte, max(size-len(b), 0))...)
}

func TestWhatWasSyncedSurvivesFailingWritesAndAPowerCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		open := func(d *forgetful) *File {
			f, err := openFile("", func(string) (disk, error) { return d, nil })
			if err != nil {
				t.Fatal(err)
			}
			return f
		}
		d := &forgetful{dirty: map[int]bool{}}
		f, written, synced := open(d), []string{}, 0
		for step := range rapid.IntRange(1, 20).Draw(t, "steps") {
			d.fault = rapid.SampledFrom([]string{"", "", "", "write", "write and truncate", "sync"}).Draw(t, "fault")
			records, sync := []string{fmt.Sprintf(`{"a":%d}`, step), fmt.Sprintf(`{"bb":%d}`, step)}, rapid.Bool().Draw(t, "sync")
			if err := add(f, len(written), sync, records...); err == nil {
				written = append(written, records...)
				if sync {
					synced = len(written)
				}
			} else if d.fault == "" {
				t.Fatalf("the disk works again, and the append fails: %v", err)
			}
			if got := readAll(t, f); !slices.Equal(got, written) {
				t.Fatalf("read %q, want %q", got, written)
			}
			if got := readAll(t, open(&forgetful{cache: d.platter})); !slices.Equal(got, written[:synced]) {
				t.Fatalf("after a power cut: %q, want %q", got, written[:synced])
			}
		}
	})
}
