//go:build unix

// Command picture makes the README's picture. It builds midturn and runs it in a
// terminal emulator on a small project. The model's words are scripted; the
// tools, the queue and the screen are real.
//
//	go run ./scripts/picture > docs/images/queue.svg
package main

import (
	"fmt"
	"log"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/charmbracelet/x/vt"

	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/testkit/terminal"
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
	for attempt := range 6 {
		t.Log("attempt", attempt)
		time.Sleep(Delay(attempt))
	}
}
`
	edit = `{"path": "backoff.go", "edits": [{"oldText": "time.Second << attempt", "newText": "min(time.Second<<attempt, time.Minute)"}]}`
)

func main() {
	if err := testkit.Run(run); err != nil {
		log.Fatal(err)
	}
}

func run(t testkit.T) {
	model := testkit.NewModel(t, nil)
	term := terminal.Start(t, prepare(t, model.URL), 100, 60)
	screen := play(term, model)
	end := strings.Count(strings.TrimRight(screen.Text(), " \n"), "\n") + 1
	term.Inspect(func(e *vt.Emulator) {
		_, err := fmt.Print(svg(e, 1, end)) // the first row is blank
		testkit.Must(t, err)
	})
}

// prepare writes a home with a project in it, and returns the command that opens midturn there.
func prepare(t testkit.T, url string) *exec.Cmd {
	home := testkit.TempDir(t)
	for name, content := range map[string]string{
		"backoff/.git/HEAD":       "ref: refs/heads/main\n",
		"backoff/go.mod":          "module backoff\n\ngo 1.22\n",
		"backoff/README.md":       "# backoff\n",
		"backoff/backoff.go":      source,
		"backoff/backoff_test.go": test,
		".midturn/models.json": `{"providers": {"local": {"baseUrl": "` + url + `", "api": "openai-completions",
			"models": [{"id": "scripted-model", "contextWindow": 32000, "cost": {"input": 3, "output": 15}}]}}}`,
	} {
		testkit.WriteFile(t, filepath.Join(home, name), content)
	}
	cache := testkit.Start(t, exec.Command("go", "env", "GOCACHE")).Exits(0)
	cmd := exec.Command(testkit.Build(t), "Cap the retry delay, and update the README.")
	cmd.Dir = filepath.Join(home, "backoff")
	cmd.Env = append(testkit.Env(t, home), "GOCACHE="+strings.TrimSpace(cache))
	return cmd
}

// play steps into one of two sub-agents, and returns the screen with its job and its queue in view.
func play(term *terminal.Terminal, model *testkit.Model) terminal.Screen {
	typeUntil := func(keys, shown string) terminal.Screen {
		term.Press(keys)
		return term.Until(shown, func(s terminal.Screen) bool { return strings.Contains(s.Text(), shown) && !s.CursorHidden })
	}
	reply := model.Next()
	reply.Say("I will split that in two.")
	reply.Call("agent", `{"description": "Describe the cap", "prompt": "Describe the cap in README.md."}`,
		`{"description": "Cap the delay", "prompt": "Cap Delay at one minute, and run the tests."}`)
	docs, code := model.Next(), model.Next()
	if strings.Contains(code.Chat().Last().Content.Text, "README") {
		docs, code = code, docs
	}
	docs.Call("read", `{"path": "README.md"}`)
	model.Next() // that one goes on thinking
	typeUntil("", "read README.md")
	typeUntil("\x1b[A", "step into")
	typeUntil("\r", "agent 2 ›")
	code.Call("edit", edit)
	model.Next().Bash("go test -v")
	term.Sees("attempt 2")
	typeUntil("How far are the tests?\x13", "went on as a job")
	model.Next().Say("At attempt 2 of 6, with no failure. They go on, and I will hear when they end. Meanwhile I")
	term.Sees("Meanwhile")
	typeUntil("Name the cap MaxDelay.\r", "after this reply")
	typeUntil("Then add a line to the changelog.\x1b\r", "when the job and the task are done")
	term.Sees("attempt 3")
	return typeUntil("And while you are at it", "at it")
}
