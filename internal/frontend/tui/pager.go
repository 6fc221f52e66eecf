package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"github.com/midturn/midturn/internal/frontend/tui/editor"
	"github.com/midturn/midturn/internal/frontend/tui/text"
)

// pager is the mode that shows the conversation, a job's output or an ask, with nothing folded.
// It has the other screen, since rows in the scrollback cannot be unfolded.
type pager struct {
	ui      *ui
	title   string
	all     func(width int) []string
	live    bool // what it shows may change
	follows bool // the end stays in view
	rows    []string
	width   int // for which they were drawn
	lateScreen
	window

	field  *editor.Editor // while a search is typed
	sought string         // squeezed
	found  int            // a row, or -1
}

func openPager(u *ui, title string, live bool, all func(width int) []string) {
	p := &pager{ui: u, title: title, all: all, live: live, follows: live, found: -1}
	p.fill(u.session.log.Width)
	u.modes.push(p)
	u.run(p.take())
}

func showTranscript(u *ui) {
	whole := u.session.log.Whole()
	openPager(u, "Transcript", true, func(int) []string { return whole(time.Now()) })
}

func (p *pager) fill(width int) {
	p.width = width
	p.rows = p.all(width)
}

func (p *pager) refresh() {
	if p.live {
		p.fill(p.width)
	}
}

func (p *pager) press(k key) bool {
	p.ui.guardWork(k)
	if p.field != nil {
		p.pressInField(k)
		return true
	}
	switch k.name {
	case "up", "k":
		p.moveTo(p.top - 1)
	case "down", "j":
		p.moveTo(p.top + 1)
	case "pgup", "b", "ctrl+u":
		p.moveTo(p.top - p.page)
	case "pgdown", "space", "ctrl+d":
		p.moveTo(p.top + p.page)
	case "home", "g":
		p.moveTo(0)
	case "end", "G":
		p.moveTo(len(p.rows))
	case "/", "ctrl+r", "ctrl+f":
		p.field = new(editor.Editor)
	case "n":
		p.find(-1)
	case "N":
		p.find(1)
	case "esc", "q", "ctrl+o", "ctrl+c":
		p.ui.modes.pop()
	}
	return k.name != paste
}

func (p *pager) moveTo(top int) {
	p.top = top
	p.follows = p.clamp(len(p.rows)) == 0
}

func (p *pager) pressInField(k key) {
	switch {
	case k.closes():
		p.field = nil
	case k.name == "enter":
		p.sought = squeeze(p.field.Draft().Text)
		p.field = nil
		p.found = p.top + p.page
		p.find(-1)
	default:
		k.edit(p.field)
	}
}

// squeeze drops case, and all that wrapping adds or takes away.
func squeeze(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '│' || r == '▌' || r == '↪' {
			return -1
		}
		return unicode.ToLower(r)
	}, s)
}

// matches reports whether what is sought begins in a row. It may go on in the next.
func (p *pager) matches(row int) bool {
	own := squeeze(ansi.Strip(p.rows[row]))
	both := own
	if row+1 < len(p.rows) {
		both += squeeze(ansi.Strip(p.rows[row+1]))
	}
	at := strings.Index(both, p.sought)
	return p.sought != "" && at >= 0 && at < len(own)
}

// find goes to the next match above (-1) or below (1), and round the end.
func (p *pager) find(direction int) {
	n := len(p.rows)
	for step := 1; step <= n; step++ {
		if row := (p.found + direction*step + 2*n) % n; p.matches(row) {
			p.found = row
			p.top = row - p.page/2
			p.follows = false
			return
		}
	}
	p.found = -1
}

func (p *pager) hints(time.Time) []hint {
	switch {
	case p.field != nil:
		return []hint{{"enter", "search upward"}, {"esc", "back"}}
	case p.found >= 0:
		return []hint{{"n/N", "match above, below"}, {"/", "search"}, {"G", "end"}, {"esc", "close"}}
	}
	return []hint{{"↑↓", "scroll"}, {"b/space", "page"}, {"g/G", "start, end"}, {"/", "search"}, {"esc", "close"}}
}

func (p *pager) show(v *scene) { v.page = p }

func (p *pager) draw(width, height int) []string {
	if width != p.width {
		p.fill(width)
	}
	hints := hintRows(p.hints(time.Time{}), width-2)
	room := max(height-1-len(hints), 1)
	p.resize(room, len(p.rows))
	if p.follows {
		p.top = len(p.rows)
	}
	p.clamp(len(p.rows))
	shown := make([]string, room)
	copy(shown, p.rows[p.top:])
	if at := p.found - p.top; at >= 0 && at < p.page {
		shown[at] = text.Reverse.Repaint(shown[at])
	}
	label := text.Bold.Paint(p.title) + text.Grey.Paint(fmt.Sprintf(" · %d of %d", p.top+p.page, len(p.rows)))
	if p.field != nil {
		label = text.Bold.Paint("Search: ") + text.Line(p.field.Draft().Text) + text.Reverse.Paint(" ")
	} else if p.sought != "" && p.found < 0 {
		label += text.Amber.Paint(" · no match")
	}
	return slices.Concat(shown, []string{rule(label, width)}, text.Prefix("  ", hints))
}
