//go:build unix

package shell

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/testkit"
)

// leavers print the id of a process that outlasts their shell.
func leavers() []string {
	commands := []string{
		`sleep 600 & echo $!`,
		`nohup sleep 600 >/dev/null 2>&1 & echo $!; disown`,
		`trap '' TERM; sleep 600 >/dev/null 2>&1 & echo $!`,
	}
	if runtime.GOOS == "linux" {
		commands = append(commands, `set -m; sleep 600 >/dev/null 2>&1 & echo $!`)
	}
	return commands
}

func TestWhatACommandLeavesGoesWithItsOwner(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	owner, other := NewOwner(), NewOwner()
	defer other.Close()
	leave := func(o *Owner, command string) string {
		got, err := Shell{Owner: o}.Run(t.Context(), command, nil)
		if err != nil || !got.LeftRunning {
			t.Fatalf("%s: got %+v, %v", command, got, err)
		}
		return strings.TrimSpace(got.Output)
	}
	var pids []string
	for _, command := range leavers() {
		pids = append(pids, leave(owner, command))
	}
	othersPid := leave(other, leavers()[0])
	_, err := Shell{Owner: owner}.Run(t.Context(), "seq 3000", nil)
	testkit.Must(t, err)
	othersOutput, err := Shell{Owner: other}.Run(t.Context(), "seq 3000", nil)
	testkit.Must(t, err)
	if got := owner.Leftovers(); !slices.Equal(got, leavers()) {
		t.Errorf("the leftovers are %q", got)
	}

	owner.Close()
	if i := slices.IndexFunc(pids, alive); i >= 0 {
		t.Errorf("%s outlives its owner", leavers()[i])
	}
	if files, _ := filepath.Glob(savedPath("*")); !alive(othersPid) || !slices.Equal(files, []string{othersOutput.FullOutputPath}) {
		t.Errorf("of the other owner's, the process lives: %t, and the files are %q", alive(othersPid), files)
	}
}

func TestALeftoverThatEndsIsForgotten(t *testing.T) {
	dir, open := gate(t)
	owner := NewOwner()
	defer owner.Close()
	_, err := Shell{Dir: dir, Owner: owner}.Run(t.Context(), "read <gate &", nil)
	testkit.Must(t, err)
	open()
	testkit.Eventually(t, "the leftover to go", func() bool { return len(owner.Leftovers()) == 0 })
}

func TestACommandThatAwaitsItsChildrenEndsWithThem(t *testing.T) {
	dir, open := gate(t)
	sh := Shell{Dir: dir, AwaitsChildren: true}
	const child = `(while kill -0 $$ 2>/dev/null; do :; done; echo $BASHPID; read <gate; echo late) &`
	opened := false
	got, err := sh.Run(t.Context(), child, func(string) {
		if !opened {
			opened = true
			open()
		}
	})
	if err != nil || got.LeftRunning || !strings.HasSuffix(got.Output, "late\n") {
		t.Errorf("got %+v, %v", got, err)
	}

	ctx, cancel := context.WithCancel(t.Context())
	got, err = sh.Run(ctx, child, func(string) { cancel() })
	if err != nil || !got.Cancelled || got.LeftRunning || alive(strings.TrimSpace(got.Output)) {
		t.Errorf("after a cancel: got %+v, %v", got, err)
	}
}

func TestADaemonIsSparedAndToldOf(t *testing.T) {
	if _, err := exec.LookPath("setsid"); err != nil {
		t.Skip("it needs setsid")
	}
	owner := NewOwner()
	ctx, cancel := context.WithCancel(t.Context())
	sh := Shell{Owner: owner, Env: append(os.Environ(), testkit.Mark(t))}
	got, err := sh.Run(ctx, `setsid bash -c 'echo $$; exec sleep 600' & wait`, func(string) { cancel() })
	owner.Close()
	if err != nil || !got.LeftRunning || !alive(strings.TrimSpace(got.Output)) {
		t.Errorf("got %+v, %v", got, err)
	}
}

// doomedVariable makes the test binary the process that TestNothingOutlivesOurProcess kills.
const doomedVariable = "SHELL_TEST_DOOMED"

func beDoomed(t *testing.T) {
	show := func(chunk string) { fmt.Print(chunk) }
	for i, command := range leavers() {
		if i == 1 { // its successor must be told of the first
			testkit.Must(t, watchdog.cmd.Process.Kill())
			_, _ = watchdog.cmd.Process.Wait()
		}
		_, err := Shell{}.Run(t.Context(), command, show)
		testkit.Must(t, err)
	}
	_, err := saveText()
	testkit.Must(t, err)
	asking := exec.Command("sh", "-c", "echo $$; exec sleep 600")
	printed, err := asking.StdoutPipe()
	testkit.Must(t, err)
	go RunAtTerminal(asking) //nolint:errcheck // it never returns
	pid, err := bufio.NewReader(printed).ReadString('\n')
	testkit.Must(t, err)
	testkit.Eventually(t, "the watchdog to be told", func() bool {
		watchdog.Lock()
		defer watchdog.Unlock()
		leader, _ := strconv.Atoi(strings.TrimSpace(pid))
		return watchdog.leaders[leader]
	})
	show(pid)
	_, err = Shell{}.Run(t.Context(), `trap 'echo >"$TMPDIR/cleaned"; exit' TERM; sleep 600 & echo $$; wait`, show)
	testkit.Must(t, err)
}

func TestNothingOutlivesOurProcess(t *testing.T) {
	if os.Getenv(doomedVariable) != "" {
		beDoomed(t)
		return
	}
	tmp := t.TempDir()
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), doomedVariable+"=1", "TMPDIR="+tmp)
	process, _, out := testkit.StartPiped(t, cmd)
	var pids []string
	for lines := bufio.NewScanner(out); len(pids) < len(leavers())+2 && lines.Scan(); {
		pids = append(pids, lines.Text())
	}
	if len(pids) < len(leavers())+2 || !alive(pids[0]) {
		t.Fatalf("it printed %q", pids)
	}

	process.Kill()
	testkit.Eventually(t, "the commands to end", func() bool { return !slices.ContainsFunc(pids, alive) })
	if files, _ := filepath.Glob(filepath.Join(tmp, "*")); !slices.Equal(files, []string{filepath.Join(tmp, "cleaned")}) {
		t.Errorf("the files are %q, want only the sign of a clean-up", files)
	}
}
