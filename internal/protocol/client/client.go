// Package client talks to the routes of package httpapi, on a server or on the
// socket of a running agent.
package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/protocol/httpapi"
	"github.com/midturn/midturn/internal/wire"
)

// TokenVariable names the environment variable that holds a server's token.
const TokenVariable = "MIDTURN_TOKEN"

// Client is the way to one server or agent.
type Client struct {
	base, token string
	transport   *http.Transport
}

// ForServer returns a client of the server at base, such as http://127.0.0.1:7433.
func ForServer(base, token string) *Client {
	return &Client{strings.TrimRight(base, "/"), token, &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
	}}
}

// ForSocket returns a client of the agent that listens at path.
func ForSocket(path string) *Client {
	return &Client{"http://agent", "", &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", path)
	}}}
}

// List describes the sessions.
func (c *Client) List(ctx context.Context) ([]wire.Description, error) {
	listing, err := call[wire.Listing](ctx, c, http.MethodGet, httpapi.SessionsPath, nil)
	return listing.Sessions, err
}

// Session is one session of a client's server or agent.
type Session struct {
	Client *Client
	ID     string
}

func (s Session) path(rest string) string {
	return httpapi.SessionsPath + "/" + url.PathEscape(s.ID) + rest
}

// Send sends a prompt, and with wait also waits for its answer.
func (s Session) Send(ctx context.Context, in httpapi.NewInput, wait bool) (wire.Outcome, error) {
	body, err := jsonx.Marshal(in)
	if err != nil {
		return wire.Outcome{}, err
	}
	return call[wire.Outcome](ctx, s.Client, http.MethodPost, s.path(fmt.Sprint("/inputs?wait=", wait)), body)
}

// Aside asks a side question, and returns its answer.
func (s Session) Aside(ctx context.Context, question string) (wire.Aside, error) {
	body, err := jsonx.Marshal(wire.Command{Type: "aside", Message: &question})
	if err != nil {
		return wire.Aside{}, err
	}
	return call[wire.Aside](ctx, s.Client, http.MethodPost, s.path("/commands"), body)
}

// Queue returns the inputs that wait.
func (s Session) Queue(ctx context.Context) (wire.Inputs, error) {
	return call[wire.Inputs](ctx, s.Client, http.MethodGet, s.path("/inputs"), nil)
}

// Children returns the session's own sub-agents, in call order.
func (s Session) Children(ctx context.Context) ([]wire.Child, error) {
	list, err := call[wire.Children](ctx, s.Client, http.MethodPost, s.path("/commands"), []byte(`{"type":"get_children"}`))
	return list.Children, err
}

// Stop aborts the run, and returns the inputs that it handed back.
func (s Session) Stop(ctx context.Context) (wire.Inputs, error) {
	return call[wire.Inputs](ctx, s.Client, http.MethodPost, s.path("/stop"), nil)
}

// call fails with a [*wire.Refusal] if the other side refused, and so changed nothing.
func call[T any](ctx context.Context, c *Client, method, path string, body []byte) (answer T, err error) {
	if len(body) > wire.MaxRecord {
		return answer, wire.Refusef(wire.TooLarge, "%v", wire.ErrTooLarge)
	}
	req, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	req.Close = true // an idle connection would hold up an agent's exit
	req.Header.Set("Content-Type", "application/json")
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	resp, err := RoundTrip(c.transport, req)
	if err != nil {
		return answer, err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil {
		return answer, err
	}
	var refusal wire.Refusal
	switch success := resp.StatusCode/100 == 2; {
	case success && jsonx.Unmarshal(data, &answer) == nil:
		return answer, nil
	case !success && jsonx.Unmarshal(data, &refusal) == nil && refusal.Code != "":
		return answer, &refusal
	}
	return answer, fmt.Errorf("%s answered %q, and not as midturn does: check the URL", c.base, resp.Status)
}

// RoundTrip makes one request, whose error [NeverSent] can judge. It follows no redirect, which
// would turn a POST into a GET that looks like a success.
func RoundTrip(transport *http.Transport, req *http.Request) (*http.Response, error) {
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	resp, err := transport.RoundTrip(req.WithContext(httptrace.WithClientTrace(req.Context(), trace)))
	if err != nil && !connected.Load() {
		return nil, unsentError{err}
	}
	return resp, err
}

type unsentError struct{ error }

func (e unsentError) Unwrap() error { return e.error }

// NeverSent reports whether a call failed before any of it reached the other side.
func NeverSent(err error) bool { return errors.As(err, new(unsentError)) }
