package tui

import (
	"context"
	"log/slog"
	"os"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/frontend/tui/chat"
	"github.com/midturn/midturn/internal/frontend/tui/editor"
	"github.com/midturn/midturn/internal/frontend/tui/keyboard"
	"github.com/midturn/midturn/internal/frontend/tui/text"
)

type model struct {
	ctx      context.Context
	app      *app.App
	options  Options
	keyboard *keyboard.Reader
	actions  *actions
	feed     *feed
	keeper   *keeper // nil if the session is not saved
	first    tea.Cmd // brings the feed's snapshot, once the width is known

	// What the session has told.
	state  midturn.State
	cost   float64 // in US dollars
	branch string
	retry  retry
	log    chat.Log
	queue  queue
	jobs   []chat.Job
	asks   openAsks

	// What the user is doing. At most one of editing, answering, picker and pager has the keys.
	editor    *editor.Editor
	history   editor.History
	menu      menu
	editing   *edit
	answering *answering
	picker    *picker
	pager     *pager
	shell     *shellRun
	aside     *aside
	guard     guard
	again     again
	warning   *warning // that work would be killed
	takenBack takenBack
	onArrival func()
	waits     int       // actions that the next key depends on
	held      []tea.Msg // the keys that came meanwhile
	problem   string    // shown until the next key
	backslash bool      // it was the last key; one that ends a paste is only text
	warned    bool      // that quitting would lose something

	attention     attention
	width, height int
	measure       ansi.Method // how the renderer counts columns
	frame         frame
	drawnJobs     drawnJobs
	scrollback    scrollback
	resizing      resizing
	busySince     time.Time // zero while the spinner stands still
	aging         bool      // an ageMsg is on its way
	quit          bool
}

type retry struct {
	midturn.RetryStart
	due time.Time
}

type (
	quitMsg    struct{}
	warningMsg string
)

func newModel(ctx context.Context, a *app.App, opts Options) *model {
	m := &model{ctx: ctx, app: a, options: opts, actions: newActions(ctx), editor: new(editor.Editor), measure: ansi.WcWidth}
	m.keyboard, m.scrollback.terminal = keyboard.NewReader(os.Stdin), os.Stdout
	m.log.HideThinking = a.Workspace.Settings.HideThinkingBlock
	m.attention.muted = a.Workspace.Settings.MuteNotifications
	m.log.Fold = func(d editor.Draft) []text.Span { return m.editor.Spans(d) }
	m.feed, m.first = follow(a)
	return m
}

// Init implements tea.Model.
func (m *model) Init() tea.Cmd { return m.actions.wait }

// Update implements tea.Model.
func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	if _, isKey := msg.(tea.KeyPressMsg); !isKey {
		m.drawnJobs = drawnJobs{}
	}
	cmd := m.handle(msg)
	if m.quit {
		m.frame = frame{}
		return m, tea.Quit
	}
	if m.width == 0 {
		return m, cmd
	}
	m.keepDrafts()
	cmd = tea.Batch(cmd, m.startClocks(), m.notify(), m.pager.askScreen())
	m.scrollback.add(m.log.Final())
	m.frame = m.draw(time.Now())
	if m.mayPrint() {
		cmd = tea.Batch(cmd, m.scrollback.askTurn())
	}
	return m, cmd
}

func (m *model) handle(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case tea.KeyPressMsg:
		return m.input(msg)
	case tea.PasteMsg:
		return m.input(tea.PasteMsg{Content: m.keyboard.Pasted(msg.Content)})
	case news:
		return m.takeNews(msg)
	case resultsMsg:
		return m.takeResults()
	case editedMsg:
		m.edited(msg)
	case warningMsg:
		m.log.Note(slog.LevelWarn, string(msg))
		return m.nextWarning
	case tickMsg:
		return m.ticked()
	case ageMsg:
		m.aging = false
	case tea.BlurMsg:
		m.attention.away = true
	case tea.FocusMsg:
		m.attention.away = false
		wake(m.feed.refresh) // the user may have checked out another branch
	case tea.WindowSizeMsg:
		return m.resize(msg.Width, msg.Height)
	case tea.CursorPositionMsg:
		m.resizing.cursorWasAt(msg.Y)
	case pagerMsg:
		if m.pager != nil {
			m.pager.shown = true
		}
	case resizedMsg:
		m.resized(msg)
	case tea.ModeReportMsg:
		if msg.Mode == ansi.ModeUnicodeCore && !msg.Value.IsNotRecognized() && !msg.Value.IsPermanentlyReset() {
			m.measure = ansi.GraphemeWidth
		}
	case quitMsg:
		m.quit = true
	}
	return nil
}

func (m *model) resize(width, height int) tea.Cmd {
	const narrowest = 20
	changed := width != m.width || height != m.height
	m.width, m.height, m.log.Width = width, height, max(width, narrowest)-1
	if m.pager != nil {
		m.pager.fill()
	}
	first := m.first
	if first == nil {
		return m.resizing.goOn(changed)
	}
	m.first = nil
	m.log.Print(m.greeting())
	m.restoreUnsent()
	return tea.Batch(first, m.nextWarning)
}

func (m *model) nextWarning() tea.Msg {
	select {
	case line := <-m.options.Warnings:
		return warningMsg(line)
	case err := <-m.keeper.failure():
		return warningMsg("The draft and the history are not being saved: " + err.Error())
	case <-m.actions.ctx.Done():
		return nil
	}
}
