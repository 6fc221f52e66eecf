//go:build unix

package blackbox

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
)

// model is a Chat Completions server. It begins each reply, and holds it open
// until release is called. A reply repeats the last message; to "run: COMMAND"
// it answers with a call of bash.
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
		Messages []struct{ Content any }
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	last := fmt.Sprint(request.Messages[len(request.Messages)-1].Content)
	send := func(delta map[string]any, finish any) {
		chunk, _ := json.Marshal(map[string]any{"choices": []any{map[string]any{"delta": delta, "finish_reason": finish}}})
		fmt.Fprintf(w, "data: %s\n\n", chunk)
		w.(http.Flusher).Flush()
	}
	w.Header().Set("Content-Type", "text/event-stream")
	send(map[string]any{"content": "heard: "}, nil)
	m.streaming.Add(1)
	defer m.streaming.Add(-1)
	select {
	case <-m.released:
	case <-r.Context().Done():
		return
	}
	if command, ok := strings.CutPrefix(last, "run: "); ok {
		arguments, _ := json.Marshal(map[string]string{"command": command})
		call := map[string]any{"index": 0, "id": "call", "function": map[string]string{"name": "bash", "arguments": string(arguments)}}
		send(map[string]any{"tool_calls": []any{call}}, "tool_calls")
	} else {
		send(map[string]any{"content": last}, "stop")
	}
	fmt.Fprint(w, "data: [DONE]\n\n")
}

func (m *machine) awaitStreams(model *model, n int) {
	m.t.Helper()
	m.eventually(fmt.Sprint(n, " replies to be under way"), func() bool { return model.streaming.Load() == int64(n) })
}
