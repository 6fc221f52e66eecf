package web

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/midturn/midturn/internal/pool/logins"
	"github.com/midturn/midturn/internal/protocol/httpapi"
	"github.com/midturn/midturn/internal/wire"
)

// ServeHTTP lets in only requests with a token, and none that a foreign page sent.
// Anyone gets the page's files and the health, and may try a code.
func (s *Site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	token := bearer(r)
	fromServer := s.isServerToken(token)
	fromBrowser := !fromServer && logins.LooksLikeToken(token)
	page := fileAt(r.URL.Path)
	redeems := r.Method == http.MethodPost && r.URL.EscapedPath() == redeemPath
	// A foreign page that points its own name here passes for ours. But it has no code, and
	// not the storage in which our page keeps its token. So those two work under any name.
	anyName := fromBrowser || redeems || page != nil
	switch {
	case !isSameOrigin(r) || !anyName && mayBeRebound(r):
		turnAway(w, wire.Refusef(wire.Forbidden, "requests from foreign web pages are refused: call the server from your back end, with no Origin header"))
	case page != nil:
		page.ServeHTTP(w, r)
	case fromServer:
		s.routes.ServeHTTP(w, r)
	case redeems || r.URL.Path == httpapi.HealthPath:
		w.Header().Set("Connection", "close")
		s.routes.ServeHTTP(w, r)
	case fromBrowser:
		s.serveBrowser(w, r, token)
	default:
		turnAway(w, wire.Refusef(wire.Unauthorized, "the token is missing or wrong: send the header Authorization: Bearer TOKEN"))
	}
}

// loginKey is that of the id of a browser's login, in its request's context.
type loginKey struct{}

// loginOf returns "" for a request that came with the server's token.
func loginOf(r *http.Request) string {
	id, _ := r.Context().Value(loginKey{}).(string)
	return id
}

// serveBrowser answers for as long as the browser is signed in.
func (s *Site) serveBrowser(w http.ResponseWriter, r *http.Request, token string) {
	id, err := s.logins.Identify(r.Context(), token)
	if errors.Is(err, context.Canceled) {
		err = httpapi.ErrClientLeft
	}
	if err != nil {
		turnAway(w, err)
		return
	}
	ctx, stop := s.logins.While(context.WithValue(r.Context(), loginKey{}, id), token)
	defer stop()
	s.routes.ServeHTTP(w, r.WithContext(ctx))
}

// turnAway refuses a stranger, who keeps no connection, and whose body is not read.
func turnAway(w http.ResponseWriter, err error) {
	w.Header().Set("Connection", "close")
	if wire.CodeOf(err) == wire.Unauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	httpapi.Refuse(w, err)
}

func bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

func (s *Site) isServerToken(token string) bool {
	sum := sha256.Sum256([]byte(token))
	return token != "" && subtle.ConstantTimeCompare(sum[:], s.serverToken) == 1
}

// isSameOrigin reports whether a request is no page's, or that of a page from the address that it went to.
// The browser's own word for that holds behind a proxy that changes Host, but it gives none over plain HTTP to another machine.
func isSameOrigin(r *http.Request) bool {
	origins := r.Header.Values("Origin")
	if len(origins) != 1 {
		return len(origins) == 0
	}
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" {
		return site == "same-origin"
	}
	return origins[0] == "http://"+r.Host || origins[0] == "https://"+r.Host
}

// mayBeRebound reports whether a page sent the request under a name that its own DNS could have pointed here:
// any but localhost or an address.
func mayBeRebound(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	name := (&url.URL{Host: r.Host}).Hostname()
	ours := name == "localhost" || net.ParseIP(name) != nil
	return origin != "" && (!ours || origin != "http://"+r.Host)
}
