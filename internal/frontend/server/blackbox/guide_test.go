//go:build unix

package blackbox

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/testkit/pgtest"
)

// guideParts returns the text of docs/guide-service.md: for one server, and for replicas.
func guideParts(t *testing.T) (single, replicas string) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip(err)
	}
	single, replicas, _ = strings.Cut(testkit.ReadFile(t, "../../../../docs/guide-service.md"), "## Kill a replica")
	return single, replicas
}

// guide is the code blocks of the part for one server.
type guide struct{ install, serve, define, watch, steer, printed, wait, remove string }

func readGuide(t *testing.T) guide {
	section, _ := guideParts(t)
	var g guide
	fields := []*string{&g.install, &g.serve, &g.define, &g.watch, &g.steer, &g.printed, &g.wait, &g.remove}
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

func TestTheGuideInstallsMidturn(t *testing.T) {
	t.Parallel()
	bin := t.TempDir()
	install := exec.Command("sh", "-ec", readGuide(t).install)
	install.Dir = "../../../.."
	install.Env = append(os.Environ(), "GOBIN="+bin)
	if out, err := install.CombinedOutput(); err != nil { // with empty caches it takes longer than a process may
		t.Fatalf("%v\n%s", err, out)
	}
	contains(t, testkit.Start(t, exec.Command(filepath.Join(bin, "midturn"), "serve", "--help")).Exits(0), "--demo")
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

func TestTheGuideToReplicasWorksAsWritten(t *testing.T) {
	t.Parallel()
	_, section := guideParts(t)
	m, folder := newMachine(t), pgtest.Folder(t)
	for _, port := range []string{"5544", "7441", "7442"} {
		section = strings.ReplaceAll(section, port, strings.TrimPrefix(pgtest.FreeAddress(t), "127.0.0.1:"))
	}
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(strings.ReplaceAll(section, "/tmp/midturn-db", folder+"/db"), -1)
	equal(t, len(blocks), 5)
	asDatabase := func(commands string) {
		cmd := pgtest.Unprivileged(exec.Command("sh", "-ec", commands))
		cmd.Env = []string{"PATH=" + pgtest.Programs(t) + ":" + os.Getenv("PATH")}
		m.start(cmd).Exits(0)
	}
	asDatabase(blocks[0][1])
	stop, database, _ := strings.Cut(blocks[4][1], "\n")
	defer asDatabase(database)

	testkit.WriteFile(t, filepath.Join(m.project, "README.md"), "A project.\n")
	cmd := exec.Command("sh", "-ec", blocks[1][1]+blocks[2][1]+blocks[3][1]+stop)
	cmd.Dir, cmd.Env = m.project, m.env
	contains(t, m.start(cmd).Exits(0), `"disposition":"started"`, `"duplicate":true`, `"answer":`, `"inReplyTo":["look"]`)
}
