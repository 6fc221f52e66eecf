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

// Whatever lies beside a file, it has its own records, and no checkpoint but the one that was stored.
func FuzzCheckpoint(f *testing.F) {
	const text = "{\"id\":\"one\"}\n{\"id\":\"two\"}\n{\"id\":\"three\"}\n"
	state := []byte("state")
	open := func(t testing.TB, checkpoint []byte) *File {
		path := filepath.Join(t.TempDir(), "s.jsonl")
		testkit.WriteFile(t, path, text)
		testkit.Must(t, os.WriteFile(path+shelf.Extension, checkpoint, 0o600))
		file, err := OpenFile(path)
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
