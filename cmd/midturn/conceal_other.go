//go:build !linux

package main

// concealSecrets has no sandbox to keep them from.
func concealSecrets(args []string) []string { return args }
