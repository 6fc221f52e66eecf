//go:build unix

package ptytest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/testkit/terminal"
)

const clone = "../../../.."

// guide is the code blocks of docs/guide-terminal.md.
type guide struct {
	install, demo, file, question        string
	begin, task, followUp, steer, review string
	reopen, script                       string
}

func readGuide(t *testing.T) (g guide) {
	fields := []*string{&g.install, &g.demo, &g.file, &g.question, &g.begin, &g.task, &g.followUp, &g.steer, &g.review, &g.reopen, &g.script}
	blocks := regexp.MustCompile("(?s)```\\w+\n(.*?)\n```").FindAllStringSubmatch(testkit.ReadFile(t, clone+"/docs/guide-terminal.md"), -1)
	if len(blocks) != len(fields) {
		t.Fatalf("the guide has %d blocks, and the tests run %d", len(blocks), len(fields))
	}
	for i, field := range fields {
		*field = blocks[i][1]
	}
	return g
}

// newReader returns a user who has installed midturn, and has no model.
func newReader(t *testing.T) *user {
	u := newUser(t)
	testkit.Must(t, os.RemoveAll(filepath.Join(u.home, ".midturn")))
	u.env = append(u.env, "PATH="+filepath.Dir(testkit.Binary())+":"+os.Getenv("PATH"))
	return u
}

func shellLines(lines string) *exec.Cmd { return exec.Command("sh", "-ec", lines) }

// localServer returns the address of the user's model, behind a server that also lists it.
func (u *user) localServer() string {
	model, err := url.Parse(u.model.URL)
	testkit.Must(u.t, err)
	mux := http.NewServeMux()
	mux.Handle("POST /", httputil.NewSingleHostReverseProxy(model))
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"data": [{"id": "mine"}]}`) })
	server := httptest.NewServer(mux)
	u.t.Cleanup(server.Close)
	u.t.Cleanup(server.CloseClientConnections) // first, since Close waits for open replies
	return server.URL
}

func TestTheGuideInstallsMidturn(t *testing.T) {
	t.Parallel()
	bin, install := t.TempDir(), shellLines(readGuide(t).install)
	install.Dir, install.Env = clone, append(os.Environ(), "GOBIN="+bin)
	if out, err := install.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	testkit.Start(t, exec.Command(filepath.Join(bin, "midturn"), "--version")).Exits(0)
}

func TestTheGuideToursTheDemo(t *testing.T) {
	g, u := readGuide(t), newReader(t)
	u.write(g.file, "A project.\n")
	u.launch(shellLines(g.demo))
	u.Sees("scripted model", "▌ Look around", "esc stop")
	u.Press(g.file, enter)
	u.Sees("▌ steer "+g.file, "You named "+g.file)
	u.Sees("◇ agent 2", "↑ agents")
	u.Press(up, enter, g.file, enter)
	u.Sees("─ agent 2", "▌ steer "+g.file, "You named "+g.file)
	u.Press(left)
	u.Sees("─ main agent", "✓ agent 1", "✓ agent 2 Read the next files · you spoke to it", "I know that you spoke to it", "counting:")
	u.Press(g.question, ctrl('s'))
	u.Sees("» count · went on as a job", "▌ now "+g.question, "The count was at", "» job count")
	u.Press(esc)
	u.Until("the run to stop", func(s terminal.Screen) bool { return terminal.InOrder(s.Text(), "Stopped.", "enter send") })
	u.Press(ctrl('d'))
	u.Exits(0)
}

func TestTheGuideLeadsFromNoModelToACommit(t *testing.T) {
	g, u := readGuide(t), newReader(t)
	u.launch(shellLines(g.begin))
	u.dir = filepath.Join(u.home, "hello")
	for _, step := range [][2]string{{"Number (", "local"}, {"another address", u.localServer()}, {"Number or id", "mine"}} {
		u.Sees(step[0])
		u.Press(step[1], "\r")
	}
	u.model.Next().Finish("OK")
	u.idle()

	reply := u.ask(g.task)
	u.Press(g.followUp, ctrl('q'), g.steer, enter)
	u.queueIs("steer "+g.steer, "follow-up "+g.followUp)
	reply.Call("write", `{"path": "hello.sh", "content": "echo Hello $1\n"}`)
	u.modelGets(g.steer).Call("edit", `{"path": "hello.sh", "edits": [{"oldText": "Hello", "newText": "Bonjour"}]}`)
	u.modelGets().Bash("sh hello.sh Ada")
	u.modelGetsResults("Bonjour Ada").Finish("It greets in French.")
	u.modelGets(g.followUp).Bash("git add . && git -c user.name=Ada -c user.email=ada@example.com commit -m Greet")
	u.modelGets().Finish("Committed.")
	u.Sees("Committed.", "enter send ctrl+j")
	u.Press(g.review, enter)
	u.inView("added hello.sh", "echo Bonjour", "esc close")
	u.Press(esc)
	u.idle()
	u.Press(ctrl('d'))
	u.Exits(0)

	u.launch(shellLines(g.reopen))
	u.Sees(g.task, g.steer, g.followUp, "Committed.", "enter send ctrl+j")
	u.Press(ctrl('d'))
	u.Exits(0)

	script := testkit.Start(t, u.atHome(shellLines(g.script)))
	reply = u.model.Next()
	if body := string(reply.Body); !terminal.InOrder(body, "Committed.", "ada@example.com", "hello.sh | 1") {
		t.Errorf("the model got no conversation and log in %s", body)
	}
	reply.Finish("One greeting.")
	if out := script.Exits(0); strings.TrimSpace(out) != "One greeting." {
		t.Errorf("it printed %q", out)
	}
}
