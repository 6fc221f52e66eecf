//go:build unix

package rig

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"

	"github.com/midturn/midturn/internal/base/jsonx"
)

// Server speaks Chat Completions on loopback. It answers nothing by itself.
type Server struct {
	*httptest.Server
	requests chan *Exchange
	calls    atomic.Int64
}

// Exchange is a request whose reply is open until [Exchange.Finish], [Exchange.Call] or [Exchange.Fail].
type Exchange struct {
	Body []byte
	// Gone is closed when the reply has ended, or the client has hung up.
	Gone <-chan struct{}

	server *Server
	steps  chan func(http.ResponseWriter) (last bool)
}

// NewServer starts a server.
func NewServer() *Server {
	s := &Server{requests: make(chan *Exchange, 100)}
	s.Server = httptest.NewServer(http.HandlerFunc(s.serve))
	return s
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil || r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	e := &Exchange{Body: body, Gone: r.Context().Done(), server: s, steps: make(chan func(http.ResponseWriter) bool, 100)}
	s.requests <- e
	w.Header().Set("Content-Type", "text/event-stream")
	for {
		select {
		case step := <-e.steps:
			if step(w) {
				return
			}
			w.(http.Flusher).Flush()
		case <-e.Gone:
			return
		}
	}
}

// Next waits for a request.
func (s *Server) Next() (*Exchange, error) {
	select {
	case e := <-s.requests:
		return e, nil
	case <-time.After(patience):
		return nil, errors.New("no request came")
	}
}

// Pending counts the requests that [Server.Next] has not returned.
func (s *Server) Pending() int { return len(s.requests) }

// Say streams text.
func (e *Exchange) Say(text string) { e.send(`{"content":`+quote(text)+`}`, "") }

// Think streams thinking.
func (e *Exchange) Think(text string) { e.send(`{"reasoning_content":`+quote(text)+`}`, "") }

// Finish streams text, and ends the reply.
func (e *Exchange) Finish(text string) { e.send(`{"content":`+quote(text)+`}`, "stop") }

// Call ends the reply with a tool call.
func (e *Exchange) Call(tool, arguments string) {
	e.send(fmt.Sprintf(`{"tool_calls":[{"index":0,"id":"call_%d","type":"function","function":{"name":%s,"arguments":%s}}]}`,
		e.server.calls.Add(1), quote(tool), quote(arguments)), "tool_calls")
}

// Fail answers with an error.
func (e *Exchange) Fail(status int, message string) {
	e.steps <- func(w http.ResponseWriter) bool {
		http.Error(w, `{"error":{"message":`+quote(message)+`}}`, status)
		return true
	}
}

func (e *Exchange) send(delta, finish string) {
	e.steps <- func(w http.ResponseWriter) bool {
		fmt.Fprintf(w, "data: {\"choices\":[{\"index\":0,\"delta\":%s}]}\n\n", delta)
		if finish != "" {
			tokens := len(e.Body) / 4
			fmt.Fprintf(w, `data: {"choices":[{"index":0,"delta":{},"finish_reason":%q}],"usage":{"prompt_tokens":%d,"completion_tokens":50}}`, finish, tokens)
			fmt.Fprint(w, "\n\ndata: [DONE]\n\n")
		}
		return finish != ""
	}
}

func quote(s string) string { return string(jsonx.AppendString(nil, s)) }
