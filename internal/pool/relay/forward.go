package relay

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/pool"
	"github.com/midturn/midturn/internal/protocol/httpapi"
	"github.com/midturn/midturn/internal/wire"
)

// passedOn are the only headers of a client that another replica sees. Its credentials are not among them.
var passedOn = []string{httpapi.KeyHeader, "Last-Event-ID"}

// forward makes a request of its session's owner, and passes the answer back.
func (rl *Relay) forward(req *request, peer *pool.Peer) error {
	ctx, cancel := context.WithCancel(req.Context())
	defer cancel()
	defer context.AfterFunc(peer.Alive, cancel)() // one that is frozen would never answer

	resp, err := rl.send(ctx, peer, req.Method, req.URL.RequestURI(), req.Header, req.body)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if req.stream != nil && resp.StatusCode == http.StatusOK {
		return relayEvents(req.w, resp)
	}
	var body whole // so that half an answer can still be asked for again
	if _, err := io.Copy(&body, resp.Body); err != nil {
		return wire.Refusef(wire.OutcomeUnknown, "%s broke off: %v", peer.URL, err)
	}
	var refusal httpapi.PartlyDeleted // the only refusal that has more than a code and a message
	switch {
	case resp.Header.Get(secretHeader) == "":
		return wire.Refusef(wire.OutcomeUnknown, "%s answered %q, and not as a replica does: check its --advertise, and that a Go host mounts PeerHandler outside its authentication", peer.URL, resp.Status)
	case resp.StatusCode >= http.StatusBadRequest && jsonx.Unmarshal(body.bytes(), &refusal) != nil: // as to HEAD
		return wire.Refusef(wire.CodeOfStatus(resp.StatusCode), "%s", resp.Status)
	case refusal.Code != "" && len(refusal.Inputs.Inputs) == 0:
		return &refusal.Refusal
	}
	begin(req.w, resp)
	_ = body.writeTo(req.w) // a client that has left is no failure of ours
	return nil
}

// send fails with the code [wire.Moved] if nothing has left this process.
func (rl *Relay) send(ctx context.Context, peer *pool.Peer, method, uri string, header http.Header, body []byte) (*http.Response, error) {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	out, err := http.NewRequestWithContext(ctx, method, peer.URL+PeerPath+strings.TrimPrefix(uri, "/"), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	for _, name := range passedOn {
		if value := header.Get(name); value != "" {
			out.Header.Set(name, value)
		}
	}
	if traced, ok := rl.cluster.(Traced); ok {
		traced.Inject(ctx, out.Header)
	}
	out.Header.Set(secretHeader, peer.Secret)
	resp, err := rl.peers.RoundTrip(out)
	switch {
	case err == nil:
		return resp, nil
	case connected.Load():
		return nil, wire.Refusef(wire.OutcomeUnknown, "%s did not answer: %v", peer.URL, err)
	}
	return nil, wire.Refusef(wire.Moved, "%s is down, or its --advertise is an address that other replicas cannot reach: %v", peer.URL, err)
}

func begin(w http.ResponseWriter, resp *http.Response) {
	for _, name := range []string{"Location", "X-Accel-Buffering"} {
		if value := resp.Header.Get(name); value != "" {
			w.Header().Set(name, value)
		}
	}
	httpapi.Begin(w, resp.StatusCode, resp.Header.Get("Content-Type"))
}

// relayEvents passes on only whole events, so that another owner's can follow them.
func relayEvents(w http.ResponseWriter, resp *http.Response) error {
	begin(w, resp)
	lines, out := bufio.NewReader(resp.Body), http.NewResponseController(w)
	var event whole
	midLine := false
	for {
		if lines.Buffered() == 0 {
			if err := out.Flush(); err != nil {
				return err
			}
		}
		line, err := lines.ReadSlice('\n')
		blank := len(line) == 1 && !midLine
		midLine = errors.Is(err, bufio.ErrBufferFull)
		if err != nil && !midLine {
			return nil //nolint:nilerr // however it ends, the caller looks for the next owner
		}
		_, _ = event.Write(line)
		if !blank {
			continue
		}
		httpapi.ExtendDeadline(w)
		if err := event.writeTo(w); err != nil {
			return err
		}
		event = whole{}
	}
}
