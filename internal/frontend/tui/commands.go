package tui

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/internal/frontend/tui/text"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/workspace/prompts"
)

// command is built in. It runs at once or is refused, and never reaches the model.
type command struct {
	name  string
	takes string // in brackets if it may be left out
	about string
	// idle refuses the command while the session is busy.
	idle bool
	// leaves lets it run all the same while the session only waits for an answer, which it does in its file too.
	leaves bool

	// offers completes its argument, where that is no path.
	offers offers

	// One of these is set.
	sends midturn.Behavior
	run   func(m *model, args string)
	cmd   func(m *model) tea.Cmd
}

func plain(run func(*model)) func(*model, string) { return func(m *model, _ string) { run(m) } }

func builtins() []command {
	return []command{
		{name: "help", about: "List the keys and commands", run: plain((*model).help)},
		{name: "steer", takes: "TEXT", about: "Send, to be delivered after the current tools", sends: midturn.AsSteer},
		{name: "followup", takes: "TEXT", about: "Send, to be delivered when the task is done", sends: midturn.AsFollowUp},
		{name: "now", takes: "[TEXT]", about: "Send this or the queue at once; tools go on as jobs", sends: midturn.AsNow},
		{name: "interrupt", takes: "[TEXT]", about: "Kill the running tools, and send this or the queue", sends: midturn.AsInterrupt},
		{name: "btw", takes: "TEXT", about: "Ask a side question, which leaves the work alone", run: (*model).askAside},
		{name: "answer", about: "Turn to an approval or a question", run: plain((*model).turnToAsk)},
		{name: "background", about: "Let the running tools go on as jobs", run: plain((*model).background)},
		{name: "jobs", about: "Show, stop or detach a job", run: plain((*model).chooseJob)},
		{name: "queue", about: "Select a queued input", run: plain((*model).selectQueue)},
		{name: "take", about: "Take the queue back into the editor", run: plain((*model).takeBack)},
		{name: "stop", about: "Stop the run and its jobs, and take the queue back", run: plain((*model).stop)},
		{name: "pause", about: "Stop after this turn and hold the queue", run: plain((*model).pause)},
		{name: "continue", about: "Resume a held queue", run: plain((*model).resume)},
		{name: "model", takes: "[NAME]", about: "Choose the model", offers: modelNames, run: (*model).chooseModel},
		{name: "settings", about: "Change the queue modes, thinking and more", run: plain((*model).openSettings)},
		{name: "image", takes: "PATH", about: "Attach an image", run: func(m *model, path string) { m.attach(unquote(path), "") }},
		{name: "editor", about: "Write in $EDITOR", cmd: (*model).editOutside},
		{name: "transcript", about: "Read the whole conversation", run: plain((*model).openPager)},
		{name: "copy", about: "Copy the last reply", cmd: (*model).copyAnswer},
		{name: "compact", takes: "[FOCUS]", about: "Summarize the start of the conversation", idle: true, run: (*model).compact},
		{name: "name", takes: "NAME", about: "Name this session", run: (*model).rename},
		{name: "rewind", about: "Go back to before an earlier input, and undo edits", idle: true, leaves: true, run: plain((*model).choosePoint)},
		{name: "new", about: "Begin a new session", idle: true, leaves: true, run: func(m *model, _ string) { m.switchTo("") }},
		{name: "resume", takes: "[ID]", about: "Open a saved session", idle: true, leaves: true, offers: sessionIDs, run: (*model).chooseSession},
		{name: "quit", about: "Quit; a saved session keeps its queue", run: plain((*model).askToQuit)},
	}
}

// findCommand returns the built-in command that text begins with.
func findCommand(s string) (command, bool) {
	name, isCommand := strings.CutPrefix(firstWord(s), "/")
	all := builtins()
	if i := slices.IndexFunc(all, func(c command) bool { return strings.EqualFold(c.name, name) }); isCommand && i >= 0 {
		return all[i], true
	}
	return command{}, false
}

// unknownCommand reports whether text that is no built-in command begins like one that nothing
// else has either. A path does not: it has more than a name, or it exists, as /tmp does.
func (m *model) unknownCommand(s string) bool {
	name, _ := textx.SplitCommand(s)
	inName := func(r rune) bool {
		return unicode.In(r, unicode.L, unicode.M, unicode.N) || strings.ContainsRune("-_:", r)
	}
	if name == "" || strings.TrimFunc(name, inName) != "" {
		return false
	}
	if _, err := os.Lstat("/" + name); err == nil {
		return false
	}
	return !slices.ContainsFunc(m.app.Workspace.Commands(), func(c prompts.Command) bool {
		return c.Name == name || c.Source != "extension" && strings.EqualFold(c.Name, name)
	})
}

func errUnknownCommand(s string) error {
	return fmt.Errorf("there is no command %s: see /help, or put a space before it to send it as text", firstWord(s))
}

func firstWord(s string) string {
	for word := range strings.FieldsSeq(s) {
		return word
	}
	return ""
}

func (c command) needsArguments() bool { return c.takes != "" && c.takes[0] != '[' }

func (c command) call(m *model, args string) (tea.Cmd, error) {
	switch {
	case c.idle && m.state.Busy() && (!c.leaves || !m.state.Waiting):
		return nil, fmt.Errorf("/%s needs an idle agent: wait, /pause it, or stop it with esc", c.name)
	case args != "" && c.takes == "":
		return nil, fmt.Errorf("/%s takes nothing after it", c.name)
	case args == "" && c.needsArguments():
		return nil, fmt.Errorf("something is missing: /%s %s", c.name, c.takes)
	case c.cmd != nil:
		return c.cmd(m), nil
	}
	c.run(m, args)
	return nil, nil
}

func (m *model) help() {
	var commands []hint
	for _, c := range m.commandChoices() {
		commands = append(commands, hint{c.label, c.detail})
	}
	m.log.Print(helpRows("Commands", commands, m.log.Width))
	m.log.Print(helpRows("Keys", keyHelp(), m.log.Width))
}

func (m *model) selectQueue() {
	if len(m.queue.items) == 0 {
		m.problem = "nothing is queued"
		return
	}
	m.queue.selectLast()
}

func (m *model) pause() {
	m.try(func(_ context.Context, s session) error {
		if !s.State().Busy() {
			return errors.New("nothing is running")
		}
		s.Pause()
		return nil
	})
}

func (m *model) compact(focus string) {
	m.try(func(ctx context.Context, s session) error {
		_, err := s.Compact(s.ticket.In(ctx), focus)
		if errors.Is(err, midturn.ErrBusy) || errors.Is(err, midturn.ErrInvalid) {
			return err
		}
		return nil // once it has begun, an event tells how it ended
	})
}

func (m *model) copyAnswer() tea.Cmd {
	answer := m.log.LastAnswer()
	if answer == "" {
		m.problem = "there is no reply to copy"
		return nil
	}
	m.log.Note(slog.LevelInfo, "Asked the terminal to copy "+text.Size(len(answer))+".")
	return tea.SetClipboard(answer)
}

func (m *model) rename(name string) {
	m.try(func(ctx context.Context, s session) error { return protocol.Rename(ctx, s.Session.Session, name) })
}
