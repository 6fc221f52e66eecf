package tui

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/frontend/tui/editor"
	"github.com/midturn/midturn/internal/frontend/tui/keyboard"
	"github.com/midturn/midturn/internal/frontend/tui/qr"
)

// model is Bubble Tea's loop. It hands each message to the part that it is for, and then draws.
// All state of this package belongs to that loop, unless its comment says otherwise.
type model struct {
	app      *app.App
	ui       *ui
	options  Options
	keyboard *keyboard.Reader
	screen   screen
	clock    clock
	keeper   *keeper // nil if the session is not saved
	away     bool    // the terminal has said that the window lost the focus
}

// onLoop is a message that says what to do with it.
type onLoop func()

func after(d time.Duration, f onLoop) tea.Cmd {
	return tea.Tick(d, func(time.Time) tea.Msg { return f })
}

func newModel(ctx context.Context, a *app.App, opts Options) *model {
	return &model{app: a, ui: newUI(ctx, a), options: opts, keyboard: keyboard.NewReader(os.Stdin), screen: screen{terminal: os.Stdout, measure: ansi.WcWidth}}
}

// Init implements tea.Model.
func (m *model) Init() tea.Cmd { return m.ui.actions.wait }

// Update implements tea.Model.
func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	u := m.ui
	if _, isKey := msg.(tea.KeyPressMsg); !isKey {
		m.screen.work = drawnWork{}
	}
	m.handle(msg)
	if u.quit {
		m.screen.frame = frame{}
		return m, tea.Quit
	}
	if m.screen.width > 0 {
		m.keeper.keep(u.drafts())
		u.run(m.clock.start(u))
		u.run(u.session.root().notify(m.away && !u.muted))
		now := time.Now()
		v := u.modes.draw(scene{label: u.session.label(now, m.clock.busySince), problem: u.problem, agents: u.roster, web: u.web.label()}, now)
		u.run(m.screen.draw(u.session, v, now))
	}
	cmd := tea.Batch(u.cmds...)
	u.cmds = nil
	return m, cmd
}

func (m *model) handle(msg tea.Msg) {
	switch u := m.ui; msg := msg.(type) {
	case tea.KeyPressMsg:
		u.press(keyOf(msg))
	case tea.PasteMsg:
		u.press(key{name: paste, text: m.keyboard.Pasted(msg.Content)})
	case news:
		u.takeNews(msg)
	case onLoop:
		msg()
	case resultsMsg:
		u.takeResults()
	case tickMsg:
		u.run(m.clock.ticked(u))
	case ageMsg:
		m.clock.aged(u)
	case tea.BlurMsg:
		m.away = true
	case tea.FocusMsg:
		m.away = false
		u.session.refresh() // the user may have checked out another branch
	case tea.WindowSizeMsg:
		m.resize(msg.Width, msg.Height)
	case tea.ColorProfileMsg:
		if msg.Profile < colorprofile.ANSI {
			u.ink = qr.OnDark
		}
	case tea.BackgroundColorMsg: // which is asked for only where there are no colours
		if u.ink = qr.OnLight; msg.IsDark() {
			u.ink = qr.OnDark
		}
	case tea.CursorPositionMsg:
		m.screen.resizing.cursorWasAt(msg.Y)
	case tea.ModeReportMsg:
		if msg.Mode == ansi.ModeUnicodeCore && !msg.Value.IsNotRecognized() && !msg.Value.IsPermanentlyReset() {
			m.screen.measure = ansi.GraphemeWidth
		}
	}
}

// View implements tea.Model.
func (m *model) View() tea.View { return m.screen.view(m.ui.session.root().title()) }

// resize also starts all that prints, which has to wait until a width is known.
func (m *model) resize(width, height int) {
	const narrowest = 20
	s := m.ui.session
	first := s.log.Width == 0
	for _, open := range s.path() {
		open.log.Width = max(width, narrowest) - 1
	}
	m.ui.run(m.screen.resize(width, height))
	if first {
		s.log.Print(greeting(s.workspace, m.options.Hint, s.log.Width-2))
		m.keeper = restoreUnsent(m.ui)
		m.ui.run(m.nextWarning, func() tea.Msg {
			first := s.feed.first()
			return onLoop(func() { m.begin(first) })
		})
	}
}

// begin shows the conversation, and does what the command line asked for.
func (m *model) begin(first news) {
	m.ui.takeNews(first)
	tellLayers(m.ui)
	if m.options.Choose {
		for _, in := range slices.Backward(m.options.Inputs) {
			m.ui.composer.editor.Prepend(editor.Draft{Text: in.Text, Images: in.Images, Files: in.Files})
		}
		chooseSession(m.ui, "")
		return
	}
	for _, in := range m.options.Inputs {
		in.Behavior = midturn.AsFollowUp
		m.ui.session.send(in)
	}
}

// nextWarning waits off the loop.
func (m *model) nextWarning() tea.Msg {
	select {
	case line := <-m.options.Warnings:
		return onLoop(func() {
			m.ui.session.log.Note(slog.LevelWarn, line)
			m.ui.run(m.nextWarning)
		})
	case <-m.ui.actions.ctx.Done():
		return nil
	}
}
