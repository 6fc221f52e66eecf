package acp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/llm/llmtest"
)

func TestEveryPromptIsAnsweredWhenNothingCanBeStored(t *testing.T) {
	e := newWorld(t).open()
	first := e.prompt("first")
	r := e.asked("first")
	queued := e.prompt("second")
	e.sync()
	files, _ := filepath.Glob(filepath.Join(e.home, ".midturn", "sessions", "*", "*.jsonl"))
	testkit.WriteFile(t, files[0], testkit.ReadFile(t, files[0])+"\n") // which fails every append, as a full disk does
	r.Finish("done")
	has(t, e.response(first), `"error"`)
	has(t, e.response(queued), `"error"`)
	has(t, e.all(), "could not be taken back", "second")
}

func TestAnEditorThatStopsReadingEndsTheAgent(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		stdin, in := io.Pipe()
		out, stdout := io.Pipe()
		defer in.Close()
		defer out.Close()
		opened := make(chan *app.Session, 1)
		opts := Options{
			Workspace: workspace.Options{AgentDir: t.TempDir(), Model: llmtest.Script(), Warn: func(string) {}},
			Target: app.Target{ID: "mine", Listen: func(a *app.App, _ *workspace.Workspace) (func(), error) {
				s, err := a.Find("mine")
				opened <- s
				return func() {}, err
			}},
		}
		served := make(chan error)
		go func() { served <- Serve(context.Background(), opts, stdin, stdout) }()
		fmt.Fprintf(in, `{"jsonrpc":"2.0","id":1,"method":"session/new","params":{"cwd":%q}}`+"\n", t.TempDir())
		s := <-opened
		synctest.Wait() // until it is watched
		s.Notify(midturn.Notice{Text: strings.Repeat("x", 65<<20)})
		if err := <-served; !errors.Is(err, midturn.ErrTooSlow) {
			t.Errorf("the agent ended with %v", err)
		}
	})
}
