//go:build unix

package tools

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/tool"
)

func TestChangesKeepModeAndLinks(t *testing.T) {
	p := newProject(t, map[string]string{"target": "a"})
	must(t, os.Chmod(p.path("target"), 0o751))
	must(t, os.Symlink("target", p.path("f")))
	must(t, os.Link(p.path("target"), p.path("twin")))
	p.text("write", `{"path": "f", "content": "b"}`)
	p.text("edit", edits("b", "c"))
	if info, _ := os.Stat(p.path("target")); info.Mode() != 0o751 || p.content("twin") != "c" {
		t.Errorf("mode %v, content %q", info.Mode(), p.content("twin"))
	}
}

func TestWriteThatFindsNoRoomKeepsTheOldContent(t *testing.T) {
	const room = 16 << 20 // the limit is the whole process's, so it must leave the test's own log alone
	p := newProject(t, map[string]string{"f": "old"})
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: room, Max: limit.Max}))
	err := overwrite(p.path("f"), make([]byte, room+1))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	if got := p.content("f"); err == nil || got != "old" {
		t.Errorf("got %.9q, %v", got, err)
	}
}

func TestPipesAreRefused(t *testing.T) {
	p := newProject(t, nil)
	must(t, syscall.Mkfifo(p.path("f"), 0o644))
	must(t, syscall.Mkfifo(p.path(".gitignore"), 0o644))
	p.wantError("read", `{"path": "f"}`, "pipe")
	p.wantError("read", `{"path": "/dev/zero"}`, "device")
	p.wantError("write", `{"path": "f", "content": "a"}`, "pipe")
	p.wantError("edit", edits("a", "b"), "pipe")
	p.wantError("grep", `{"pattern": "a", "path": "f"}`, "pipe")
	p.wantError("ls", `{"path": "f"}`, "not a directory")
	p.want("grep", `{"pattern": "a"}`, "No matches found.")
}

func TestBash(t *testing.T) {
	p := newProject(t, map[string]string{"f": "here"})
	p.want("bash", `{"command": "cat f", "timeout": 1e300}`, "here")
	p.want("bash", `{"command": "true"}`, "(no output)")
	p.wantError("bash", `{"command": "true", "timeout": -1}`, "negative")
	for arguments, want := range map[string]string{
		`{"command": "echo a; exit 3"}`:            "a\n\nCommand exited with code 3",
		`{"command": "sleep 60", "timeout": 0.01}`: "Command timed out after 0.01 seconds",
	} {
		if got, err := p.run("bash", arguments); err != nil || !got.IsError || got.Content[0].Text != want {
			t.Errorf("%s: got %+v, %v", arguments, got, err)
		}
	}
}

func TestBashSaysWhereTheRestIs(t *testing.T) {
	p := newProject(t, nil)
	t.Setenv("TMPDIR", p.dir)
	result, err := p.run("bash", `{"command": "seq 3000"}`)
	must(t, err)
	var details bashDetails
	must(t, jsonx.Unmarshal(result.Details, &details))
	if text := result.Content[0].Text; !strings.HasPrefix(text, "1\n") || !strings.Contains(text, details.FullOutputPath+"]\n") || !strings.HasSuffix(text, "\n3000\n") {
		t.Errorf("got %.9q ... %q", text, text[len(text)-200:])
	}
}

func TestCancelledBashReturnsItsOutputSoFar(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	got, err := newProject(t, nil).tool("bash").Run(ctx, tool.Call{
		Arguments:  []byte(`{"command": "echo begun; sleep 60", "timeout": 600}`),
		OnProgress: func(tool.Result) { cancel() },
	})
	if err != nil || !got.IsError || got.Content[0].Text != "begun\n" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestProgressIsCumulativeAndThrottled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reports []string
		live := &progress{call: tool.Call{OnProgress: func(r tool.Result) { reports = append(reports, r.Content[0].Text) }}}
		var output atomic.Pointer[string]
		output.Store(new(""))
		live.start(func() string { return *output.Load() })
		add := func(chunk string) {
			output.Store(new(*output.Load() + chunk))
			live.changed(chunk)
		}
		add("a")
		add("b")
		add("c")
		time.Sleep(time.Hour)
		add("d")
		add("e")
		live.stop()
		time.Sleep(time.Hour)
		if want := []string{"a", "abc", "abcd"}; !slices.Equal(reports, want) {
			t.Errorf("got %q, want %q", reports, want)
		}
	})
}

// Whoever has the file open sees what a crash would leave of it.
func TestChangesNeverTouchTheOldContent(t *testing.T) {
	for name, arguments := range map[string]string{"write": `{"path": "f", "content": "new"}`, "edit": edits("old", "new")} {
		p := newProject(t, map[string]string{"f": "old"})
		file, err := os.Open(p.path("f"))
		must(t, err)
		p.text(name, arguments)
		old, err := io.ReadAll(file)
		must(t, errors.Join(err, file.Close()))
		if string(old) != "old" || p.content("f") != "new" {
			t.Errorf("%s: the old file holds %q, and the new %q", name, old, p.content("f"))
		}
	}
}

func TestACommandOpensNoEditor(t *testing.T) {
	for _, name := range []string{"EDITOR", "VISUAL", "GIT_EDITOR", "GPG_TTY"} {
		t.Setenv(name, "waits")
	}
	newProject(t, nil).want("bash", `{"command":"echo $EDITOR $VISUAL $GIT_EDITOR $GPG_TTY; test -t 0 || echo no terminal"}`, "false false true\nno terminal\n")
}

func TestTheEndOfALongLineIsShownBeforeShortOnes(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	got := newProject(t, nil).text("bash", `{"command":"printf '%60000s\\n\\ndone\\n' END"}`)
	if !strings.Contains(got, " END\n\ndone\n") || !strings.Contains(got, "in lines 1-1 of 3") {
		t.Errorf("got %q", strings.TrimSpace(got))
	}
}
