package markup

import (
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
)

const (
	// longestText is the most bytes that are parsed as one text, and longestRequest as all of a request's.
	longestText    = 256 << 10
	longestRequest = 4 << 20
)

var grammar = sync.OnceValue(func() parser.Parser { return parser.New(parser.WithExtensions(extension.NewGFMParser())) })

// documents returns a tree for each text. One that passes a bound comes back whole, as it was written.
func documents(texts []string) [][]node {
	out := make([][]node, len(texts))
	left := longestRequest
	for i, text := range texts {
		out[i] = []node{{Tag: "pre", Children: []node{words(text)}}}
		if len(text) > min(left, longestText) {
			continue
		}
		left -= len(text)
		if nodes, ok := parse(text); ok {
			out[i] = nodes
		}
	}
	return out
}

func parse(text string) (_ []node, ok bool) {
	t := tree{source: []byte(text), room: roomFor(text)}
	if tableCells(text) > t.room {
		return nil, false
	}
	nodes := t.children(grammar().Parse(t.source))
	return nodes, t.room >= 0
}

// tableCells is at least how many goldmark would make. It fills each short row, so they can grow as the square of the text.
func tableCells(text string) (cells int) {
	columns := 0
	for line := range strings.Lines(text) {
		if strings.Trim(line, " \t\r\n") == "" {
			columns = 0
		} else if strings.Trim(line, "|-:> \t\v\f\r\n") == "" {
			columns = max(columns, strings.Count(line, "|"))
		}
		cells += columns
	}
	return cells
}
