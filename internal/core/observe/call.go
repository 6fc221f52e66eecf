package observe

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// Call is one that the observers follow. If it is handed to a sub-agent it is a task, which outlasts its goroutine.
type Call struct {
	tracker *Tracker
	call    llm.Call
	inputs  []string

	once     sync.Once // guards the rest
	ctx      context.Context
	began    time.Time
	contexts []context.Context
	ends     []func(result tool.Result, waits bool)
}

// Call begins a call for these inputs, and returns its context.
func (t *Tracker) Call(ctx context.Context, inputs []string, call llm.Call) (context.Context, *Call) {
	c := &Call{tracker: t, call: call, inputs: inputs, ctx: ctx}
	c.begin()
	return c.ctx, c
}

func (c *Call) begin() {
	c.once.Do(func() {
		observers, scopes := c.tracker.scopes(c.inputs, true)
		c.began = time.Now()
		c.ends = make([]func(tool.Result, bool), len(observers))
		for i, o := range observers {
			c.ctx, c.ends[i] = o.Call(c.ctx, scopes[i], c.call)
			c.contexts = append(c.contexts, c.ctx)
		}
	})
}

// End tells the observers, the innermost first.
func (c *Call) End(result tool.Result, waits bool) {
	c.once.Do(func() {}) // a task that never went on has nothing to end
	for _, end := range slices.Backward(c.ends) {
		end(result, waits)
	}
}

// Delegate keeps the call open as a task, until [Tracker.EndTask] or [Tracker.Close].
func (c *Call) Delegate() { c.tracker.task(c) }

// Task returns a call that waits for a sub-agent. If it was made before the session opened, it begins anew once the sub-agent works.
func (t *Tracker) Task(ctx context.Context, inputs []string, call llm.Call) *Call {
	return t.task(&Call{tracker: t, call: call, inputs: inputs, ctx: ctx})
}

// task keeps c, unless there is a task with its id already, and returns the one that is kept.
func (t *Tracker) task(c *Call) *Call {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.tasks == nil {
		t.tasks = map[string]*Call{}
	}
	if t.tasks[c.call.ID] == nil {
		t.tasks[c.call.ID] = c
	}
	return t.tasks[c.call.ID]
}

// EndTask ends the call with this id if it is a task.
func (t *Tracker) EndTask(id string, result tool.Result) {
	if task := t.takeTask(id); task != nil {
		task.End(result, false)
	}
}

// EndTaskSoon is [Tracker.EndTask] for a caller that has the session's lock.
func (t *Tracker) EndTaskSoon(id string, result tool.Result) {
	if task := t.takeTask(id); task != nil {
		t.ending.Go(func() { task.End(result, false) })
	}
}

func (t *Tracker) takeTask(id string) *Call {
	t.mu.Lock()
	defer t.mu.Unlock()
	task := t.tasks[id]
	delete(t.tasks, id)
	return task
}
