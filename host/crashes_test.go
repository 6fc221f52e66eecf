package host_test

import (
	"context"
	"os"
	"testing"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/host"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/tool"
)

func TestAHostOnFilesGivesUpOnACallThatKillsItThreeTimes(t *testing.T) {
	entered := make(chan struct{})
	fatal := func(r *rig) {
		r.model.Respond = func(context.Context, *llm.Request) llmtest.Reply { return llmtest.Use("fatal", "{}") }
		r.session.Tools = []tool.Tool{tool.New("fatal", "", func(ctx context.Context, _ struct{}, _ tool.Call) (tool.Result, error) {
			entered <- struct{}{}
			<-ctx.Done()
			return tool.Result{}, ctx.Err()
		})}
	}
	dir := t.TempDir()
	inDir := func(testing.TB, string) host.Store { return host.Files(dir) }
	r := start(t, inDir, fatal)
	r.send("a", "task", "")
	for range 3 {
		testkit.Receive(t, "the call", entered)
		left := t.TempDir() // what a kill would leave
		testkit.Must(t, os.CopyFS(left, os.DirFS(dir)))
		r.cut()
		dir = left
		r = start(t, inDir, fatal)
	}
	contains(t, r.http("GET /a", ""), `"stopped":"error"`, "lost its process 3 times")
	is(t, errOf(r.Wait(t.Context(), "a", "task")), midturn.ErrHeld)
	testkit.Must(t, r.Resume(t.Context(), "a"))
	testkit.Receive(t, "the call, once it is asked for", entered)
}
