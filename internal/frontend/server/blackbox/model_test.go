//go:build unix

package blackbox

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/midturn/midturn/internal/testkit"
)

// model repeats the last message. Its reply is held open until release is called, unless
// that message begins with "now". To "now run COMMAND" it answers with a call of bash.
type model struct {
	*testkit.Model
	streaming atomic.Int64
	release   func()
	released  chan struct{}
}

func (m *machine) newModel() *model {
	model := &model{released: make(chan struct{})}
	model.release = sync.OnceFunc(func() { close(model.released) })
	model.Model = testkit.NewModel(m.t, model.respond)
	return model
}

func (m *model) respond(r *testkit.Request) {
	last := r.Chat().Last().Content.Text
	r.Say("echo: ")
	if !strings.HasPrefix(last, "now") {
		m.streaming.Add(1)
		select {
		case <-m.released:
		case <-r.Done:
		}
		m.streaming.Add(-1)
	}
	if command, ok := strings.CutPrefix(last, "now run "); ok {
		r.Bash(command)
	} else {
		r.Finish(last)
	}
}

func (m *machine) awaitStreams(model *model, n int) {
	m.t.Helper()
	testkit.Eventually(m.t, fmt.Sprint(n, " replies to be under way"), func() bool { return model.streaming.Load() == int64(n) })
}
