package main

import (
	"strings"
	"testing"
)

func TestSecretsLeaveTheCommandLine(t *testing.T) {
	for given, want := range map[string]string{
		"--api-key k -p hi":           "--api-key * -p hi",
		"--base-url http://u:p@h":     "--base-url ************",
		"--base-url=http://h?key=k":   "--base-url=**************",
		"--base-url http://h/v1 who?": "--base-url http://h/v1 who?",
	} {
		original := strings.Fields(strings.Clone(given))
		args := concealSecrets(original)
		if used, shown := strings.Join(args, " "), strings.Join(original, " "); used != given || shown != want {
			t.Errorf("%q is used as %q, and shown as %q", given, used, shown)
		}
	}
}
