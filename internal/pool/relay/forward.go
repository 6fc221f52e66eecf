package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/pool"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/protocol/httpapi"
	"github.com/midturn/midturn/internal/wire"
)

// peer is the sessions of another replica. It calls the routes that clients call, which an older release has too.
type peer struct {
	*Relay
	*pool.Peer
}

var errOlder = fmt.Errorf("%w: the session is on a replica of an older release: try again once that is upgraded", errors.ErrUnsupported)

func (p peer) Do(ctx context.Context, id string, r protocol.Request) (protocol.Result, error) {
	req, err := route(id, r.Command)
	if err != nil {
		return nil, err
	}
	req.header = http.Header{}
	if r.Values {
		req.header.Set(httpapi.ValuesHeader, "1")
	}
	if r.Create {
		req.header.Set(httpapi.CreateHeader, "1")
	}
	resp, err := p.call(ctx, req)
	noValues := r.Values && !resp.values
	switch code := wire.CodeOf(err); {
	case err == nil:
		return protocol.Remote{Data: resp.body, IsValue: resp.values}, nil
	case noValues && code == wire.Invalid && slices.Contains([]string{protocol.State, protocol.History, protocol.Usage}, r.Type):
		return nil, errOlder
	case code == wire.Invalid && resp.older && carriesFiles(r.Command):
		return nil, errKnowsNoFiles
	case noValues && code == wire.NotFound && r.Create:
		r.Create = false
		if _, _, err = p.Create(ctx, wire.Creation{ID: id}); err == nil {
			return p.Do(ctx, id, r)
		}
	}
	return nil, err
}

// errKnowsNoFiles lasts only until the session has moved on, so its code has a client try again.
var errKnowsNoFiles = wire.Refusef(wire.TooManySessions, "the session is on a replica of an older release, which takes no files: try again once that is upgraded")

// carriesFiles reports whether a command's request names files, which such a release refuses before all else.
func carriesFiles(c *wire.Command) bool {
	isInput := c.Type == protocol.Send || c.Type == protocol.SendAndWait // whose body leaves an empty list out
	return c.Files != nil && (len(*c.Files) > 0 || !isInput)
}

// route returns the request that carries a command.
func route(id string, c *wire.Command) (request, error) {
	if !utf8.ValidString(c.InputID) { // JSON would make one id of several
		if !protocol.Commands.Find(c.Type).Is(protocol.Sends) {
			return request{}, protocol.NoSuchInput(c.InputID)
		}
		return request{}, wire.Invalidf("an input id must be UTF-8 text")
	}
	switch c.Type {
	case protocol.Describe:
		return request{method: http.MethodGet, path: pathOf(id)}, nil
	case protocol.Wait:
		return request{method: http.MethodGet, path: pathOf(id, "inputs", c.InputID, "answer")}, nil
	case protocol.Send, protocol.SendAndWait:
		return post(fmt.Sprint(pathOf(id, "inputs"), "?wait=", c.Type == protocol.SendAndWait), httpapi.NewInput{
			Message: *c.Message, Images: *c.Images, Files: *cmp.Or(c.Files, new([]wire.File)), Behavior: midturn.Behavior(c.StreamingBehavior),
			InputID: c.InputID, Source: c.Source, Meta: c.Meta, FromAgent: c.FromAgent,
		})
	}
	if c.Files != nil {
		c = new(*c)
		c.Type += httpapi.WithFiles
	}
	return post(pathOf(id, "commands"), c)
}

func (p peer) Create(ctx context.Context, c wire.Creation) (d wire.Description, created bool, _ error) {
	req, err := post(httpapi.SessionsPath, c)
	if err != nil {
		return d, false, err
	}
	resp, err := p.call(ctx, req)
	if err == nil {
		err = jsonx.Unmarshal(resp.body.Raw(), &d)
	}
	return d, resp.status == http.StatusCreated, err
}

func (p peer) Delete(ctx context.Context, id string) ([]midturn.Accepted, error) {
	resp, err := p.call(ctx, request{method: http.MethodDelete, path: pathOf(id)})
	returned, undecoded := wire.Decode[[]midturn.Accepted](resp.body.Raw()) // a refusal may have some too
	return returned, cmp.Or(err, undecoded)
}

func (p peer) List(ctx context.Context, page wire.Page) (listing wire.Listing, _ error) {
	query := url.Values{"parent": {page.Parent}, "after": {page.After}, "limit": {fmt.Sprint(page.Limit)}, "waiting": {fmt.Sprint(page.Waiting)}}
	if page.Owner != "" {
		query.Set("owner", page.Owner)
	}
	if !page.ModifiedBefore.IsZero() {
		query.Set("modifiedBefore", page.ModifiedBefore.Format(time.RFC3339Nano))
	}
	resp, err := p.call(ctx, request{method: http.MethodGet, path: httpapi.SessionsPath + "?" + query.Encode()})
	if err == nil {
		err = jsonx.Unmarshal(resp.body.Raw(), &listing)
	}
	return listing, err
}

func (p peer) Stream(ctx context.Context, id string, c protocol.Client) error {
	req := request{method: http.MethodGet, path: pathOf(id, "events"), header: http.Header{"Last-Event-Id": {c.After}}}
	if c.Last != nil {
		req.path += fmt.Sprint("?last=", *c.Last)
	}
	resp, err := p.open(ctx, req)
	if err != nil {
		return err
	}
	defer resp.end()
	for err = c.Flush(false); err == nil; {
		switch recordID, data, ended := resp.nextEvent(); {
		case ended != nil:
			return p.brokeOff(ended)
		case data == nil:
			err = c.Flush(true)
		default:
			err = c.Send(recordID, *data)
		}
		if err == nil && resp.lines.Buffered() == 0 {
			err = c.Flush(false)
		}
	}
	return err
}

// Watch has no alarm: the other replica drops a reader that is stuck.
func (p peer) Watch(ctx context.Context, id string, _ func(error)) (none midturn.Snapshot, _ protocol.Events, _ error) {
	resp, err := p.open(ctx, request{method: http.MethodGet, path: pathOf(id, "events"), header: http.Header{httpapi.ValuesHeader: {"1"}}})
	if err != nil {
		return none, nil, err
	}
	if !resp.values {
		resp.end()
		return none, nil, errOlder
	}
	snapshot, err := wire.UnmarshalValue[midturn.Snapshot](resp.nextValue())
	if err != nil {
		resp.end()
		return none, nil, p.brokeOff(err)
	}
	return snapshot, func(yield func(midturn.Event, error) bool) {
		defer resp.end()
		for data := resp.nextValue(); data != nil; data = resp.nextValue() {
			event, err := wire.UnmarshalEvent(data)
			if event == nil && err == nil {
				continue
			}
			if !yield(event, err) || err != nil {
				return
			}
		}
	}, nil
}
