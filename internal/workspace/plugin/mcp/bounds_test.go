package mcp

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/tool"
)

func TestEndlessResponseIsRefused(t *testing.T) {
	for _, c := range []struct {
		status            int
		contentType, want string
	}{
		{http.StatusOK, "application/json", "more than 32 MiB"},
		{http.StatusOK, "text/event-stream", "exceeded"},
		{http.StatusBadRequest, "text/event-stream", "Bad Request"},
	} {
		h := handler(newFake())
		p := start(t, options(t, httpEntry(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if r.Body = io.NopCloser(bytes.NewReader(body)); !bytes.Contains(body, []byte("tools/call")) {
				h.ServeHTTP(w, r)
				return
			}
			w.Header().Set("Content-Type", c.contentType)
			w.WriteHeader(c.status)
			for range 2 * wire.MaxRecord >> 20 {
				if _, err := w.Write(bytes.Repeat([]byte("x"), 1<<20)); err != nil {
					return
				}
			}
			<-r.Context().Done()
		}, "")))
		holds(t, call(t, p, "echo"), "error: ", c.want)
	}
}

func TestEndlessListIsRefused(t *testing.T) {
	for want, tools := range map[string][]*sdk.Tool{
		"more than 1000 tools": {{Name: "a"}, {Name: "b"}},
		"more than 1000 pages": {},
		"more than 8 MiB":      {{Name: "a", Description: strings.Repeat("x", 1<<20)}},
	} {
		fake := newFake()
		fake.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
			return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
				if list, ok := req.(*sdk.ListToolsRequest); ok {
					cursor := "x"
					if list.Params != nil {
						cursor += list.Params.Cursor
					}
					return &sdk.ListToolsResult{Tools: tools, NextCursor: cursor}, nil
				}
				return next(ctx, method, req)
			}
		})
		_, notices := visit(t, start(t, options(t, httpEntry(t, handler(fake).ServeHTTP, ""))), 1)
		holds(t, fmt.Sprint(notices), want)
	}
}

func TestServerThatStopsReadingHoldsNoCall(t *testing.T) {
	p := start(t, options(t, stdioEntry(t, "deaf", "")))
	echo := find(t, p, "echo")
	p.servers[0].Timeout = 0.05
	result, err := echo.Run(t.Context(), tool.Call{Arguments: []byte(`{"deafen":"` + strings.Repeat("x", 1<<20) + `"}`)})
	check(t, err)
	holds(t, result.Content[0].Text, "did not answer")
}

// silent is a server in memory that never answers.
type silent struct{}

func (silent) RoundTrip(req *http.Request) (*http.Response, error) {
	<-req.Context().Done()
	return nil, req.Context().Err()
}

func TestAnswersToAFloodOfPingsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		req := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "http://server/mcp", nil)
		e := &endpoint{life: t.Context(), base: silent{}}
		failures := make(chan error, maxOwnRequests+1)
		for range maxOwnRequests + 1 {
			go func() {
				_, err := e.RoundTrip(req) //nolint:bodyclose // there is no response
				failures <- err
			}()
		}
		holds(t, fmt.Sprint(<-failures), "unanswered")
	})
}

func TestAFloodOfNotificationsLeavesOneInTheQueue(t *testing.T) {
	shown, queued := 0, 0
	f := &filter{progress: func(*sdk.ProgressNotificationParams) { shown++ }}
	for range 100 {
		for _, method := range []string{"progress", "message", "tools/list_changed", "of/a/later/revision"} {
			if f.pass([]byte(`{"jsonrpc":"2.0","method":"notifications/`+method+`","params":{}}`)) != nil {
				queued++
			}
		}
	}
	if shown != 100 || queued != 1 {
		t.Errorf("%d were shown and %d queued", shown, queued)
	}
}
