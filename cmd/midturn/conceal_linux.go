package main

import (
	"strings"
	"unsafe"
)

// concealSecrets returns a copy of the process's arguments, and blanks the secrets
// in the original, which is what /proc shows to any program, even in the sandbox.
func concealSecrets(original []string) (args []string) {
	for _, arg := range original {
		args = append(args, strings.Clone(arg))
	}
	for i, arg := range args {
		flag, _, hasValue := strings.Cut(arg, "=")
		var value string
		if hasValue {
			value = original[i][len(flag)+1:]
		} else if i+1 < len(args) {
			value = original[i+1]
		}
		if name, isFlag := strings.CutPrefix(flag, "--"); isFlag && holdsSecret(name, value) {
			blank(value)
		}
	}
	return args
}

// blank needs a string in writable memory, where the runtime leaves the arguments.
func blank(text string) {
	copy(unsafe.Slice(unsafe.StringData(text), len(text)), strings.Repeat("*", len(text)))
}
