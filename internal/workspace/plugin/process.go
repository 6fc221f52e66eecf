// Package plugin holds what executable extensions and MCP servers have in common:
// they are other people's programs, so their processes must be ended, and their
// tools, results and words made fit for a model and a terminal.
package plugin

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/internal/workspace/shell"
)

// Grace is how long a process has to exit, at each step of ending it.
const Grace = 500 * time.Millisecond

// longestQuote bounds, in characters, what is repeated of a plugin's words.
const longestQuote = 400

// Process is a program that we talk to on its standard input and output. When
// it exits, whatever it started is killed.
type Process struct {
	// Stdin never blocks, and is closed to ask the process to exit. Stdout is closed by its reader.
	Stdin  io.WriteCloser
	Stdout io.ReadCloser

	cmd    *exec.Cmd
	input  *outbox
	stderr shell.Tail
	exited chan struct{}
}

// Start starts cmd away from the terminal, and keeps the end of its standard error.
func Start(cmd *exec.Cmd) (*Process, error) {
	// Not cmd.StdoutPipe, which Wait closes with the last records still in it.
	stdout, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	p := &Process{Stdout: stdout, cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = writer, &p.stderr, Grace/5
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = shell.StartGroup(cmd)
	}
	if err != nil {
		return nil, errors.Join(err, stdout.Close())
	}
	p.input = &outbox{wake: make(chan struct{}, 1), broken: func() { p.Stop(Grace) }}
	p.Stdin = p.input
	go p.input.writeTo(stdin)
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // ProcessState says how it ended
		p.Stdin.Close()
		shell.KillGroup(cmd)
		time.AfterFunc(Grace, func() { stdout.Close() }) // a daemon that left the group may hold the other end
	}()
	return p, nil
}

// Stop gives the process this long to exit, then terminates it, then kills it.
// It returns once the process is gone, and reports whether it went by itself.
func (p *Process) Stop(patience time.Duration) (byItself bool) {
	if p.exitsWithin(patience) {
		return true
	}
	if p.cmd.Process.Signal(syscall.SIGTERM) != nil || !p.exitsWithin(Grace) {
		_ = p.cmd.Process.Kill() // fails if it has just exited
	}
	<-p.exited
	return false
}

func (p *Process) exitsWithin(limit time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(limit):
		return false
	}
}

// Explain says why a process that has been stopped is gone: because of cause,
// or with nil by exiting. It adds the end of its standard error, after hide has
// seen all of that.
func (p *Process) Explain(cause error, hide func(string) string) error {
	<-p.exited
	cause = cmp.Or(p.input.failure(), cause, fmt.Errorf("it ended (%v)", p.cmd.ProcessState))
	words := []rune(textx.OneLine(hide(strings.ToValidUTF8(p.stderr.String(), "\uFFFD"))))
	if len(words) == 0 {
		return cause
	}
	if len(words) > longestQuote {
		words = append([]rune("…"), words[len(words)-longestQuote:]...)
	}
	return fmt.Errorf("%w; its last output: %s", cause, string(words))
}

// Line makes a plugin's words one short line, free of terminal controls.
func Line(text string) string {
	const longest = 2*longestQuote + 1 // with its ellipsis
	return textx.Shorten(textx.OneLine(text), longest)
}
