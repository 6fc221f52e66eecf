//go:build unix

package blackbox

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	_ "github.com/midturn/midturn/internal/frontend/server"
	_ "github.com/midturn/midturn/internal/frontend/socket" // a change to these must outdate cached results
	"github.com/midturn/midturn/internal/protocol/httpapi"
)

const source = "../../../../cmd/midturn"

// bin is the folder of the midturn binary.
var bin string

func TestMain(m *testing.M) {
	var err error
	if bin, err = os.MkdirTemp("", "midturn-bin-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(bin)
	if out, err := exec.Command("go", "build", "-o", bin, source).CombinedOutput(); err != nil {
		panic(fmt.Sprintf("building midturn: %v\n%s", err, out))
	}
	m.Run()
}

// patience bounds every wait, so that a failing test ends by itself.
func patience() time.Duration {
	if *full {
		return 5 * time.Minute
	}
	return time.Minute
}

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
	_, err := os.ReadDir(source) // the test cache notes what is read, and a command cannot be imported
	check(t, err)
	sockets, err := os.MkdirTemp("/tmp", "mt") //nolint:usetesting // t.TempDir is too long for a socket
	check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), patience())
	t.Cleanup(func() {
		cancel()
		_ = os.RemoveAll(sockets)
	})
	m := &machine{t: t, ctx: ctx, home: t.TempDir(), project: t.TempDir(), sockets: sockets}
	m.env = []string{"HOME=" + m.home, "PATH=" + bin + ":" + os.Getenv("PATH"), "MIDTURN_SOCKET_DIR=" + sockets}
	m.project, err = filepath.EvalSymlinks(m.project)
	check(t, err)
	return m
}

// in returns the machine as seen from a folder of the project, which it makes.
func (m *machine) in(folder string) *machine {
	below := *m
	below.project = filepath.Join(m.project, folder)
	check(m.t, os.MkdirAll(below.project, 0o700))
	return &below
}

// with returns the machine with more variables in its environment.
func (m *machine) with(variables ...string) *machine {
	changed := *m
	changed.env = slices.Concat(m.env, variables)
	return &changed
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return string(data)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %#v\nwant %#v", got, want)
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

// process is a command that was started. Its output may be read once it has ended.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr strings.Builder
}

func (m *machine) start(cmd *exec.Cmd) *process {
	m.t.Helper()
	p := &process{t: m.t, cmd: cmd}
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	check(m.t, cmd.Start())
	m.t.Cleanup(p.kill)
	return p
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have ended already
	_ = p.cmd.Wait()
}

// ends waits for this exit code. It returns standard output for 0, and else standard error.
func (p *process) ends(code int) string {
	p.t.Helper()
	_ = p.cmd.Wait() // the exit code says it
	if got := p.cmd.ProcessState.ExitCode(); got != code {
		p.t.Fatalf("%q ended with %d, want %d:\n%s%s", p.cmd.Args[1:], got, code, &p.stdout, &p.stderr)
	}
	if code != 0 {
		return p.stderr.String()
	}
	return p.stdout.String()
}

// run runs midturn to its end, as [process.ends] does.
func (m *machine) run(code int, args ...string) string {
	m.t.Helper()
	return m.start(m.command(args...)).ends(code)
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
	return m.launch(m.serveCommand(args...))
}

func (m *machine) serveCommand(args ...string) *exec.Cmd {
	return m.command(append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)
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
		m.t.Fatalf("the server did not start:\n%s", read(m.t, s.log))
	}
	token, _ := os.ReadFile(m.tokenFile()) // there is none if it was given one
	s.url, s.token = strings.TrimSpace(line), strings.TrimSpace(string(token))
	return s
}

func (m *machine) tokenFile() string { return filepath.Join(m.home, ".midturn", "server-token") }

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
	resp, err := s.request(method, httpapi.SessionsPath+path, body)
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
	var listing httpapi.Listing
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
