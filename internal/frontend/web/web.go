// Package web is what faces a network: it serves the page, signs browsers in, and lets
// only those who have a token through to the API. midturn serve and the terminal both use it.
package web

import (
	"context"
	"crypto/sha256"
	"net/http"
	"strings"
	"time"

	"github.com/midturn/midturn/internal/frontend/web/markup"
	"github.com/midturn/midturn/internal/pool/logins"
	"github.com/midturn/midturn/internal/protocol/httpapi"
)

// The limits on a request. Package httpapi has that on its body.
const (
	HeaderTimeout  = 5 * time.Second
	RequestTimeout = time.Minute
	MaxHeaderBytes = 32 << 10
)

// NewServer returns a server that keeps the limits on a request.
func NewServer(handler http.Handler) *http.Server {
	return &http.Server{Handler: handler, ReadHeaderTimeout: HeaderTimeout, ReadTimeout: RequestTimeout, MaxHeaderBytes: MaxHeaderBytes}
}

// Site is the handler of the page, of the logins, and of an API behind its guard.
type Site struct {
	// kind tells the page what it talks to.
	kind string
	// serverToken is a hash, so that comparing shows not even the length. It is nil if there is no such token.
	serverToken []byte
	logins      *logins.Keeper
	signedIn    func()
	// routes has the site's own, and leaves all other paths to the API.
	routes *http.ServeMux
}

// ForServer returns the site of midturn serve. The keeper must be that of the token.
func ForServer(api http.Handler, token string, keeper *logins.Keeper) *Site {
	sum := sha256.Sum256([]byte(token))
	return (&Site{kind: "serve", serverToken: sum[:], logins: keeper, signedIn: func() {}}).before(api)
}

// ForTerminal returns a site that only [Site.Link] leads into. Its logins end with it.
// It calls signedIn for each browser that has used a link.
func ForTerminal(api http.Handler, signedIn func()) *Site {
	return (&Site{kind: "terminal", logins: logins.New(new(logins.Local), ""), signedIn: signedIn}).before(api)
}

func (s *Site) before(api http.Handler) *Site {
	byPath := map[string][]httpapi.Route{}
	for _, route := range s.Routes() {
		byPath[route.Path] = append(byPath[route.Path], route)
	}
	s.routes = http.NewServeMux()
	s.routes.Handle("/", api)
	for path, routes := range byPath {
		s.routes.Handle(path, httpapi.Handler(routes))
	}
	return s
}

// Link returns a URL that signs one browser in, within [logins.CodeLife]. The base is where that
// browser reaches the site, such as http://127.0.0.1:7433. The code is in the fragment, which no log or proxy sees.
func (s *Site) Link(ctx context.Context, base string) (string, error) {
	code, err := s.logins.NewCode(ctx)
	if err != nil {
		return "", err
	}
	return strings.TrimSuffix(base, "/") + "/#code=" + code, nil
}

// IsRoutine reports whether a request that got this status is one that an open page makes all the time, and so would flood a log.
func IsRoutine(r *http.Request, status int) bool {
	if status >= http.StatusBadRequest {
		return false
	}
	polls := r.Method == http.MethodGet && r.URL.Path == httpapi.SessionsPath && logins.LooksLikeToken(bearer(r))
	return polls || r.URL.Path == markup.Route().Path || fileAt(r.URL.Path) != nil
}
