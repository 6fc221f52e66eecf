//go:build unix

package blackbox

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/midturn/midturn/internal/base/jsonx"
)

// model is a Chat Completions server. Its reply repeats the last message, and is
// held open until release is called, unless that message begins with "now". To
// "now run COMMAND" it answers with a call of bash.
type model struct {
	flags     []string
	streaming atomic.Int64
	release   func()
	released  chan struct{}
}

func (m *machine) newModel() *model {
	model := &model{released: make(chan struct{})}
	model.release = sync.OnceFunc(func() { close(model.released) })
	server := httptest.NewServer(model)
	m.t.Cleanup(server.Close)
	m.t.Cleanup(model.release)
	model.flags = []string{"--base-url", server.URL, "--model", "mock"}
	return model
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Messages []struct{ Content string }
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	last := request.Messages[len(request.Messages)-1].Content
	send := func(delta, finish string) {
		fmt.Fprintf(w, `data: {"choices":[{"delta":{%s},"finish_reason":%s}]}`+"\n\n", delta, finish)
		w.(http.Flusher).Flush()
	}
	w.Header().Set("Content-Type", "text/event-stream")
	send(`"content":"heard: "`, "null")
	if !strings.HasPrefix(last, "now") && !m.hold(r.Context()) {
		return
	}
	if command, ok := strings.CutPrefix(last, "now run "); ok {
		arguments := quoted(`{"command":` + quoted(command) + `}`)
		send(`"tool_calls":[{"index":0,"id":"call","function":{"name":"bash","arguments":`+arguments+`}}]`, `"tool_calls"`)
	} else {
		send(`"content":`+quoted(last), `"stop"`)
	}
	fmt.Fprint(w, "data: [DONE]\n\n")
}

// hold reports whether the reply is still wanted.
func (m *model) hold(ctx context.Context) bool {
	m.streaming.Add(1)
	defer m.streaming.Add(-1)
	select {
	case <-m.released:
		return true
	case <-ctx.Done():
		return false
	}
}

func quoted(text string) string { return string(jsonx.AppendString(nil, text)) }

func (m *machine) awaitStreams(model *model, n int) {
	m.t.Helper()
	m.eventually(fmt.Sprint(n, " replies to be under way"), func() bool { return model.streaming.Load() == int64(n) })
}
