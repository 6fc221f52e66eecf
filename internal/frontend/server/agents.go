package server

import (
	"sync"

	"github.com/midturn/midturn/internal/workspace"
)

// agents keeps one agent for each working folder, with its extensions and MCP
// servers, for as long as a session uses it.
type agents struct {
	options workspace.Options

	mu      sync.Mutex
	folders map[string]*folder
}

// folder stays locked while its agent loads or closes, so that two never overlap.
type folder struct {
	mu    sync.Mutex
	agent *workspace.Workspace // nil with no users
	users int
}

func (as *agents) folder(dir string) *folder {
	as.mu.Lock()
	defer as.mu.Unlock()
	if as.folders[dir] == nil {
		as.folders[dir] = &folder{}
	}
	return as.folders[dir]
}

func (as *agents) use(dir string) (_ *workspace.Workspace, release func() error, err error) {
	f := as.folder(dir)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.users == 0 {
		opts := as.options
		opts.Dir = dir
		if f.agent, err = workspace.Load(opts); err != nil {
			return nil, nil, err
		}
	}
	f.users++
	return f.agent, sync.OnceValue(f.release), nil
}

func (f *folder) release() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.users--; f.users > 0 {
		return nil
	}
	last := f.agent
	f.agent = nil
	return last.Close()
}
