//go:build unix

package ptytest

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"

	_ "github.com/midturn/midturn/internal/frontend/tui" // a change to the UI must outdate cached results
	"github.com/midturn/midturn/internal/frontend/tui/rig"
)

const (
	enter     = "\r"
	altEnter  = "\x1b\r"
	esc       = "\x1b[27u" // as terminals with the Kitty protocol send it; the plain byte has a test of its own
	up        = "\x1b[A"
	down      = "\x1b[B"
	right     = "\x1b[C"
	left      = "\x1b[D"
	altUp     = "\x1b[1;3A"
	backspace = "\x7f"
	tab       = "\t"
)

func ctrl(letter byte) string { return string(letter & 0x1f) }

func paste(text string) string { return "\x1b[200~" + text + "\x1b[201~" }

// sockets is shared, since a test's own folder is too long a path for one.
var binary, sockets string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "ptytest")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary, sockets = filepath.Join(dir, "midturn"), filepath.Join(dir, "s")
	info, _ := debug.ReadBuildInfo()
	race := info != nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	if out, err := exec.Command("go", "build", fmt.Sprint("-race=", race), "-o", binary, "../../../../cmd/midturn").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, out))
	}
	m.Run()
}

// user sits at a terminal, in a home with a project and a model server of its own.
type user struct {
	*rig.Terminal
	t             testing.TB
	server        *rig.Server
	home, dir     string
	env           []string
	width, height int
}

func newUser(t *testing.T) *user {
	t.Parallel()
	return moveIn(t)
}

func moveIn(t testing.TB) *user {
	u := &user{t: t, server: rig.NewServer(), home: t.TempDir(), width: 100, height: 30}
	t.Cleanup(u.server.Close)
	u.dir = filepath.Join(u.home, "project")
	u.write("notes.txt", "one\ntwo\nthree\n")
	u.write("../.midturn/models.json", `{"providers": {"test": {"baseUrl": "`+u.server.URL+`", "api": "openai-completions", "models": [
		{"id": "first", "input": ["text", "image"], "contextWindow": 10000000, "cost": {"input": 1, "output": 1000}}, {"id": "second"}]}}}`)
	return u
}

func start(t *testing.T, args ...string) *user { return newUser(t).start(args...) }

// startBusy returns a user whose first prompt is being answered.
func startBusy(t *testing.T, args ...string) (*user, *rig.Exchange) {
	u := start(t, args...)
	return u, u.ask("begin")
}

func (u *user) start(args ...string) *user {
	u.t.Helper()
	u.launch(exec.Command(binary, args...))
	u.sees("›")
	return u
}

// atHome makes cmd run in the user's project and environment.
func (u *user) atHome(cmd *exec.Cmd) *exec.Cmd {
	cmd.Dir = u.dir
	cmd.Env = append([]string{
		"HOME=" + u.home, "TMPDIR=" + u.home, "PATH=" + os.Getenv("PATH"), "TERM=xterm-256color", "MIDTURN_SOCKET_DIR=" + sockets,
		"GORACE=halt_on_error=1 atexit_sleep_ms=0",
	}, u.env...)
	return cmd
}

func (u *user) launch(cmd *exec.Cmd) {
	terminal, err := rig.Start(u.atHome(cmd), u.width, u.height)
	u.must(err)
	u.t.Cleanup(func() { _ = terminal.Close() })
	u.Terminal = terminal
}

func (u *user) must(err error) {
	u.t.Helper()
	if err != nil {
		u.t.Fatal(err)
	}
}

func (u *user) write(name, content string) string {
	path := filepath.Join(u.dir, name)
	u.must(os.MkdirAll(filepath.Dir(path), 0o700))
	u.must(os.WriteFile(path, []byte(content), 0o700))
	return path
}

func (u *user) writeImage(name string) (path string, data []byte) {
	var b bytes.Buffer
	u.must(png.Encode(&b, image.NewGray(image.Rect(0, 0, 8, 5))))
	return u.write(name, b.String()), b.Bytes()
}

// gate makes a pipe in the project, at which `cat gate` waits until open is called.
func (u *user) gate() (open func()) {
	path := filepath.Join(u.dir, "gate")
	u.must(syscall.Mkfifo(path, 0o600))
	return func() { u.must(os.WriteFile(path, []byte("opened\n"), 0o600)) }
}

func (u *user) press(keys ...string) {
	_, err := u.Pty.WriteString(strings.Join(keys, ""))
	u.must(err)
}

func (u *user) until(what string, wanted func(rig.Screen) bool) rig.Screen {
	u.t.Helper()
	screen, err := u.Await(wanted)
	if err != nil {
		u.t.Fatalf("waiting for %s: %v", what, err)
	}
	return screen
}

// sees waits until the texts are in view or in the scrollback, in this order. Runs of space count as one.
func (u *user) sees(texts ...string) rig.Screen {
	u.t.Helper()
	return u.until(fmt.Sprintf("%q", texts), func(s rig.Screen) bool { return inOrder(s.All(), texts...) })
}

func inOrder(screen string, texts ...string) (found bool) {
	screen = strings.Join(strings.Fields(screen), " ")
	for _, text := range texts {
		if _, screen, found = strings.Cut(screen, text); !found {
			return false
		}
	}
	return true
}

// queueIs waits until the queue's rows begin like these, such as "steer two".
func (u *user) queueIs(rows ...string) {
	u.t.Helper()
	u.until(fmt.Sprintf("the queue %q", rows), func(s rig.Screen) bool {
		shown := slices.DeleteFunc(slices.Clone(s.Rows), func(row string) bool { return !strings.HasPrefix(row, "┆") && !strings.HasPrefix(row, "▸") })
		return !s.CursorHidden && slices.EqualFunc(shown, rows, func(row, want string) bool { return inOrder(row, want) })
	})
}

// editorHas waits until the editor shows just this text.
func (u *user) editorHas(want string) {
	u.t.Helper()
	u.until(fmt.Sprintf("%q in the editor", want), func(s rig.Screen) bool {
		_, rest, found := strings.Cut(s.Text(), "\n›")
		shown, _, closed := strings.Cut(rest, "\n─")
		return found && closed && strings.Join(strings.Fields(shown), " ") == want
	})
}

func (u *user) idle() {
	u.t.Helper()
	u.sees("enter send ctrl+j")
}

// ask sends a prompt to an idle agent, and waits until the UI shows it busy.
func (u *user) ask(prompt string) *rig.Exchange {
	u.t.Helper()
	u.press(prompt, enter)
	e := u.modelHears(prompt)
	u.sees("esc stop")
	return e
}

func (u *user) request() *rig.Exchange {
	u.t.Helper()
	e, err := u.server.Next()
	if err != nil {
		u.t.Fatalf("%v:\n%s", err, u.Screen().All())
	}
	return e
}

// modelHears waits for a request whose new user messages are just these.
func (u *user) modelHears(texts ...string) *rig.Exchange {
	u.t.Helper()
	e := u.request()
	var heard []string
	for _, m := range u.messages(e) {
		switch m.role {
		case "assistant":
			heard = nil
		case "user":
			heard = append(heard, m.text)
		}
	}
	if !slices.Equal(heard, texts) {
		u.t.Fatalf("the model heard %.200q, want %.200q", heard, texts)
	}
	return e
}

func (u *user) exits(code int) rig.Screen {
	u.t.Helper()
	got, err := u.Exit()
	if u.must(err); got != code {
		u.t.Fatalf("exit code %d, want %d:\n%s", got, code, u.Screen().All())
	}
	return u.Screen()
}

type message struct {
	role, text string
	images     [][]byte
}

func (u *user) messages(e *rig.Exchange) []message {
	var body struct {
		Messages []struct {
			Role    string
			Content json.RawMessage
		}
	}
	u.must(json.Unmarshal(e.Body, &body))
	var messages []message
	for _, raw := range body.Messages {
		m := message{role: raw.Role}
		var parts []struct {
			Text  string
			Image struct{ URL string } `json:"image_url"`
		}
		if len(raw.Content) > 0 && json.Unmarshal(raw.Content, &m.text) != nil {
			u.must(json.Unmarshal(raw.Content, &parts))
		}
		for _, part := range parts {
			m.text += part.Text
			if _, encoded, ok := strings.Cut(part.Image.URL, "base64,"); ok {
				data, err := base64.StdEncoding.DecodeString(encoded)
				u.must(err)
				m.images = append(m.images, data)
			}
		}
		messages = append(messages, m)
	}
	return messages
}
