package main

import (
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/workspace/sandbox"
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

func TestTheSandboxIsMeasured(t *testing.T) {
	if layers := sandbox.Probe(); !layers.Seccomp {
		t.Skip(layers)
	}
	var out strings.Builder
	compareSandboxes(t, &out, 1, testkit.Build(t), located(t, "true")) // which stands for Codex
	if rows := regexp.MustCompile(`, ms +\d+\.\d\d( +[+-]\d+\.\d\d){2}\n`).FindAllString(out.String(), -1); len(rows) != 4 {
		t.Errorf("figures are missing in:\n%s", &out)
	}
}
