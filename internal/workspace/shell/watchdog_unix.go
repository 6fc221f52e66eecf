//go:build unix

package shell

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// watchdogScript keeps a variable for each leader that it is told of. Its input ends when our process
// does, in whatever way. It then ends those leaders' processes as stopGroup would, and removes the files
// whose paths begin with $saved. Where there is no /proc, it finds only each leader's own group.
const watchdogScript = `
trap '' HUP INT TERM
while read -r change leader; do
	if [ "$change" = + ]; then eval "leader_$leader=1"; else unset "leader_$leader"; fi
done
rm -rf -- "${saved:?}"*
unset saved
leaders=" "
for variable in $(set); do
	case $variable in leader_*) variable=${variable%%=*}; leaders="$leaders${variable#leader_} ";; esac
done
signal() {
	signal=$1 groups=$leaders alone=$leaders found=
	for stat in /proc/[0-9]*/stat; do
		read -r fields <"$stat" || continue
		set -- ${fields##*) }
		pid=${fields%% *}
		case $leaders in *" $2 "*) [ "$4" = "$pid" ] || alone="$alone$pid ";; esac
		case $leaders in *" $4 "*) ;; *) continue;; esac
		case $groups in *" $3 "*) ;; *) groups="$groups$3 ";; esac
	done
	for group in $groups; do kill -s "$signal" -- "-$group" && found=1; done
	for pid in $alone; do kill -s "$signal" "$pid" && found=1; done
	[ "$found" ]
}
[ "$leaders" != " " ] && signal TERM && sleep 1 && signal KILL && signal KILL`

// watchdog is a small shell that outlives our process to clean up after it. No code of ours runs
// after kill -9, and a program that embeds midturn cannot be started again for the purpose.
var watchdog = struct {
	sync.Mutex
	leaders map[int]bool
	cmd     *exec.Cmd
	input   *os.File // nil until it is first needed
}{leaders: map[int]bool{}}

// guard sees to it that a leader's processes end with ours.
func guard(leader int) error {
	watchdog.Lock()
	defer watchdog.Unlock()
	watchdog.leaders[leader] = true
	return tellWatchdog(fmt.Sprintln("+", leader))
}

// unguard must follow the end of a leader's processes, since another may get its id.
func unguard(leader int) {
	watchdog.Lock()
	defer watchdog.Unlock()
	delete(watchdog.leaders, leader)
	_ = tellWatchdog(fmt.Sprintln("-", leader)) // with no watchdog, nobody knows the id
}

// startWatchdog does nothing if there is one.
func startWatchdog() error {
	watchdog.Lock()
	defer watchdog.Unlock()
	if watchdog.input != nil {
		return nil
	}
	return replaceWatchdog()
}

// tellWatchdog replaces one that has been killed or stopped. It needs the lock.
func tellWatchdog(line string) error {
	if writeToWatchdog(line) == nil {
		return nil
	}
	return replaceWatchdog()
}

func writeToWatchdog(line string) error {
	_ = watchdog.input.SetWriteDeadline(time.Now().Add(time.Second)) // the write then fails too
	_, err := watchdog.input.WriteString(line)
	return err
}

func replaceWatchdog() error {
	if watchdog.input != nil {
		_ = watchdog.cmd.Process.Kill() // first, or it would take the end of its input for ours
		_ = watchdog.cmd.Wait()
		watchdog.input.Close()
		watchdog.input = nil
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	defer reader.Close()
	cmd := exec.Command("/bin/sh", "-c", watchdogScript, "watchdog") // without our name, which pkill -f would match
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH"), "saved=" + savedPath(processPrefix)}
	cmd.Stdin = reader
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		writer.Close()
		if errors.Is(err, fs.ErrNotExist) { // a container with no shell, whose processes end with it
			return nil
		}
		return fmt.Errorf("cannot start the process that ends commands if midturn is killed: %w", err)
	}
	watchdog.cmd = cmd
	watchdog.input = writer
	for leader := range watchdog.leaders {
		if err := writeToWatchdog(fmt.Sprintln("+", leader)); err != nil {
			return err
		}
	}
	return nil
}
