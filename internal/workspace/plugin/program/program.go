package program

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/base/wait"
	"github.com/midturn/midturn/internal/workspace/plugin"
	"github.com/midturn/midturn/internal/workspace/prompts"
	"github.com/midturn/midturn/llm"
)

// program is one extension, through all the processes that it takes.
type program struct {
	file
	options Options
	// What it adds to each session. That never changes once the host has started.
	hooks    []string
	commands []prompts.Command
	tools    []llm.ToolSpec
	// life ends when the host closes.
	life    context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup
	// arriving weighs its inputs that are not yet answered.
	arriving *semaphore.Weighted

	mu      sync.Mutex
	attempt *attempt
	// announced is the process that has been told of the members, if it still runs.
	announced *conn
	members   map[string]*member
	// early holds its notices until the host has started, and is nil after that.
	early      []string
	complained bool
}

// attempt is one start of a program. Its results may be read once settled is closed.
type attempt struct {
	began   time.Time
	settled chan struct{}
	// over says that it failed, or that its process has ended.
	over atomic.Bool

	conn     *conn
	manifest manifest
	err      error
}

func newProgram(f file, o Options) *program {
	p := &program{file: f, options: o, arriving: semaphore.NewWeighted(maxArrivingBytes), members: map[string]*member{}, early: []string{}}
	p.life, p.end = context.WithCancelCause(context.Background())
	return p
}

// currentAttempt starts the program if it is not running, unless it was tried a moment ago.
func (p *program) currentAttempt() *attempt {
	p.mu.Lock()
	defer p.mu.Unlock()
	if a := p.attempt; a != nil && (p.life.Err() != nil || !a.over.Load() || time.Since(a.began) < p.options.limits.restart) {
		return a
	}
	a := &attempt{began: time.Now(), settled: make(chan struct{})}
	p.attempt, p.complained = a, false
	p.running.Go(func() { p.run(a) })
	return a
}

func (p *program) ask(ctx context.Context, r request, onProgress func(jsonx.Raw)) (jsonx.Raw, error) {
	a := p.currentAttempt()
	if err := wait.For(ctx, a.settled); err != nil {
		return nil, err
	}
	if a.err != nil {
		return nil, a.err
	}
	return a.conn.ask(ctx, r, onProgress)
}

// run sees one process through from its start to its end.
func (p *program) run(a *attempt) {
	if a.conn, a.manifest, a.err = p.launch(); a.err != nil {
		a.over.Store(true)
		close(a.settled)
		return
	}
	p.announce(a.conn)
	close(a.settled)
	select {
	case <-p.life.Done():
	case <-a.conn.ended:
	}
	err := a.conn.stop(errStopped)
	p.announce(nil)
	a.over.Store(true)
	if p.life.Err() == nil {
		p.notifyAll(slog.LevelError, plugin.Line(err.Error()))
	}
}

func (p *program) launch() (*conn, manifest, error) {
	cmd := exec.Command(p.argv[0], p.argv[1:]...)
	cmd.Dir, cmd.Env = p.options.Dir, p.options.Env
	cmd.Env = append(cmd.Environ(), "PYTHONUNBUFFERED=1", "PYTHONIOENCODING=utf-8") // or print() keeps its records back
	process, err := plugin.Start(cmd)
	if err != nil {
		return nil, manifest{}, err
	}
	c := &conn{program: p, process: process, ended: make(chan struct{}), waiting: map[string]waiter{}}
	go c.read()
	ctx, cancel := within(p.life, p.options.limits.hello)
	defer cancel()
	m, err := readManifest(c.ask(ctx, request{Type: "hello", Protocol: version, Cwd: p.options.Dir}, nil))
	if err != nil {
		return nil, m, c.stop(err)
	}
	return c, m, nil
}

func (p *program) hide(text string) string { return p.options.Secrets.Hide(text) }

func within(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("it did not answer within %v", limit))
}

func readManifest(data jsonx.Raw, err error) (manifest, error) {
	if len(data) > plugin.MaxDeclared {
		return manifest{}, fmt.Errorf("its answer to hello has more than %d MiB: declare less", plugin.MaxDeclared>>20)
	}
	m, err := decode[manifest](data, err)
	return m, cmp.Or(err, m.check())
}

func (m manifest) check() error {
	if max(len(m.Tools), len(m.Commands)) > plugin.MaxTools {
		return fmt.Errorf("it declares more than %d tools or commands: declare fewer", plugin.MaxTools)
	}
	if m.Protocol != version {
		return fmt.Errorf(`this midturn speaks protocol %d, and the answer to hello must have "protocol": %[1]d in its data`, version)
	}
	for _, hook := range m.Hooks {
		// To ignore it would be to run without a guard that the author counts on.
		if !slices.Contains(hooks, hook) {
			return fmt.Errorf("it asks for the hook %q, and the hooks are %s", hook, strings.Join(hooks, ", "))
		}
	}
	return nil
}

// announce tells a new process of the open sessions, and from then on of each change.
func (p *program) announce(c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.announced = c
	for _, id := range slices.Sorted(maps.Keys(p.members)) { // so a parent comes before its children
		p.tell("session_start", p.members[id])
	}
}

// tell needs the lock.
func (p *program) tell(kind string, m *member) {
	if p.announced != nil {
		send(p.announced, request{Type: kind, SessionID: m.id, ParentID: m.parentID})
	}
}

// publish sends an event, but not after the end of its session.
func (p *program) publish(m *member, record jsonx.Raw) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.announced != nil && p.members[m.id] == m {
		send(p.announced, event{record, m.id})
	}
}

func (p *program) join(m *member) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.members[m.id] = m
	p.tell("session_start", m)
}

func (p *program) leave(m *member) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.members[m.id] == m { // a copy of a session, with its id, may have opened first
		delete(p.members, m.id)
		p.tell("session_end", m)
	}
}

// release returns the notices of start-up. Later ones go to the sessions.
func (p *program) release() (notices []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	notices, p.early = p.early, nil
	return notices
}

// rootsLocked returns the members that are no sub-agents.
func (p *program) rootsLocked() []*member {
	return slices.DeleteFunc(slices.Collect(maps.Values(p.members)), func(m *member) bool { return m.parentID != "" })
}

func (p *program) notifyAll(level slog.Level, text string) {
	const maxEarly = 20
	p.mu.Lock()
	if p.early != nil && len(p.early) < maxEarly {
		p.early = append(p.early, text)
	}
	members := p.rootsLocked()
	p.mu.Unlock()
	for _, m := range members {
		m.notify(level, text)
	}
}

func (p *program) close() {
	p.mu.Lock()
	p.end(errStopped)
	p.mu.Unlock()
	p.running.Wait()
}
