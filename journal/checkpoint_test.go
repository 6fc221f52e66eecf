package journal

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/base/shelf"
	"github.com/midturn/midturn/internal/testkit"
)

func all(t testing.TB, records func(func([]byte, error) bool)) (list []string) {
	for record, err := range records {
		testkit.Must(t, err)
		list = append(list, string(record))
	}
	return list
}

func TestAFileCanBeReadFromAnyRecord(t *testing.T) {
	long := strings.Repeat("x", 32<<10-1)
	for _, text := range []string{"", "1", "\n\n", "1\r\n\n3\n4", long + "\n" + long + "\n2\n" + long + long + "\n{\"torn"} {
		path := filepath.Join(t.TempDir(), "s.jsonl")
		testkit.WriteFile(t, path, text)
		f, err := OpenFile(path)
		testkit.Must(t, err)
		whole := all(t, f.Read(t.Context(), ReadRequest{}))
		for skipped := range len(whole) + 1 {
			if got := all(t, shelf.Of(f).ReadAfter(t.Context(), skipped)); !slices.Equal(got, whole[skipped:]) {
				t.Errorf("after %d records of %.20q: %.20q", skipped, text, got)
			}
		}
		testkit.Must(t, f.Close())
	}
}

// numbered passes for the same file in each try, and in each process.
type numbered struct{ disk }

func (numbered) Number() (uint64, error) { return 1, nil }

// Whatever lies beside a file, it has its own records, and no checkpoint but the one that was stored.
func FuzzCheckpoint(f *testing.F) {
	text := strings.Repeat(" ", keyBytes) + "{\"id\":\"one\"}\n{\"id\":\"two\"}\n{\"id\":\"three\"}\n"
	state := []byte("state")
	open := func(t testing.TB, checkpoint []byte) *File {
		path := filepath.Join(t.TempDir(), "s.jsonl")
		testkit.WriteFile(t, path, text)
		testkit.Must(t, os.WriteFile(path+shelf.Extension, checkpoint, 0o600))
		file, err := openFile(path, func(path string) (disk, error) {
			d, err := openLocked(path)
			return numbered{d}, err
		})
		testkit.Must(t, err)
		t.Cleanup(func() { testkit.Must(t, file.Close()) })
		return file
	}
	first := open(f, nil)
	testkit.Must(f, shelf.Of(first).Replace(f.Context(), shelf.Checkpoint{Records: 2, State: state, IDs: []byte("ids")}))
	f.Add([]byte(testkit.ReadFile(f, first.checkpointPath())))
	f.Fuzz(func(t *testing.T, checkpoint []byte) {
		file := open(t, checkpoint)
		if got := shelf.Of(file).ReadState(t.Context()); got != nil && (!bytes.Equal(got, state) || file.covered != first.covered) {
			t.Errorf("it has the state %q, for %+v", got, file.covered)
		}
		testkit.Must(t, file.Append(t.Context(), AppendRequest{At: 3, Records: [][]byte{[]byte("4")}}))
		if got := testkit.ReadFile(t, file.Path()); got != text+"4\n" {
			t.Errorf("the file has %q", got)
		}
	})
}

// The first line holds nothing that a command could not guess, so a key of that alone would be no secret.
func TestACheckpointThatCoversTooLittleToHaveASecretKeyIsPassedOver(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s.jsonl")
	const header = `{"type":"session","version":3,"id":"known"}` + "\n"
	testkit.WriteFile(t, path, header+strings.Repeat("{}\n", keyBytes))
	f, err := OpenFile(path)
	testkit.Must(t, err)
	c, err := coverage{}.extend(f.disk, f.end, 1)
	testkit.Must(t, err)
	seal, err := c.seal(f.disk)
	testkit.Must(t, err)
	c.Sealed = int64(len("forged") + seal.Overhead())
	testkit.Must(t, os.WriteFile(f.checkpointPath(), seal.Seal(c.bytes(), nil, []byte("forged"), c.bytes()), 0o600))
	testkit.Must(t, f.Close())

	f, err = OpenFile(path)
	testkit.Must(t, err)
	defer f.Close()
	if state := shelf.Of(f).ReadState(t.Context()); state != nil {
		t.Errorf("it has the state %q", state)
	}
}
