//go:build unix

package userfiles

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAPathThatHasGainedALinkIsRefused(t *testing.T) {
	dir := RealPath(t.TempDir())
	kept := filepath.Join(dir, "kept/file")
	for _, err := range []error{ReplaceExactly(kept, []byte("kept")), os.Symlink("kept", filepath.Join(dir, "folder")), os.Symlink("kept/file", filepath.Join(dir, "file"))} {
		if err != nil {
			t.Fatal(err)
		}
	}
	file, err := os.Open(kept)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for _, name := range []string{"folder/file", "folder/new/file", "file"} {
		path := filepath.Join(dir, name)
		if ReplaceExactly(path, []byte("lost")) == nil || CheckOpened(file, path) == nil {
			t.Errorf("%s was followed", name)
		}
	}
	if text, _ := ReadText(kept); text != "kept" || CheckOpened(file, kept) != nil {
		t.Errorf("the file holds %q, or is not found at its own path", text)
	}
}
