package tui

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/frontend/tui/chat"
	"github.com/midturn/midturn/internal/frontend/tui/editor"
	"github.com/midturn/midturn/internal/frontend/tui/text"
)

func (m *model) askToQuit() {
	m.warnOfWork(warning{doing: "Quitting", verb: "quit", again: "ctrl+d", goOn: m.quitIfSaved})
}

// quitIfSaved quits, unless that would lose what a full disk has not taken. Then it takes a second try.
func (m *model) quitIfSaved() {
	err := private.Of(m.feed.session).Unsaved()
	if err == nil || m.warned {
		m.quit = true
		return
	}
	m.problem, m.warned = err.Error()+"; or quit again, and lose the end of the conversation", true
}

// leave winds up after the UI's loop has ended, for whatever reason.
func (m *model) leave(out io.Writer) error {
	m.quit = true
	killed := m.doomedWork()
	m.stopShell()
	m.dropAside()
	unsent := m.unsent()
	_ = m.keeper.close(unsent) // the drafts are printed below, and a failure was shown when it first came
	err := m.app.Close()
	m.feed.stop()

	printRows := func(rows []string) {
		for _, row := range rows {
			fmt.Fprintln(out, row) // the terminal may be gone, and then there is nobody to tell
		}
	}
	defer printRows(m.parting(unsent)) // if drawing has panicked, it may do so again
	printRows(slices.Concat(m.scrollback.rows, m.log.Final(), m.log.Live(time.Now(), math.MaxInt), listKilled(killed)))
	return err
}

// unsent waits for the actions, and returns all that the session does not have.
func (m *model) unsent() (drafts []editor.Draft) {
	if m.editing != nil {
		if d := m.editor.Draft(); d.Text != m.editing.original.Typed {
			drafts = append(drafts, d)
		}
		m.closeEdit() // the input stays held up until the session is closed
	}
	if m.answering != nil && m.answering.field != nil {
		drafts = append(drafts, m.answering.field.Draft())
	}
	drafts = append(drafts, m.editor.Draft(), m.history.Leave(), m.heldText())
	for _, r := range m.actions.finish() {
		drafts = slices.Concat(drafts, r.back, typed(r.returned))
	}
	return drafts
}

// heldText returns what was typed while keys had to wait.
func (m *model) heldText() editor.Draft {
	var b strings.Builder
	for _, msg := range m.held {
		switch msg := msg.(type) {
		case tea.PasteMsg:
			b.WriteString(msg.Content)
		case tea.KeyPressMsg:
			b.WriteString(msg.Text)
		}
	}
	return editor.Draft{Text: b.String()}
}

// parting says where the queue is kept, and spells out what is kept nowhere.
func (m *model) parting(unsent []editor.Draft) []string {
	session := m.app.Session()
	queue, rows := session.Queue(), listDrafts("Not sent:", unsent)
	if session.Path == "" {
		return append(listDrafts("This session was not saved. Still queued:", typed(queue)), rows...)
	}
	if len(queue) > 0 {
		rows = append(rows, text.Amber.Paint(keptIn(len(queue), session.Path)))
	}
	if open := len(m.asks.all); open > 0 {
		rows = append(rows, text.Amber.Paint("Still waiting for your answer: "+text.Count(open, "call")))
	}
	if session.State().Messages+len(queue) > 0 {
		rows = append(rows, text.Grey.Paint("To go on: ")+"midturn "+text.Clean(m.app.WayBack()))
	}
	return rows
}

func listKilled(killed []doomed) (rows []string) {
	for _, d := range killed {
		rows = append(rows, text.Amber.Paint("Killed the "+d.kind+": ")+d.title)
	}
	return rows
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

// typed returns the drafts of the inputs that are not the agent's own.
func typed(inputs []midturn.Accepted) (drafts []editor.Draft) {
	for _, in := range inputs {
		if !in.FromAgent {
			drafts = append(drafts, chat.Typed(in))
		}
	}
	return drafts
}
