// Package ptytest holds the tests that drive the real binary through a terminal.
package ptytest
