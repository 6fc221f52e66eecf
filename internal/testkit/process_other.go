//go:build !linux

package testkit

import "os/exec"

func dieWithParent(*exec.Cmd) {}
