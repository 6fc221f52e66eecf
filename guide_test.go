//go:build unix

package midturn_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/testkit"
)

// goGuide returns the code blocks of one language in the guide, in order.
func goGuide(t *testing.T, language string, want int) (blocks []string) {
	t.Helper()
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(readDoc("docs/guide-go.md"), -1) {
		blocks = append(blocks, match[1])
	}
	if len(blocks) != want {
		t.Fatalf("the guide has %d blocks of %s, and this test knows %d", len(blocks), language, want)
	}
	return blocks
}

// followGuide runs its commands with no network. So tidy must pass over (-e) the modules that only our dependencies' tests need.
func followGuide(t *testing.T, dir, commands string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", commands)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GOPROXY=off", "GOSUMDB=off", "GOWORK=off", "GOFLAGS=-e")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", commands, err, &stderr)
	}
	return string(out)
}

func TestTheGoGuideWorksAsWritten(t *testing.T) {
	commands := goGuide(t, "sh", 4)
	files := goGuide(t, "go", 3)
	printed := goGuide(t, "text", 1)[0]
	parent := t.TempDir()
	dir := filepath.Join(parent, "trip")
	check(t, os.Symlink(must(os.Getwd()), filepath.Join(parent, "midturn")))
	followGuide(t, parent, commands[0])

	testkit.WriteFile(t, filepath.Join(dir, "main.go"), files[0])
	testkit.WriteFile(t, filepath.Join(dir, "agent.go"), files[1])
	// Only the model's pace keeps the session busy, so a stalled machine may change the order of the lines.
	if out := followGuide(t, dir, commands[1]); !slices.Equal(slices.Sorted(strings.Lines(out)), slices.Sorted(strings.Lines(printed))) {
		t.Errorf("the first launch printed:\n%s", out)
	}
	if out := followGuide(t, dir, commands[2]); out != "" {
		t.Errorf("the second launch printed:\n%s", out)
	}

	model := testkit.NewModel(t, func(r *testkit.Request) {
		messages := r.Chat().Messages
		if i := slices.IndexFunc(messages, func(m testkit.Message) bool { return m.Role == "tool" }); i >= 0 {
			r.Finish(messages[i].Content.Text + "\n")
		} else {
			r.Call("weather", `{"city":"Oslo"}`)
		}
	})
	before, after, found := strings.Cut(files[2], "http://localhost:11434/v1")
	if !found {
		t.Fatal("the guide's model has another address, which this test would contact")
	}
	testkit.WriteFile(t, filepath.Join(dir, "agent.go"), before+model.URL+after)
	if out := followGuide(t, dir, commands[3]); !strings.HasPrefix(out, "Rain in Oslo\n") {
		t.Errorf("with a tool, it printed:\n%s", out)
	}
}
