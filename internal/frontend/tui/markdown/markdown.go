// Package markdown draws a model's reply, also while it streams.
//
// It walks goldmark's tree and highlights code itself, because glamour imports
// chroma's lexers, which parse some 250 files whenever the program starts,
// with or without a UI.
package markdown

import (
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
	d := document(source)
	return d.blocks(grammar().Parse(d), width)
}

// document is the source that nodes point into.
type document []byte

func (d document) blocks(parent ast.Node, width int) []string {
	var rows []string
	for n := range parent.Children() {
		block := d.block(n, max(width, minWidth))
		if len(rows) > 0 && len(block) > 0 && standsApart(n) {
			rows = append(rows, "")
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

func (d document) block(n ast.Node, width int) []string {
	switch n := n.(type) {
	case *ast.Paragraph:
		return text.Wrap(width, d.inlines(n, text.Plain)...)
	case *ast.Heading:
		style := text.Bold
		if n.Level == 1 {
			style = style.With(text.Underline)
		}
		return text.Wrap(width, d.inlines(n, style)...)
	case *ast.CodeBlock:
		language, _ := n.Language(d)
		return text.Prefix("  ", text.Wrap(width-2, highlight(n.Value.Str(d), language)...))
	case *ast.HTMLBlock:
		return text.Plain.Wrap(width, n.Value.Str(d))
	case *ast.Blockquote:
		return text.Prefix(text.Grey.Paint("│")+" ", d.blocks(n, width-2))
	case *ast.ThematicBreak:
		return []string{text.Grey.Paint(strings.Repeat("─", min(width, 24)))}
	case *ast.List:
		return d.list(n, width)
	case *gfm.Table:
		return d.table(n, width)
	}
	return d.blocks(n, width)
}

func (d document) list(list *ast.List, width int) []string {
	var rows []string
	number := list.Start
	for item := range list.Children() {
		mark := "•"
		if list.IsOrdered() {
			mark, number = strconv.Itoa(number)+".", number+1
		}
		if len(rows) > 0 && standsApart(item) {
			rows = append(rows, "")
		}
		body := d.blocks(item, width-text.Width(mark)-1)
		if len(body) == 0 {
			body = []string{""}
		}
		rows = append(rows, text.Hang(text.Grey.Paint(mark)+" ", body)...)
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
