package main

import (
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// It checks that the benchmark still runs, and says nothing of speed.
func TestEveryFigureIsMeasured(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the benchmark needs Linux")
	}
	var out strings.Builder
	run(t, &out, "no-such-pi", 1, false)
	for _, sc := range slices.Concat(scenarios, ownScenarios) {
		for _, figure := range sc.figures {
			if !regexp.MustCompile(regexp.QuoteMeta(figure) + ` +\d+\.\d\d\n`).MatchString(out.String()) {
				t.Errorf("no figure for %q in:\n%s", figure, &out)
			}
		}
	}
}
