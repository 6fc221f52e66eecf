// Package qr draws a QR code with half blocks, two modules to a cell.
package qr

import (
	"strings"

	qrcode "github.com/skip2/go-qrcode"

	"github.com/midturn/midturn/internal/frontend/tui/text"
)

// The quiet zone around a code, in modules: what the standard asks for, and what cameras still read.
const (
	fullZone  = 4
	leastZone = 2
)

// Ink says how modules come to be dark on light, which is the only way that every camera reads.
type Ink int

const (
	// Painted is black on white, whatever the terminal's theme.
	Painted Ink = iota
	// OnDark has no colours, and draws the light modules.
	OnDark
	// OnLight has no colours, and draws the dark modules.
	OnLight
)

// blackOnWhite takes both from the part of the palette that themes leave alone.
const blackOnWhite text.Style = "38;5;16;48;5;231"

// Code is a square of modules, in which true is dark.
type Code [][]bool

// Encode corrects few errors, since a screen has no stains, and rows are scarce.
func Encode(content string) (Code, error) {
	code, err := qrcode.New(content, qrcode.Low)
	if err != nil {
		return nil, err
	}
	code.DisableBorder = true
	return code.Bitmap(), nil
}

// Least returns the fewest columns and rows in which it can be drawn.
func (c Code) Least() (width, height int) { return c.size(leastZone) }

func (c Code) size(zone int) (width, height int) {
	side := len(c) + 2*zone
	return side, (side + 1) / 2
}

// Draw returns the code with the widest quiet zone that fits, or nil if none does.
func (c Code) Draw(ink Ink, width, height int) []string {
	for zone := fullZone; zone >= leastZone; zone-- {
		if w, h := c.size(zone); w <= width && h <= height {
			return c.rows(ink, zone)
		}
	}
	return nil
}

func (c Code) rows(ink Ink, zone int) []string {
	inked := func(x, y int) int {
		dark := min(x, y) >= 0 && max(x, y) < len(c) && c[y][x]
		if dark == (ink == OnDark) {
			return 0
		}
		return 1
	}
	blocks := []rune(" ▀▄█")
	var rows []string
	for y := -zone; y < len(c)+zone; y += 2 {
		var row strings.Builder
		for x := -zone; x < len(c)+zone; x++ {
			row.WriteRune(blocks[inked(x, y)+2*inked(x, y+1)])
		}
		style := text.Plain
		if ink == Painted {
			style = blackOnWhite
		}
		rows = append(rows, style.Paint(row.String()))
	}
	return rows
}
