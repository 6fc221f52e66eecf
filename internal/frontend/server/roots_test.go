package server

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/testkit"
)

// twins returns the settings of two servers whose roots have one name in Pi's layout.
func twins(t *testing.T) (first, second func(*rig)) {
	top, agentDir := t.TempDir(), t.TempDir()
	in := func(root string) func(*rig) {
		return func(r *rig) {
			r.agent.Dir = filepath.Join(top, root)
			r.agent.AgentDir = agentDir
			testkit.Must(t, os.MkdirAll(r.agent.Dir, 0o700))
		}
	}
	return in("shop-api"), in("shop/api")
}

func storedIn(dir string) func(*rig) { return func(r *rig) { r.agent.SessionDir = dir } }

func TestRootsOfOneNameHaveSessionsOfTheirOwn(t *testing.T) {
	inFirst, inSecond := twins(t)
	first, second := newRig(t, inFirst), newRig(t, inSecond)
	equal(t, filepath.Base(first.options.Agent.Path), "served")
	first.create("a")
	second.want("DELETE /a", "", "404 ")
	second.create("a")
	first.stop()
	second.stop()
	second.start()
	first.start()
	second.want("DELETE /a", "", "200 ")
	first.want("GET /a", "", "200 ")
}

func TestAServerLeavesTheSessionsOfAnotherRootAlone(t *testing.T) {
	inFirst, inSecond := twins(t)
	shared := storedIn(t.TempDir())
	first := newRig(t, inFirst, shared)
	first.create("a")
	first.stop()
	second := newRig(t, inSecond, shared)
	second.want("DELETE /a", "", "403 ")
	second.want("POST ", `{"id":"a"}`, "403 ")
	second.stop()
	first.start()
	first.want("GET /a", "", "200 ")
}

func TestRootsWhoseSessionsLieInOneFolderFindTheirOwn(t *testing.T) {
	inFirst, inSecond := twins(t)
	r := newRig(t, inFirst)
	r.stop()
	served := r.options.Agent.Path
	testkit.Must(t, os.RemoveAll(served))
	roots := map[string]func(*rig){"a": inFirst, "b": inSecond}
	for id, in := range roots {
		r := newRig(t, in, storedIn(served))
		r.create(id)
		r.stop()
		testkit.WriteFile(t, filepath.Join(child.Folder(r.files.Path(id)), "child.jsonl"), "")
	}
	for range 2 {
		for id, in := range roots {
			r := newRig(t, in)
			r.want("GET ", "", `[{"id":"`+id+`"`)
			r.want("GET /"+id, "", "200 ")
			r.stop()
			testkit.ReadFile(t, filepath.Join(child.Folder(r.files.Path(id)), "child.jsonl"))
		}
	}
}

func TestAClientsToolNamedAgentWins(t *testing.T) {
	newRig(t).want("POST ", `{"id":"a","tools":[{"name":"agent","description":"The client's"}]}`, "201 ")
}
