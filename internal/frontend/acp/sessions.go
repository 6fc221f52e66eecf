package acp

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/base/wait"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/internal/workspace/plugin/mcp"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// maxServers bounds the MCP servers that a client names for one session.
const maxServers = 100

// place says where a session works, and with which of the client's MCP servers.
type place struct {
	Cwd        string `json:"cwd"`
	MCPServers []struct {
		Name    string   `json:"name"`
		Type    string   `json:"type"`
		Command string   `json:"command"`
		Args    []string `json:"args"`
		Env     pairs    `json:"env"`
		URL     string   `json:"url"`
		Headers pairs    `json:"headers"`
	} `json:"mcpServers"`
}

type pairs []struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func (p pairs) byName() map[string]string {
	values := map[string]string{}
	for _, pair := range p {
		values[pair.Name] = pair.Value
	}
	return values
}

// workspaceOf returns the options for the place that a request names.
func (a *agent) workspaceOf(r request) (workspace.Options, error) {
	opts := a.Workspace
	p, err := decode[place](r.params)
	if err != nil {
		return opts, err
	}
	if info, err := os.Stat(p.Cwd); err != nil || !info.IsDir() || !filepath.IsAbs(p.Cwd) {
		return opts, errorf(invalidParams, `"cwd" must be the absolute path of a folder, and %.200q is not`, p.Cwd)
	}
	if len(p.MCPServers) > maxServers {
		return opts, errorf(invalidParams, "a session may have %d of the client's MCP servers: name fewer", maxServers)
	}
	opts.Dir = filepath.Clean(p.Cwd)
	for _, s := range p.MCPServers {
		opts.MCPServers = append(opts.MCPServers, mcp.Given{
			Name: s.Name, Type: s.Type, Command: s.Command, Args: s.Args, Env: s.Env.byName(), URL: s.URL, Headers: s.Headers.byName(),
		})
	}
	return opts, nil
}

type opened struct {
	SessionID     string   `json:"sessionId,omitzero"`
	ConfigOptions []option `json:"configOptions"`
	Modes         modes    `json:"modes,omitzero"`
}

func (a *agent) newSession(ctx context.Context, r request) error {
	opts, err := a.workspaceOf(r)
	if err != nil {
		return err
	}
	s, err := a.open(ctx, opts, a.Target)
	if err != nil {
		return err
	}
	a.conn.respond(r.id, opened{s.ID, s.options(), s.modes()}, nil)
	a.watchers.Go(s.watch)
	return nil
}

// reopen opens a saved session. One that is open here is closed first, so that it gets the request's servers.
func (a *agent) reopen(ctx context.Context, r request, replay bool) error {
	opts, err := a.workspaceOf(r)
	if err != nil {
		return err
	}
	if r.session == "" {
		return errorf(invalidParams, `name the session in "sessionId", which is a string`)
	}
	folder, err := workspace.SessionsOf(opts)
	if err != nil {
		return err
	}
	path, err := folder.WithID(r.session)
	if err != nil {
		return err
	}
	old := a.session(r.session)
	unused := old != nil && old.Path != "" && userfiles.SameFile(old.Workspace.Dir, opts.Dir) // and so has no file yet
	if path == "" && !unused {
		return errorf(notFound, "no saved session of %s has the id %.200q: see session/list", opts.Dir, r.session)
	}
	if old != nil {
		if err := a.close(ctx, old); err != nil {
			return err
		}
	}
	s, err := a.open(ctx, opts, app.Target{Ref: path, ID: r.session, Models: a.Target.Models, Listen: a.Target.Listen})
	if err != nil {
		return err
	}
	if replay {
		if err := s.replay(ctx); err != nil {
			a.watchers.Go(s.watch)
			return errors.Join(err, a.close(ctx, s))
		}
	}
	a.conn.respond(r.id, opened{ConfigOptions: s.options(), Modes: s.modes()}, nil)
	a.watchers.Go(s.watch)
	return nil
}

func (a *agent) session(id string) *session {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.shown[id]
}

// close returns after the session's last message.
func (a *agent) close(ctx context.Context, s *session) error {
	err := s.Close()
	a.mu.Lock()
	delete(a.shown, s.ID)
	a.mu.Unlock()
	_ = wait.For(ctx, s.ended)
	return err
}
