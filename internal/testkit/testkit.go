// Package testkit tests the real binary: it builds it, runs it, and plays its model.
// Every wait has a deadline, and whatever a test starts ends with that test.
package testkit

import (
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// Patience bounds every wait. Only a failure comes near it.
var Patience = time.Minute

// T is what the kit needs of a test. A program gets one from [Run].
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
}

type program struct{ cleanups []func() }

type failure struct{ error }

func (*program) Helper()                           {}
func (*program) Fatalf(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }
func (p *program) Cleanup(f func())                { p.cleanups = append(p.cleanups, f) }

// Run calls f as if it were a test, and returns its failure.
func Run(f func(T)) (err error) {
	defer func() {
		cause := recover()
		if failed, ok := cause.(failure); ok {
			err = failed.error
		} else if cause != nil {
			panic(cause)
		}
	}()
	var p program
	defer func() {
		for _, cleanup := range p.cleanups {
			defer cleanup() // last first, and all of them even if one fails
		}
	}()
	f(&p)
	return nil
}

// Must fails the test on an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Receive waits for a channel.
func Receive[V any](t T, what string, from <-chan V) (v V) {
	t.Helper()
	select {
	case v = <-from:
	case <-time.After(Patience):
		t.Fatalf("gave up waiting for %s", what)
	}
	return v
}

// Eventually polls for what another process gives no signal of.
func Eventually(t T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// TempDir makes a folder whose path, unlike that of a test's own, is short enough for a socket.
func TempDir(t T) string {
	dir, err := os.MkdirTemp("", "mt")
	Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// WriteFile makes a file that may be run, and its folders. It returns the path.
func WriteFile(t T, path, text string) string {
	t.Helper()
	Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	Must(t, os.WriteFile(path, []byte(text), 0o700))
	return path
}

// ReadFile returns a file's text.
func ReadFile(t T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	Must(t, err)
	return string(data)
}
