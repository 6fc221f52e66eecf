package serve

import (
	"sync"

	"github.com/midturn/midturn/internal/agent"
)

// agents loads one agent for each working folder, for as long as a session uses it.
type agents struct {
	options agent.Options

	mu     sync.Mutex
	loaded map[string]*loadedAgent
}

type loadedAgent struct {
	load  func() (*agent.Agent, error)
	users int
}

func (as *agents) use(dir string) (_ *agent.Agent, release func() error, _ error) {
	entry := as.join(dir)
	a, err := entry.load()
	if err != nil {
		as.leave(dir)
		return nil, nil, err
	}
	return a, sync.OnceValue(func() error {
		if last := as.leave(dir); last {
			return a.Close()
		}
		return nil
	}), nil
}

func (as *agents) join(dir string) *loadedAgent {
	as.mu.Lock()
	defer as.mu.Unlock()
	if as.loaded[dir] == nil {
		opts := as.options
		opts.Dir = dir
		as.loaded[dir] = &loadedAgent{load: sync.OnceValues(func() (*agent.Agent, error) { return agent.Load(opts) })}
	}
	as.loaded[dir].users++
	return as.loaded[dir]
}

func (as *agents) leave(dir string) (last bool) {
	as.mu.Lock()
	defer as.mu.Unlock()
	if as.loaded[dir].users--; as.loaded[dir].users > 0 {
		return false
	}
	delete(as.loaded, dir)
	return true
}
