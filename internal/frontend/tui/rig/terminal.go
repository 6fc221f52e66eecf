//go:build unix

// Package rig runs the real binary in a terminal emulator, against a model
// server whose every word the caller decides. Tests and the README's picture use it.
package rig

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

// patience bounds every wait. Only a failure comes near it.
const patience = 30 * time.Second

// Terminal is a program on a pty, and the screen that its output makes.
type Terminal struct {
	// Pty takes what the user types.
	Pty *os.File
	Cmd *exec.Cmd

	mu      sync.Mutex
	screen  *vt.Emulator
	raw     strings.Builder
	changed chan struct{}
	closed  chan struct{}
}

// Screen is a terminal at one moment.
type Screen struct {
	// Rows are in view; History has scrolled away above them.
	Rows, History []string
	Cursor        uv.Position
	CursorHidden  bool
	// Raw is every byte that the program wrote.
	Raw string
}

// Text returns the rows in view.
func (s Screen) Text() string { return strings.Join(s.Rows, "\n") }

// All returns the history and the rows in view.
func (s Screen) All() string { return strings.Join(s.History, "\n") + "\n" + s.Text() }

// Start runs cmd on a new terminal.
func Start(cmd *exec.Cmd, width, height int) (*Terminal, error) {
	file, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)})
	if err != nil {
		return nil, err
	}
	t := &Terminal{Pty: file, Cmd: cmd, screen: vt.NewEmulator(width, height), changed: make(chan struct{}, 1), closed: make(chan struct{})}
	go func() { // the emulator's answers to queries, which it waits to have read
		_, _ = io.Copy(file, t.screen)
		_, _ = io.Copy(io.Discard, t.screen)
	}()
	go func() {
		defer close(t.closed)
		_, _ = io.Copy(output{t}, file) // it ends with an error when the program does
		_ = cmd.Wait()                  // Exit tells
	}()
	return t, nil
}

type output struct{ *Terminal }

func (o output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	select {
	case o.changed <- struct{}{}:
	default:
	}
	o.raw.Write(p)
	return o.screen.Write(p)
}

// Resize changes the window.
func (t *Terminal) Resize(width, height int) error {
	t.Inspect(func(e *vt.Emulator) { e.Resize(width, height) })
	return pty.Setsize(t.Pty, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)})
}

// Inspect calls f while the screen stands still.
func (t *Terminal) Inspect(f func(*vt.Emulator)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	f(t.screen)
}

// Screen returns what the terminal shows now.
func (t *Terminal) Screen() (s Screen) {
	t.Inspect(func(e *vt.Emulator) {
		s = Screen{Rows: strings.Split(e.String(), "\n"), Cursor: e.CursorPosition(), CursorHidden: e.CursorHidden(), Raw: t.raw.String()}
		for _, line := range e.Scrollback().Lines() {
			s.History = append(s.History, line.String())
		}
	})
	return s
}

// Await waits until the screen is as wanted.
func (t *Terminal) Await(wanted func(Screen) bool) (Screen, error) {
	for deadline := time.After(patience); ; {
		if s := t.Screen(); wanted(s) {
			return s, nil
		}
		select {
		case <-t.changed:
			continue
		case <-t.closed:
		case <-deadline:
		}
		s := t.Screen()
		if !wanted(s) {
			return s, fmt.Errorf("the terminal shows, with the cursor at %v:\n%s", s.Cursor, s.All())
		}
	}
}

// Exit waits for the program to end, and returns its exit code.
func (t *Terminal) Exit() (int, error) {
	select {
	case <-t.closed:
		return t.Cmd.ProcessState.ExitCode(), nil
	case <-time.After(patience):
		return 0, fmt.Errorf("the program still runs:\n%s", t.Screen().All())
	}
}

// Close asks the program to end, kills it if it does not, and frees the pty.
func (t *Terminal) Close() error {
	_ = t.Cmd.Process.Signal(os.Interrupt) // it may have ended
	if _, err := t.Exit(); err != nil {
		_ = t.Cmd.Process.Kill()
	}
	return t.Pty.Close()
}
