//go:build unix

package main

import (
	"fmt"
	"html"
	"image/color"
	"strings"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
)

const (
	cellWidth, cellHeight = 8.4, 19.0
	padding               = 18.0

	background, foreground = "#16181d", "#dcdfe4"
	red, green             = "#e06c75", "#7fbf6f"
)

// svg draws the rows of a screen from top to end. Each word has its own place, so that any font keeps the grid.
func svg(screen *vt.Emulator, top, end int) string {
	var b strings.Builder
	width, height := float64(screen.Width())*cellWidth+2*padding, float64(end-top)*cellHeight+2*padding
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%.0f" viewBox="0 0 %.0[1]f %.0[2]f" font-size="14" `+
		`font-family="Menlo, 'DejaVu Sans Mono', 'Liberation Mono', Consolas, monospace">`+"\n", width, height)
	fmt.Fprintf(&b, `<rect width="100%%" height="100%%" rx="8" fill="%s"/>`+"\n", background)
	for y := top; y < end; y++ {
		for x := 0; x < screen.Width(); {
			word, columns := wordAt(screen, x, y)
			b.WriteString(drawWord(word, columns, screen.CellAt(x, y).Style, padding+float64(x)*cellWidth, padding+float64(y-top)*cellHeight))
			x += columns
		}
	}
	if at := screen.CursorPosition(); !screen.CursorHidden() {
		b.WriteString(rect(padding+float64(at.X)*cellWidth, padding+float64(at.Y-top)*cellHeight+1, 2, cellHeight-2, foreground))
	}
	return b.String() + "</svg>\n"
}

// wordAt returns a run of ASCII letters or of rules in one style, or else one character.
func wordAt(screen *vt.Emulator, x, y int) (word string, columns int) {
	first := screen.CellAt(x, y)
	word, columns = first.Content, max(first.Width, 1)
	isLetter := func(c *uv.Cell) bool { return len(c.Content) == 1 && c.Content != " " }
	for ; x+columns < screen.Width(); columns++ {
		next := screen.CellAt(x+columns, y)
		if joins := isLetter(first) && isLetter(next) || first.Content == "─" && next.Content == "─"; !joins || !next.Style.Equal(&first.Style) {
			break
		}
		word += next.Content
	}
	return word, columns
}

func drawWord(word string, columns int, style uv.Style, x, y float64) string {
	fill, width, drawn := foreground, float64(columns)*cellWidth, ""
	switch style.Fg {
	case nil:
	case ansi.Red:
		fill = red
	case ansi.Green:
		fill = green
	default:
		fill = hex(style.Fg)
	}
	if style.Attrs&uv.AttrReverse != 0 {
		drawn, fill = rect(x, y, width+0.5, cellHeight, fill), background
	}
	switch { // fonts leave gaps between these
	case strings.TrimSpace(word) == "":
		return drawn
	case strings.HasPrefix(word, "─"):
		return rect(x, y+cellHeight/2, width, 1, fill)
	case word == "│":
		return rect(x+cellWidth/2, y, 1, cellHeight, fill)
	case word == "▌":
		return rect(x, y, cellWidth/2, cellHeight, fill)
	}
	var attributes string
	if style.Attrs&uv.AttrBold != 0 {
		attributes += ` font-weight="bold"`
	}
	if style.Attrs&uv.AttrItalic != 0 {
		attributes += ` font-style="italic"`
	}
	if style.Underline != 0 {
		attributes += ` text-decoration="underline"`
	}
	return drawn + fmt.Sprintf(`<text x="%.1f" y="%.1f" textLength="%.1f" fill="%s"%s>%s</text>`+"\n", x, y+14, width, fill, attributes, html.EscapeString(word))
}

func rect(x, y, width, height float64, fill string) string {
	return fmt.Sprintf(`<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" fill="%s"/>`+"\n", x, y, width, height, fill)
}

func hex(c color.Color) string {
	r, g, b, _ := c.RGBA()
	return fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8)
}
