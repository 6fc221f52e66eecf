//go:build unix

package permissions

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// stub records its name and arguments in a file of its own, since those of a pipeline run at once.
const stub = "#!/bin/sh\nprintf '%s\\0' \"${0##*/}\" \"$@\" >\"$LOG/$$\"\n"

var (
	starts = []string{"ok", "ok", "ok", "git status", `\ok`, `"git" 'status'`, "git", "exact 'a b'", "printf", "test"}
	joints = []string{";", " && ", " || ", "|", "\n", " &&\n"}
	// tame pieces keep a chain plain, most of the time.
	tame = []string{" ", " ", " a", "b", " 'a; bad'", ` "a b"`, `\;`, `\ `, `\\`, `""`, ` "\$(bad)"`, " '`bad`'", " 2>&1", " >/dev/null", " \\\n", " # ", " *", "=", " push", " pus?", " ~"}
	wild = []string{
		"bad", " bad", ";bad", "\nbad", "'", `"`, `\`, "`", "$", "(", ")", "{", "}", "[", "]", ",", "..", "#", "!", "&", "|", "<", ">", "\n", "\r", "\t", "\\\n", "\u00a0", "?",
		"$(bad)", "`bad`", "<(bad)", "${a:=b}", "$'", `$"`, "$[", "{Z..a}", "{push,a}", " >f", ">&", "&>", "/dev/null", "1", "<<", "<<<", " -v", " 'a[$(bad)]'", " %n", " PATH", "time ", "a=b ",
	}
)

func commandLines() *rapid.Generator[string] {
	piece := rapid.OneOf(rapid.SampledFrom(tame), rapid.SampledFrom(tame), rapid.SampledFrom(wild))
	return rapid.Custom(func(t *rapid.T) string {
		var line strings.Builder
		for i := range rapid.IntRange(1, 3).Draw(t, "commands") {
			if i > 0 {
				line.WriteString(rapid.SampledFrom(joints).Draw(t, "joint"))
			}
			line.WriteString(rapid.SampledFrom(starts).Draw(t, "start") + " ")
			line.WriteString(strings.Join(rapid.SliceOfN(piece, 0, 6).Draw(t, "pieces"), ""))
		}
		return line.String()
	})
}

// isAllowed says what the test's rules mean, without the matcher.
func isAllowed(args []string) bool {
	isGit := args[0] == "git" && (len(args) == 1 || args[1] != "push")
	return isGit || args[0] == "ok" || slices.Equal(args, []string{"exact", "a b"})
}

func TestWhatIsAllowedRunsNothingElseInBash(t *testing.T) {
	shell, err := exec.LookPath("bash")
	if err != nil {
		t.Skip("it needs bash")
	}
	bin, dir, log := t.TempDir(), t.TempDir(), t.TempDir()
	for _, name := range []string{"ok", "git", "exact", "bad"} {
		must(t, os.WriteFile(filepath.Join(bin, name), []byte(stub), 0o755))
	}
	must(t, os.WriteFile(filepath.Join(dir, "push"), nil, 0o644))
	p := policyOf(t, lists{
		Ask: []string{"bash"}, Deny: []string{"bash(git push *)"},
		Allow: []string{"bash(ok *)", "bash(git *)", "bash(exact 'a b')", "bash(printf *)", "bash(test *)"},
	})
	ran := 0
	rapid.Check(t, func(t *rapid.T) {
		for _, line := range rapid.SliceOfN(commandLines(), 10, 10).Draw(t, "lines") {
			if p.fate(dir, bash(line)) != runs {
				continue
			}
			ran++
			cmd := exec.Command(shell, "-c", line)
			cmd.Dir, cmd.Env = dir, []string{"PATH=" + bin, "HOME=" + dir, "LOG=" + log}
			output, _ := cmd.CombinedOutput() // a builtin may refuse its arguments
			records, err := takeRecords(log)
			files, dirErr := os.ReadDir(dir)
			if err := errors.Join(err, dirErr); err != nil {
				t.Fatal(err)
			}
			if len(files) != 1 || strings.Contains(string(output), "not found") || slices.ContainsFunc(records, func(args []string) bool { return !isAllowed(args) }) {
				t.Fatalf("%q ran %q, printed %q and left %v", line, records, output, files)
			}
		}
	})
	if t.Logf("bash ran %d lines", ran); ran == 0 {
		t.Error("no line was allowed, so nothing was tested")
	}
}

// takeRecords returns what the stubs were run with, and forgets it.
func takeRecords(log string) (records [][]string, _ error) {
	files, err := os.ReadDir(log)
	for _, file := range files {
		path := filepath.Join(log, file.Name())
		data, readErr := os.ReadFile(path)
		err = errors.Join(err, readErr, os.Remove(path))
		records = append(records, strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00"))
	}
	return records, err
}
