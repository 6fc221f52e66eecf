// Package provider is what the adapters below llm share: one streamed HTTP
// exchange, the sorting of its failures, and a conversation that is encoded once.
//
// An adapter supplies the two halves of its wire format, an [Encoder] and a [Decoder].
package provider

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/midturn/midturn/llm"
)

const defaultIdleTimeout = 5 * time.Minute

// Config says where a model is and how to reach it.
type Config struct {
	Info llm.Info
	// Path is added to Info.BaseURL, unless that already ends with it. It may have a query.
	Path string
	// APIKey is sent in KeyHeader, or as a bearer token if that is empty.
	APIKey, KeyHeader string
	// APIHeaders are the adapter's own. Headers are the user's, which win and may be secret.
	APIHeaders, Headers map[string]string
	HTTPClient          *http.Client
	IdleTimeout         time.Duration
}

// Client sends requests to one model. It is safe for concurrent use.
type Client struct {
	info    llm.Info
	url     *url.URL
	header  http.Header
	http    http.Client
	idle    time.Duration // negative for none
	secrets secrets
	refused refusedImages
	unfit   error       // a fault in the Config, which fails every request
	reached atomic.Bool // the server has answered before
}

// NewClient returns a client. A fault in cfg is reported by its requests.
func NewClient(cfg Config) *Client {
	c := &Client{info: cfg.Info, idle: cmp.Or(cfg.IdleTimeout, defaultIdleTimeout)}
	if cfg.HTTPClient != nil {
		c.http = *cfg.HTTPClient
	} else {
		c.http.Transport = NewTransport()
	}
	c.http.CheckRedirect = SameOrigin
	c.info.BaseURL = PublicURL(cfg.Info.BaseURL)
	c.unfit = cmp.Or(c.setURL(cfg), c.setHeader(cfg))
	return c
}

// Info describes the model, with no secret in its BaseURL.
func (c *Client) Info() llm.Info { return c.info }

func (c *Client) setURL(cfg Config) (err error) {
	if c.url, err = ParseBaseURL(cfg.Info.BaseURL); err != nil {
		return &llm.Error{Kind: llm.Rejected, Message: err.Error()}
	}
	if password, ok := c.url.User.Password(); ok {
		c.secrets.add(password, base64.StdEncoding.EncodeToString([]byte(c.url.User.Username()+":"+password)))
	}
	for name, values := range c.url.Query() {
		if name != "api-version" {
			c.secrets.add(values...)
		}
	}
	path, query, _ := strings.Cut(cfg.Path, "?")
	c.url.Path = strings.TrimSuffix(strings.TrimRight(c.url.Path, "/"), path) + path
	c.url.RawQuery = strings.Trim(c.url.RawQuery+"&"+query, "&")
	return nil
}

func (c *Client) setHeader(cfg Config) error {
	c.header = http.Header{"Content-Type": {"application/json"}, "Accept": {"text/event-stream"}, "User-Agent": {"midturn"}}
	for name, value := range cfg.APIHeaders {
		c.header.Set(name, value)
	}
	if key := strings.TrimSpace(cfg.APIKey); key != "" {
		if strings.ContainsFunc(key, unicode.IsControl) {
			return &llm.Error{Kind: llm.Auth, Message: "the API key holds a line break or another control character"}
		}
		c.secrets.add(key)
		if cfg.KeyHeader == "" {
			key = "Bearer " + key
		}
		c.header.Set(cmp.Or(cfg.KeyHeader, "Authorization"), key)
	}
	for name, value := range cfg.Headers {
		value = strings.TrimSpace(value)
		if name == "" || strings.ContainsAny(name, " :") || strings.ContainsFunc(name+value, unicode.IsControl) {
			name, _, _ = strings.Cut(name, ":") // what follows may be the value
			return &llm.Error{Kind: llm.Rejected, Message: fmt.Sprintf("the header %q cannot be sent: give a plain name, and a value on one line", name)}
		}
		_, token, _ := strings.Cut(value, " ") // as in "Bearer token"
		c.secrets.add(value, token)
		c.header.Set(name, value)
	}
	return nil
}

// ParseBaseURL parses the address of a server. Its error repeats no secret.
func ParseBaseURL(raw string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(raw))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("the base URL is not an http:// or https:// address: write it like http://localhost:8080/v1")
	}
	return u, nil
}

// PublicURL returns a base URL without its user, password and query.
func PublicURL(raw string) string {
	u, err := ParseBaseURL(raw)
	if err != nil {
		return ""
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

// OnHost reports whether a base URL is in one of the domains.
func OnHost(baseURL string, domains ...string) bool {
	u, err := ParseBaseURL(baseURL)
	return err == nil && slices.ContainsFunc(domains, func(domain string) bool {
		return strings.HasSuffix("."+strings.ToLower(u.Hostname()), "."+domain)
	})
}

// Mentions reports whether text holds one of the lower-case phrases, in any case.
func Mentions(text string, phrases ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(text, p) })
}

// NewTransport returns a transport that keeps a connection for each of
// thousands of streams. It uses no proxy.
func NewTransport() *http.Transport {
	return &http.Transport{
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second}, // or a retry would reuse a dead connection
		TLSHandshakeTimeout: 15 * time.Second,
		MaxIdleConnsPerHost: 10_000,
		IdleConnTimeout:     90 * time.Second,
		DisableCompression:  true, // a compressed stream arrives late, and its reader is large
	}
}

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

func (c *Client) send(ctx context.Context, post Post) (*http.Response, error) {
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
	resp, err := c.http.Do(req.WithContext(ctx))
	if err != nil {
		return nil, c.unreachable(err)
	}
	c.reached.Store(true)
	return resp, nil
}

// unreachable explains a request that got no response. An address that has never
// answered is more likely wrong than busy, so the user hears of it at once.
func (c *Client) unreachable(err error) *llm.Error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // its text has the whole URL
	}
	kind, cure := llm.Transient, "check the network, and that the server is running at that address"
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		err = op.Err
		if !op.Timeout() && !c.reached.Load() {
			kind = llm.Rejected
		}
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		kind, cure = llm.Rejected, "add the server's certificate authority to those that the system trusts"
	}
	// A plain server may also meet a handshake with silence.
	if errors.Is(err, http.ErrSchemeMismatch) || Mentions(err.Error(), "handshake") && c.url.Port() != "" && !c.reached.Load() {
		kind, cure = llm.Rejected, "if the server has no TLS, begin the base URL with http://"
	}
	return &llm.Error{Kind: kind, Message: fmt.Sprintf("cannot reach %s (%s): %s", c.info.BaseURL, c.secrets.line(err.Error()), cure)}
}
