package main

import (
	"os"
	"slices"
	"strings"
)

// givenFlag is one as it stood on the command line.
type givenFlag struct {
	name, value string
	isSwitch    bool
}

// toRepeat returns the flags that a later launch needs to go on with a session in the same way.
func (f flagSet) toRepeat() (words []string) {
	// These choose the session or the frontend, are done once, or may have changed in the session.
	skipped := []string{"continue", "resume", "session", "session-id", "fork", "no-session", "name", "print", "mode", "widen", "thinking", "sandbox"}
	if !f.Changed("base-url") { // the session has its model, which may be another by now
		skipped = append(skipped, "model", "provider")
	}
	for _, flag := range *f.given {
		switch {
		case slices.Contains(skipped, flag.name), holdsSecret(flag.name, flag.value):
		case !flag.isSwitch:
			words = append(words, "--"+flag.name, flag.value)
		case flag.value == "true":
			words = append(words, "--"+flag.name)
		}
	}
	if dir := os.Getenv("MIDTURN_DIR"); dir != "" && !f.Changed("agent-dir") { // it may have been set for this launch alone
		words = append(words, "--agent-dir", dir)
	}
	return words
}

// holdsSecret reports whether a flag's value is to be shown nowhere.
func holdsSecret(name, value string) bool {
	if name == "base-url" {
		return strings.ContainsAny(value, "@?") // a password, or a key in its query
	}
	return name == "api-key" || name == "database" || name == "notify-url"
}
