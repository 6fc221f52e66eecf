package tui

import (
	"context"
	"slices"

	"github.com/midturn/midturn/internal/frontend/tui/markdown"
	"github.com/midturn/midturn/internal/frontend/tui/text"
	"github.com/midturn/midturn/internal/wire"
)

// aside is a side question. It stays in the frame, answered or failed, until the
// user puts it away, so a key that is meant for it never finds it gone.
type aside struct {
	question string
	cancel   context.CancelFunc
	waiting  bool
	answer   string
	flaw     string // why it is not whole
	err      error

	rows       []string // of the answer, good for drawnWidth
	drawnWidth int
	window
}

func (m *model) askAside(question string) {
	m.dropAside()
	ctx, cancel := context.WithCancel(m.actions.ctx)
	a := &aside{question: question, cancel: cancel, waiting: true}
	m.aside = a
	m.do(func(_ context.Context, s session) result {
		defer cancel()
		reply, err := s.Aside(s.ticket.In(ctx), question)
		return result{then: func() {
			a.waiting, a.err = false, err
			if err == nil {
				a.answer = reply.Text()
				a.flaw = wire.FromAside(reply).Flaw()
			}
		}}
	})
}

func (m *model) dropAside() {
	if m.aside != nil {
		m.aside.cancel()
		m.aside = nil
	}
}

// asideKey reports whether the side question has used the key up. All others are the editor's.
func (m *model) asideKey(key string) bool {
	switch a := m.aside; {
	case a == nil:
		return false
	case a.scroll(key):
	case closes(key) && m.editing == nil:
		m.dropAside()
		m.guard.raise()
	default:
		return false
	}
	return true
}

// asideRows draws the side question in about room rows.
func (m *model) asideRows(room int) []string {
	a, width := m.aside, m.log.Width-2
	if a == nil {
		return nil
	}
	body, hints := a.body(width), []hint{{"esc", "close"}}
	if a.waiting {
		hints = []hint{{"esc", "cancel"}}
	}
	const frameRows = 3 // the question, the hints and a blank one
	a.resize(room-frameRows, len(body))
	if below := a.clamp(len(body)); below > 0 {
		hints = append(hints, hint{"pgdn", text.Count(below, "more line")})
	}
	if a.top > 0 {
		hints = append(hints, hint{"pgup", "back"})
	}
	head := text.Violet.Paint("btw  ") + text.Bold.Paint(text.Line(a.question))
	return slices.Concat(
		[]string{text.Violet.Paint("╭ ") + text.Cut(head, width)},
		text.Prefix(text.Violet.Paint("│")+" ", body[a.top:a.top+a.page]),
		[]string{text.Violet.Paint("╰ ") + hintRows(hints, width)[0], ""})
}

func (a *aside) body(width int) []string {
	switch {
	case a.waiting:
		return []string{text.Grey.Paint("Asking…")}
	case a.err != nil:
		return text.Red.Wrap(width, "No answer: "+a.err.Error())
	case a.drawnWidth != width:
		a.rows, a.drawnWidth = markdown.Render(a.answer, width), width
		if a.flaw != "" { // first, where no scrolling hides it
			a.rows = append(text.Amber.Wrap(width, "Not whole: "+a.flaw+"."), a.rows...)
		}
	}
	return a.rows
}
