package chat

import (
	"cmp"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/frontend/tui/text"
	"github.com/midturn/midturn/llm"
)

// comingCall is a call whose arguments still stream. It reads each byte of them once, and keeps few.
type comingCall struct {
	index       int
	name        string
	size, lines int
	subject     string // the path, the command or the pattern so far

	depth             int
	inString, escaped bool
	isValue           bool
	key               string
	read              []byte // the start of the string under way
}

func (l *Log) streamCall(index int, name, piece string) {
	l.stream(index, llm.CallBlock, piece)
	i := slices.IndexFunc(l.coming, func(c *comingCall) bool { return c.index == index })
	if i < 0 {
		i, l.coming = len(l.coming), append(l.coming, &comingCall{index: index})
	}
	c := l.coming[i]
	c.name, c.size = cmp.Or(name, c.name), c.size+len(piece)
	for _, b := range []byte(piece) {
		c.take(b)
	}
	if c.inString {
		c.noteSubject()
	}
}

func (c *comingCall) take(b byte) {
	const enough = 500
	if c.inString {
		switch {
		case c.escaped:
			c.escaped = false
			if b == 'n' {
				c.lines++
			}
			if b == 'n' || b == 't' || b == 'r' {
				b = ' '
			} else if b == 'u' && len(c.read) < enough {
				c.read = append(c.read, '\\') // it stays spelled out until the call is whole
			}
		case b == '\\':
			c.escaped = true
			return
		case b == '"':
			c.inString = false
			c.noteSubject()
			return
		}
		if len(c.read) < enough {
			c.read = append(c.read, b)
		}
		return
	}
	switch b {
	case '"':
		c.inString, c.read = true, c.read[:0]
	case '{', '[':
		c.depth++
	case '}', ']':
		c.depth--
	case ':':
		c.key, c.isValue = string(c.read), true
	case ',':
		c.isValue = false
	}
}

func (c *comingCall) noteSubject() {
	if c.depth == 1 && c.isValue && (c.key == "path" || c.key == "command" || c.key == "pattern" || c.key == "description" && c.name == agentTool) {
		c.subject = strings.ToValidUTF8(string(c.read), "")
	}
}

func (c *comingCall) row(width int) string {
	progress := " · " + text.Size(c.size)
	if c.lines > 0 {
		progress = " · " + text.Count(c.lines, "line") + ", " + text.Size(c.size)
	}
	name := text.Grey.Paint("○") + " " + text.Bold.Paint(text.Line(c.name)) + " " + text.Line(c.subject)
	return text.Cut(name, width-text.Width(progress)) + text.Grey.Paint(progress)
}
