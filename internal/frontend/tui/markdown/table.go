package markdown

import (
	"slices"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	gfm "github.com/yuin/goldmark/v2/extension/ast"

	"github.com/midturn/midturn/internal/frontend/tui/text"
)

const columnGap = "  "

type tableCell struct {
	spans []text.Span
	right bool
}

func (d document) table(table *gfm.Table, width int) []string {
	cells := d.tableCells(table)
	widths := columnWidths(cells, width)
	var rows []string
	for i, record := range cells {
		rows = append(rows, tableRow(record, widths)...)
		if i == 0 {
			rules := make([]string, len(widths))
			for column, w := range widths {
				rules[column] = strings.Repeat("─", w)
			}
			rows = append(rows, text.Grey.Paint(strings.Join(rules, columnGap)))
		}
	}
	return rows
}

func (d document) tableCells(parent ast.Node) (records [][]tableCell) {
	var record []tableCell
	for n := range parent.Children() {
		cell, ok := n.(*gfm.TableCell)
		if !ok {
			records = append(records, d.tableCells(n)...)
			continue
		}
		style := text.Plain
		if parent.Kind() == gfm.KindTableHeader {
			style = text.Bold
		}
		record = append(record, tableCell{d.inlines(cell, style), cell.Alignment == gfm.AlignRight})
	}
	if record != nil {
		records = append(records, record)
	}
	return records
}

// columnWidths narrows the widest columns until the table fits.
func columnWidths(records [][]tableCell, width int) []int {
	var widths []int
	for _, record := range records {
		for column, cell := range record {
			if column == len(widths) {
				widths = append(widths, 1)
			}
			widths[column] = max(widths[column], min(text.Width(text.Join(text.Cells(cell.spans...))), width))
		}
	}
	excess := len(columnGap)*(len(widths)-1) - width
	for _, w := range widths {
		excess += w
	}
	for ; excess > 0 && slices.Max(widths) > 2; excess-- {
		widths[slices.Index(widths, slices.Max(widths))]--
	}
	return widths
}

func tableRow(record []tableCell, widths []int) []string {
	rows, indent := []string{""}, 0
	for column, cell := range record {
		for i, line := range text.Wrap(widths[column], cell.spans...) {
			if i == len(rows) {
				rows = append(rows, "")
			}
			start := indent
			if cell.right {
				start += widths[column] - text.Width(line)
			}
			rows[i] = text.Pad(rows[i], start) + line
		}
		indent += widths[column] + len(columnGap)
	}
	return rows
}
