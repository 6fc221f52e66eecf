//go:build unix

package ptytest

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/testkit/terminal"
)

// invited types a /web command, and returns the two parts of the link that it shows.
func (u *user) invited(command string) (origin, code string) {
	u.t.Helper()
	u.Press(command, enter)
	link := regexp.MustCompile(`(https?://\S+)/#code=(\S+)`)
	screen := u.Until("a link", func(s terminal.Screen) bool {
		return link.MatchString(s.Text()) && terminal.InOrder(s.Text(), "#code=", "any key close")
	})
	parts := link.FindStringSubmatch(screen.Text())
	return parts[1], parts[2]
}

// browser talks to the terminal as the page does.
type browser struct {
	t             testkit.T
	target        string // where it connects
	origin, token string
}

func (u *user) browserAt(origin string) *browser {
	return &browser{t: u.t, target: origin, origin: origin}
}

// signIn returns a browser that has used a fresh link, and the path of the session.
func (u *user) signIn() (_ *browser, session string) {
	u.t.Helper()
	origin, code := u.invited("/web")
	b := u.browserAt(origin)
	b.redeem(code)
	u.lacks("#code=")
	u.inView("›", "web on")
	return b, b.session()
}

// reply has the fields of any response that a test reads.
type reply struct {
	Token, InputID, Kind string
	Sessions             []struct{ ID string }
	Children             []struct{ SessionID string }
	Calls                []struct{ ToolCallID string }
	text                 string
}

func (b *browser) request(method, path, body string) (*http.Response, error) {
	r, err := http.NewRequest(method, b.target+path, strings.NewReader(body))
	testkit.Must(b.t, err)
	_, r.Host, _ = strings.Cut(b.origin, "://")
	r.Close = true
	r.Header.Set("Origin", b.origin)
	if body != "" {
		r.Header.Set("Content-Type", "application/json")
	}
	if b.token != "" {
		r.Header.Set("Authorization", "Bearer "+b.token)
	}
	return (&http.Client{Timeout: 2 * testkit.Patience}).Do(r)
}

// gets makes a request such as "GET /v1/sessions", which must have this status.
func (b *browser) gets(status int, route, body string) (got reply) {
	b.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	response, err := b.request(method, path, body)
	testkit.Must(b.t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	testkit.Must(b.t, err)
	if response.StatusCode != status {
		b.t.Fatalf("%s: got %d %s, want %d", route, response.StatusCode, data, status)
	}
	_ = json.Unmarshal(data, &got) // the page is no JSON
	got.text = string(data)
	return got
}

func (b *browser) does(route, body string) reply {
	b.t.Helper()
	return b.gets(http.StatusOK, route, body)
}

func (b *browser) redeem(code string) {
	b.t.Helper()
	b.token = b.does("POST /v1/logins/redeem", fmt.Sprintf(`{"code": %q}`, code)).Token
}

// session returns the path of the session that the terminal is in.
func (b *browser) session() string {
	b.t.Helper()
	listed := b.does("GET /v1/sessions", "")
	if len(listed.Sessions) != 1 {
		b.t.Fatalf("the sessions are %s, want one", listed.text)
	}
	return "/v1/sessions/" + listed.Sessions[0].ID
}

// sends returns the path of the input.
func (b *browser) sends(session, behavior, message string) string {
	b.t.Helper()
	sent := b.gets(http.StatusAccepted, "POST "+session+"/inputs", fmt.Sprintf(`{"message": %q, "behavior": %q}`, message, behavior))
	return session + "/inputs/" + sent.InputID
}

// call returns the id of the session's last open call.
func (b *browser) call(session string) string {
	b.t.Helper()
	calls := b.does("GET "+session+"/calls", "").Calls
	return calls[len(calls)-1].ToolCallID
}

// stream is a session's events, line by line.
type stream struct {
	t     testkit.T
	lines chan string // closed when it ends
}

func (b *browser) watches(session string) stream {
	b.t.Helper()
	response, err := b.request("GET", session+"/events", "") //nolint:bodyclose // its reader does
	testkit.Must(b.t, err)
	s := stream{b.t, make(chan string, 10000)}
	go func() {
		defer close(s.lines)
		defer response.Body.Close()
		for lines := bufio.NewScanner(response.Body); lines.Scan(); {
			s.lines <- lines.Text() + "\n"
		}
	}()
	s.has(`"snapshot"`)
	return s
}

// has reads up to an event with these texts.
func (s stream) has(texts ...string) {
	s.t.Helper()
	for {
		switch line := testkit.Receive(s.t, fmt.Sprintf("an event with %q", texts), s.lines); {
		case line == "":
			s.t.Fatalf("the stream ended with no event that has %q", texts)
		case terminal.InOrder(line, texts...):
			return
		}
	}
}

func (s stream) ends() {
	s.t.Helper()
	for testkit.Receive(s.t, "the stream to end", s.lines) != "" { //nolint:revive // it reads what is left
	}
}
