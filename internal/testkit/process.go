package testkit

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// catchIgnoredSignals keeps children from inheriting that a signal is ignored, as SIGHUP is under nohup.
func catchIgnoredSignals() {
	for _, s := range []os.Signal{syscall.SIGHUP, os.Interrupt} {
		if signal.Ignored(s) {
			signal.Notify(make(chan os.Signal, 1), s)
		}
	}
}

// Mark returns a variable for an environment. When the test ends, every process that has
// inherited it is killed, if the system has /proc. A process group would not do: tools start their own.
func Mark(t T) string {
	mark := "TESTKIT_" + rand.Text() + "=1"
	t.Cleanup(func() {
		Eventually(t, "the test's processes to die", func() (none bool) {
			none = true
			folders, _ := filepath.Glob("/proc/[0-9]*")
			for _, folder := range folders {
				environment, _ := os.ReadFile(folder + "/environ") // it may have ended, or be another user's
				if bytes.Contains(environment, []byte(mark)) {
					pid, _ := strconv.Atoi(filepath.Base(folder))
					process, _ := os.FindProcess(pid) // never fails on Unix
					_ = process.Kill()
					none = false
				}
			}
			return none
		})
	})
	return mark
}

// Process is a command that was started.
type Process struct {
	Cmd *exec.Cmd
	// Done is closed when it has ended.
	Done chan struct{}

	t              T
	stdout, stderr string // files
}

// Start starts cmd, and kills it and its descendants when the test ends. Output that cmd
// sends nowhere else is kept.
func Start(t T, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{Cmd: cmd, Done: make(chan struct{}), t: t}
	if cmd.Stdout == nil {
		cmd.Stdout, p.stdout = outputFile(t)
	}
	if cmd.Stderr == nil {
		cmd.Stderr, p.stderr = outputFile(t)
	}
	cmd.Env = append(cmd.Environ(), Mark(t))
	dieWithParent(cmd)
	catchIgnoredSignals()
	Must(t, cmd.Start())
	go func() {
		defer close(p.Done)
		_ = cmd.Wait() // the exit code says it
	}()
	t.Cleanup(p.Kill)
	return p
}

// StartPiped is [Start] with pipes for standard input and output. They fail once it has run for twice [Patience].
func StartPiped(t T, cmd *exec.Cmd) (*Process, io.WriteCloser, *bufio.Reader) {
	t.Helper()
	stdin, input, inErr := os.Pipe()
	output, stdout, outErr := os.Pipe() // cmd.StdoutPipe would lose what is unread when the process ends
	Must(t, errors.Join(inErr, outErr))
	defer stdin.Close()
	defer stdout.Close()
	for _, end := range []*os.File{input, output} {
		Must(t, end.SetDeadline(time.Now().Add(2*Patience)))
		t.Cleanup(func() { _ = end.Close() })
	}
	cmd.Stdin, cmd.Stdout = stdin, stdout
	return Start(t, cmd), input, bufio.NewReaderSize(output, 1<<20)
}

// outputFile makes a file which, unlike a pipe, cannot fill up or be held open by a descendant.
func outputFile(t T) (file *os.File, path string) {
	file, err := os.Create(filepath.Join(TempDir(t), "output"))
	Must(t, err)
	t.Cleanup(func() { _ = file.Close() })
	return file, file.Name()
}

func kept(path string) string {
	data, _ := os.ReadFile(path) // there is none if it went elsewhere
	return string(data)
}

// Stdout returns the standard output so far.
func (p *Process) Stdout() string { return kept(p.stdout) }

// Stderr returns the standard error so far.
func (p *Process) Stderr() string { return kept(p.stderr) }

// Signal sends a signal.
func (p *Process) Signal(s os.Signal) { Must(p.t, p.Cmd.Process.Signal(s)) }

// Kill ends the process as a crash would, which leaves its children running, and waits for it.
func (p *Process) Kill() {
	_ = p.Cmd.Process.Kill() // it may have ended
	Receive(p.t, fmt.Sprintf("%q to die", p.Cmd.Args), p.Done)
}

// Exits waits for this exit code, which is -1 for death by a signal. It returns standard output for 0, and else standard error.
func (p *Process) Exits(code int) string {
	p.t.Helper()
	Receive(p.t, fmt.Sprintf("%q to end", p.Cmd.Args), p.Done)
	if got := p.Cmd.ProcessState.ExitCode(); got != code {
		p.t.Fatalf("%q ended with %d, want %d:\n%s%s", p.Cmd.Args, got, code, p.Stdout(), p.Stderr())
	}
	if code != 0 {
		return p.Stderr()
	}
	return p.Stdout()
}

// Gate makes a named pipe, at which `cat PATH` waits until open is called. It then prints "opened".
func Gate(t T, path string) (open func()) {
	Must(t, exec.Command("mkfifo", path).Run())
	return func() {
		t.Helper()
		Eventually(t, "a command to reach "+path, func() bool {
			pipe, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0) // fails while nobody reads
			if err == nil {
				defer pipe.Close()
				_, err = pipe.WriteString("opened\n")
			}
			return err == nil
		})
	}
}
