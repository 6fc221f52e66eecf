package markdown

import (
	"bytes"
	"slices"

	"github.com/yuin/goldmark/v2/ast"
	gfm "github.com/yuin/goldmark/v2/extension/ast"

	"github.com/midturn/midturn/internal/frontend/tui/text"
)

const (
	// openRows is how many rows at the end of a block may still change.
	openRows = 6
	// keptLines is how much of a long code block is kept.
	keptLines = 20
)

// Stream draws a document that arrives in pieces. It gives up rows as soon as
// they are final, and keeps only the block that is still being written.
type Stream struct {
	// Draw, if not nil, takes the place of [Render].
	Draw func(source string, width int) []string

	source document
	width  int // stays the same while part of a block is given up
	given  int // rows of source that were given up
}

// Write adds to the document.
func (s *Stream) Write(piece string) { s.source = append(s.source, piece...) }

// Advance returns the rows that have become final, and those after them.
func (s *Stream) Advance(width int) (final, open []string) {
	last := grammar().Parse(s.source).LastChild()
	if start := s.startOf(last); start > 0 {
		final = s.giveUp(start, width)
	}
	open = s.rows(len(s.source), width)
	// A table's columns widen to the very last row.
	if n := len(open) - openRows; n > 0 && last != nil && last.Kind() != gfm.KindTable {
		final, open, s.given = append(final, open[:n]...), open[n:], s.given+n
	}
	if last != nil && last.Kind() == ast.KindCodeBlock && s.given > 2*keptLines {
		s.shortenCode(len(open))
	}
	return final, open
}

// shortenCode forgets the early lines of a long code block, which would be drawn
// again for every piece. It does nothing if the rest then looks different, as inside a comment.
func (s *Stream) shortenCode(open int) {
	at := grammar().Parse(s.source).LastChild().Pos()
	lines := slices.Collect(bytes.Lines(s.source[s.lineAt(at):]))
	if len(lines) <= keptLines+1 {
		return
	}
	short := slices.Concat(lines[0], bytes.Join(lines[len(lines)-keptLines:], nil))
	all, kept := s.draw(s.source), s.draw(short)
	if n := len(kept); n > open && n < len(all) && slices.Equal(kept, all[len(all)-n:]) {
		s.source, s.given = short, n-open
	}
}

// lineAt returns where the line with this byte begins.
func (s *Stream) lineAt(pos int) int {
	return bytes.LastIndexByte(s.source[:min(max(pos, 0), len(s.source))], '\n') + 1
}

// Close returns all rows that were not yet final, and the blank row that ends a block.
func (s *Stream) Close(width int) []string { return s.giveUp(len(s.source), width) }

// startOf returns where a block begins, or 0 unless it has surely left those before it behind.
func (s *Stream) startOf(block ast.Node) int {
	if block == nil || block.Pos() > len(s.source) {
		return 0
	}
	start := s.lineAt(block.Pos())
	line := s.source[start:]
	const longestMark = len("123456789. ") // until then, a paragraph may yet turn out to be a list's next item
	if !bytes.HasSuffix(s.source[:start], []byte("\n\n")) || len(line) < longestMark && !bytes.Contains(line, []byte("\n")) {
		return 0
	}
	return start
}

func (s *Stream) giveUp(end, width int) []string {
	rows := s.rows(end, width)
	if len(rows) > 0 || s.given > 0 {
		rows = append(rows, "")
	}
	s.source, s.given = s.source[end:], 0
	return rows
}

// rows draws the source up to end, without what was given up.
func (s *Stream) rows(end, width int) []string {
	if s.given == 0 {
		s.width = width
	}
	rows := s.draw(s.source[:end])
	return rows[min(s.given, len(rows)):]
}

func (s *Stream) draw(source document) []string {
	if s.Draw != nil {
		return s.Draw(string(source), s.width)
	}
	return Render(string(source), s.width)
}

// Aside is [Render] for text that stays in the background, such as thinking.
func Aside(source string, width int) []string {
	rows := Render(source, width)
	for i, row := range rows {
		rows[i] = text.Grey.With(text.Italic).Repaint(row)
	}
	return rows
}
