//go:build unix

package blackbox

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/testkit/pgtest"
)

func (m *machine) replicaCommand(database string, flags ...string) *exec.Cmd {
	address := pgtest.FreeAddress(m.t)
	return m.command(append([]string{"serve", "--database", database, "--listen", address, "--advertise", "http://" + address}, flags...)...)
}

func TestAReplicaThatCannotWorkSaysWhy(t *testing.T) {
	t.Parallel()
	m, db := newMachine(t), pgtest.Start(t).URL()
	model, nobody := m.newModel(), "http://"+pgtest.FreeAddress(t)
	for want, args := range map[string][]string{
		"needs --advertise":        {"--database", db},
		"--lease needs a database": {"--lease", "5s"},
		"need --shared-root":       {"--database", db, "--advertise", nobody, "--tools", "bash"},
	} {
		contains(t, m.run(2, append([]string{"serve"}, args...)...), want)
	}
	for want, advertise := range map[string]string{"cannot reach": nobody, "another program": model.URL} {
		contains(t, m.start(m.serveCommand(append(model.Flags(), "--database", db, "--advertise", advertise)...)).Exits(1), "does not find itself", want)
	}
}

func TestAReplicaHidesAPasswordThatWasRotatedIn(t *testing.T) {
	t.Parallel()
	passfile, model := filepath.Join(t.TempDir(), "pgpass"), testkit.NewModel(t, nil)
	testkit.WriteFile(t, passfile, "*:*:*:*:the-first-of-the-passwords\n")
	m := newMachine(t).with("PGPASSFILE=" + passfile)
	s := m.launch(m.replicaCommand(pgtest.Start(t).URL(), append(model.Flags(), "--sandbox", "off", "--shared-root")...))
	s.must("POST", "", `{"id":"a"}`)
	s.must("POST", "/a/inputs", `{"message":"x"}`)
	request := model.Next()
	testkit.WriteFile(t, passfile, "*:*:*:*:the-second-of-the-passwords\n")
	request.Bash(`cat "$PGPASSFILE"`)
	contains(t, model.Next().Chat().Last().Content.Text, "*:*:*:*:[hidden secret]")
}

func TestAReplicaHasToolsOnlyWithASharedRootAndHidesItsDatabase(t *testing.T) {
	t.Parallel()
	m, db := newMachine(t), strings.Replace(pgtest.Start(t).URL(), "postgres@", "postgres:a-long-password@", 1)
	model := testkit.NewModel(t, nil)
	bare := m.launch(m.replicaCommand(db, model.Flags()...))
	bare.must("POST", "", `{"id":"a"}`)
	bare.must("POST", "/a/inputs", `{"message":"x"}`)
	request := model.Next()
	equal(t, strings.Contains(string(request.Body), `"tools"`), false)
	request.Finish("ok")
	_, err := bare.call("POST", "", `{"cwd":"."}`)
	contains(t, fmt.Sprint(err), "--shared-root")
	bare.stop()

	team := m.launch(m.replicaCommand(db, append(model.Flags(), "--tools", "agent")...))
	team.must("POST", "/a/inputs", `{"message":"team"}`)
	model.Next().Call("agent", `{"description":"look","prompt":"Look.","type":"explore"}`)
	request = model.Next()
	equal(t, len(request.Chat().Tools), 0)
	request.Finish("the report")
	model.Next().Finish("ok")
	team.stop()

	shared := m.launch(m.with("COPY="+db).replicaCommand(db, append(model.Flags(), "--shared-root")...))
	shared.must("POST", "/a/inputs", `{"message":"y"}`)
	model.Next().Bash("env; ps -o args= -p $PPID")
	told := model.Next().Chat().Last().Content.Text
	contains(t, told, "PATH=", "--shared-root")
	equal(t, strings.Contains(told+shared.Stderr(), "a-long-password") || strings.Contains(told, "COPY="), false)

	out := t.TempDir()
	equal(t, m.with("MIDTURN_DATABASE_URL="+db).run(0, "serve", "--export", out), "sessions exported: 1\n")
	contains(t, m.serve(append(model.Flags(), "--session-dir", out)...).must("GET", "/a/messages", ""), `"text":"ok"`)
}

// TestTakeover reports how long the last run takes to go on elsewhere: after a kill, and after the turns of a drain have ended.
func TestTakeover(t *testing.T) {
	sessions, lease := 20, "2s"
	if *full {
		sessions, lease = 300, "5s"
	}
	m, db := newMachine(t), pgtest.Start(t, "fsync=on").URL()
	models := []*model{m.newModel(), m.newModel(), m.newModel()} // one for each replica
	join := func(i int) *server {
		return m.launch(m.replicaCommand(db, append(models[i].Flags(), "--lease", lease)...))
	}
	l := &load{join(0), models[0], sessions}
	l.begin()
	second, began := join(1), time.Now()
	l.Kill()
	m.awaitStreams(models[1], sessions)
	t.Logf("with a lease of %s, all %d runs go on %v after kill -9", lease, sessions, time.Since(began).Round(time.Millisecond))

	l.server, l.model = join(2), models[2]
	second.Signal(syscall.SIGTERM)
	testkit.Eventually(t, "the drain", func() bool {
		resp, err := second.request("GET", "/health", "")
		return err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusServiceUnavailable
	})
	l.each(func(i int) error {
		_, err := l.send(i, "steer")
		return err
	})
	began = time.Now()
	models[1].release()
	m.awaitStreams(models[2], sessions)
	t.Logf("after SIGTERM, %v after the end of their turns", time.Since(began).Round(time.Millisecond))
	second.Exits(0)
	models[2].release()
	l.account()
}
