//go:build unix

// Command picture makes the README's picture. It builds midturn and runs it in a
// terminal emulator on a small project. The model's words are scripted; the
// tools, the queue and the screen are real.
//
//	go run ./scripts/picture > docs/images/queue.svg
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/charmbracelet/x/vt"

	"github.com/midturn/midturn/internal/frontend/tui/rig"
)

const (
	source = `package backoff

import "time"

// Delay doubles with each attempt.
func Delay(attempt int) time.Duration {
	return time.Second << attempt
}
`
	test = `package backoff

import (
	"testing"
	"time"
)

func TestDelay(t *testing.T) {
	time.Sleep(5 * Delay(2))
}
`
	edit = `{"path": "backoff.go", "edits": [{"oldText": "time.Second << attempt", "newText": "min(time.Second<<attempt, time.Minute)"}]}`
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	home, err := os.MkdirTemp("", "picture")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	server := rig.NewServer()
	defer server.Close()
	cmd, err := prepare(home, server.URL)
	if err != nil {
		return err
	}
	terminal, err := rig.Start(cmd, 100, 60)
	if err != nil {
		return err
	}
	defer terminal.Close()
	screen, err := play(terminal, server)
	if err != nil {
		return err
	}
	end := strings.Count(strings.TrimRight(screen.Text(), " \n"), "\n") + 1
	terminal.Inspect(func(e *vt.Emulator) { _, err = fmt.Print(svg(e, 1, end)) }) // the first row is blank
	return err
}

// prepare writes a home with a project in it, and returns the command that opens midturn there.
func prepare(home, url string) (*exec.Cmd, error) {
	for name, content := range map[string]string{
		"backoff/go.mod":          "module backoff\n\ngo 1.21\n",
		"backoff/backoff.go":      source,
		"backoff/backoff_test.go": test,
		".midturn/models.json": `{"providers": {"local": {"baseUrl": "` + url + `", "api": "openai-completions",
			"models": [{"id": "scripted-model", "contextWindow": 32000}]}}}`,
	} {
		path := filepath.Join(home, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			return nil, err
		}
	}
	binary := filepath.Join(home, "midturn")
	if out, err := exec.Command("go", "build", "-o", binary, "./cmd/midturn").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("build midturn (run this from the repository's root): %w\n%s", err, out)
	}
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	cmd := exec.Command(binary, "Cap the retry delay and run the tests.")
	cmd.Dir = filepath.Join(home, "backoff")
	cmd.Env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "GOCACHE=" + strings.TrimSpace(string(cache)), "TERM=xterm-256color"}
	return cmd, err
}

// play talks to the agent while it works, and returns the screen with the queue in view.
func play(terminal *rig.Terminal, server *rig.Server) (screen rig.Screen, err error) {
	typeUntil := func(keys, shown string) {
		if err == nil {
			_, err = terminal.Pty.WriteString(keys)
		}
		if err == nil {
			screen, err = terminal.Await(func(s rig.Screen) bool { return strings.Contains(s.Text(), shown) && !s.CursorHidden })
		}
	}
	reply := func(text, tool, arguments string) {
		var e *rig.Exchange
		if err == nil {
			e, err = server.Next()
		}
		if err == nil {
			e.Say(text)
			e.Call(tool, arguments)
		}
	}
	typeUntil("", "Waiting for the model")
	typeUntil("Make the cap one minute.\r", "after this reply")
	reply("", "read", `{"path": "backoff.go"}`)
	reply("One minute it is: `Delay` now stops doubling there.", "edit", edit)
	reply("", "bash", `{"command": "go test ./..."}`)
	typeUntil("", "go test")
	typeUntil("Careful, the shift overflows for a large attempt.\r", "after `go test")
	typeUntil("Then add a line to the changelog.\x1b\r", "when the task is done")
	typeUntil("And while you are at it", "running 4 s")
	return screen, err
}
