package tui

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/midturn/midturn/internal/frontend/tui/qr"
	"github.com/midturn/midturn/internal/frontend/tui/remote"
	"github.com/midturn/midturn/internal/frontend/tui/text"
)

// invitation is the mode that shows a link with which a browser signs in. It has the other screen,
// so the link is never in the scrollback. It lasts until the next key, or until the link is of no more use.
type invitation struct {
	ui   *ui
	link remote.Link
	code qr.Code
	lateScreen
}

func showInvitation(u *ui, link remote.Link) {
	code, err := qr.Encode(link.URL)
	if err != nil {
		u.problem = "cannot draw the link: " + err.Error()
		return
	}
	m := &invitation{ui: u, link: link, code: code}
	u.modes.push(m)
	u.run(m.take(), after(link.Lasts, m.expire))
	if u.ink != qr.Painted {
		u.run(tea.RequestBackgroundColor)
	}
}

func (m *invitation) expire() {
	if m.ui.modes.top() == m {
		m.ui.session.log.Note(slog.LevelInfo, "The link has expired: /web shows another.")
		m.close()
	}
}

// close may come with no key. The guard then keeps an Esc that was meant for this mode from stopping the run.
func (m *invitation) close() {
	m.ui.modes.pop()
	m.ui.keys.guard.raise()
}

// press lets text go on to the editor. Any other key would act on what the user cannot see.
func (m *invitation) press(k key) bool {
	if k.text != "" {
		return false
	}
	m.close()
	return true
}

func (m *invitation) hints(time.Time) []hint {
	return []hint{{"any key", "close"}, {"/web", "another link"}, {"/web off", "sign all out"}}
}

func (m *invitation) show(v *scene) { v.page = m }

// The columns between the code and the advice beside it, and those of that advice.
const (
	adviceGap   = 2
	leastAdvice = 34
	mostAdvice  = 64
)

// draw puts the advice beside the code, or else under it. A small window does without the code.
func (m *invitation) draw(width, height int) []string {
	link := m.linkRows(width)
	hints := hintRows(m.hints(time.Time{}), width)[:1]
	room := height - len(link) - len(hints)
	if code := m.code.Draw(m.ui.ink, width-adviceGap-leastAdvice, room); code != nil {
		column := text.Width(code[0]) + adviceGap
		if advice := m.advice(min(width-column, mostAdvice)); len(advice) <= room {
			return slices.Concat(sideBySide(code, advice, column), link, hints)
		}
	}
	advice := m.advice(width)
	if code := m.code.Draw(m.ui.ink, width, room-len(advice)); code != nil {
		return slices.Concat(code, advice, link, hints)
	}
	rows := slices.Concat(link, text.Amber.Wrap(width, m.tooSmall()), advice)
	return append(rows[:min(len(rows), max(height-1, 1))], hints...)
}

func (m *invitation) tooSmall() string {
	width, height := m.code.Least()
	width += adviceGap + leastAdvice
	height = max(height, len(m.advice(leastAdvice))) + len(m.linkRows(width)) + 1
	return fmt.Sprintf("This window is too small for the QR code: make it %d columns by %d rows.", width+1, height) // the last column stays free
}

// sideBySide begins right at a column, and halfway down left.
func sideBySide(left, right []string, column int) []string {
	rows := make([]string, max(len(left), len(right)))
	copy(rows, left)
	top := (len(rows) - len(right)) / 2
	for i, row := range right {
		rows[top+i] = text.Pad(rows[top+i], column) + row
	}
	return rows
}

// linkRows each lead to the whole link, where the terminal knows hyperlinks.
func (m *invitation) linkRows(width int) (rows []string) {
	for row := range strings.SplitSeq(ansi.Hardwrap(m.link.URL, width, false), "\n") {
		rows = append(rows, ansi.SetHyperlink(m.link.URL)+text.Blue.Paint(row)+ansi.ResetHyperlink())
	}
	return rows
}

func (m *invitation) advice(width int) []string {
	link := m.link
	rows := text.Bold.Wrap(width, "Steer from a browser")
	add := func(style text.Style, format string, args ...any) {
		rows = slices.Concat(rows, []string{""}, style.Wrap(width, fmt.Sprintf(format, args...)))
	}
	add(text.Plain, "Open the link, or scan it. It works once, within %s, and lets in whoever has it.", text.Count(int(link.Lasts.Minutes()), "minute"))
	if link.Exposed {
		add(text.Amber, "There is no TLS: others on this network can read the session, and take it over.")
	}
	switch {
	case link.Tunnel:
		add(text.Grey, "Your tunnel must lead to %s.", link.Listens)
	case link.Listens.Addr().IsLoopback():
		add(text.Grey, "Only this machine can reach it.\nFrom another, open a tunnel:\nssh -L %d:%s HOST\nFor a phone, run\ntailscale serve %[1]d\nand give /web the URL that it prints.", link.Listens.Port(), link.Listens)
	case len(link.Others) > 0:
		add(text.Grey, "If it does not load, try /web %s.", strings.Join(link.Others[:min(len(link.Others), 2)], " or "))
	}
	return rows
}
