// Package mcp gives sessions the tools of the MCP servers in mcp.json. The
// connections belong to a [Pool], which all the sessions of an agent share.
package mcp

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/secret"
	"github.com/midturn/midturn/internal/base/wait"
	"github.com/midturn/midturn/internal/workspace/plugin"
	"github.com/midturn/midturn/internal/workspace/toolname"
	"github.com/midturn/midturn/tool"
)

const (
	// startWait is how long after the start a model request still waits for servers.
	startWait = 2 * time.Second
	// retryPause is the least time between tries of a server that never connected.
	retryPause = 30 * time.Second
)

// Options say where the servers are listed, and where they run.
type Options struct {
	// Path is that of mcp.json, which need not exist, or is empty.
	Path string
	// SettingsPath is the same for the user's settings.json, in which other agents keep their servers.
	SettingsPath string
	// Given are used beside the file's.
	Given []Given
	// Dir is the working folder, and Env the whole environment or nil for ours.
	Dir string
	Env []string
	// Guards are checked against the tools of the servers that they name.
	Guards []toolname.Guard
	// Secrets are hidden in whatever a server says, and are given the servers' own.
	Secrets *secret.Set
	// Await has a request wait until each server has connected or failed, for work that may have no later request.
	Await bool
	// Warn is told of faults in the file, before Start returns.
	Warn func(string)

	startWait, retryPause time.Duration
}

// Pool holds the connections. The zero value has none.
type Pool struct {
	options  Options
	listed   []entry // also those that are not used
	servers  []*server
	deadline time.Time // of the wait for the first connections
	// unchecked are the guards that only a tool of some server can fit.
	unchecked []toolname.Guard

	life    context.Context
	end     context.CancelFunc
	mu      sync.Mutex // keeps spawn and Close apart, so that nothing joins running once Close waits
	running sync.WaitGroup
}

// Start reads the file, and connects in the background.
func Start(o Options) *Pool {
	roster := o.roster()
	for _, problem := range roster.problems {
		o.Warn(plugin.Line(problem.Error()))
	}
	o.Secrets = cmp.Or(o.Secrets, new(secret.Set))
	o.Secrets.Add(roster.secrets()...)
	o.retryPause = cmp.Or(o.retryPause, retryPause)
	p := &Pool{options: o, listed: roster.all(), deadline: time.Now().Add(cmp.Or(o.startWait, startWait))}
	p.life, p.end = context.WithCancel(context.Background())
	for _, e := range roster.used {
		s := &server{entry: e, pool: p}
		s.first = s.connect(0)
		p.servers = append(p.servers, s)
	}
	return p
}

// Lists reports whether a pattern spells out the name of a server, even one that is off or faulty.
func (p *Pool) Lists(pattern string) bool {
	return slices.ContainsFunc(p.listed, func(e entry) bool { return toolname.NamesServer(pattern, e.name) })
}

// CheckLater has each session told if a guard fits no tool of any server, once all have listed
// theirs. It reports false if there is no server to wait for. Call it before [Pool.Extensions].
func (p *Pool) CheckLater(guard toolname.Guard) bool {
	if len(p.servers) == len(p.listed) { // else it may be meant for one that is off
		p.unchecked = append(p.unchecked, guard)
	}
	return len(p.listed) > 0
}

// Cover returns a pattern for all the tools that this one may be meant for. That is itself if it
// fits a tool. Else it is the whole server that it names, or every server.
func (p *Pool) Cover(pattern string) string {
	if slices.ContainsFunc(p.servers, func(s *server) bool { return s.has(pattern) }) {
		return pattern
	}
	if i := slices.IndexFunc(p.listed, func(e entry) bool { return toolname.NamesServer(pattern, e.name) }); i >= 0 {
		return toolname.OfMCP(p.listed[i].name, "") + "*"
	}
	return toolname.MCPPrefix + "*"
}

// WholeName returns the name that a tool would have if it did not end in a hash, or else "".
func (p *Pool) WholeName(offered string) string {
	for _, s := range p.servers {
		if whole := s.wholeName(offered); whole != "" {
			return whole
		}
	}
	return ""
}

// spawn runs f, unless the pool is closed.
func (p *Pool) spawn(f func()) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.life.Err() != nil {
		return false
	}
	p.running.Go(f)
	return true
}

// Close ends the connections and their processes. It is safe to call twice.
func (p *Pool) Close() {
	if len(p.servers) > 0 {
		p.mu.Lock()
		p.end()
		p.mu.Unlock()
		p.running.Wait() // without the lock, so that a late spawn is refused and not kept waiting
	}
}

// Extensions returns what one new session needs: nothing, if there is no server.
func (p *Pool) Extensions() []midturn.Extension {
	if len(p.servers) == 0 {
		return nil
	}
	v := &view{pool: p, told: make([]*string, len(p.servers)), untold: slices.Clone(p.unchecked)}
	return []midturn.Extension{{Name: "mcp", LiveTools: v.tools, BeforeRequest: p.addInstructions, Start: func(_ context.Context, s *midturn.Session) error {
		v.session.Store(s)
		return nil
	}}}
}

// view is the pool as one session sees it. The session is told of a server's
// trouble at its next request, when it matters and somebody is watching.
type view struct {
	pool    *Pool
	session atomic.Pointer[midturn.Session]
	told    []*string // a session makes one request at a time
	untold  []toolname.Guard
}

func (v *view) tools(ctx context.Context) (all []tool.Tool) {
	brief, cancel := context.WithDeadline(ctx, v.pool.deadline)
	defer cancel()
	for i, s := range v.pool.servers {
		_ = wait.For(brief, s.first.settled)
		if v.pool.options.Await && !isClosed(s.first.settled) && ctx.Err() == nil {
			v.tell(slog.LevelInfo, plugin.Line(fmt.Sprintf("waiting for the server %q to connect", s.name)))
			_ = wait.For(ctx, s.first.settled)
		}
		if ctx.Err() != nil {
			return nil
		}
		tools, trouble := s.offer()
		if trouble != nil && trouble != v.told[i] && v.tell(slog.LevelWarn, *trouble) {
			v.told[i] = trouble
		}
		all = append(all, tools...)
	}
	v.tellOfStrays()
	return all
}

// tell reports false if the session has not started yet.
func (v *view) tell(level slog.Level, text string) bool {
	session := v.session.Load()
	if session != nil {
		session.Notify(midturn.Notice{Source: "mcp", Level: level, Text: text})
	}
	return session != nil
}

func (v *view) tellOfStrays() {
	v.untold = slices.DeleteFunc(v.untold, func(guard toolname.Guard) bool {
		stray := !slices.ContainsFunc(v.pool.servers, func(s *server) bool { return s.mayHave(guard.Pattern) })
		return stray && v.tell(slog.LevelWarn, guard.Place+" guards nothing, since no tool fits it: check the spelling")
	})
}
