package server

import (
	"cmp"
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
	// holders counts the users and those who are about to be. The lock of workspaces guards it.
	holders int
}

// hold changes how many hold a folder, and forgets one that nobody does.
func (ws *workspaces) hold(dir string, change int) *folder {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	f := cmp.Or(ws.folders[dir], &folder{})
	f.holders += change
	ws.folders[dir] = f
	if f.holders == 0 {
		delete(ws.folders, dir)
	}
	return f
}

func (ws *workspaces) use(dir string) (_ *workspace.Workspace, release func() error, err error) {
	f := ws.hold(dir, 1)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.users == 0 {
		opts := ws.options
		opts.Dir = dir
		if f.workspace, err = workspace.Load(opts); err != nil {
			ws.hold(dir, -1)
			return nil, nil, err
		}
	}
	f.users++
	return f.workspace, sync.OnceValue(func() error {
		defer ws.hold(dir, -1)
		return f.release()
	}), nil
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
