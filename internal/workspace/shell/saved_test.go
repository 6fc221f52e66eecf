//go:build unix

package shell

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/midturn/midturn/internal/testkit"
)

// plant makes a file that takes no room on disk, and was last written at this second.
func plant(t *testing.T, name string, size, second int64) (path string) {
	path = testkit.WriteFile(t, filepath.Join(os.TempDir(), name), "")
	testkit.Must(t, os.Truncate(path, size))
	testkit.Must(t, os.Chtimes(path, time.Time{}, time.Unix(second, 0)))
	return path
}

func saveText() (path string, err error) {
	out := shown(Shell{MaxBytes: 100}, strings.Repeat("text", 100), 1000)
	return out.FullOutputPath, out.SaveErr
}

func TestTheOldestSavedOutputsMakeRoom(t *testing.T) {
	savers := map[string]func() (string, error){
		"a text": func() (string, error) { return saveText() },
		"a command": func() (string, error) {
			result, err := Shell{}.Run(t.Context(), "seq 3000", nil)
			return result.FullOutputPath, err
		},
	}
	for name, save := range savers {
		for files, size := range map[int64]int64{maxSavedTotal / maxSaved: maxSaved, maxSavedFiles: 1} {
			t.Run(fmt.Sprint(name, " after ", files), func(t *testing.T) {
				t.Setenv("TMPDIR", t.TempDir())
				var want []string
				for i := range files { // which is just within the bound
					want = append(want, plant(t, fmt.Sprint(savedPrefix, files-i, ".log"), size, i+2))
				}
				path, err := save()
				testkit.Must(t, err)
				want[0] = path
				got, _ := filepath.Glob(filepath.Join(os.TempDir(), "*"))
				if slices.Sort(want); !slices.Equal(got, want) {
					t.Errorf("%d files are left, want the new one and all %d but the oldest", len(got), files)
				}
			})
		}
	}
}

func TestOtherFilesAreNeitherCountedNorRemoved(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	paths := []string{
		plant(t, savedPrefix+"1.log", 1, 1),
		plant(t, fmt.Sprintf("midturn-output-%d-1.log", os.Getuid()+1), maxSavedTotal, 2),
		plant(t, savedPrefix+"1.log.gz", maxSavedTotal, 2),
	}
	_, err := saveText()
	testkit.Must(t, err)
	for _, path := range paths {
		_, err := os.Stat(path)
		testkit.Must(t, err)
	}
}

func TestACommandNeverNamesAFileThatMadeRoom(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	lines := 0
	got, err := Shell{}.Run(t.Context(), "seq 3000", func(chunk string) {
		if lines += strings.Count(chunk, "\n"); lines == 3000 {
			plant(t, savedPrefix+"newer.log", maxSavedTotal, time.Now().Unix()+60)
			_, err := saveText()
			testkit.Must(t, err)
		}
	})
	if err != nil || got.FullOutputPath != "" || !strings.Contains(got.Output, errMadeRoom.Error()) {
		t.Errorf("failure %v, path %q, %v", got.SaveErr, got.FullOutputPath, err)
	}
}
