package testkit

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

const command = "github.com/midturn/midturn/cmd/midturn"

// Build builds midturn with these flags of `go build`, and returns its path.
func Build(t T, flags ...string) string {
	path := filepath.Join(TempDir(t), "midturn")
	out, err := exec.Command("go", slices.Concat([]string{"build", "-o", path}, flags, []string{command})...).CombinedOutput()
	if err != nil {
		t.Fatalf("building midturn: %v\n%s", err, out)
	}
	return path
}

var binary func() string

// Main is the TestMain of a package that calls [Binary].
func Main(m *testing.M) {
	err := Run(func(t T) {
		info, _ := debug.ReadBuildInfo()
		race := info != nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
		path := Build(t, fmt.Sprint("-race=", race))
		folders, err := exec.Command("go", "list", "-deps", "-f", "{{if and .Module .Module.Main}}{{.Dir}}{{end}}", command).Output()
		Must(t, err)
		binary = sync.OnceValue(func() string {
			// A change to the source must outdate cached results, and the cache notes only what is read during m.Run.
			for folder := range strings.Lines(string(folders)) {
				_, _ = os.ReadDir(strings.TrimSpace(folder))
			}
			return path
		})
		m.Run()
	})
	if err != nil {
		panic(err)
	}
}

// Binary returns the path of midturn, which has the race detector if the test has.
func Binary() string { return binary() }

// Env returns an environment with nothing of the real user's but PATH. Agents find only those that share it.
func Env(t T, home string) []string {
	return []string{
		"HOME=" + home, "TMPDIR=" + home, "PATH=" + os.Getenv("PATH"), "TERM=xterm-256color",
		"MIDTURN_SOCKET_DIR=" + TempDir(t), "GORACE=halt_on_error=1 atexit_sleep_ms=0",
	}
}
