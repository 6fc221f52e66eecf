package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Git runs git in dir, with none of the machine's settings, and returns what it prints.
func Git(t T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("git %s: %v: %s", strings.Join(args, " "), err, out)
	}
	return strings.TrimSpace(string(out))
}

// Repository makes one of dir, with these files in its first commit, and returns dir.
func Repository(t T, dir string, files map[string]string) string {
	t.Helper()
	for name, text := range files {
		WriteFile(t, filepath.Join(dir, name), text)
	}
	Git(t, dir, "init")
	Git(t, dir, "config", "user.name", "Test")
	Git(t, dir, "config", "user.email", "test@example.com")
	Git(t, dir, "add", ".")
	Git(t, dir, "commit", "--allow-empty", "-m", "first")
	return dir
}
