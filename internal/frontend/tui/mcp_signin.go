package tui

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/midturn/midturn/internal/frontend/tui/editor"
	"github.com/midturn/midturn/internal/frontend/tui/text"
	"github.com/midturn/midturn/internal/workspace/plugin/mcp"
	"github.com/midturn/midturn/internal/workspace/plugin/mcp/oauth"
)

// signingIn is the mode in which the user signs in to an MCP server. It has an editor of its own, and outlasts
// the sign-in until the next key, so that a pasted address with its code never reaches the history or the model.
type signingIn struct {
	ui     *ui
	name   string
	cancel context.CancelFunc
	page   *oauth.Page // nil until it is found
	pasted editor.Editor
	// outcome is empty until it is over.
	outcome string
}

func signIn(u *ui, s mcp.Status) {
	ctx, cancel := context.WithCancel(u.actions.ctx)
	m := &signingIn{ui: u, name: text.Line(s.Name), cancel: cancel}
	u.modes.push(m)
	pages := make(chan oauth.Page, 1)
	u.run(func() tea.Msg {
		defer close(pages)
		defer cancel()
		err := s.SignIn(ctx, func(page oauth.Page) { pages <- page })
		return onLoop(func() { m.end(s, err) })
	}, func() tea.Msg {
		page, found := <-pages
		if !found || ctx.Err() != nil {
			return nil
		}
		opened := openBrowser(page.Address)
		return onLoop(func() { m.begin(page, opened) })
	})
}

func (m *signingIn) over() bool { return m.outcome != "" }

func (m *signingIn) begin(page oauth.Page, opened bool) {
	if m.over() {
		return
	}
	m.page = &page
	advice := "Open this address to sign in to " + m.name + ":"
	if opened {
		advice = "Sign in to " + m.name + " in your browser. If none opens, open this address:"
	}
	log := &m.ui.session.log
	// The terminal wraps the address, so it can be clicked and copied whole.
	log.Print(append(text.Prefix("  ", text.Plain.Wrap(log.Width-2, advice)), page.Address))
}

func (m *signingIn) end(s mcp.Status, err error) {
	gaveUp := m.over()
	m.outcome = "Not signed in to " + m.name
	switch log := &m.ui.session.log; {
	case err == nil:
		m.outcome = "Signed in to " + m.name
		log.Note(slog.LevelInfo, m.outcome+".")
		reconnect(m.ui, s)
	case !gaveUp:
		log.Note(slog.LevelError, m.outcome+": "+err.Error())
	}
}

func (m *signingIn) press(k key) bool {
	m.ui.guardWork(k)
	switch typed := m.pasted.Draft().Text; {
	case k.closes() || m.over() && k.name == "enter":
		m.outcome = "Given up"
		m.cancel()
		m.ui.modes.pop()
	case m.over() && typed == "" && !strings.Contains(k.text, "code="):
		return false
	case k.name == "enter" && m.page != nil:
		if err := m.page.Paste(typed); err != nil {
			m.ui.problem = err.Error()
		}
		m.pasted = editor.Editor{}
	case k.name == "ctrl+y" && m.page != nil:
		copyText(m.ui, "the address", m.page.Address)
	default:
		k.edit(&m.pasted)
	}
	return true
}

func (m *signingIn) hints(time.Time) []hint {
	switch {
	case m.over():
		return []hint{{"enter", "close"}}
	case m.page == nil:
		return []hint{{"esc", "give up"}}
	}
	return []hint{{"enter", "use what you pasted"}, {"ctrl+y", "copy the address"}, {"esc", "give up"}}
}

func (m *signingIn) show(v *scene) {
	v.editor = &m.pasted
	v.addressee = ""
	v.label = text.Bold.Paint(cmp.Or(m.outcome, "Sign in to "+m.name))
	if m.over() {
		return
	}
	advice := "Waiting for the browser. If that is on another machine, it ends on a page that does not load: paste the address of that page here."
	if m.page == nil {
		advice = "Asking the server where to sign in…"
	}
	v.list = func(width, height int) []string {
		rows := text.Prefix("  ", text.Grey.Wrap(width-2, advice))
		return rows[:min(len(rows), max(height, 0))]
	}
}

// openBrowser reports whether a program took the address. That is one argument, which no shell reads.
func openBrowser(address string) bool {
	var cmd *exec.Cmd
	switch browser := os.Getenv("BROWSER"); {
	case browser != "":
		cmd = exec.Command(browser, address)
	case runtime.GOOS == "windows":
		cmd = exec.Command("rundll32", "url.dll,FileProtocolHandler", address)
	case runtime.GOOS == "darwin" && os.Getenv("SSH_CONNECTION") == "":
		cmd = exec.Command("open", address)
	case os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != "": // else it would start one in our terminal
		cmd = exec.Command("xdg-open", address)
	default:
		return false
	}
	if cmd.Start() != nil {
		return false
	}
	go cmd.Wait() //nolint:errcheck // a browser may run for days
	return true
}
