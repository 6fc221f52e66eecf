package tui

import (
	"context"

	"github.com/midturn/midturn/internal/frontend/tui/markdown"
	"github.com/midturn/midturn/internal/frontend/tui/text"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/llm"
)

// aside is a side question. It stays in the frame, answered or failed, until the
// user puts it away, so a key that is meant for it never finds it gone.
type aside struct {
	question string
	cancel   context.CancelFunc
	waiting  bool
	reply    *llm.Message
	err      error

	rows       []string // of the answer, good for drawnWidth
	drawnWidth int
	window
}

func askAside(u *ui, question string) {
	s := u.session
	s.dropAside()
	ctx, cancel := context.WithCancel(s.actions.ctx)
	a := &aside{question: question, cancel: cancel, waiting: true}
	s.aside = a
	s.do(func(_ context.Context, l link) result {
		defer cancel()
		reply, err := l.Aside(l.ticket.In(ctx), question)
		return result{then: func() { *a = aside{question: question, cancel: cancel, reply: reply, err: err} }}
	})
}

func (s *session) dropAside() {
	if s.aside != nil {
		s.aside.cancel()
		s.aside = nil
	}
}

// draw draws the side question, if there is one, in about room rows.
func (a *aside) draw(width, room int) []string {
	if a == nil {
		return nil
	}
	hints := []hint{{"esc", "close"}}
	if a.waiting {
		hints = []hint{{"esc", "cancel"}}
	}
	const frameRows = 3 // the question, the hints and a blank one
	body := a.body(width)
	a.resize(room-frameRows, len(body))
	if below := a.clamp(len(body)); below > 0 {
		hints = append(hints, hint{"pgdn", text.Count(below, "more line")})
	}
	if a.top > 0 {
		hints = append(hints, hint{"pgup", "back"})
	}
	head := text.Violet.Paint("btw  ") + text.Bold.Paint(text.Line(a.question))
	return append(boxed(text.Violet, text.Cut(head, width), body[a.top:a.top+a.page], hintRows(hints, width)[0]), "")
}

func (a *aside) body(width int) []string {
	switch {
	case a.waiting:
		return []string{text.Grey.Paint("Asking…")}
	case a.err != nil:
		return text.Red.Wrap(width, "No answer: "+a.err.Error())
	case a.drawnWidth != width:
		a.rows = markdown.Render(a.reply.Text(), width)
		a.drawnWidth = width
		if flaw := wire.FromAside(a.reply).Flaw(); flaw != "" { // first, where no scrolling hides it
			a.rows = append(text.Amber.Wrap(width, "Not whole: "+flaw+"."), a.rows...)
		}
	}
	return a.rows
}
