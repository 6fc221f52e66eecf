//go:build unix

package ptytest

import (
	"fmt"
	"image/color"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/vt"

	"github.com/midturn/midturn/internal/frontend/tui/qr"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/testkit/terminal"
)

func TestALinkSignsOneBrowserInAndIsKeptNowhere(t *testing.T) {
	u, reply := startBusy(t)
	origin, code := u.invited("/web")
	port := strings.TrimPrefix(origin, "http://127.0.0.1:")
	u.inView("ssh -L "+port+":127.0.0.1:"+port, "tailscale serve "+port)
	b := u.browserAt(origin)
	b.does("GET /", "")
	b.gets(http.StatusUnauthorized, "GET /v1/sessions", "")
	b.redeem(code)
	u.inView("listens on 127.0.0.1:"+port, "A browser has signed in", "›", "web on")
	u.Press(esc) // which was meant for the link
	if kind := b.does("GET /v1/server", "").Kind; kind != "terminal" {
		t.Errorf("the server's kind is %q", kind)
	}
	u.browserAt(origin).gets(http.StatusUnauthorized, "POST /v1/logins/redeem", fmt.Sprintf(`{"code": %q}`, code))

	again, unused := u.invited("/web")
	if again != origin || unused == code {
		t.Errorf("the second link is %s with %s, after %s with %s", again, unused, origin, code)
	}
	u.Press("next", enter, "/export", enter) // typing closes it, and is not lost
	u.Sees("midturn-20")
	reply.Finish("Done.")
	request := u.modelGets("next")
	b.session()
	u.Press(ctrl('d'))
	kept := u.Exits(0).All() + fmt.Sprint(request.Chat())
	testkit.Must(t, filepath.WalkDir(u.home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			kept += testkit.ReadFile(t, path)
		}
		return err
	}))
	for _, secret := range []string{code, unused, b.token} {
		if strings.Contains(kept, secret) {
			t.Errorf("%s is on the screen, in a file or in a request", secret)
		}
	}
}

func TestWebOffEndsAllLogins(t *testing.T) {
	u := start(t)
	u.Press("/web off", enter)
	u.Sees("off already")
	u.Press(ctrl('u'))
	b, session := u.signIn()
	events := b.watches(session)
	_, unused := u.invited("/web on")
	u.Press(esc, "/web off", enter)
	u.Sees("every browser is signed out")
	u.lacks("web on")
	events.ends()

	u.invited("/web " + strings.TrimPrefix(b.origin, "http://127.0.0.1"))
	b.gets(http.StatusUnauthorized, "GET /v1/sessions", "")
	u.browserAt(b.origin).gets(http.StatusUnauthorized, "POST /v1/logins/redeem", fmt.Sprintf(`{"code": %q}`, unused))
}

func TestWebGoesWhereTheUserSays(t *testing.T) {
	u := start(t)
	first, _ := u.signIn()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	defer taken.Close()
	u.Press("/web "+taken.Addr().String(), enter)
	u.inView("cannot listen on "+taken.Addr().String(), "web on")
	first.session()

	// A tunnel with TLS, which passes the Host header on.
	origin, code := u.invited("/web https://box.example.ts.net")
	if origin != "https://box.example.ts.net" {
		t.Fatalf("the link is for %s", origin)
	}
	phone := &browser{t: t, target: first.target, origin: origin}
	phone.redeem(code)
	u.lacks("#code=")
	phone.sends(phone.session(), "steer", "from afar")
	u.modelGets("from afar")
	first.session()
	if again, _ := u.invited("/web"); again != origin {
		t.Errorf("the next link is for %s", again)
	}
	u.Press(esc)
	u.lacks("#code=")

	address, err := url.Parse(first.origin)
	testkit.Must(t, err)
	u.Press("/web 0.0.0.0:"+address.Port(), enter)
	screen := u.Until("a link, or why there is none", func(s terminal.Screen) bool {
		return strings.Contains(s.Text(), "any key close") || strings.Contains(s.Text(), "no address")
	}).Text()
	if strings.Contains(screen, "no address") {
		t.Skip("this machine is on no network")
	}
	if !strings.Contains(screen, "There is no TLS") || strings.Contains(screen, "//0.0.0.0") || strings.Contains(screen, "//127.") || strings.Contains(screen, "https:") {
		t.Errorf("for all addresses it shows\n%s", screen)
	}
	u.Press(esc)
	u.inView("Every browser is signed out", "web on, no TLS")
	first.gets(http.StatusUnauthorized, "GET /v1/sessions", "")
}

// darkHalves returns for each half of each cell whether a camera would find it dark.
func darkHalves(e *vt.Emulator, lightTheme bool) (rows []string) {
	shade := func(c color.Color, darkByDefault bool) string {
		if c == nil && darkByDefault || c != nil && color.GrayModel.Convert(c).(color.Gray).Y < 128 {
			return "#"
		}
		return "."
	}
	for y := range e.Height() {
		for _, inked := range []string{"▀█", "▄█"} {
			var row string
			for x := range e.Width() {
				if cell := e.CellAt(x, y); cell.Content != "" && strings.Contains(inked, cell.Content) {
					row += shade(cell.Style.Fg, lightTheme)
				} else {
					row += shade(cell.Style.Bg, !lightTheme)
				}
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// showsCode waits until the top left of the screen is the link's code, dark on light, within a quiet zone.
func (u *user) showsCode(link string, zone int, lightTheme bool) {
	u.t.Helper()
	code, err := qr.Encode(link)
	testkit.Must(u.t, err)
	margin := strings.Repeat(".", zone)
	edge := slices.Repeat([]string{strings.Repeat(".", len(code)+2*zone)}, zone)
	want := slices.Clone(edge)
	for _, modules := range code {
		row := margin
		for _, dark := range modules {
			row += map[bool]string{true: "#", false: "."}[dark]
		}
		want = append(want, row+margin)
	}
	want = append(want, edge...)
	u.Until("the QR code", func(terminal.Screen) (found bool) {
		u.Inspect(func(e *vt.Emulator) {
			rows := darkHalves(e, lightTheme)
			found = len(rows) >= len(want) && slices.EqualFunc(rows[:len(want)], want, strings.HasPrefix)
		})
		return found
	})
}

func TestTheQRCodeIsDarkOnLightInAnyTerminal(t *testing.T) {
	for _, variable := range []string{"TERM=xterm-256color", "TERM=xterm", "NO_COLOR=1"} {
		for theme, background := range map[string]color.Color{"dark": color.Black, "light": color.White} {
			t.Run(variable+" "+theme, func(t *testing.T) {
				u := newUser(t)
				u.env = append(u.env, variable)
				u.width, u.height = 80, 24
				u.start().Inspect(func(e *vt.Emulator) { e.SetBackgroundColor(background) })
				origin, code := u.invited("/web")
				u.showsCode(origin+"/#code="+code, 4, theme == "light")
			})
		}
	}
}

func TestASmallWindowHasTheLinkAndSaysWhatTheCodeNeeds(t *testing.T) {
	u := newUser(t)
	u.height = 14
	origin, code := u.start().invited("/web")
	_, size, _ := strings.Cut(u.Sees("too small for the QR code").Text(), "make it ")
	var width, height int
	_, err := fmt.Sscanf(size, "%d columns by %d rows", &width, &height)
	testkit.Must(t, err)
	u.Resize(width, height)
	u.showsCode(origin+"/#code="+code, 2, false)
}

func TestBothScreensShowOneQueue(t *testing.T) {
	u, reply := startBusy(t)
	b, session := u.signIn()
	events := b.watches(session)
	u.Press("typed", enter, "draft")
	events.has("queue_update", "typed")
	one, two := b.sends(session, "steer", "one"), b.sends(session, "steer", "two")
	later := b.sends(session, "followUp", "later")
	u.queueIs("steer typed", "steer one", "steer two", "follow-up later")
	b.does("PATCH "+two, `{"message": "second", "before": "`+filepath.Base(one)+`"}`)
	b.does("PATCH "+one, `{"behavior": "followUp"}`)
	b.does("DELETE "+later, "")
	u.queueIs("steer typed", "steer second", "follow-up one")

	b.does("POST "+session+"/pause", "")
	u.queueIs("typed held: pausing", "second", "one")
	reply.Finish("Done.")
	u.queueIs("typed held: paused", "second", "one")
	b.does("POST "+session+"/resume", "")
	reply = u.modelGets("typed")
	b.sends(session, "now", "hurry")
	u.cutsShort(reply)
	reply = u.modelGets("typed", "second", "hurry")
	b.sends(session, "interrupt", "halt")
	u.cutsShort(reply)
	u.modelGets("typed", "second", "hurry", "halt")
	u.Sees("▌ now hurry", "▌ interrupt halt")

	if stopped := b.does("POST "+session+"/stop", ""); !strings.Contains(stopped.text, `"one"`) {
		t.Errorf("the stop handed back %s", stopped.text)
	}
	u.Sees("A browser took back 1 queued input.")
	u.queueIs()
	u.idle()
	u.editorHas("draft")

	b.does("POST "+session+"/commands", `{"type": "set_session_name", "name": "Named afar"}`)
	u.inView("›", "Named afar")
}

func TestABrowserChangesTheInputThatTheTerminalEdits(t *testing.T) {
	u, reply := startBusy(t)
	b, session := u.signIn()
	input := b.sends(session, "steer", "one")
	u.queueIs("one")
	u.Press(up, enter, " here")
	u.queueIs("one held: being edited")
	b.does("PATCH "+input, `{"message": "one there"}`)
	u.inView("that input was rewritten elsewhere")
	reply.Finish("Done.")
	u.modelGets("one there") // with nobody at the terminal
	u.Press(enter)
	u.Sees("not saved: too late")
	u.editorHas("one here")

	input = b.sends(session, "steer", "two")
	u.queueIs("two")
	u.Press(ctrl('u'), up, enter)
	u.queueIs("two held: being edited")
	b.does("DELETE "+input, "")
	u.inView("no longer queued", "› two")
	u.Press(enter)
	u.editorHas("") // the browser has it
}

func TestABrowserAnswersAnAsk(t *testing.T) {
	u := startAsked(t)
	b, session := u.signIn()
	u.Press(tab)
	u.inView("a number answers")
	b.does("POST "+session+"/calls/"+b.call(session)+"/answer", `{"allow": true}`)
	u.Sees("Allowed in a browser: $ cat notes.txt")
	u.lacks("Allow this?")
	u.modelGetsResults("three").Bash("rm notes.txt")
	u.inView("$ rm notes.txt", "That one no longer waits.")
	u.Press("1")
	u.Sees("too late")
	b.does("POST "+session+"/calls/"+b.call(session)+"/answer", `{"allow": false, "reason": "keep it"}`)
	u.Sees("Denied in a browser: $ rm notes.txt")
	u.modelGetsResults("keep it")
	u.fileHas("notes.txt", "one\ntwo\nthree\n")
}

func TestABrowserAsksAsideAndStopsAJob(t *testing.T) {
	u, _ := startJob(t)
	b, session := u.signIn()
	answered := make(chan error, 1)
	go func() {
		response, err := b.request("POST", session+"/commands", `{"type": "aside", "message": "why"}`)
		if err == nil {
			err = response.Body.Close()
		}
		answered <- err
	}()
	u.model.Next().Finish("Because.")
	testkit.Must(t, testkit.Receive(t, "the answer", answered))
	b.does("POST "+session+"/commands", `{"type": "cancel_call", "toolCallId": "`+b.call(session)+`"}`)
	if screen := u.Sees("Stopped in a browser: $ " + slow); strings.Contains(screen.All(), "Because.") {
		t.Error("the terminal shows the browser's side question")
	}
	u.lacks("Waiting for 1 job")
}

func TestABrowserSteersAndStopsAChild(t *testing.T) {
	u, parser, _ := startTeam(t, "--ask", "bash")
	b, session := u.signIn()
	u.Press(up, up, enter)
	u.writesTo("agent 1", "")
	children := b.does("POST "+session+"/commands", `{"type": "get_children"}`).Children
	child := "/v1/sessions/" + children[0].SessionID
	events := b.watches(child)
	b.sends(child, "steer", "keep the API")
	u.queueIs("steer keep the API")
	parser.Bash("cat notes.txt")
	u.isAsked("$ cat notes.txt")
	b.does("POST "+session+"/calls/"+b.call(session)+"/answer", `{"allow": true}`)
	u.Sees("Allowed in a browser: $ cat notes.txt")
	parser = u.modelGets("keep the API")
	b.sends(child, "followUp", "then test")
	b.does("POST "+child+"/stop", "")
	u.cutsShort(parser)
	u.inView("Ended: stopped")
	u.writesTo("agent 1", "")

	other := b.watches("/v1/sessions/" + children[1].SessionID)
	u.Press(ctrl('d'), enter)
	u.Exits(0)
	events.ends()
	other.ends()
}

func TestABrowserFollowsTheTerminalToOtherSessions(t *testing.T) {
	u, reply := startBusy(t)
	reply.Finish("Done.")
	u.idle()
	b, first := u.signIn()
	session := first
	for _, step := range []struct {
		keys, shown string
		inFirst     bool
	}{
		{"/reload" + enter, "Reloaded", true},
		{"/new" + enter, "Another session", false},
		{"/resume " + filepath.Base(first) + " " + enter, "Another session ▌ begin", true},
		{"/rewind" + enter + enter, "Went back", false},
	} {
		events := b.watches(session)
		u.Press(step.keys)
		events.ends()
		u.Sees(strings.Fields(step.shown)...)
		if session = b.session(); (session == first) != step.inFirst {
			t.Fatalf("after %q the session is %s, and the first was %s", step.keys, session, first)
		}
	}
	b.gets(http.StatusNotFound, "POST "+first+"/inputs", `{"message": "too late"}`)

	events := b.watches(session)
	b.sends(session, "steer", "last")
	u.modelGets("last")
	go func() { // a side question that is never answered
		if response, err := b.request("POST", session+"/commands", `{"type": "aside", "message": "why"}`); err == nil {
			_ = response.Body.Close()
		}
	}()
	u.model.Next()
	u.Press(ctrl('u'), ctrl('d'))
	u.Exits(0)
	events.has("agent_end")
	events.ends()
}

func TestABrowserGetsNoCommandOfTheTerminal(t *testing.T) {
	u := newUser(t)
	u.write("../.midturn/prompts/review.md", "Review $1 well.")
	u.start().ask("begin")
	b, session := u.signIn()
	input := b.sends(session, "steer", "/review a.go")
	for message, want := range map[string]string{"/web": "/web runs only in the terminal", "/Clear": "/clear runs only", "!touch x": "runs only in the terminal", "/revew": "no command /revew"} {
		for _, route := range []string{"POST " + session + "/inputs", "PATCH " + input} {
			if got := b.gets(http.StatusBadRequest, route, fmt.Sprintf(`{"message": %q, "behavior": "steer"}`, message)); !strings.Contains(got.text, want) {
				t.Errorf("%s with %q: got %s, want %q", route, message, got.text, want)
			}
		}
	}
	for _, command := range []string{`"bash", "command": "touch x"`, `"new_session"`, `"set_model"`} {
		b.gets(http.StatusBadRequest, "POST "+session+"/commands", `{"type": `+command+`}`)
	}
	b.sends(session, "steer", " !important")
	b.sends(session, "now", "/usr/bin/env is missing")
	u.modelGets("begin", "Review a.go well.", " !important", "/usr/bin/env is missing")
}

func TestTheDemoHasAPage(t *testing.T) {
	u := start(t, "demo")
	u.Sees("esc stop")
	b, session := u.signIn()
	b.sends(session, "now", "notes.txt")
	u.Sees("▌ now notes.txt", "I heard")
}
