package tui

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/internal/frontend/tui/editor"
	"github.com/midturn/midturn/internal/frontend/tui/text"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/internal/workspace/prompts"
)

// command is built in. It runs at once or is refused, and never reaches the model.
type command struct {
	name  string
	alias string // another name, by which other agents know it
	takes string // in brackets if it may be left out
	about string
	// idle refuses the command while the session is busy.
	idle bool
	// leaves lets it run all the same while the session only waits for an answer, which it does in its file too.
	leaves bool
	// main refuses it inside a sub-agent.
	main bool
	// yields lets a template or an extension's command of the same name win, as one does over an alias.
	// Every new command has it, since users may have had that name first.
	yields bool

	// offers completes its argument, where that is no path.
	offers offers

	// One of these is set. Only a command with a task gets the draft's images and files.
	sends midturn.Behavior
	task  func(u *ui, d editor.Draft)
	run   func(u *ui, args string)
}

func plain(run func(*ui)) func(*ui, string) { return func(u *ui, _ string) { run(u) } }

func does(work action) func(*ui, string) { return func(u *ui, _ string) { u.session.do(work) } }

func builtins() []command {
	return []command{
		{name: "help", about: "List the keys and commands", run: plain(help)},
		{name: "steer", takes: "TEXT", about: "Send, to be delivered after the current tools", sends: midturn.AsSteer},
		{name: "followup", takes: "TEXT", about: "Send, to be delivered when the task is done", sends: midturn.AsFollowUp},
		{name: "now", takes: "[TEXT]", about: "Send this or the queue at once; tools go on as jobs", sends: midturn.AsNow},
		{name: "interrupt", takes: "[TEXT]", about: "Kill the running tools, and send this or the queue", sends: midturn.AsInterrupt},
		{name: "btw", takes: "TEXT", about: "Ask a side question, which leaves the work alone", run: askAside},
		{name: "answer", about: "Turn to an approval or a question", run: plain(turnToAsk)},
		{name: "background", about: "Let your !command, or else the running tools, go on as jobs", run: plain(moveAside)},
		{name: "jobs", about: "Show, stop or detach a job", run: plain(chooseJob)},
		{name: "agents", about: "Step into a sub-agent, also one that has ended", run: plain(chooseAgent)},
		{name: "back", about: "Step back out of a sub-agent, which goes on", run: plain(stepBack)},
		{name: "queue", about: "Select a queued input", run: plain(selectLast)},
		{name: "take", about: "Take the queue back into the editor", run: does(takeBack)},
		{name: "stop", about: "Stop the run and its jobs, and take the queue back", run: plain(func(u *ui) { u.session.stop(stopRun) })},
		{name: "pause", about: "Stop after this turn and hold the queue", run: does(pauseRun)},
		{name: "continue", about: "Resume a held queue", run: does(resumeRun)},
		{name: "plan", takes: "[TEXT]", about: "Have it propose, and change nothing until you accept", main: true, task: plan},
		{name: "sandbox", takes: "[MODE]", about: "Choose read-only, workspace or off", offers: modeNames, run: chooseSandbox},
		{name: "permissions", about: "List the rules, and remove one", run: plain(listRules)},
		{name: "status", about: "Show the session, the sandbox and the files that were read", run: plain(showStatus)},
		{name: "trust", about: "See and trust what a project's files would run", yields: true, run: plain(reviewTrust)},
		{name: "mcp", about: "Show the MCP servers, sign in to one or reconnect it", yields: true, run: plain(listServers)},
		{name: "web", takes: "[ADDRESS]", about: "Steer from a browser or a phone, until /web off", yields: true, run: runWeb},
		{name: "reload", about: "Read your files again, and restart their servers", main: true, idle: true, leaves: true, yields: true, run: plain(reload)},
		{name: "model", takes: "[NAME]", about: "Choose the model", main: true, offers: modelNames, run: chooseModel},
		{name: "settings", about: "Change the queue modes, thinking and more", main: true, run: plain(openSettings)},
		{name: "image", takes: "PATH", about: "Attach an image or a PDF", run: func(u *ui, path string) { attach(u.session, u.composer.editor, unquote(path), "") }},
		{name: "editor", about: "Write in $EDITOR", run: plain(func(u *ui) { editOutside(u, u.composer.editor) })},
		{name: "transcript", about: "Read the whole conversation", run: plain(showTranscript)},
		{name: "diff", about: "Show this session's changes to files", yields: true, run: plain(showChanges)},
		{name: "export", takes: "[PATH]", about: "Save the conversation as Markdown", yields: true, run: exportTo},
		{name: "copy", about: "Copy the last reply", run: plain(copyAnswer)},
		{name: "compact", takes: "[FOCUS]", about: "Summarize the start of the conversation", main: true, idle: true, run: func(u *ui, focus string) { u.session.do(compact(focus)) }},
		{name: "name", takes: "NAME", about: "Name this session", main: true, run: func(u *ui, name string) { u.session.do(rename(name)) }},
		{name: "rewind", about: "Go back to before an earlier input, and undo edits", main: true, idle: true, leaves: true, run: plain(choosePoint)},
		{name: "new", alias: "clear", about: "Begin a new session", main: true, idle: true, leaves: true, run: plain(func(u *ui) { switchTo(u, "") })},
		{name: "resume", takes: "[ID]", about: "Open a saved session", main: true, idle: true, leaves: true, offers: sessionIDs, run: chooseSession},
		{name: "quit", alias: "exit", about: "Quit; a saved session keeps its queue", run: plain(askToQuit)},
	}
}

// findCommand returns the built-in command that text begins with, under the name that it has there.
func findCommand(w *workspace.Workspace, s string) (command, bool) {
	name, isCommand := strings.CutPrefix(firstWord(s), "/")
	if !isCommand || name == "" {
		return command{}, false
	}
	for _, c := range builtins() {
		if strings.EqualFold(c.alias, name) {
			c.name = c.alias
			c.yields = true
		}
		if strings.EqualFold(c.name, name) && !c.givesWay(w) {
			return c, true
		}
	}
	return command{}, false
}

// givesWay reports whether the command's name is left to one of the user's own.
func (c command) givesWay(w *workspace.Workspace) bool { return c.yields && hasOwnCommand(w, c.name) }

// hasOwnCommand reports whether an extension, a template or a skill answers to a name.
func hasOwnCommand(w *workspace.Workspace, name string) bool {
	return slices.ContainsFunc(w.Commands(), func(c prompts.Command) bool {
		return c.Name == name || c.Source != "extension" && strings.EqualFold(c.Name, name)
	})
}

// unknownCommand reports whether text that is no built-in command begins like one that nothing
// else has either. A path does not: it has more than a name, or it exists, as /tmp does.
func unknownCommand(w *workspace.Workspace, s string) bool {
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
	return !hasOwnCommand(w, name)
}

func errUnknownCommand(s string) error {
	return fmt.Errorf("there is no command %s: see /help, or put a space before it to send it as text", firstWord(s))
}

func errOnlyMain(what string) error {
	return fmt.Errorf("%s is only for the main agent: step back with shift+←", what)
}

func (u *ui) onlyInMain(what string, do func()) {
	if u.session.parent == nil {
		do()
	} else {
		u.problem = errOnlyMain(what).Error()
	}
}

func firstWord(s string) string {
	for word := range strings.FieldsSeq(s) {
		return word
	}
	return ""
}

func (c command) needsArguments() bool { return c.takes != "" && c.takes[0] != '[' }

func (c command) call(u *ui, d editor.Draft) error {
	args := d.Text
	switch state := u.session.state; {
	case c.main && u.session.parent != nil:
		return errOnlyMain("/" + c.name)
	case c.idle && wire.Working(state) && (!c.leaves || !state.Waiting):
		return fmt.Errorf("/%s needs an idle agent: wait, /pause it, or stop it with esc", c.name)
	case args != "" && c.takes == "":
		return fmt.Errorf("/%s takes nothing after it", c.name)
	case args == "" && c.needsArguments():
		return fmt.Errorf("something is missing: /%s %s", c.name, c.takes)
	}
	if c.task != nil {
		c.task(u, d)
	} else {
		c.run(u, args)
	}
	return nil
}

// commandChoices returns the built-in commands, each followed by its alias, then those of extensions, templates and skills.
func commandChoices(w *workspace.Workspace) []choice {
	var choices []choice
	for _, c := range builtins() {
		if !c.givesWay(w) {
			choices = append(choices, choice{label: "/" + c.name + " " + c.takes, detail: c.about, value: "/" + c.name})
		}
		if c.alias != "" && !hasOwnCommand(w, c.alias) {
			choices = append(choices, choice{label: "/" + c.alias, detail: c.about, value: "/" + c.alias})
		}
	}
	for _, c := range w.Commands() {
		if _, hidden := findCommand(w, "/"+c.Name); !hidden {
			choices = append(choices, choice{label: "/" + c.Name + " " + c.ArgumentHint, detail: c.Description, value: "/" + c.Name})
		}
	}
	return choices
}

func help(u *ui) {
	var commands []hint
	for _, c := range commandChoices(u.session.workspace) {
		if builtin, _ := findCommand(u.session.workspace, c.value); c.value == "/"+builtin.alias {
			last := &commands[len(commands)-1]
			last.key = strings.TrimSpace(last.key) + ", " + c.value
		} else {
			commands = append(commands, hint{c.label, c.detail})
		}
	}
	log := &u.session.log
	log.Print(helpRows("Commands", commands, log.Width))
	log.Print(helpRows("Keys", keyHelp(), log.Width))
}

func keyHelp() []hint {
	return []hint{
		{"enter", "Send. While the agent works, steer: it is delivered after the current tools"},
		{"alt+enter, ctrl+q", "Queue a follow-up: it is delivered when the task is done"},
		{"ctrl+s", "Send now; with an empty editor, what is queued. Running tools go on as jobs"},
		{"tab", "Turn to an approval, a question or a plan; with none, complete a path or an argument"},
		{"ctrl+x", "Let your !command, or else the running tools, go on as jobs; ctrl+b too, in an empty editor"},
		{"alt+↑, ctrl+t", "Take the queue back into the editor; the run goes on"},
		{"esc", "Stop the run and its jobs, and take the queue back. Twice when idle: rewind"},
		{"ctrl+c", "Clear the editor; if it is empty, stop the run. Twice when idle: quit"},
		{"↑", "Select in the queue, then among the sub-agents; with neither, go through the history"},
		{"shift+←", "Step back out of a sub-agent; ← too, in an empty editor"},
		{"shift+↑", "Move what you wrote for a sub-agent to the main agent's editor"},
		{"ctrl+p, ctrl+n", "Go through the history"},
		{"ctrl+r", "Search the history; while the line under the editor offers it, resume"},
		{`ctrl+j, \ enter`, "New line"},
		{"ctrl+v", "Paste an image from the clipboard"},
		{"ctrl+g", "Write in $EDITOR"},
		{"ctrl+o", "Read the whole conversation as it goes on, with nothing folded; / searches it"},
		{"ctrl+l, shift+tab", "Choose the model; change its thinking level"},
		{"@file", "Complete a path; an image or a PDF is attached"},
		{"!command", "Run it in the shell; !! hides it from the model"},
		{"ctrl+z", "Suspend"},
		{"ctrl+d", "Quit"},
	}
}

// helpRows draws a table of two columns.
func helpRows(heading string, hints []hint, width int) []string {
	const keyWidth = 20
	rows := []string{"  " + text.Bold.Paint(heading)}
	for _, h := range hints {
		rows = append(rows, text.Hang("  "+text.Pad(text.Line(h.key)+" ", keyWidth), text.Grey.Wrap(width-2-keyWidth, h.action+"\n"))...)
	}
	return rows
}
