//go:build unix

package shell

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func run(t *testing.T, command string) Result {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	result, err := Shell{Dir: dir}.Run(t.Context(), command, nil)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// gate returns a directory with a pipe named gate, which a command can wait on.
func gate(t *testing.T) (dir string, open func()) {
	t.Helper()
	dir = t.TempDir()
	path := filepath.Join(dir, "gate")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	return dir, func() {
		if err := os.WriteFile(path, []byte("\n"), 0); err != nil {
			t.Error(err)
		}
	}
}

func alive(pid string) bool {
	if runtime.GOOS == "linux" {
		stat, err := os.ReadFile("/proc/" + pid + "/stat")
		return err == nil && !strings.Contains(string(stat), ") Z ") && !strings.Contains(string(stat), ") X ")
	}
	state, err := exec.Command("ps", "-o", "state=", "-p", pid).Output()
	return err == nil && !strings.ContainsAny(string(state), "ZE")
}

func TestOutputAndExitCode(t *testing.T) {
	for command, want := range map[string]Result{
		"echo a; echo b >&2; echo c; exit 3": {Output: "a\nb\nc\n", ExitCode: 3},
		"cat":                                {},
		"kill -TERM $$":                      {ExitCode: 143},
		`printf 'a\xffb\xe4'`:                {Output: "a\uFFFDb\uFFFD"},
	} {
		if got := run(t, command); got != want {
			t.Errorf("%s: got %+v, want %+v", command, got, want)
		}
	}
}

func TestPrefixDirAndEnv(t *testing.T) {
	dir := t.TempDir()
	got, err := Shell{Prefix: "A=1 # comment", Dir: dir, Env: []string{"B=2"}}.Run(t.Context(), `echo "$A $B ${PWD##*/}"`, nil)
	if want := "1 2 " + filepath.Base(dir) + "\n"; err != nil || got.Output != want {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestFailureToStartNamesTheCause(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	for _, c := range []struct {
		shell          Shell
		command, cause string
	}{
		{Shell{Path: missing}, "true", "shellPath"},
		{Shell{Dir: missing}, "true", "working directory"},
		{Shell{}, "echo \x00", "NUL"},
		{Shell{}, ": " + strings.Repeat("x", 8<<20), "too long"},
	} {
		if _, err := c.shell.Run(t.Context(), c.command, nil); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("error %v, want one with %q", err, c.cause)
		}
	}
}

func TestOutputStreamsInWholeCharacters(t *testing.T) {
	dir, open := gate(t)
	var chunks []string
	_, err := Shell{Dir: dir}.Run(t.Context(), `printf 'a\xe4\xb8'; read <gate; printf '\xad'`, func(chunk string) {
		if chunks = append(chunks, chunk); len(chunks) == 1 {
			open()
		}
	})
	if got := strings.Join(chunks, "|"); err != nil || got != "a|中" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestCancelKillsEveryChild(t *testing.T) {
	commands := map[string]string{"children that ignore SIGTERM": `trap '' TERM HUP INT; sleep 60 & a=$!; sleep 60 & echo $$ $a $!; wait`}
	if runtime.GOOS == "linux" {
		commands["a child with its own output"] = `sleep 60 >/dev/null 2>&1 & echo $!; wait`
		commands["a child with its own group that ignores SIGTERM"] = `set -m; (trap '' TERM; echo $BASHPID; exec sleep 9) & wait`
		commands["a child with its own group"] = `set -m; sleep 60 & echo $!; wait`
	}
	for name, command := range commands {
		ctx, cancel := context.WithCancel(t.Context())
		got, err := Shell{}.Run(ctx, command, func(string) { cancel() })
		if err != nil || !got.Cancelled || got.ExitCode != -1 || got.Output == "" {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
		for pid := range strings.FieldsSeq(got.Output) {
			if alive(pid) {
				t.Errorf("%s: process %s lives on", name, pid)
			}
		}
	}
}

func TestCancelledCommandNeverStarts(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if got, err := (Shell{Path: "no such shell"}).Run(ctx, "true", nil); err != nil || !got.Cancelled {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestBackgroundChildNeitherHoldsTheCallNorDies(t *testing.T) {
	dir, open := gate(t)
	got, err := Shell{Dir: dir}.Run(t.Context(), `mkfifo done; (read <gate; seq 100000; echo $? >done) & echo started`, nil)
	if err != nil || got != (Result{Output: "started\n", LeftRunning: true}) {
		t.Errorf("got %+v, %v", got, err)
	}
	open()
	if status, err := os.ReadFile(filepath.Join(dir, "done")); string(status) != "0\n" {
		t.Errorf("the child could not print: %q, %v", status, err)
	}
}

func TestSlowReaderLosesNoOutput(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	fmt.Fprint(writer, "last words")
	if err := reader.SetReadDeadline(time.Unix(1, 0)); err != nil {
		t.Fatal(err)
	}
	var got strings.Builder
	release(reader, &got)
	if got.String() != "last words" {
		t.Errorf("got %q", got.String())
	}
}

func TestOutputThatCannotBeSavedSaysSo(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	got, err := Shell{}.Run(t.Context(), "seq 3000", nil)
	if err != nil || got.FullOutputPath != "" || !strings.HasSuffix(got.Output, "3000\n") || !strings.Contains(got.Output, "could not be saved") {
		t.Errorf("failure %v, path %q, %v", got.SaveErr, got.FullOutputPath, err)
	}
}

func TestMemoryStaysFlat(t *testing.T) {
	const size = 32 << 20
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got := run(t, "head -c "+strconv.Itoa(size)+" /dev/zero | tr '\\0' x")
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > size/8 || len(got.Output) < MaxBytes {
		t.Errorf("allocated %d bytes and kept %d", allocated, len(got.Output))
	}
}

func BenchmarkRun(b *testing.B) {
	for b.Loop() {
		if _, err := (Shell{}).Run(b.Context(), "true", nil); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkCancel reports the time from cancelling a shell with a child until Run returns.
func BenchmarkCancel(b *testing.B) {
	var total time.Duration
	for b.Loop() {
		ctx, cancel := context.WithCancel(b.Context())
		var cancelled time.Time
		_, err := Shell{}.Run(ctx, "sleep 60 & echo; wait", func(string) {
			cancelled = time.Now()
			cancel()
		})
		if err != nil {
			b.Fatal(err)
		}
		total += time.Since(cancelled)
	}
	b.ReportMetric(float64(total)/float64(b.N), "ns/op")
}

func TestCancelledCommandCleansUp(t *testing.T) {
	// The cleaning takes a process of its own, which starts after the signal.
	const worker = `bash -c 'trap "rm lock; exit" TERM; touch lock; echo; while :; do read -t 0.01 <>gate; done'`
	commands := map[string]string{"the shell": worker, "a child that outlives the shell": worker + " & wait"}
	if runtime.GOOS == "linux" {
		commands["a child with its own group that ignores SIGTERM"] = `set -m; (trap '' TERM; echo $BASHPID; exec sleep 9) & wait`
		commands["a child with its own group"] = "set -m; " + worker + " & wait"
	}
	for name, command := range commands {
		dir, _ := gate(t)
		ctx, cancel := context.WithCancel(t.Context())
		got, err := Shell{Dir: dir}.Run(ctx, command, func(string) { cancel() })
		if _, statErr := os.Stat(filepath.Join(dir, "lock")); err != nil || !got.Cancelled || statErr == nil {
			t.Errorf("%s left its lock: %+v, %v", name, got, err)
		}
	}
}

func TestGitOpensNoEditorForARebase(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("it needs git")
	}
	for name, value := range map[string]string{
		"GIT_CONFIG_GLOBAL": os.DevNull, "GIT_SEQUENCE_EDITOR": "echo waits",
		"GIT_CONFIG_PARAMETERS": "'user.name=Kim'",
	} {
		t.Setenv(name, value)
	}
	got := run(t, `git init -q && git config user.email k@example.com && git config sequence.editor 'echo waits' &&
		git commit -q --allow-empty -m one && git rebase -q -i --root &&
		git -c sequence.editor='echo its own' rebase -q -i --root && git log --format=%an`)
	if got.ExitCode != 0 || strings.Contains(got.Output, "waits") || !strings.Contains(got.Output, "its own") || !strings.Contains(got.Output, "Kim") {
		t.Errorf("got %+v", got)
	}
}
