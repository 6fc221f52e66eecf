// Package markdown draws a model's reply, also while it streams.
//
// It walks goldmark's tree and highlights code itself, because glamour imports
// chroma's lexers, which parse some 250 files whenever the program starts,
// with or without a UI.
package markdown

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	gfm "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"

	"github.com/midturn/midturn/internal/frontend/tui/text"
)

var grammar = sync.OnceValue(func() parser.Parser {
	return parser.New(parser.WithExtensions(extension.NewTableParser(), extension.NewStrikethroughParser()))
})

// minWidth keeps deeply nested text readable, at the price of being cut off.
const minWidth = 8

// Render returns the rows of a document.
func Render(source string, width int) []string {
	return layout{document: document(source)}.draw(width, "")
}

// Printable is [Render] behind a margin, for the scrollback. A line of code is one row, which begins at the left
// edge and may be wider than width: a terminal copies a line whole only if it has wrapped that itself.
func Printable(source string, width int, margin string) []string {
	return layout{document: document(source), bareCode: true}.draw(width-len(margin), margin)
}

// document is the source that nodes point into.
type document []byte

// layout arranges a document's blocks.
type layout struct {
	document
	bareCode bool
}

// row is painted. Nothing is put before a bare one.
type row struct {
	text string
	bare bool
}

func rowsOf(texts []string, bare bool) []row {
	rows := make([]row, len(texts))
	for i, t := range texts {
		rows[i] = row{t, bare}
	}
	return rows
}

// prefix changes rows as [text.Prefix] does.
func prefix(mark string, rows []row) []row {
	for i, r := range rows {
		if !r.bare {
			rows[i].text = text.Prefix(mark, []string{r.text})[0]
		}
	}
	return rows
}

func (l layout) draw(width int, margin string) (texts []string) {
	for _, r := range prefix(margin, l.blocks(grammar().Parse(l.document), width)) {
		texts = append(texts, r.text)
	}
	return texts
}

func (l layout) blocks(parent ast.Node, width int) []row {
	var rows []row
	for n := range parent.Children() {
		block := l.block(n, max(width, minWidth))
		if len(rows) > 0 && len(block) > 0 && standsApart(n) {
			rows = append(rows, row{})
		}
		rows = append(rows, block...)
	}
	return rows
}

// standsApart follows the author inside lists. CommonMark would loosen a whole
// list for a late blank line, which changes rows that are already printed.
func standsApart(n ast.Node) bool {
	if kind := n.Parent().Kind(); kind != ast.KindList && kind != ast.KindListItem {
		return true
	}
	block, ok := n.(ast.BlockNode)
	return ok && block.HasBlankPreviousLines()
}

func (l layout) block(n ast.Node, width int) []row {
	var texts []string
	switch n := n.(type) {
	case *ast.Paragraph:
		texts = text.Wrap(width, l.inlines(n, text.Plain)...)
	case *ast.Heading:
		style := text.Bold
		if n.Level == 1 {
			style = style.With(text.Underline)
		}
		texts = text.Wrap(width, l.inlines(n, style)...)
	case *ast.HTMLBlock:
		texts = text.Plain.Wrap(width, n.Value.Str(l.document))
	case *ast.ThematicBreak:
		texts = []string{text.Grey.Paint(strings.Repeat("─", min(width, 24)))}
	case *gfm.Table:
		texts = l.table(n, width)
	case *ast.CodeBlock:
		return l.code(n, width)
	case *ast.Blockquote:
		return prefix(text.Grey.Paint("│")+" ", l.blocks(n, width-2))
	case *ast.List:
		return l.list(n, width)
	default:
		return l.blocks(n, width)
	}
	return rowsOf(texts, false)
}

func (l layout) code(n *ast.CodeBlock, width int) []row {
	language, _ := n.Language(l.document)
	spans := colourCode(n.Value.Str(l.document), language)
	if l.bareCode {
		return rowsOf(text.Wrap(math.MaxInt, spans...), true)
	}
	return prefix("  ", rowsOf(text.Wrap(width-2, spans...), false))
}

func (l layout) list(list *ast.List, width int) []row {
	var rows []row
	number := list.Start
	for item := range list.Children() {
		mark := "•"
		if list.IsOrdered() {
			mark, number = strconv.Itoa(number)+".", number+1
		}
		if len(rows) > 0 && standsApart(item) {
			rows = append(rows, row{})
		}
		indent := text.Width(mark) + 1
		body := l.blocks(item, width-indent)
		if len(body) == 0 || body[0].bare {
			body = slices.Insert(body, 0, row{})
		}
		rows = append(rows, row{text: text.Grey.Paint(mark) + " " + body[0].text})
		rows = append(rows, prefix(strings.Repeat(" ", indent), body[1:])...)
	}
	return rows
}

func (d document) inlines(parent ast.Node, style text.Style) []text.Span {
	var spans []text.Span
	add := func(s string, extra text.Style) { spans = append(spans, text.Span{Text: s, Style: style.With(extra)}) }
	nest := func(n ast.Node, extra text.Style) { spans = append(spans, d.inlines(n, style.With(extra))...) }
	for n := range parent.Children() {
		switch n := n.(type) {
		case *ast.Text:
			add(n.Value.Value(d), text.Plain)
			if n.SoftLineBreak() || n.HardLineBreak() { // in a chat, a line break is meant
				add("\n", text.Plain)
			}
		case *ast.CodeSpan:
			add(n.Value.Value(d), text.Teal)
		case *ast.RawHTML:
			add(n.Value.Value(d), text.Plain)
		case *ast.AutoLink:
			add(n.Label.Value(d), text.Underline)
		case *ast.Link:
			nest(n, text.Underline)
			add(" ("+n.Destination.Value(d)+")", text.Grey)
		case *ast.Image:
			nest(n, text.Underline)
			add(" ("+n.Destination.Value(d)+")", text.Grey)
		case *ast.Emphasis:
			nest(n, text.Italic)
		case *ast.Strong:
			nest(n, text.Bold)
		case *gfm.Strikethrough:
			nest(n, text.Strike)
		default:
			nest(n, text.Plain)
		}
	}
	return spans
}
