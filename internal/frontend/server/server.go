// Package server is the frontend that hosts many sessions for many clients over HTTP.
// Package httpapi has the routes and package pool the sessions; this one decides
// who gets in, and where the files are.
package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/pool"
	"github.com/midturn/midturn/internal/protocol/httpapi"
)

// The defaults of [Options].
const (
	DefaultIdleTimeout     = 5 * time.Minute
	DefaultShutdownTimeout = 25 * time.Second
)

// The limits on a request. Package httpapi has that on its body.
const (
	headerTimeout  = 5 * time.Second
	requestTimeout = time.Minute
	maxHeaderBytes = 32 << 10
	// lastWords is how long clients get to read what the closing of their sessions sent them.
	lastWords = 2 * time.Second
)

// Options describe a server. All but ResumeInterrupted must be set.
type Options struct {
	Store pool.Store
	Token string
	// MaxSessions bounds the sessions in memory, and IdleTimeout how long an unused one stays there.
	MaxSessions int
	IdleTimeout time.Duration
	// ShutdownTimeout is how long turns get to finish.
	ShutdownTimeout time.Duration
	// ResumeInterrupted goes on with the runs that were cut off, as room allows.
	ResumeInterrupted bool
	Log               *slog.Logger
}

// Serve answers on the listener until ctx ends. Then it refuses new requests,
// lets turns finish, and closes the sessions and the listener.
func Serve(ctx context.Context, listener net.Listener, opts Options) error {
	defer listener.Close()
	if opts.Token == "" {
		return errors.New("a server needs a token")
	}
	p := pool.New(opts.Store, opts.MaxSessions, opts.Log)
	server := &http.Server{
		Handler:           logged(opts.Log, guarded(opts.Token, httpapi.Handler(routes(p)))),
		ReadHeaderTimeout: headerTimeout, ReadTimeout: requestTimeout, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: slog.NewLogLogger(opts.Log.Handler(), slog.LevelError),
	}
	err := serve(ctx, p, server, listener, opts)

	opts.Log.Info("shutting down", "timeout", opts.ShutdownTimeout.String())
	turns, cancel := context.WithTimeout(context.WithoutCancel(ctx), opts.ShutdownTimeout)
	defer cancel()
	cut := p.Drain(turns)
	replies, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWords)
	defer cancel()
	if server.Shutdown(replies) != nil {
		err = cmp.Or(err, server.Close())
	}
	opts.Log.Info("stopped", "turnsCutShort", cut)
	return err
}

// serve returns when ctx ends, and leaves the server answering.
func serve(ctx context.Context, p *pool.Pool, server *http.Server, listener net.Listener, opts Options) error {
	if opts.ResumeInterrupted {
		if err := p.ResumeInterrupted(ctx); err != nil && ctx.Err() == nil {
			return err
		}
	}
	serving, stop := context.WithCancelCause(ctx)
	go func() { stop(server.Serve(listener)) }()
	p.Sweep(serving, opts.IdleTimeout)
	if ctx.Err() != nil {
		return nil
	}
	return context.Cause(serving)
}

const healthPath = "/health"

func routes(p *pool.Pool) []httpapi.Route {
	health := func(w http.ResponseWriter, _ *http.Request) error {
		if err := p.Err(); err != nil {
			return err
		}
		return httpapi.Reply(w, http.StatusOK, jsonx.Raw(`{"status":"ok"}`))
	}
	return slices.Concat([]httpapi.Route{{Method: "GET", Path: healthPath, Serve: health}}, httpapi.KeeperRoutes(p), httpapi.HostRoutes(p))
}
