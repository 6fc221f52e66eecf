//go:build !linux

package sandbox

import (
	"errors"
	"os/exec"
	"runtime"
)

// Missing returns why commands cannot be confined here.
func Missing() string { return "midturn has no sandbox for " + runtime.GOOS }

func probe() Layers { return Layers{Why: Missing()} }

// Start fails: see [Layers.Confines].
func (l Layers) Start(*exec.Cmd, *Policy, Mark, func(*exec.Cmd) error) error {
	return errors.New(l.String())
}

// MarkOf finds no process confined.
func MarkOf(int) (_ Mark, confined bool) { return 0, false }
