// Package tui is the terminal UI. Finished output goes to the terminal's own
// scrollback; below it is a frame with what is under way, the queue and the editor.
//
// The session owns the queue and the conversation, and the UI follows its events
// (feed.go). What the user does is a job off the UI's loop (jobs.go).
package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/tui/chat"
	"github.com/midturn/midturn/internal/tui/editor"
	"github.com/midturn/midturn/internal/tui/keyboard"
	"github.com/midturn/midturn/internal/tui/text"
)

// Options says what the UI begins with.
type Options struct {
	// Inputs are sent at once: the first starts a run, and the others follow it.
	Inputs []midturn.Input
	// Hint says what to try.
	Hint string
	// Warnings are shown as they come.
	Warnings <-chan string
}

// Run shows the app on the process's terminal until the user quits or ctx ends.
// It closes the app, and prints whatever was typed and is kept nowhere else.
func Run(ctx context.Context, a *app.App, opts Options) error {
	m := newModel(ctx, a, opts)
	m.keyboard, m.scrollback.terminal = keyboard.NewReader(os.Stdin), os.Stdout
	m.scrollback.colours = colorprofile.Detect(os.Stdout, os.Environ())
	program := tea.NewProgram(m,
		tea.WithInput(m.keyboard), tea.WithColorProfile(m.scrollback.colours), tea.WithFilter(m.filter), tea.WithoutSignalHandler())
	defer context.AfterFunc(ctx, func() { program.Send(quitMsg{}) })()
	_, err := program.Run()
	err = errors.Join(err, m.leave(&colorprofile.Writer{Forward: os.Stdout, Profile: m.scrollback.colours}))
	return cmp.Or(context.Cause(ctx), err)
}

// leave winds up after the UI's loop has ended, for whatever reason.
func (m *model) leave(out io.Writer) error {
	m.quit = true
	var unsent []editor.Draft
	if m.editing != nil {
		if d := m.editor.Draft(); d.Text != m.editing.original.Typed {
			unsent = append(unsent, d)
		}
		m.cancelEdit()
	}
	m.stopShell()
	unsent = append(unsent, m.editor.Draft(), m.history.Leave())
	for _, r := range m.jobs.finish() {
		if unsent = append(unsent, r.back...); r.taken != nil {
			unsent = append(unsent, chat.Typed(r.taken.original))
		}
	}
	err := m.app.Close()
	m.feed.stop()

	session, rows := m.app.Session(), slices.Concat(m.scrollback.rows, m.log.Final(), m.log.Live(time.Now()))
	queue := session.Queue()
	if session.Path == "" {
		rows = append(rows, listDrafts("This session was not saved. Still queued:", typed(queue))...)
	}
	rows = append(rows, listDrafts("Not sent:", unsent)...)
	if state := session.State(); session.Path != "" && state.Messages+len(queue) > 0 {
		if len(queue) > 0 {
			rows = append(rows, text.Amber.Paint(keptIn(len(queue), session.Path)))
		}
		rows = append(rows, text.Grey.Paint("To go on: ")+"midturn --continue")
	}
	for _, row := range rows {
		fmt.Fprintln(out, row) // the terminal may be gone, and then there is nobody to tell
	}
	return err
}

func keptIn(inputs int, path string) string {
	return text.Count(inputs, "queued input") + " kept in " + text.Clean(path)
}

// listDrafts neither wraps nor folds, so that the text can be copied.
func listDrafts(heading string, drafts []editor.Draft) []string {
	var rows []string
	for _, d := range slices.DeleteFunc(drafts, editor.Draft.Blank) {
		pieces := strings.Split(d.Text, "\t")
		for i, piece := range pieces {
			pieces[i] = text.Clean(piece)
		}
		rows = append(rows, strings.Join(pieces, "\t"))
		for _, image := range d.Images {
			rows = append(rows, text.Grey.Paint(keepImage(image)))
		}
		rows = append(rows, "")
	}
	if len(rows) == 0 {
		return nil
	}
	return append([]string{text.Amber.Paint(heading)}, rows...)
}

func typed(inputs []midturn.Accepted) []editor.Draft {
	drafts := make([]editor.Draft, len(inputs))
	for i, in := range inputs {
		drafts[i] = chat.Typed(in)
	}
	return drafts
}
