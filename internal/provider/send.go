package provider

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"os"
	"slices"
	"sync/atomic"

	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/llm"
)

// SameOrigin is a redirect policy that keeps the key and the conversation at
// the address that the user chose.
func SameOrigin(next *http.Request, via []*http.Request) error {
	first := via[0]
	if len(via) > 3 || next.Method != first.Method || next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host {
		return http.ErrUseLastResponse
	}
	return nil
}

// Post is one request.
type Post struct {
	// Body is sent piece after piece. Nobody may change these bytes afterwards:
	// net/http can go on reading them when a cancelled request has returned.
	Body [][]byte
	// Header holds what this request adds to the client's.
	Header http.Header

	messages []*llm.Message // those in Body
}

// send returns the response to a request. It goes on to another connection if
// one that was kept proves dead: llama.cpp, for one, closes them without notice.
func (c *Client) send(ctx context.Context, post Post) (*http.Response, error) {
	const mostStale = 4
	for tries := 0; ; tries++ {
		var connecting, stale atomic.Bool
		trace := &httptrace.ClientTrace{
			GetConn: func(string) {
				connecting.Store(true)
				stale.Store(false)
			},
			GotConn: func(conn httptrace.GotConnInfo) {
				connecting.Store(false)
				stale.Store(conn.Reused)
			},
			GotFirstResponseByte: func() { stale.Store(false) },
		}
		resp, err := c.http.Do(c.request(post).WithContext(httptrace.WithClientTrace(ctx, trace)))
		if err == nil {
			c.reached.Store(true)
			return resp, nil
		}
		if connecting.Load() {
			return nil, llmx.Unsent{Err: c.unreachable(err)}
		}
		if !stale.Load() || ctx.Err() != nil || os.IsTimeout(err) || tries == mostStale {
			return nil, c.unreachable(err)
		}
	}
}

func (c *Client) request(post Post) *http.Request {
	open := func() (io.ReadCloser, error) {
		pieces := net.Buffers(slices.Clone(post.Body))
		return io.NopCloser(&pieces), nil
	}
	req := &http.Request{Method: http.MethodPost, URL: c.url, Host: c.header.Get("Host"), Header: c.header.Clone(), GetBody: open}
	maps.Copy(req.Header, post.Header)
	req.Body, _ = open()
	for _, piece := range post.Body {
		req.ContentLength += int64(len(piece))
	}
	return req
}

// unreachable explains a request that got no response. An address that has never
// answered is more likely wrong than busy, so the user is told at once.
func (c *Client) unreachable(err error) *llm.Error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // its text has the whole URL
	}
	kind, fix := llm.Transient, "check the network, and that the server is running at that address"
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		err = op.Err
		if !op.Timeout() && !c.reached.Load() {
			kind = llm.Rejected
		}
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		kind, fix = llm.Rejected, "add the server's certificate authority to those that the system trusts"
	}
	// A plain server may also meet a handshake with silence.
	if errors.Is(err, http.ErrSchemeMismatch) || Mentions(err.Error(), "handshake") && c.url.Port() != "" && !c.reached.Load() {
		kind, fix = llm.Rejected, "if the server has no TLS, begin the base URL with http://"
	}
	return &llm.Error{Kind: kind, Message: fmt.Sprintf("cannot reach %s (%s): %s", c.info.BaseURL, c.quote(err.Error()), fix)}
}
