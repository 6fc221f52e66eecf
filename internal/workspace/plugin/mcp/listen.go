package mcp

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/midturn/midturn/internal/base/wait"
)

// The pause before the optional stream is opened again doubles from the first to the last, until a stream outlasts it.
const (
	firstPause = time.Second
	lastPause  = 5 * time.Minute
)

// opensOptionalStream reports whether a request asks for the messages that a server sends of its own accord.
// A GET that resumes an answer, or that a redirect has made of a POST, does not.
func opensOptionalStream(req *http.Request) bool {
	plainGet := req.Method == http.MethodGet && req.Header.Get("Last-Event-ID") == "" && req.Response == nil
	return plainGet || req.Header.Get("Mcp-Method") == "subscriptions/listen"
}

// listener keeps the optional stream open, as far as the server lets it. The SDK would wait for that stream
// before any request, and end the session when it fails, so it gets one that opens at once and never fails.
type listener struct {
	client  *http.Client
	request *http.Request
	filter  *filter
	out     io.Writer
	// last has the latest id and retry that the server sent.
	last event
}

// listen returns the stream for the SDK, which lasts as long as the request's context.
func listen(req *http.Request, base http.RoundTripper, f *filter) *http.Response {
	reader, writer := io.Pipe()
	l := &listener{client: &http.Client{Transport: base}, request: req, filter: f, out: writer}
	go func() {
		l.run()
		<-req.Context().Done()
		writer.CloseWithError(req.Context().Err())
	}()
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {eventStream}}, Body: reader, Request: req}
}

func (l *listener) run() {
	for pause := firstPause; ; pause = min(2*pause, lastPause) {
		began := time.Now()
		if !l.open() {
			return
		}
		if time.Since(began) > pause {
			pause = firstPause
		}
		asked, _ := strconv.ParseUint(l.last.retry, 10, 31) // no number asks for nothing
		if !wait.Sleep(l.request.Context(), max(pause, time.Duration(asked)*time.Millisecond)) {
			return
		}
	}
}

// open follows one stream to its end, and reports whether another is worth a try.
func (l *listener) open() (again bool) {
	req := repeated(l.request)
	resumes := l.last.id != "" && req.Method == http.MethodGet
	if resumes {
		req.Header.Set("Last-Event-ID", l.last.id)
	}
	resp, err := l.client.Do(req)
	if err != nil {
		return true
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK || mediaType(resp) != eventStream {
		l.last.id = "" // which may be what it refuses
		// A 409 says that the server still counts the last stream as open.
		passing := []int{http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests}
		return resumes || resp.StatusCode >= http.StatusInternalServerError || slices.Contains(passing, resp.StatusCode)
	}
	if !resumes { // a change while no stream was open went untold
		l.relay([]byte(`{"jsonrpc":"2.0","method":"` + toolsChanged + `"}`))
	}
	for events := newEventReader(resp.Body); ; {
		e, err := events.next()
		if errors.Is(err, errTooLarge) {
			l.last.id = "" // or it would come again
		}
		if err != nil {
			return true
		}
		l.last = event{id: cmp.Or(e.id, l.last.id), retry: cmp.Or(e.retry, l.last.retry)}
		l.relay(e.data)
	}
}

// relay passes on a request or a notification. Anything else would end the SDK's reading, or its session.
func (l *listener) relay(data []byte) {
	message, _ := jsonrpc.DecodeMessage(data) // what is none is no request
	if _, isRequest := message.(*jsonrpc.Request); !isRequest {
		return
	}
	if data = l.filter.pass(data); data != nil {
		_, _ = l.out.Write(event{data: data}.encode()) // it fails only once the SDK has gone
	}
}
