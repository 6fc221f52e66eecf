package provider

import (
	"context"
	"maps"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

// Transport is an [http.Transport] that can be closed. Closing only its idle connections
// would miss those of HTTP/2 whose last response is still being drained or cancelled.
type Transport struct {
	*http.Transport

	mu   sync.Mutex
	open map[*conn]bool
}

// NewTransport returns a transport that keeps a connection for each of
// thousands of streams. It uses no proxy.
func NewTransport() *Transport {
	t := &Transport{open: map[*conn]bool{}}
	t.Transport = &http.Transport{
		DialContext:         t.dial,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second}, // or a retry would reuse a dead connection
		TLSHandshakeTimeout: 15 * time.Second,
		MaxIdleConnsPerHost: 10_000,
		IdleConnTimeout:     90 * time.Second,
		DisableCompression:  true, // a compressed stream arrives late, and its reader is large
	}
	return t
}

// Close closes every connection. A later request opens a new one.
func (t *Transport) Close() {
	t.CloseIdleConnections()
	t.mu.Lock()
	open := slices.Collect(maps.Keys(t.open))
	t.mu.Unlock()
	for _, c := range open {
		c.Close()
	}
}

func (t *Transport) dial(ctx context.Context, network, address string) (net.Conn, error) {
	dialled, err := (&net.Dialer{Timeout: 30 * time.Second}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	c := &conn{dialled, t}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.open[c] = true
	return c, nil
}

type conn struct {
	net.Conn
	transport *Transport
}

func (c *conn) Close() error {
	c.transport.mu.Lock()
	delete(c.transport.open, c)
	c.transport.mu.Unlock()
	return c.Conn.Close()
}
