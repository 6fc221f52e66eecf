// Package mcp gives sessions the tools of MCP servers. It reads none of the user's files, and needs no coding agent.
package mcp

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/midturn/midturn"
	pool "github.com/midturn/midturn/internal/workspace/plugin/mcp"
)

// Server says how to reach one: by a Command that speaks on its standard input and output, or at a URL.
// Its values are taken as they are. The tokens among them are hidden in its results.
type Server struct {
	// Name is part of its tools' names, which are mcp__NAME__TOOL.
	Name string

	Command string
	Args    []string
	// Env is added to the environment of your process.
	Env map[string]string

	URL     string
	Headers map[string]string

	// Tools, if not nil, names the only ones to offer. "*" stands for any text.
	Tools []string
	// Timeout bounds a connection, and a call that reports no progress. The default is a minute.
	Timeout time.Duration
}

// Client holds connections, which any number of sessions share. One that is lost is opened again by the next call.
type Client struct{ pool *pool.Pool }

// Connect returns once each server has listed its tools, and fails if one cannot.
func Connect(ctx context.Context, servers ...Server) (*Client, error) {
	var problems []string
	options := pool.Options{Warn: func(problem string) { problems = append(problems, problem) }}
	options.Dir = "."
	for _, s := range servers {
		options.Given = append(options.Given, pool.Given{
			Name: s.Name, Command: s.Command, Args: s.Args, Env: s.Env, URL: s.URL, Headers: s.Headers, Tools: s.Tools, Timeout: s.Timeout.Seconds(),
		})
	}
	p := pool.Start(options)
	if problems != nil {
		p.Close()
		return nil, fmt.Errorf("%w: %s", midturn.ErrInvalid, strings.Join(problems, "; "))
	}
	if err := p.Await(ctx); err != nil {
		p.Close()
		return nil, err
	}
	return &Client{p}, nil
}

// Extension offers the servers' tools and instructions as they are at each request. It may be given
// to many sessions, and to a [midturn.Delegate]. A server's trouble goes to [slog.Default].
// A long result loses its middle, and no file keeps that.
func (c *Client) Extension() midturn.Extension {
	return c.pool.Shared(func(trouble string) { slog.Warn("mcp: " + trouble) })
}

// Close ends the connections, and the servers' processes. Close the sessions first.
func (c *Client) Close() error {
	c.pool.Close()
	return nil
}
