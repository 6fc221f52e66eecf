// Package socket lets other programs of the same user reach a running agent. The
// agent serves the routes of package httpapi on a socket, in a folder that only its
// owner can open. The socket's name says which working folder it belongs to.
package socket

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/protocol/httpapi"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/internal/workspace"
)

const (
	// DirVariable moves the folder of the sockets.
	DirVariable = "MIDTURN_SOCKET_DIR"
	// maxPath is the longest socket path that every system takes.
	maxPath = 103
)

// Dir returns the folder of this user's sockets. It does not depend on the agent
// directory, whose path may be too long for a socket or on a network.
func Dir() string {
	if dir := os.Getenv(DirVariable); dir != "" {
		return dir
	}
	return defaultDir()
}

// Listen serves the app's session in a workspace on a socket in dir, until stop is called.
// Close that first, so that those who wait for an answer are told the outcome.
func Listen(dir string, a *app.App, w *workspace.Workspace) (stop func(), err error) {
	key, err := folderKey(w.Dir)
	if err != nil {
		return nil, err
	}
	// The random part keeps clear of a socket that a killed process with the same id left.
	path := filepath.Join(dir, fmt.Sprintf("%s-%d-%s%s", key, os.Getpid(), strings.ToLower(rand.Text()[:4]), extension))
	if len(path) > maxPath {
		return nil, fmt.Errorf("the path of %s is too long for a socket: set %s to a shorter one", dir, DirVariable)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("%w: set %s to a folder of your own", err, DirVariable)
	}
	if err := checkPrivate(dir); err != nil {
		return nil, err
	}
	listener, err := net.Listen("unix", path)
	if err != nil {
		return nil, err
	}
	_ = os.Chmod(path, 0o600) // the folder is the guard; not every system heeds a socket's own mode
	w.AdmitSocket(path)

	server := &http.Server{
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, handlerKey{}, offer{a, w}.handlerFor(conn))
		},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			r.Context().Value(handlerKey{}).(func() http.Handler)().ServeHTTP(w, r)
		}),
		ReadHeaderTimeout: 5 * time.Second,
		ErrorLog:          slog.NewLogLogger(slog.DiscardHandler, slog.LevelError), // the terminal is not ours to write to
	}
	go func() { _ = server.Serve(listener) }() // it ends with the listener
	var sweeping sync.WaitGroup
	sweeping.Go(func() { _, _ = sockets(context.Background(), dir) }) // only to sweep, beside the launch
	return func() {
		defer sweeping.Wait()
		_ = listener.Close() // which removes the socket, also if Serve has not begun
		ctx, cancel := context.WithTimeout(context.Background(), wire.FinalReadTime)
		defer cancel()
		_ = server.Shutdown(ctx)
		_ = server.Close()
	}, nil
}

// offer is what a socket offers of an app.
type offer struct {
	*app.App
	workspace *workspace.Workspace
}

type handlerKey struct{}

// handlerFor decides by the process that has connected, and never by what that says.
func (o offer) handlerFor(conn net.Conn) func() http.Handler {
	var sessions protocol.Sessions = o
	if mark, isConfined := markOfPeer(conn); isConfined {
		sessions = confined{o, mark}
	}
	return sync.OnceValue(func() http.Handler { return httpapi.Handler(httpapi.SessionRoutes(sessions)) }) // a sweep asks for nothing
}

// List leaves out the sessions of other workspaces, which have sockets of their own.
func (o offer) List(ctx context.Context, page wire.Page) (wire.Listing, error) {
	listing, err := o.App.List(ctx, page)
	listing.Sessions = slices.DeleteFunc(listing.Sessions, func(d wire.Description) bool {
		s, _ := o.Find(child.Root(d.ID))
		return s == nil || s.Workspace != o.workspace
	})
	return listing, err
}

// Do takes no answer to an ask, since the agent's own commands reach the socket also when they are not confined.
func (o offer) Do(ctx context.Context, id string, r protocol.Request) (protocol.Result, error) {
	if r.Type == "answer_call" {
		return nil, wire.Refusef(wire.Forbidden, "a running agent takes no answers on its socket: answer in its terminal")
	}
	return o.App.Do(ctx, id, r)
}
