package contract

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/midturn/midturn/llm"
)

// patience only turns a hang into a failure.
const patience = 30 * time.Second

// api is the server's side of one wire format.
type api interface {
	// read returns the conversation in a request, or what the service would reject.
	read(model string, header http.Header, body []byte) ([]entry, error)
	// write returns the events of a reply. Number is the request's.
	write(model string, number int, r reply) []event
}

// entry is one thing in a conversation, whatever the format.
type entry struct {
	kind string // user, assistant, thinking, call or result
	text string // of a call, its arguments
	id   string
}

// reply is what the model is to say. It thinks first.
type reply struct {
	thinking, text string
	calls          []string // the arguments of calls to the tool "work"
	atLimit        bool     // the last call's arguments are cut off by the bound on tokens
}

// event is one server-sent event. A stream can be held after one that has a place.
type event struct {
	place place
	data  string
}

type place string

const (
	inThinking  place = "thinking"
	inSignature place = "signature"
	inText      place = "text"
	inArguments place = "arguments"
	beforeEnd   place = "end" // all that is missing is the closing event
)

type object = map[string]any

func at(p place, v object) event {
	data, _ := json.Marshal(v)
	return event{p, string(data)}
}

func halves(s string) (string, string) { return s[:len(s)/2], s[len(s)/2:] }

// sign makes a signature that only this model accepts, and only for this thinking.
func sign(model, thinking string) string {
	return base64.StdEncoding.EncodeToString([]byte(model + " thought " + thinking))
}

// strictly decodes a request, refusing any field that v lacks.
func strictly[T any](data []byte, v *T) error {
	return json.Unmarshal(data, v, json.RejectUnknownMembers(true))
}

// server is a model that checks each request, and answers when a test says so.
type server struct {
	t        *testing.T
	url      string
	api      api
	model    string
	requests chan *request

	mu    sync.Mutex
	count int
	last  []entry
}

type request struct {
	server  *server
	number  int
	body    []byte
	entries []entry
	events  chan []event // closed to end the response
}

func newServer(t *testing.T, api api, model string) *server {
	s := &server{t: t, api: api, model: model, requests: make(chan *request, 16)}
	listener := httptest.NewServer(s)
	t.Cleanup(func() {
		listener.CloseClientConnections()
		listener.Close()
	})
	s.url = listener.URL
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client hung up
	}
	req, err := s.accept(r.Header, body)
	if err != nil {
		s.t.Errorf("%s rejects the request: %v\n%s", s.model, err, body)
		http.Error(w, err.Error(), http.StatusBadRequest)
		s.requests <- nil
		return
	}
	s.requests <- req
	for {
		select {
		case events, more := <-req.events:
			if !more {
				return
			}
			for _, e := range events {
				_, _ = io.WriteString(w, frame(e.data))
			}
			_ = http.NewResponseController(w).Flush()
		case <-r.Context().Done():
			return
		}
	}
}

func frame(data string) string {
	var named struct {
		Type string `json:"type"`
	}
	if json.Unmarshal([]byte(data), &named) == nil && named.Type != "" {
		return "event: " + named.Type + "\ndata: " + data + "\n\n"
	}
	return "data: " + data + "\n\n"
}

func (s *server) accept(header http.Header, body []byte) (*request, error) {
	entries, err := s.api.read(s.model, header, body)
	if err == nil {
		err = checkPairs(entries)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil && !slices.Equal(s.last, entries[:min(len(s.last), len(entries))]) {
		err = fmt.Errorf("earlier messages have changed, which spoils the prompt cache; they were %v", s.last)
	}
	s.count++
	s.last = entries
	return &request{server: s, number: s.count, body: body, entries: entries, events: make(chan []event, 2)}, err
}

// checkPairs holds the rules that every service has.
func checkPairs(entries []entry) error {
	if len(entries) == 0 || entries[0].kind != "user" {
		return errors.New("the conversation must begin with the user")
	}
	var owed []string
	used, answering := map[string]bool{}, false
	for _, e := range entries {
		switch {
		case e.kind == "result":
			if len(owed) == 0 || owed[0] != e.id {
				return fmt.Errorf("result %q does not answer the next call", e.id)
			}
			owed = owed[1:]
		case len(owed) > 0 && (answering || e.kind == "user"):
			return fmt.Errorf("call %q has no result", owed[0])
		case e.kind == "call":
			if used[e.id] || e.id == "" {
				return fmt.Errorf("the call id %q is empty or repeated", e.id)
			}
			if err := json.Unmarshal([]byte(e.text), &object{}); err != nil {
				return fmt.Errorf("the arguments of %q: %w", e.id, err)
			}
			owed, used[e.id] = append(owed, e.id), true
		}
		answering = e.kind == "result"
	}
	if last := entries[len(entries)-1].kind; len(owed) > 0 || last != "user" && last != "result" {
		return errors.New("the conversation must end with the user or a turn's results")
	}
	return nil
}

// rewind makes the next request one that goes on from this one, or with nil a new start.
func (s *server) rewind(to *request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.last = nil; to != nil {
		s.last = to.entries
	}
}

func (s *server) take() *request {
	s.t.Helper()
	select {
	case r := <-s.requests:
		if r == nil { // it was rejected
			s.t.FailNow()
		}
		return r
	case <-time.After(patience):
		s.t.Fatal("no request came")
		return nil
	}
}

// next waits for a request, and checks what it says, thinking aside. The text of
// a result is left out too: that of an error is the session's own.
func (s *server) next(want ...string) *request {
	s.t.Helper()
	r := s.take()
	if got := r.outline(); !slices.Equal(got, want) {
		s.t.Fatalf("request %d has\n\t%s\nwant\n\t%s", r.number, strings.Join(got, " | "), strings.Join(want, " | "))
	}
	return r
}

func (r *request) outline() (lines []string) {
	for _, e := range r.entries {
		switch {
		case e.kind == "call" || e.kind == "result":
			lines = append(lines, e.kind)
		case e.kind == "user" && strings.HasPrefix(e.text, "<turn-note>"):
			lines = append(lines, "note")
		case e.kind != "thinking":
			lines = append(lines, e.kind+": "+e.text)
		}
	}
	return lines
}

func (r *request) texts(kind string) []string {
	var texts []string
	for _, e := range r.entries {
		if e.kind == kind {
			texts = append(texts, e.text)
		}
	}
	return texts
}

func (r *request) answer(with reply) {
	r.events <- r.server.api.write(r.server.model, r.number, with)
	close(r.events)
}

// hold streams a reply up to a place, and keeps the response open.
func (r *request) hold(with reply, until place) {
	events := r.server.api.write(r.server.model, r.number, with)
	last := slices.IndexFunc(events, func(e event) bool { return e.place == until })
	if last < 0 {
		r.server.t.Skipf("this stream cannot stop within its %s", until)
	}
	r.events <- events[:last+1]
}

// cut ends the response as if the reply were complete.
func (r *request) cut() { close(r.events) }

func (s *server) info() llm.Info {
	return llm.Info{
		Provider: "strict", ID: s.model, BaseURL: s.url + "/v1", ContextWindow: 200_000, MaxTokens: 32_000,
		ThinkingLevels: []llm.Thinking{llm.ThinkingOff, llm.ThinkingLow, llm.ThinkingHigh},
		Price:          llm.Cost{Input: 1e6, Output: 1e6, CacheRead: 1e5},
	}
}
