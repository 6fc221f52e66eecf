package relay

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/protocol/client"
	"github.com/midturn/midturn/internal/protocol/httpapi"
	"github.com/midturn/midturn/internal/wire"
)

// request is one to another replica. Nothing of a client's own, such as its credentials, is in it.
type request struct {
	method, path string
	header       http.Header
	body         []byte
}

func post[T any](path string, v T) (request, error) {
	body, err := jsonx.Marshal(v)
	if err != nil {
		return request{}, wire.Invalidf("a meta, details or a schema is not JSON: %v", err)
	}
	return request{method: http.MethodPost, path: path, body: body}, nil
}

// pathOf escapes each part, dots too, so that none is more than a name.
func pathOf(parts ...string) string {
	for i, part := range parts {
		parts[i] = cmp.Or(strings.ReplaceAll(url.PathEscape(part), ".", "%2E"), "%00")
	}
	return httpapi.SessionsPath + "/" + strings.Join(parts, "/")
}

// response is another replica's.
type response struct {
	status int
	// values says that it has Go values, as the request asked.
	values bool
	// older says that the replica's release knows neither users nor files.
	older bool
	// body is set once all of lines has been read.
	body  wire.Shared
	lines *bufio.Reader
	end   func()
}

// call returns a whole response, so that half a one can still be asked for again.
func (p peer) call(ctx context.Context, req request) (response, error) {
	resp, err := p.open(ctx, req)
	if err == nil {
		err = p.readAll(&resp)
	}
	return resp, err
}

// open returns a refusal as its error. After a success, call the response's end.
func (p peer) open(ctx context.Context, req request) (response, error) {
	ctx, cancel := context.WithCancel(ctx)
	forget := context.AfterFunc(p.Alive, cancel) // one that is frozen would never answer
	context.AfterFunc(ctx, func() { forget() })
	raw, err := p.send(ctx, req) //nolint:bodyclose // end does
	if err != nil {
		cancel()
		return response{}, err
	}
	resp := response{status: raw.StatusCode, values: raw.Header.Get(httpapi.ValuesHeader) != "", lines: bufio.NewReader(raw.Body), end: func() {
		_ = raw.Body.Close()
		cancel()
	}}
	isReplica := raw.Header.Get(secretHeader) != ""
	resp.older = isReplica && raw.Header.Get(userHeader) == ""
	if resp.older && p.user != nil {
		resp.end()
		return response{}, errKnowsNoUsers
	}
	if isReplica && resp.status/100 == 2 {
		return resp, nil
	}
	var refusal wire.Refusal
	if err := p.readAll(&resp); err != nil && isReplica {
		return resp, err
	}
	if !isReplica || jsonx.Unmarshal(resp.body.Raw(), &refusal) != nil || refusal.Code == "" {
		return response{}, wire.Refusef(wire.OutcomeUnknown, "%s answered %q, and not as a replica does: check its --advertise (in Go, Config.Advertise), and that a Go host mounts PeerHandler outside its authentication", p.URL, raw.Status)
	}
	return resp, &refusal
}

// send fails with the code [wire.Moved] if nothing has left this process.
func (p peer) send(ctx context.Context, req request) (*http.Response, error) {
	base := PeerPath
	if p.user != nil {
		base = userPath
	}
	out, err := http.NewRequestWithContext(ctx, req.method, p.URL+base+strings.TrimPrefix(req.path, "/"), bytes.NewReader(req.body))
	if err != nil {
		return nil, err
	}
	maps.Copy(out.Header, req.header)
	if traced, ok := p.cluster.(Traced); ok {
		traced.Inject(ctx, out.Header)
	}
	if p.user != nil {
		out.Header.Set(userHeader, encodeUser(p.user))
	}
	out.Header.Set(secretHeader, p.Secret)
	switch resp, err := client.RoundTrip(p.peers, out); {
	case err == nil:
		return resp, nil
	case client.NeverSent(err):
		return nil, wire.Refusef(wire.Moved, "%s is down, or its --advertise (in Go, Config.Advertise) is an address that other replicas cannot reach: %v", p.URL, err)
	default:
		return nil, wire.Refusef(wire.OutcomeUnknown, "%s did not answer: %v", p.URL, err)
	}
}

func (p peer) readAll(resp *response) (err error) {
	defer resp.end()
	if resp.body, err = wire.ShareLine(resp.lines); err != nil {
		return p.brokeOff(err)
	}
	_, _ = resp.lines.Peek(1) // which finds the end, so that the connection is kept
	return nil
}

func (p peer) brokeOff(err error) error {
	return wire.Refusef(wire.OutcomeUnknown, "%s broke off: %v", p.URL, err)
}

// nextEvent returns only a whole server-sent event, so that another owner's can follow it. A comment has no data.
func (resp response) nextEvent() (id string, data *wire.Shared, _ error) {
	const dataField = "data: "
	for {
		if first, _ := resp.lines.Peek(1); string(first) == dataField[:1] {
			_, _ = resp.lines.Discard(len(dataField)) // if that fails, so does the line
			line, err := wire.ShareLine(resp.lines)
			if err != nil {
				return "", nil, err
			}
			data = &line
		}
		line, err := resp.lines.ReadString('\n')
		if err != nil || line == "\n" {
			return id, data, err
		}
		id = strings.TrimSpace(strings.TrimPrefix(line, "id: "))
	}
}

// nextValue returns nil at the end of a stream of Go values.
func (resp response) nextValue() jsonx.Raw {
	if _, data, err := resp.nextEvent(); err == nil && data != nil {
		return data.Raw()
	}
	return nil
}
