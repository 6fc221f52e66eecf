// Package remote serves the page and the sessions of a terminal to the browsers that its user lets in.
package remote

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"time"

	"github.com/midturn/midturn/internal/frontend/web"
	"github.com/midturn/midturn/internal/pool/logins"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/protocol/httpapi"
)

const (
	// lookupTime bounds the search for a host's name, for which the user's keys wait.
	lookupTime = 3 * time.Second
	// partingTime lets the responses under way arrive. It is short, since a browser may hold a connection on which it never asks.
	partingTime = 300 * time.Millisecond
)

// Listener serves on one address. Its logins end with it.
// [Listener.Link] must not be called from two goroutines at once.
type Listener struct {
	host   string // as the user named it
	bound  netip.AddrPort
	site   *web.Site
	socket net.Listener
	server *http.Server
	url    string // that the user has named for the links
}

// Listen serves sessions at a place, or with no address there on a free port of loopback.
// It calls signedIn for each browser that has used a link.
func Listen(ctx context.Context, place Place, sessions protocol.Sessions, signedIn func()) (*Listener, error) {
	host, port := place.split()
	network := "tcp"
	if host == "0.0.0.0" { // which would include IPv6
		network = "tcp4"
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTime)
	defer cancel()
	address := net.JoinHostPort(host, port)
	socket, err := new(net.ListenConfig).Listen(ctx, network, address)
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		err = failed.Err // without the address a second time
	}
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w: name a free port, and an address of this machine", address, err)
	}
	bound := socket.Addr().(*net.TCPAddr).AddrPort()
	l := &Listener{host: host, socket: socket, bound: netip.AddrPortFrom(bound.Addr().Unmap(), bound.Port())}
	l.site = web.ForTerminal(httpapi.Handler(httpapi.Routes(sessions, func() error { return nil })), signedIn)
	l.server = web.NewServer(l.site)
	l.server.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError) // the terminal is not ours to write to
	go func() { _ = l.server.Serve(socket) }()                                  // it ends with Close
	return l, nil
}

// String returns the address on which it listens.
func (l *Listener) String() string { return l.bound.String() }

// Local reports whether only this machine can connect.
func (l *Listener) Local() bool { return l.bound.Addr().IsLoopback() }

// Serves reports whether it listens at a place already.
func (l *Listener) Serves(place Place) bool {
	host, port := place.split()
	return place.Address == "" || (host == l.host || host == l.bound.Addr().String()) && (port == anyPort || l.HasPort(place))
}

// HasPort reports whether it may stand in the way of a listener at a place.
func (l *Listener) HasPort(place Place) bool {
	_, port := place.split()
	return port == strconv.Itoa(int(l.bound.Port()))
}

// Link signs one browser in.
type Link struct {
	URL   string
	Lasts time.Duration
	// Listens is the listener's address.
	Listens netip.AddrPort
	// Tunnel says that the URL is the user's, who sees to it that it leads there.
	Tunnel bool
	// Exposed says that the session crosses a network with no TLS.
	Exposed bool
	// Others are addresses of this machine that a browser may reach, if it cannot reach that of the URL.
	Others []string
}

// Link returns a fresh link for a place that it serves. An empty place is the last one.
func (l *Listener) Link(ctx context.Context, place Place) (Link, error) {
	if place != (Place{}) {
		l.url = place.URL
	}
	link := Link{Lasts: logins.CodeLife, Listens: l.bound, Exposed: !l.Local()}
	base := "http://" + l.bound.String()
	switch own := l.bound.Addr(); {
	case l.url != "":
		base = l.url
		link.Tunnel = true
		link.Exposed = link.Exposed || isExposed(base)
	case own.IsUnspecified():
		found := reachable(ownAddresses(), own.Is6())
		if len(found) == 0 {
			return Link{}, errors.New("this machine has no address that another could reach: join a network, and type /web again")
		}
		base = "http://" + netip.AddrPortFrom(found[0], l.bound.Port()).String()
		for _, other := range found[1:] {
			link.Others = append(link.Others, other.String())
		}
	}
	var err error
	link.URL, err = l.site.Link(ctx, base)
	return link, err
}

// isExposed reports whether a browser reaches an origin over a network, with no TLS.
func isExposed(origin string) bool {
	u, err := url.Parse(origin)
	return err != nil || u.Scheme == "http" && u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback()
}

// Close frees the port, and ends every request.
func (l *Listener) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), partingTime)
	defer cancel()
	_ = l.server.Shutdown(ctx) // what it does not end, Close does
	_ = l.server.Close()
	_ = l.socket.Close() // in case Serve has not begun
}
