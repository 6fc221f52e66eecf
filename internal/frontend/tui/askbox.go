package tui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/internal/frontend/tui/chat"
	"github.com/midturn/midturn/internal/frontend/tui/text"
	"github.com/midturn/midturn/internal/workspace/tools"
)

const (
	askEdgeRows = 2
	// leastBodyRows hold the caption, and a row that scrolls.
	leastBodyRows = 2
	// packedRows hold the options of an approval side by side, in all but the narrowest window.
	packedRows = 4
	// roomyAskRows hold all options of an approval, and enough to read above them.
	roomyAskRows = 14
)

// askBox is an ask as it is drawn. It is kept, since a diff may be long and a key must not pay for that.
type askBox struct {
	width   int
	body    []string // all that is asked
	caption string   // stays above the rest, if that scrolls
	opens   bool     // the body's first row says what the caption does
	askHeight

	resting     optionList // while the editor has the keys
	restingRoom int
}

// askHeight is how many rows an ask needs to show its options, and to show everything.
type askHeight struct{ least, whole int }

func (a *ask) drawn(width int) *askBox {
	if a.box.width != width {
		body := a.describe(width)
		a.box = askBox{width: width, body: body, askHeight: askHeight{
			least: askEdgeRows + min(len(body), leastBodyRows) + len(packOptions(a.options(), width, packedRows, nil).rows),
			whole: askEdgeRows + len(body) + len(a.optionRows(width, nil)),
		}}
		a.box.caption, a.box.opens = a.caption(width, body)
	}
	return &a.box
}

// caption names the question, the command or the file in one row. Opens says that the body begins by naming it.
func (a *ask) caption(width int, body []string) (caption string, opens bool) {
	var opening string
	if len(body) > 0 {
		opening = strings.TrimSpace(ansi.Strip(body[0]))
	}
	subject, err := tools.Subject("", a.Call)
	switch kind := tools.KindOfSubject(a.Call.Name); {
	case a.isQuestion():
		caption = firstLine(a.Ask.Title)
	case err == nil && kind == tools.CommandSubject:
		caption = "$ " + firstLine(subject)
	case err == nil && kind == tools.PathSubject:
		name := a.Call.Name + " "
		caption = name + text.CutStart(firstLine(subject), width-len(name))
		return text.Bold.Paint(caption), opening == caption
	default:
		caption = chat.Action(a.Call)
	}
	return text.Bold.Paint(text.Cut(caption, width)), opening != "" && strings.HasPrefix(caption, opening)
}

// firstLine is clean, and says if there are more.
func firstLine(s string) string {
	line, rest, _ := strings.Cut(strings.TrimSpace(s), "\n")
	if line = text.Clean(textx.Visible(line)); rest != "" {
		line += " …"
	}
	return line
}

// height is that of the ask in view, or zero.
func (o *openAsks) height(width int) askHeight {
	if o.shown == nil {
		return askHeight{}
	}
	return o.shown.drawn(width).askHeight
}

// draw draws the ask in view, above the editor of s, in about room rows. Its caption and its options stay, and the rest scrolls.
func (o *openAsks) draw(s *session, place *answering, width, room int) []string {
	a := o.shown
	if a == nil {
		return nil
	}
	box := a.drawn(width)
	room = max(room-askEdgeRows, 2)
	if box.restingRoom != room {
		box.resting = a.fitOptions(width, room, len(box.body), nil)
		box.restingRoom = room
	}
	options := box.resting
	if place != nil && place.ask == a {
		options = a.fitOptions(width, room, len(box.body), place)
	}
	rows, below := a.bodyInView(room - len(options.rows))
	return boxed(text.Amber, text.Cut(o.heading(s, a, width), width), slices.Concat(rows, options.rows), outOfView(a.top, below, options.hidden, width))
}

// bodyInView returns at most room rows, and counts those below them.
func (a *ask) bodyInView(room int) (rows []string, below int) {
	body := a.box.body
	if len(body) > room && room > 1 {
		rows = []string{a.box.caption}
		if a.box.opens {
			body = body[1:]
		}
	}
	a.resize(room-len(rows), len(body))
	below = a.clamp(len(body))
	if len(rows) > 0 && a.box.opens && a.top == 0 {
		rows[0] = a.box.body[0]
	}
	return append(rows, body[a.top:a.top+a.page]...), below
}

// outOfView says what is not shown, and which key leads to it.
func outOfView(above, below, options, width int) string {
	var whole, brief []string
	add := func(key string, n int, words string) {
		if n > 0 {
			whole = append(whole, key+" "+text.Amber.Paint(words))
			brief = append(brief, key+" "+text.Amber.Paint(fmt.Sprint(n)))
		}
	}
	add("pgup", above, text.Count(above, "line")+" above")
	add("pgdn", below, text.Count(below, "more line"))
	add("↓", options, text.Count(options, "more answer"))
	if row := strings.Join(whole, "  "); text.Width(row) <= width {
		return row
	}
	return strings.Join(brief, "  ")
}
