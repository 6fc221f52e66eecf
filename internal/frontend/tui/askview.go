package tui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/asks"
	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/internal/frontend/tui/chat"
	"github.com/midturn/midturn/internal/frontend/tui/text"
	"github.com/midturn/midturn/internal/workspace/tools"
)

// askRows draws the ask in view in about room rows. What does not fit is counted, and scrolls.
func (m *model) askRows(room int) []string {
	a, width := m.asks.shown, m.log.Width-2
	if a == nil {
		return nil
	}
	turned, at := m.answering != nil && m.answering.ask == a, -1
	if turned {
		at = m.answering.at
	}
	body := a.body(width)
	if a.resting == nil {
		a.resting, _, _ = a.optionRows(width, false, -1)
	}
	options, from, to := a.resting, 0, 0
	if turned {
		options, from, to = a.optionRows(width, true, at)
	}
	total := len(body) + len(options)

	const frameRows = 2
	a.resize(room-frameRows, total)
	if turned && m.answering.reveal {
		a.top, m.answering.reveal = min(max(a.top, len(body)+to-a.page), len(body)+from), false
	}
	below := a.clamp(total)
	var rows []string
	for i := a.top; i < a.top+a.page; i++ {
		if i < len(body) {
			rows = append(rows, body[i])
		} else {
			rows = append(rows, options[i-len(body)])
		}
	}
	var more []string
	if a.top > 0 {
		more = append(more, "pgup "+text.Amber.Paint(text.Count(a.top, "line")+" above"))
	}
	if below > 0 {
		more = append(more, "pgdn "+text.Amber.Paint(text.Count(below, "more line")))
	}
	return slices.Concat(
		[]string{text.Amber.Paint("╭ ") + text.Cut(m.askHeading(a), width)},
		text.Prefix(text.Amber.Paint("│")+" ", rows),
		[]string{text.Amber.Paint("╰ ") + strings.Join(more, "  ")})
}

func (m *model) askHeading(a *ask) string {
	heading := "Allow this?"
	switch {
	case a.isQuestion():
		heading = "A question for you"
	case a.Ask.Kind == midturn.ForResult:
		heading = "What is this call's result?"
	}
	heading = text.Amber.With(text.Bold).Paint(heading)
	if all := m.asks.all; len(all) > 1 {
		heading += text.Grey.Paint(fmt.Sprintf(" · %d of %d", slices.Index(all, a)+1, len(all)))
	}
	if !m.state.Busy() && !a.Detached {
		heading += text.Grey.Paint(" · takes effect on resume")
	}
	return heading
}

func (a *ask) isQuestion() bool {
	return a.Ask.Kind == midturn.ForResult && a.Call.Name == asks.UserTool
}

// whole draws all that is asked and offered.
func (a *ask) whole(width int) []string {
	options, _, _ := a.optionRows(width, true, -1)
	return slices.Concat(a.describe(width), options)
}

func (a *ask) body(width int) []string {
	if a.drawnWidth != width {
		a.rows, a.resting, a.drawnWidth = a.describe(width), nil, width
	}
	return a.rows
}

// describe draws the ask's title, and all that the call would do.
func (a *ask) describe(width int) []string {
	if a.isQuestion() {
		return text.Plain.Wrap(width, a.Ask.Title)
	}
	// What a rule asks is named by its command or its arguments, which need not be said twice.
	title := func(repeated string) []string {
		if a.Ask.Title == repeated {
			return nil
		}
		return text.Bold.Exact(width, strings.TrimPrefix(a.Ask.Title, repeated+"\n"))
	}
	call := a.Call.Name + " " + string(a.Call.Arguments)
	subject, err := tools.Subject("", a.Call)
	switch f := a.forecast; {
	case err == nil && tools.KindOfSubject(a.Call.Name) == tools.CommandSubject:
		return append(title(subject), text.Hang(text.Bold.Paint("$ "), text.Plain.Exact(width-2, subject))...)
	case f.diff != "":
		var rows []string
		if !strings.HasPrefix(a.Ask.Title, a.Call.Name+" "+subject) { // a hook's title need not name the file
			rows = text.Plain.Exact(width, a.Call.Name+" "+subject)
		}
		return slices.Concat(title(call), rows, chat.ExactDiff(f.diff, width))
	case f.err != nil:
		return slices.Concat(title(call), text.Red.Wrap(width, "No diff: "+f.err.Error()), text.Plain.Exact(width, call))
	case !f.ready && tools.KindOfSubject(a.Call.Name) == tools.PathSubject: // the arguments would flash by before the diff
		return title(call)
	}
	return append(title(call), text.Plain.Exact(width, call)...)
}

// optionRows draws the options, grey unless the user has turned to them. The one at index at fills rows[from:to].
func (a *ask) optionRows(width int, turned bool, at int) (rows []string, from, to int) {
	rows = []string{""}
	for i, o := range a.options() {
		mark, style := "· ", text.Grey
		if i == at {
			mark, style = "▸ ", text.Blue.With(text.Bold)
		} else if turned {
			style = text.Plain
		}
		own := text.Hang(style.Paint(mark), append(style.Wrap(width-2, textx.Visible(o.label)+"\n"), style.Exact(width-2, o.rule)...))
		if i == at {
			from, to = len(rows), len(rows)+len(own)
		}
		rows = append(rows, own...)
	}
	return rows, from, to
}

func (m *model) answerHints() []hint {
	a := m.answering
	switch {
	case a.field != nil && a.Ask.Kind == midturn.ForApproval:
		return []hint{{"enter", "deny"}, {"esc", "back"}}
	case a.field != nil:
		return []hint{{"enter", "answer"}, {"ctrl+j", "new line"}, {"esc", "back"}}
	case !m.asks.waits(a.ask) && m.asks.shown != nil:
		return []hint{{"That one no longer waits.", ""}, {"tab", "answer the next"}, {"esc", "back"}}
	case !m.asks.waits(a.ask):
		return []hint{{"That one no longer waits.", ""}, {"esc", "back"}}
	}
	hints := []hint{{"↓↑", "choose"}}
	if a.at >= 0 {
		hints = append(hints, hint{"enter", "confirm"})
	}
	if len(m.asks.all) > 1 {
		hints = append(hints, hint{"tab", "next"})
	}
	return append(hints, hint{"ctrl+o", "full screen"}, hint{"esc", "back"})
}

// turnWaits reports whether the turn under way cannot end without an answer.
func (m *model) turnWaits() bool {
	return slices.ContainsFunc(m.asks.all, func(a *ask) bool { return !a.Background })
}
