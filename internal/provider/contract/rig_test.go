package contract

import (
	"context"
	"iter"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/anthropic"
	"github.com/midturn/midturn/llm/gemini"
	"github.com/midturn/midturn/llm/openai"
	"github.com/midturn/midturn/tool"
)

const key = "test-key"

type adapter func(llm.Info) llm.Model

func viaChat(info llm.Info) llm.Model { return openai.NewChat(openai.Config{Info: info, APIKey: key}) }

func viaResponses(info llm.Info) llm.Model {
	return openai.NewResponses(openai.Config{Info: info, APIKey: key})
}

func viaMessages(info llm.Info) llm.Model {
	return anthropic.New(anthropic.Config{Info: info, APIKey: key})
}

func viaGemini(info llm.Info) llm.Model { return gemini.New(gemini.Config{Info: info, APIKey: key}) }

// rig is a session in a file, whose one tool runs until the test lets it end.
type rig struct {
	*midturn.Session
	t        *testing.T
	toolName string
	path     string
	started  chan struct{}
	finished chan tool.Result
}

func newRig(t *testing.T, model llm.Model, toolName string) *rig {
	r := &rig{t: t, toolName: toolName, started: make(chan struct{}, 64), finished: make(chan tool.Result, 64)}
	r.open(model, nil)
	return r
}

func (r *rig) open(model llm.Model, saved []byte) {
	r.t.Helper()
	r.path = filepath.Join(r.t.TempDir(), "session.jsonl")
	r.must(os.WriteFile(r.path, saved, 0o600))
	file, err := journal.OpenFile(r.path)
	r.must(err)
	type args struct {
		Command string `json:"command"`
	}
	work := tool.New(r.toolName, "Does some work.", func(ctx context.Context, _ args, _ tool.Call) (tool.Result, error) {
		r.started <- struct{}{}
		select {
		case result := <-r.finished:
			return result, nil
		case <-ctx.Done():
			return tool.Result{}, ctx.Err()
		}
	})
	session, err := midturn.Open(r.t.Context(), midturn.Config{
		Model: model, System: "Be brief.", Tools: []tool.Tool{work}, Journal: file,
		Thinking: llm.ThinkingHigh, Retry: midturn.Retry{BaseDelay: time.Millisecond},
	})
	r.must(err)
	r.t.Cleanup(func() { _ = session.Close() })
	r.Session = session
}

// crash goes on with what kill -9 would leave on disk now.
func (r *rig) crash(model llm.Model) {
	r.t.Helper()
	saved, err := os.ReadFile(r.path)
	r.must(err)
	r.must(r.Close())
	r.open(model, saved)
	if stopped := r.State().Stopped; stopped != midturn.Crashed {
		r.t.Fatalf("the reopened session stopped as %q, want crashed", stopped)
	}
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) send(behavior midturn.Behavior, text string, images ...llm.Image) midturn.Receipt {
	r.t.Helper()
	receipt, err := r.Send(r.t.Context(), midturn.Input{Text: text, Images: images, Behavior: behavior})
	r.must(err)
	return receipt
}

func (r *rig) await(what string, c <-chan struct{}) {
	r.t.Helper()
	select {
	case <-c:
	case <-time.After(patience):
		r.t.Fatalf("gave up waiting for %s; the session's error is %v", what, r.State().Err)
	}
}

// inTools waits until n calls are running.
func (r *rig) inTools(n int) {
	r.t.Helper()
	for range n {
		r.await("a call", r.started)
	}
}

func (r *rig) finishTools(n int) {
	for range n {
		r.finished <- tool.Text("done")
	}
}

// settle waits for the run to end as it should, and returns its last message.
func (r *rig) settle() *llm.Message {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	r.must(r.WaitIdle(ctx))
	now := r.Snapshot()
	if now.State.Stopped != midturn.Done || len(now.Queue) > 0 {
		r.t.Fatalf("the run stopped as %q (%v) with %d inputs waiting", now.State.Stopped, now.State.Err, len(now.Queue))
	}
	return now.Messages[len(now.Messages)-1]
}

// tap lets a test wait for a point in a reply. The session has taken in a chunk
// by the time that seen is called, and waits for it to return.
type tap struct {
	llm.Model
	seen func(ctx context.Context, c llm.Chunk)
}

func (m tap) Stream(ctx context.Context, req *llm.Request) iter.Seq2[llm.Chunk, error] {
	return func(yield func(llm.Chunk, error) bool) {
		for chunk, err := range m.Model.Stream(ctx, req) {
			if !yield(chunk, err) {
				return
			}
			m.seen(ctx, chunk)
			if ctx.Err() != nil { // whatever else has arrived is lost, as on a slower network
				yield(llm.Chunk{}, ctx.Err())
				return
			}
		}
	}
}
