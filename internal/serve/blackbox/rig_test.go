//go:build unix

package blackbox

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/midturn/midturn/internal/api"
)

// bin is the folder of the midturn binary.
var bin string

func TestMain(m *testing.M) {
	flag.Parse()
	var err error
	if bin, err = os.MkdirTemp("", "midturn-bin-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(bin)
	if out, err := exec.Command("go", "build", "-o", bin, "../../../cmd/midturn").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("building midturn: %v\n%s", err, out))
	}
	m.Run()
}

// patience bounds every wait, so that a failing test ends by itself.
const patience = 2 * time.Minute

// machine is a user's home and project, with nothing of the real ones.
type machine struct {
	t             *testing.T
	ctx           context.Context
	home, project string
	sockets       string
	env           []string
}

func newMachine(t *testing.T) *machine {
	t.Helper()
	sockets, err := os.MkdirTemp("/tmp", "mt") //nolint:usetesting // t.TempDir is too long for a socket
	check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(func() {
		cancel()
		_ = os.RemoveAll(sockets)
	})
	m := &machine{t: t, ctx: ctx, home: t.TempDir(), project: t.TempDir(), sockets: sockets}
	m.env = []string{"HOME=" + m.home, "PATH=" + bin + ":" + os.Getenv("PATH"), "MIDTURN_SOCKET_DIR=" + sockets}
	check(t, os.Mkdir(filepath.Join(m.project, ".git"), 0o700))
	return m
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Fatalf("no %q in:\n%s", want, text)
		}
	}
}

// eventually polls for what another process gives no signal of.
func (m *machine) eventually(what string, done func() bool) {
	m.t.Helper()
	for !done() {
		select {
		case <-m.ctx.Done():
			m.t.Fatalf("gave up waiting for %s", what)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (m *machine) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(m.ctx, filepath.Join(bin, "midturn"), args...)
	cmd.Dir, cmd.Env = m.project, m.env
	return cmd
}

// result is how a command ended.
type result struct {
	stdout, stderr string
	code           int
}

// start runs a command in the background, and returns the wait for its end.
func (m *machine) start(cmd *exec.Cmd) (wait func() result) {
	m.t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	check(m.t, cmd.Start())
	return func() result {
		_ = cmd.Wait() // the exit code says it
		return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
	}
}

// run runs midturn, which must end with this code.
func (m *machine) run(code int, args ...string) result {
	m.t.Helper()
	r := m.start(m.command(args...))()
	if r.code != code {
		m.t.Fatalf("midturn %q ended with %d, want %d:\n%s%s", args, r.code, code, r.stdout, r.stderr)
	}
	return r
}

// server is a running `midturn serve`.
type server struct {
	*machine
	cmd             *exec.Cmd
	url, token, log string
	http            *http.Client
}

func (m *machine) serve(args ...string) *server {
	m.t.Helper()
	return m.launch(m.command(append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...))
}

func (m *machine) launch(cmd *exec.Cmd) *server {
	m.t.Helper()
	log, err := os.Create(filepath.Join(m.t.TempDir(), "log"))
	check(m.t, err)
	defer log.Close()
	cmd.Stderr = log
	stdout, err := cmd.StdoutPipe()
	check(m.t, err)
	check(m.t, cmd.Start())
	s := &server{machine: m, cmd: cmd, log: log.Name(), http: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}}}
	m.t.Cleanup(func() { s.end(syscall.SIGKILL) })
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		m.t.Fatalf("the server did not start:\n%s", s.logText())
	}
	token, _ := os.ReadFile(filepath.Join(m.home, ".midturn", "server-token")) // there is none if it was given one
	s.url, s.token = strings.TrimSpace(line), strings.TrimSpace(string(token))
	return s
}

func (s *server) logText() string {
	log, err := os.ReadFile(s.log)
	check(s.t, err)
	return string(log)
}

// end signals the server, and returns its exit code.
func (s *server) end(signal syscall.Signal) int {
	_ = s.cmd.Process.Signal(signal) // it may have ended already
	_ = s.cmd.Wait()
	return s.cmd.ProcessState.ExitCode()
}

var errRefused = errors.New("refused")

func (s *server) request(method, path, body string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(s.ctx, method, s.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+s.token)
	return s.http.Do(req)
}

// call returns the body of a success below /v1/sessions.
func (s *server) call(method, path, body string) ([]byte, error) {
	resp, err := s.request(method, api.SessionsPath+path, body)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode/100 != 2 {
		err = fmt.Errorf("%s %s: %w with %d: %s", method, path, errRefused, resp.StatusCode, bytes.TrimSpace(data))
	}
	return data, err
}

func (s *server) must(method, path, body string) string {
	s.t.Helper()
	data, err := s.call(method, path, body)
	check(s.t, err)
	return string(data)
}

// outcomes counts the sessions by why they stopped, or as "running".
func (s *server) outcomes() map[string]int {
	s.t.Helper()
	var listing api.Listing
	check(s.t, json.Unmarshal([]byte(s.must("GET", "", "")), &listing))
	counts := map[string]int{}
	for _, info := range listing.Sessions {
		if info.Running {
			info.Stopped = "running"
		}
		counts[string(info.Stopped)]++
	}
	return counts
}
