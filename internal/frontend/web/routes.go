package web

import (
	"cmp"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/frontend/web/markup"
	"github.com/midturn/midturn/internal/pool/logins"
	"github.com/midturn/midturn/internal/protocol/httpapi"
	"github.com/midturn/midturn/internal/wire"
)

const (
	loginsPath = "/v1/logins"
	redeemPath = loginsPath + "/redeem"
)

// maxRedemption bounds the only body that is read of a stranger.
const maxRedemption = 1 << 10

// Routes returns those that the site adds to its API.
func (s *Site) Routes() []httpapi.Route {
	return []httpapi.Route{
		{Method: http.MethodGet, Path: "/v1/server", Serve: s.describe},
		{Method: http.MethodPost, Path: loginsPath, Serve: s.createLink},
		{Method: http.MethodGet, Path: loginsPath, Serve: s.listLogins},
		{Method: http.MethodPost, Path: redeemPath, Body: true, Serve: s.redeem},
		{Method: http.MethodDelete, Path: loginsPath + "/{id}", Serve: s.revoke},
		markup.Route(),
	}
}

func (s *Site) describe(w http.ResponseWriter, _ *http.Request) error {
	return httpapi.Reply(w, http.StatusOK, struct {
		Kind string `json:"kind"`
	}{s.kind})
}

func (s *Site) createLink(w http.ResponseWriter, r *http.Request) error {
	if loginOf(r) != "" { // or it could outlast its own revocation
		return wire.Refusef(wire.Forbidden, "a browser cannot sign another in: ask for a link with the server's token, or in its terminal")
	}
	base, err := baseOf(r)
	if err != nil {
		return err
	}
	link, err := s.Link(r.Context(), base)
	if err != nil {
		return err
	}
	return httpapi.Reply(w, http.StatusCreated, struct {
		URL string `json:"url"`
	}{link})
}

// baseOf returns the address that a client sent its request to. It can trust a proxy's headers, since only that client sees the result.
func baseOf(r *http.Request) (string, error) {
	forwarded := func(name string) string {
		first, _, _ := strings.Cut(r.Header.Get("X-Forwarded-"+name), ",")
		return strings.TrimSpace(first)
	}
	scheme := "http"
	if r.TLS != nil || strings.EqualFold(forwarded("Proto"), "https") {
		scheme = "https"
	}
	host := cmp.Or(forwarded("Host"), r.Host)
	base := scheme + "://" + host
	if parsed, err := url.Parse(base); err != nil || host == "" || parsed.Host != host {
		return "", wire.Invalidf("no link can lead to %.100q: send a host and its port in Host or X-Forwarded-Host", host)
	}
	return base, nil
}

func (s *Site) redeem(w http.ResponseWriter, r *http.Request) error {
	code, err := readCode(w, r)
	if err != nil {
		return err
	}
	token, err := s.logins.Redeem(r.Context(), code, r.UserAgent())
	if err != nil {
		return err
	}
	s.signedIn()
	return httpapi.Reply(w, http.StatusOK, struct {
		Token string `json:"token"`
	}{token})
}

// readCode gives a body no more time than headers get.
func readCode(w http.ResponseWriter, r *http.Request) (string, error) {
	connection := http.NewResponseController(w)
	_ = connection.SetReadDeadline(time.Now().Add(HeaderTimeout)) // on a closed connection the read fails too
	body, err := io.ReadAll(io.LimitReader(r.Body, maxRedemption+1))
	if err != nil {
		return "", wire.Refusef(wire.TooSlow, "the body did not arrive in time: send it again")
	}
	if len(body) > maxRedemption {
		return "", wire.Invalidf("the body is over %d bytes: send only the code", maxRedemption)
	}
	_ = connection.SetReadDeadline(time.Time{}) // or it would cancel the request while the store is slow
	var redemption struct {
		Code string `json:"code"`
	}
	if json.Unmarshal(body, &redemption, jsonx.Options, json.RejectUnknownMembers(true)) != nil {
		return "", wire.Invalidf(`the body is not {"code": "…"}: send what follows #code= in the link`)
	}
	return redemption.Code, nil
}

func (s *Site) listLogins(w http.ResponseWriter, r *http.Request) error {
	type listed struct {
		logins.Login
		Current bool `json:"current,omitzero"`
	}
	all, err := s.logins.List(r.Context())
	if err != nil {
		return err
	}
	list := make([]listed, len(all))
	for i, login := range all {
		login.Created = login.Created.UTC()
		list[i] = listed{login, login.ID == loginOf(r)}
	}
	return httpapi.Reply(w, http.StatusOK, struct {
		Logins []listed `json:"logins"`
	}{list})
}

func (s *Site) revoke(w http.ResponseWriter, r *http.Request) error {
	if err := s.logins.Revoke(r.Context(), r.PathValue("id")); err != nil {
		return err
	}
	return httpapi.Reply(w, http.StatusOK, struct{}{})
}
