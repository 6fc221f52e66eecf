package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/workspace/sandbox"
)

// commandsInARound is how many a sample is the median of.
const commandsInARound = 30

// compareSandboxes prints what each mode adds to a command and to a launch. Codex is left out if it is "".
func compareSandboxes(t testkit.T, out io.Writer, rounds int, midturn, codex string) {
	fmt.Fprintln(out, "The sandbox", sandbox.Probe())
	home := livedInHome(t)
	type row struct {
		name    string
		measure func(r *rig, mode string) float64
		modes   [3]string
	}
	ours := [3]string{"off", "workspace", "read-only"}
	rows := []row{{"launch to first request, ms", launchIn, ours}, {"the first command, ms", commandsIn(1), ours}, {"a command, ms", commandsIn(commandsInARound), ours}}
	if codex != "" {
		rows = append(rows, row{"a command in codex sandbox, ms", codexCommands(codex), [3]string{"danger-full-access", "workspace-write", "read-only"}})
	}
	fmt.Fprintf(out, "%-32s%10s%16s%16s\n", fmt.Sprint("median of ", rounds), "off", "workspace adds", "read-only adds")
	for _, row := range rows {
		var samples [3][]float64
		for range rounds {
			for i, mode := range row.modes {
				values, err := sample(scenario{measure: func(r *rig, _ int) []float64 {
					r.dir = filepath.Join(home, "project")
					r.env = []string{"HOME=" + home}
					return []float64{row.measure(r, mode)}
				}}, side{program: midturn})
				testkit.Must(t, err)
				samples[i] = append(samples[i], values...)
			}
		}
		off := median(samples[0])
		fmt.Fprintf(out, "%-32s%10.2f%+16.2f%+16.2f\n", row.name, off, median(samples[1])-off, median(samples[2])-off)
	}
}

// livedInHome returns one with a repository, dummy credentials, and 100 entries beside those, since each takes a rule.
// It is in the user's own, since a temporary folder is writable, and so guarded in another way.
func livedInHome(t testkit.T) string {
	home, err := os.MkdirTemp(os.Getenv("HOME"), "midturn-bench-")
	testkit.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	files := []string{".ssh/id", ".aws/credentials", ".config/gh/hosts.yml", ".cache/a", ".codex/config.toml"}
	for i := range 50 {
		files = append(files, fmt.Sprint(i), fmt.Sprint(".config/", i))
	}
	for _, name := range files {
		testkit.WriteFile(t, filepath.Join(home, name), "")
	}
	testkit.Repository(t, filepath.Join(home, "project"), map[string]string{".vscode/settings.json": "{}"})
	return home
}

func launchIn(r *rig, mode string) float64 {
	r.flags = []string{"--sandbox", mode}
	return launch(r, 1)[0]
}

// commandsIn times the way from the model's call of `true` to the request that holds its result.
func commandsIn(count int) func(*rig, string) float64 {
	return func(r *rig, mode string) float64 {
		r.flags = []string{"--sandbox", mode}
		req := r.busy()
		var times []float64
		for range count {
			began := time.Now()
			req.finish(r.callBash("true"))
			req = r.request()
			times = append(times, milliseconds(req.Arrived.Sub(began)))
			r.expect(req.Chat().Last().Content.Text == "(no output)", "the command failed")
			r.await("tool_execution_end")
		}
		return median(times)
	}
}

// codexCommands times the same command. Codex's own start is in each mode, and so not in what one adds.
func codexCommands(codex string) func(*rig, string) float64 {
	return func(r *rig, mode string) float64 {
		var times []float64
		for range commandsInARound / 3 {
			cmd := r.command(codex, "sandbox", "-c", "sandbox_mode="+mode, "--", "bash", "-c", "true")
			began := time.Now()
			printed, err := cmd.CombinedOutput()
			times = append(times, milliseconds(time.Since(began)))
			r.expect(err == nil, strings.TrimSpace(fmt.Sprintf("codex: %v: %s", err, printed)))
		}
		return median(times)
	}
}

// located returns the absolute path of a program, or "" for none.
func located(t testkit.T, program string) string {
	if program == "" {
		return ""
	}
	path, err := exec.LookPath(program)
	testkit.Must(t, err)
	path, err = filepath.Abs(path)
	testkit.Must(t, err)
	return path
}
