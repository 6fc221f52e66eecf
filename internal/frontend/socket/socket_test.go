package socket_test

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/frontend/socket"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/llm/llmtest"
)

// listen starts an agent in folder, and returns it with the folder of its socket.
func listen(t *testing.T, folder string) (*app.App, string) {
	return listenWith(t, workspace.Options{Dir: folder, Model: llmtest.Script()})
}

func listenWith(t *testing.T, opts workspace.Options) (*app.App, string) {
	sockets := filepath.Join(testkit.TempDir(t), "s")
	opts.AgentDir, opts.NoContextFiles, opts.NoSkills = t.TempDir(), true, true
	a, err := app.Launch(t.Context(), opts, app.Target{Unsaved: true})
	testkit.Must(t, err)
	stop, err := socket.Listen(sockets, a, a.Current().Workspace)
	testkit.Must(t, err)
	t.Cleanup(func() {
		testkit.Must(t, a.Close())
		stop()
	})
	return a, sockets
}

func TestAHomeFolderInGitIsNoProject(t *testing.T) {
	for _, isHome := range []bool{false, true} {
		top := t.TempDir()
		below := filepath.Join(top, "project")
		testkit.Must(t, errors.Join(os.Mkdir(filepath.Join(top, ".git"), 0o700), os.Mkdir(below, 0o700)))
		if isHome {
			link := filepath.Join(t.TempDir(), "home") // as /home is on some systems
			testkit.Must(t, os.Symlink(top, link))
			t.Setenv("HOME", link)
		}
		_, sockets := listen(t, top)
		near, err := socket.Near(t.Context(), sockets, below)
		testkit.Must(t, err)
		if len(near) == 0 != isHome {
			t.Errorf("is home: %t; found %d agents above", isHome, len(near))
		}
	}
}

func TestACommandStaysWithTheSessionThatItNamed(t *testing.T) {
	a, sockets := listen(t, t.TempDir())
	paths, _ := filepath.Glob(filepath.Join(sockets, "*"))
	conn, err := net.Dial("unix", paths[0])
	testkit.Must(t, err)
	defer conn.Close()
	const body = `{"type":"steer","message":"for the old session"}`
	fmt.Fprintf(conn, "POST /v1/sessions/%s/commands HTTP/1.1\r\nHost: agent\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", a.Current().State().ID, len(body))
	responses := bufio.NewReader(conn)
	status := func() int {
		resp, err := http.ReadResponse(responses, nil)
		testkit.Must(t, err)
		testkit.Must(t, resp.Body.Close())
		return resp.StatusCode
	}
	status() // the route asks for the body

	_, err = a.Current().New(t.Context(), "")
	testkit.Must(t, err)
	fmt.Fprint(conn, body)
	if got, queue := status(), a.Current().Queue(); got != http.StatusNotFound || len(queue) > 0 {
		t.Errorf("the status is %d, and the new session holds %v", got, queue)
	}
}

func TestASocketListsTheSessionOfItsWorkspaceAndNoOther(t *testing.T) {
	folder := t.TempDir()
	a, sockets := listen(t, folder)
	_, err := a.Open(t.Context(), workspace.Options{Dir: t.TempDir(), AgentDir: t.TempDir(), Model: llmtest.Script()}, app.Target{Unsaved: true})
	testkit.Must(t, err)
	near, err := socket.Near(t.Context(), sockets, folder)
	testkit.Must(t, err)
	if len(near) != 1 || near[0].Session.ID != a.Current().ID {
		t.Errorf("found %+v", near)
	}
}
