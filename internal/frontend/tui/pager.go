package tui

import (
	"fmt"
	"slices"
	"time"

	"github.com/midturn/midturn/internal/frontend/tui/text"
)

// pager shows the conversation as it was when it opened, or a job's output, with nothing folded.
// It has the other screen, since rows in the scrollback cannot be unfolded.
type pager struct {
	title string
	all   func() []string
	live  bool // it follows what it shows, while the end is in view
	rows  []string
	below int // rows under the last one in view
}

func (m *model) openPager() {
	m.pager = &pager{title: "Transcript", all: func() []string { return m.log.Whole(time.Now()) }}
	m.pager.fill()
}

func (p *pager) fill() { p.rows = p.all() }

func (m *model) pagerKey(key string) {
	p, page := m.pager, max(m.height-3, 1)
	switch key {
	case "up", "k":
		p.below++
	case "down", "j":
		p.below--
	case "pgup", "b", "ctrl+u":
		p.below += page
	case "pgdown", "space", "ctrl+d":
		p.below -= page
	case "home", "g":
		p.below = len(p.rows)
	case "end", "G":
		p.below = 0
	case "esc", "q", "ctrl+o", "ctrl+c":
		m.pager = nil
	}
}

func (p *pager) draw(width, height int) []string {
	hints := hintRows([]hint{{"↑↓", "scroll"}, {"b/space", "page"}, {"g/G", "start, end"}, {"esc", "close"}}, width-2)
	room := max(height-1-len(hints), 1)
	p.below = max(min(p.below, len(p.rows)-room), 0)
	end := len(p.rows) - p.below
	shown := p.rows[max(end-room, 0):end]
	label := text.Bold.Paint(p.title) + text.Grey.Paint(fmt.Sprintf(" · %d of %d", end, len(p.rows)))
	return slices.Concat(shown, make([]string, room-len(shown)), []string{rule(label, width)}, text.Prefix("  ", hints))
}
