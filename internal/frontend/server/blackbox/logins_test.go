//go:build unix

package blackbox

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/testkit/pgtest"
	"github.com/midturn/midturn/internal/testkit/terminal"
)

// as returns the server as a client with another token sees it.
func (s *server) as(token string) *server {
	other := *s
	other.token = token
	return &other
}

// signing is any answer of the routes of logins.
type signing struct {
	URL, Token string
	Logins     []struct{ ID string }
}

func (s *server) answers(status int, method, path, body string) (answer signing) {
	s.t.Helper()
	resp, err := s.request(method, path, body)
	testkit.Must(s.t, err)
	defer resp.Body.Close()
	equal(s.t, resp.StatusCode, status)
	testkit.Must(s.t, json.NewDecoder(resp.Body).Decode(&answer))
	return answer
}

func (s *server) newLink() string { return s.answers(201, "POST", "/v1/logins", "").URL }

// open redeems a link, and returns the browser's token.
func (s *server) open(status int, link string) string {
	s.t.Helper()
	_, code, _ := strings.Cut(link, "#code=")
	return s.as("").answers(status, "POST", "/v1/logins/redeem", `{"code":"`+code+`"}`).Token
}

func needs(t *testing.T, program string) {
	if _, err := exec.LookPath(program); err != nil {
		t.Skip(err)
	}
}

func TestALoginHoldsOnEveryReplicaUntilAnyRevokesIt(t *testing.T) {
	t.Parallel()
	m, db := newMachine(t), pgtest.Start(t)
	flags := m.newModel().Flags()
	first, second := m.launch(m.replicaCommand(db.URL(), flags...)), m.launch(m.replicaCommand(db.URL(), flags...))
	link := first.newLink()
	browser := second.open(200, link)
	first.open(401, link)
	first.as(browser).must("POST", "", `{"id":"a"}`)

	db.Exec(`ALTER TABLE midturn_logins RENAME TO away`)
	second.as(browser).answers(503, "GET", "/v1/sessions", "")
	db.Exec(`ALTER TABLE away RENAME TO midturn_logins`)

	watch := func(s *server) io.Reader {
		resp, err := s.as(browser).request("GET", "/v1/sessions/a/events", "")
		testkit.Must(t, err)
		t.Cleanup(func() { _ = resp.Body.Close() })
		return resp.Body
	}
	streams := []io.Reader{watch(first), watch(second)} // the session's owner, and one that forwards
	first.answers(200, "DELETE", "/v1/logins/"+second.answers(200, "GET", "/v1/logins", "").Logins[0].ID, "")
	second.as(browser).answers(401, "GET", "/v1/sessions", "")
	for _, stream := range streams {
		events, err := io.ReadAll(stream) // it fails if the client has to give up
		testkit.Must(t, err)
		contains(t, string(events), "snapshot")
	}
}

// links waits until a terminal shows so many, and returns them with the server that they lead to.
func (m *machine) links(term *terminal.Terminal, n int) (*server, []string) {
	m.t.Helper()
	pattern := regexp.MustCompile(`http://\S+/#code=\w{44}`)
	screen := term.Until(fmt.Sprint(n, " links"), func(s terminal.Screen) bool { return len(pattern.FindAllString(s.All(), -1)) == n })
	links := pattern.FindAllString(screen.All(), -1)
	url, _, _ := strings.Cut(links[0], "/#")
	return &server{machine: m, url: url, http: &http.Client{Timeout: testkit.Patience}}, links
}

func (m *machine) inTerminal(shell string, args ...string) *terminal.Terminal {
	cmd := exec.Command(shell, args...)
	cmd.Dir = m.project
	cmd.Env = m.env
	return terminal.Start(m.t, cmd, 80, 50)
}

func TestATerminalGetsALinkAndAnotherForEachEnter(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	term := m.inTerminal("sh", "-c", "exec midturn serve --demo --listen 127.0.0.1:0 2>log")
	m.links(term, 1)
	term.Press("\r")
	s, links := m.links(term, 2)
	equal(t, strings.TrimSpace(term.Screen().Rows[0]), s.url)
	for _, link := range links {
		s.as(s.open(200, link)).must("POST", "", "")
	}
	term.Press("\x03")
	term.Exits(0)
	equal(t, strings.Contains(testkit.ReadFile(t, filepath.Join(m.project, "log")), "code="), false)
}

func TestAPipeGetsNoLinkEvenFromATerminal(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	term := m.inTerminal("sh", "-c", "trap : INT; midturn serve --demo --listen 127.0.0.1:0 2>&1 | (trap '' INT; cat)")
	pattern := regexp.MustCompile(`(?m)^http://[\d.]+:\d+ *$`)
	url := pattern.FindString(term.Until("the URL", func(s terminal.Screen) bool { return pattern.MatchString(s.All()) }).All())
	s := &server{machine: m, url: strings.TrimSpace(url), token: strings.TrimSpace(testkit.ReadFile(t, m.tokenFile())), http: &http.Client{Timeout: testkit.Patience}}
	term.Press("\r")
	s.open(200, s.newLink()) // which takes as long as a link of its own would
	term.Press("\x03")
	equal(t, strings.Contains(term.Exits(0).All(), "code="), false)
}

func TestAServerInTheBackgroundIsNotStoppedForReadingItsTerminal(t *testing.T) {
	t.Parallel()
	needs(t, "bash")
	m := newMachine(t)
	term := m.inTerminal("bash", "--norc", "-i")
	term.Press("midturn serve --demo --listen 127.0.0.1:0 2>log & echo $! >pid; echo started$?\r")
	term.Sees("started0")
	pid, err := strconv.Atoi(strings.TrimSpace(testkit.ReadFile(t, filepath.Join(m.project, "pid"))))
	testkit.Must(t, err)
	t.Cleanup(func() { _ = syscall.Kill(pid, syscall.SIGKILL) }) // it may have ended with its terminal
	s, links := m.links(term, 1)
	term.Press("echo typed$?\r")
	term.Sees("typed0")
	s = s.as(s.open(200, links[0]))

	term.Press("echo forward$?; fg\r")
	term.Sees("forward0")
	term.Press("\r")
	m.links(term, 2)
	term.Press("\x1a")
	term.Sees("Stopped")
	term.Press("bg; echo back$?\r")
	term.Sees("back0")
	s.must("GET", "", "")
}

func TestACommandOfTheAgentGetsNoLogin(t *testing.T) {
	needs(t, "curl")
	m, model := newConfinedMachine(t)
	s := m.serve(model.Flags()...)
	browser, link := s.open(200, s.newLink()), s.newLink()
	stores, err := filepath.Glob(filepath.Join(m.home, ".midturn", "sessions", "*", "served", "logins.json"))
	testkit.Must(t, err)
	equal(t, len(stores), 1)
	stored := testkit.ReadFile(t, stores[0])
	s.as(browser).must("POST", "", `{"id":"own"}`)
	s.as(browser).must("POST", "/own/inputs", `{"message":"task"}`)

	// Counted, since secrets are also hidden in what a command prints.
	r, said := try(model, model.Next(), "cat "+m.tokenFile()+" '"+stores[0]+"' 2>/dev/null | wc -c")
	equal(t, strings.Fields(said)[0], "0")
	r, said = try(model, r, "{ env; cat /proc/$PPID/environ /proc/$PPID/cmdline; } 2>&1 | grep -ac -e mtb_ -e mtc_ -e "+s.token[:10])
	equal(t, strings.Fields(said)[0], "0")
	r, _ = try(model, r, "echo [] >'"+stores[0]+"'; rm -f '"+stores[0]+"'")
	equal(t, testkit.ReadFile(t, stores[0]), stored)
	_, said = try(model, r, `curl -s --noproxy '*' -X POST -H "Authorization: Bearer $MIDTURN_TOKEN$(cat `+m.tokenFile()+`)" `+s.url+"/v1/logins")
	contains(t, said, `"unauthorized"`)
	s.open(200, link)
}

func TestTheSocketOfAnAgentMakesNoLink(t *testing.T) {
	needs(t, "curl")
	m, model := newConfinedMachine(t)
	m.start(m.command(append(model.Flags(), "-p", "task")...))
	r := model.Next()
	sockets, err := filepath.Glob(filepath.Join(m.sockets, "*.sock"))
	testkit.Must(t, err)
	equal(t, len(sockets), 1)
	_, said := try(model, r, "curl -sS --noproxy '*' -X POST --unix-socket "+sockets[0]+" http://localhost/v1/logins")
	contains(t, said, "there is no route")
}
