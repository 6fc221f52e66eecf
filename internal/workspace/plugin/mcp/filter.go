package mcp

import (
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/provider"
	"github.com/midturn/midturn/internal/wire"
)

// filter sees each message of one connection before the SDK does.
//
// The SDK queues notifications without a bound, so at most one is ever left with it:
// that the tools have changed. Progress is shown before the next message is read.
type filter struct {
	progress func(*sdk.ProgressNotificationParams)
	// changing is set while the SDK has that notification.
	changing atomic.Bool
}

const toolsChanged = "notifications/tools/list_changed"

// pass returns what the SDK gets in the message's place, or nil.
func (f *filter) pass(data []byte) []byte {
	var m struct {
		Version string    `json:"jsonrpc"`
		ID      jsonx.Raw `json:"id,omitzero"`
		Method  string    `json:"method,omitzero"`
		Params  jsonx.Raw `json:"params,omitzero"`
		Result  jsonx.Raw `json:"result,omitzero"`
	}
	if jsonx.Unmarshal(data, &m) != nil || m.Version == "" {
		return nil
	}
	var progress sdk.ProgressNotificationParams
	switch notifies := m.Method != "" && (m.ID == nil || m.ID.Kind() == 'n'); {
	case !notifies:
		if m.Result = recast(m.Result); m.Result == nil {
			return data
		}
	case m.Method == toolsChanged && !f.changing.Swap(true):
		m.Params = jsonx.Raw("{}") // one that the SDK refused would leave changing set
	case m.Method == "notifications/progress" && jsonx.Unmarshal(m.Params, &progress) == nil:
		f.progress(&progress)
		return nil
	default:
		return nil
	}
	data, _ = jsonx.Marshal(m) // it came from JSON
	return data
}

// recast returns a result in a form that the SDK cannot stumble over, or nil if it may stay.
// Of the results that we ask for, each kind has keys of its own.
func recast(result jsonx.Raw) jsonx.Raw {
	var r struct {
		Content    jsonx.Raw `json:"content"`
		Structured jsonx.Raw `json:"structuredContent"`
		Type       string    `json:"resultType"`
		Tools      jsonx.Raw `json:"tools"`
		Cursor     jsonx.Raw `json:"nextCursor"`
		Version    jsonx.Raw `json:"protocolVersion"`
	}
	switch {
	case jsonx.Unmarshal(result, &r) != nil || r.Type == "input_required":
		return nil
	case r.Content != nil || r.Structured != nil:
		return seal(result)
	case r.Tools.Kind() == '[':
		return sealPage(r.Tools, r.Cursor)
	case r.Version != nil:
		return trimHello(result)
	}
	return nil
}

// trimHello keeps what we use of the answer to initialize, so that an odd icon or capability does not cost the server.
func trimHello(result jsonx.Raw) jsonx.Raw {
	hello := sdk.InitializeResult{
		ProtocolVersion: provider.Text(member(result, "protocolVersion")),
		Instructions:    provider.Text(member(result, "instructions")),
	}
	// With no capabilities at all, it is asked for its tools.
	if offers := member(result, "capabilities"); offers.Kind() == '{' && provider.Text(member(offers, "tools")) == "" {
		hello.Capabilities = &sdk.ServerCapabilities{}
	}
	trimmed, _ := jsonx.Marshal(hello) // strings always encode
	return trimmed
}

// pieces reads what next returns, one piece after another.
type pieces struct {
	next func() ([]byte, error)
	left []byte
	err  error
}

func (p *pieces) Read(into []byte) (int, error) {
	for len(p.left) == 0 {
		if p.err != nil {
			return 0, p.err
		}
		p.left, p.err = p.next()
	}
	n := copy(into, p.left)
	p.left = p.left[n:]
	return n, nil
}

// message filters a body that is one message. What is none is left for the SDK to complain of.
func (f *filter) message(body io.Reader) io.Reader {
	return &pieces{next: func() ([]byte, error) {
		data, err := io.ReadAll(body)
		if err != nil {
			return nil, err
		}
		if passed := f.pass(data); passed != nil {
			data = passed
		}
		return data, io.EOF
	}}
}

// events filters the events of an answer. Their ids stay, since the SDK resumes a stream by them.
func (f *filter) events(body io.Reader) io.Reader {
	events := newEventReader(body)
	return &pieces{next: func() ([]byte, error) {
		e, err := events.next()
		if errors.Is(err, errTooLarge) {
			// After a failed read the SDK would fetch the event again. At a malformed line it gives up, and quotes it.
			return fmt.Appendf(nil, "an event exceeded %d MiB\n", wire.MaxRecord>>20), err
		}
		if e.data = f.pass(e.data); e.data == nil && err != nil { // cut off, so its id must not count as seen
			return nil, err
		}
		return e.encode(), err
	}}
}
