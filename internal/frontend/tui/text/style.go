// Package text turns untrusted text into styled rows of a given width.
package text

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Style is the parameters of an SGR sequence. The zero value is plain.
type Style string

// The colours are mid-tones that read on both light and dark backgrounds, so
// nothing is detected, and scrollback survives a change of the terminal's theme.
// Red and green are the theme's own, as in any diff.
const (
	Plain     Style = ""
	Bold      Style = "1"
	Italic    Style = "3"
	Underline Style = "4"
	Reverse   Style = "7"
	Strike    Style = "9"

	Grey   Style = "38;5;244"
	Blue   Style = "38;5;32"
	Violet Style = "38;5;134"
	Teal   Style = "38;5;30"
	Green  Style = "32"
	Amber  Style = "38;5;166"
	Red    Style = "31"
)

// With returns both styles together. Where they clash, other wins.
func (s Style) With(other Style) Style {
	if s == Plain || other == Plain {
		return s + other
	}
	return s + ";" + other
}

// Paint styles one row of text that is already clean.
func (s Style) Paint(text string) string {
	if s == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + ansi.ResetStyle
}

// Repaint replaces all styles of a painted row.
func (s Style) Repaint(row string) string { return s.Paint(ansi.Strip(row)) }

// Width returns the number of columns that a row takes.
func Width(row string) int { return ansi.StringWidth(row) }

// Cut shortens a row to width, with an ellipsis if anything is left out.
func Cut(row string, width int) string { return ansi.Truncate(row, max(width, 0), "…") }

// CutStart is [Cut] for a path, whose end tells it from others.
func CutStart(row string, width int) string {
	excess := Width(row) - width
	if excess <= 0 {
		return row
	}
	if cut := ansi.TruncateLeft(row, excess+1, "…"); Width(cut) <= width {
		return cut
	}
	return ansi.TruncateLeft(row, excess+2, "…") // a wide character stood at the cut
}

// Pad fills a row with spaces up to width.
func Pad(row string, width int) string { return row + strings.Repeat(" ", max(width-Width(row), 0)) }

// Spread puts left and right at the two ends of a row. Left gives way.
func Spread(left, right string, width int) string {
	room := width - Width(right)
	return Pad(Cut(left, room-2), room) + right
}

// Hang puts mark before the first row, and as much space before the others.
func Hang(mark string, rows []string) []string {
	out := Prefix(strings.Repeat(" ", Width(mark)), rows)
	if len(rows) > 0 {
		out[0] = mark + rows[0]
	}
	return out
}

// Prefix puts mark before every row.
func Prefix(mark string, rows []string) []string {
	out := make([]string, len(rows))
	for i, row := range rows {
		out[i] = mark + row
		if row == "" {
			out[i] = strings.TrimRight(mark, " ")
		}
	}
	return out
}
