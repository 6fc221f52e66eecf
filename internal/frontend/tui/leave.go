package tui

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/frontend/tui/chat"
	"github.com/midturn/midturn/internal/frontend/tui/editor"
	"github.com/midturn/midturn/internal/frontend/tui/text"
)

// askToQuit quits, unless that would kill work, or lose what a full disk has not taken. Each takes a second try.
func askToQuit(u *ui) {
	warnOfWork(warning{ui: u, doing: "Quitting", verb: "quit", again: "ctrl+d", goOn: func() {
		err := private.Of(u.session.link.root).Unsaved()
		if u.quit = err == nil || u.warned; !u.quit {
			u.problem = err.Error() + "; or quit again, and lose the end of the conversation"
			u.warned = true
		}
	}})
}

// leave winds up after the loop has ended, for whatever reason.
func (m *model) leave(out io.Writer) error {
	s := m.ui.session
	var killed []string
	for _, d := range s.root().doomedWork() {
		killed = append(killed, d.ended())
	}
	for _, open := range s.path() {
		open.close()
	}
	unsent := m.ui.finish()
	_ = m.keeper.close(unsent) // the drafts are printed below, and a failure was shown when it first came
	err := m.app.Close()
	m.ui.web.close()

	printRows := func(rows []string) {
		for _, row := range rows {
			fmt.Fprintln(out, row) // the terminal may be gone, and then there is nobody to tell
		}
	}
	defer printRows(parting(s.link.root.Latest(), len(s.asks.all), unsent)) // an action may have switched; if drawing has panicked, it may do so again
	printRows(slices.Concat(m.screen.unprinted, s.log.Final(), s.log.Live(time.Now(), math.MaxInt), killed))
	return err
}

// finish waits for the actions, and returns all that the session does not have.
// An input that was being edited stays held up until the session is closed.
func (u *ui) finish() []editor.Draft {
	var waiting strings.Builder
	for _, k := range u.keys.waiting {
		waiting.WriteString(k.text)
	}
	drafts := append(draftsOf(u.drafts()), u.composer.agent.address(editor.Draft{Text: waiting.String()}))
	tree := u.session.link
	for _, r := range u.actions.finish() {
		for _, d := range r.back {
			drafts = append(drafts, tree.find(r.child).address(d))
		}
		drafts = append(drafts, tree.addressed(r.child, r.returned)...)
	}
	return drafts
}

// addressed is [typed] for inputs of any agent. Those that name none are from's.
func (s link) addressed(from string, inputs []midturn.Accepted) (drafts []editor.Draft) {
	for _, in := range inputs {
		if !in.FromAgent {
			drafts = append(drafts, s.find(cmp.Or(in.SessionID, from)).address(chat.Typed(in)))
		}
	}
	return drafts
}

// parting says where the queue is kept, and spells out what is kept nowhere.
func parting(s *app.Session, asks int, unsent []editor.Draft) []string {
	queue := s.Queues()
	rows := listDrafts("Not sent:", unsent)
	if s.Path == "" {
		return append(listDrafts("This session was not saved. Still queued:", linkTo(s).addressed("", queue)), rows...)
	}
	if len(queue) > 0 {
		rows = append(rows, text.Amber.Paint(keptIn(len(queue), s.Path)))
	}
	if asks > 0 {
		rows = append(rows, text.Amber.Paint("Still waiting for your answer: "+text.Count(asks, "call")))
	}
	if s.State().Messages+len(queue) > 0 {
		rows = append(rows, text.Grey.Paint("To go on: ")+"midturn "+text.Clean(s.WayBack()))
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
			rows = append(rows, text.Grey.Paint(keepAttached("image", "midturn-*."+path.Base(image.MIMEType), image.Data)))
		}
		for _, file := range d.Files {
			rows = append(rows, text.Grey.Paint(keepAttached("file", "midturn-*-"+plainName(file.Name), file.Data)))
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
