//go:build unix

package prompts

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestPipeDoesNotHangStartUp(t *testing.T) {
	root := layout(t, map[string]string{})
	for _, name := range []string{"AGENTS.md", ".midturn"} {
		if err := syscall.Mkfifo(filepath.Join(root, "work/repo/sub", name), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if _, warnings := loadFrom(root); len(warnings) != 1 || !strings.Contains(warnings[0], "not a regular file") {
		t.Errorf("warnings: %q", warnings)
	}
}
