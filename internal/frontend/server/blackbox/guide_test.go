//go:build unix

package blackbox

import (
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/testkit"
)

// guide is the code blocks of the walk through in docs/server.md.
type guide struct{ serve, define, watch, steer, printed, wait, remove string }

func readGuide(t *testing.T) guide {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip(err)
	}
	_, section, _ := strings.Cut(testkit.ReadFile(t, "../../../../docs/server.md"), "## A steered run with curl")
	section, _, _ = strings.Cut(section, "\n## ")
	var g guide
	fields := []*string{&g.serve, &g.define, &g.watch, &g.steer, &g.printed, &g.wait, &g.remove}
	blocks := regexp.MustCompile("(?s)```\\w+\n(.*?)```").FindAllStringSubmatch(section, -1)
	equal(t, len(blocks), len(fields))
	for i, field := range fields {
		*field = blocks[i][1]
	}
	return g
}

func (g guide) serveFlags(t *testing.T) []string {
	flags, ok := strings.CutPrefix(g.serve, "midturn serve")
	equal(t, ok, true)
	return strings.Fields(flags)
}

// follow runs the commands on the port that the server chose, and shows steered what the steer printed.
func (g guide) follow(s *server, steered func(printed string)) {
	t := s.t
	address := regexp.MustCompile(`http://[0-9.:]+`).FindString(g.define)
	contains(t, s.run(0, "serve", "--help"), `(default "`+strings.TrimPrefix(address, "http://")+`")`)
	shell := func(commands string) *exec.Cmd {
		cmd := exec.Command("sh", "-ec", strings.ReplaceAll(g.define+commands, address, s.url))
		cmd.Env = s.env
		return cmd
	}
	watcher, _, events := testkit.StartPiped(t, shell(g.watch))
	for _, want := range []string{`"id":"tour"`, "id: ", `data: {"type":"snapshot"`} {
		line, err := events.ReadString('\n')
		testkit.Must(t, err)
		contains(t, line, want)
	}
	rest := make(chan []byte, 1)
	go func() {
		data, _ := io.ReadAll(events) // what is missing from it fails the test
		rest <- data
	}()

	steered(s.start(shell(g.steer)).Exits(0))
	contains(t, s.start(shell(g.wait)).Exits(0), `"duplicate":true`, `"answer":`, `"first-steer"]`)
	equal(t, s.start(shell(g.remove)).Exits(0), `{"inputs":[]}`+"\n")
	contains(t, string(<-rest), `"inputId":"first-steer","state":"delivered"`, `"agent_settled"`)
	watcher.Exits(0)
}

func TestTheGuideWorksAsWritten(t *testing.T) {
	t.Parallel()
	g, m := readGuide(t), newMachine(t)
	testkit.WriteFile(t, filepath.Join(m.project, "README.md"), "A project.\n")
	g.follow(m.serve(g.serveFlags(t)...), func(printed string) { contains(t, printed, `"disposition":"started"`) })
}

// The demo's model goes by the clock, so only one that waits is sure to be steered in mid-run.
func TestTheGuidePrintsWhatItShows(t *testing.T) {
	t.Parallel()
	g, m := readGuide(t), newMachine(t)
	model := m.newModel()
	flags := slices.DeleteFunc(g.serveFlags(t), func(flag string) bool { return flag == "--demo" })
	g.follow(m.serve(append(flags, model.Flags()...)...), func(printed string) {
		contains(t, printed, g.printed)
		model.release()
	})
}
