package server

import (
	"sync"

	"github.com/midturn/midturn/internal/workspace"
)

// workspaces keeps one workspace for each working folder, with its extensions and MCP
// servers, for as long as a session uses it.
type workspaces struct {
	options workspace.Options

	mu      sync.Mutex
	folders map[string]*folder
}

// folder stays locked while its workspace loads or closes, so that two never overlap.
type folder struct {
	mu        sync.Mutex
	workspace *workspace.Workspace // nil with no users
	users     int
}

func (ws *workspaces) folder(dir string) *folder {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.folders[dir] == nil {
		ws.folders[dir] = &folder{}
	}
	return ws.folders[dir]
}

func (ws *workspaces) use(dir string) (_ *workspace.Workspace, release func() error, err error) {
	f := ws.folder(dir)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.users == 0 {
		opts := ws.options
		opts.Dir = dir
		if f.workspace, err = workspace.Load(opts); err != nil {
			return nil, nil, err
		}
	}
	f.users++
	return f.workspace, sync.OnceValue(f.release), nil
}

func (f *folder) release() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.users--
	if f.users > 0 {
		return nil
	}
	last := f.workspace
	f.workspace = nil
	return last.Close()
}
