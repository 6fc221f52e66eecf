package shell

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

// screen turns output into the text that a terminal would show: it drops colours, and
// lets a progress bar overwrite itself. Only its last lines can still change. Those before go to out.
type screen struct {
	out io.Writer
	// most is how many bytes can still change.
	most   int
	text   []byte
	cursor int // in text
	// sequence is an escape sequence that has yet to end.
	sequence []byte
}

const (
	screenLines = 100
	// screenColumns bounds the blanks that a move of the cursor can add.
	screenColumns = 500
	// maxSequence is more than a link or a title takes.
	maxSequence = 4 << 10
	escape      = 0x1b
)

// Write takes whole characters of valid UTF-8.
func (s *screen) Write(chunk []byte) (int, error) {
	for rest := chunk; len(rest) > 0; {
		n := 1
		switch {
		case len(s.sequence) > 0 || rest[0] == escape:
			n = s.addToSequence(rest[0])
		case isControl(rest[0]) && (rest[0] != '\n' || s.cursor < len(s.text)):
			s.control(rest[0])
		default:
			n = s.print(rest)
		}
		rest = rest[n:]
	}
	s.scroll()
	return len(chunk), nil
}

func isControl(c byte) bool { return c < ' ' && c != '\t' || c == 0x7f }

// print puts the start of text at the cursor, up to the next control character, and returns how much that is.
func (s *screen) print(text []byte) int {
	appends := s.cursor == len(s.text)
	if end := slices.IndexFunc(text, func(c byte) bool { return isControl(c) && (c != '\n' || !appends) }); end >= 0 {
		text = text[:end]
	}
	covered := s.cursor
	if !appends {
		covered = s.right(s.cursor, utf8.RuneCount(text))
	}
	s.text = slices.Replace(s.text, s.cursor, covered, text...)
	s.cursor += len(text)
	return len(text)
}

func (s *screen) control(c byte) {
	switch c {
	case '\n':
		if s.cursor = s.lineEnd(s.cursor); s.cursor == len(s.text) {
			s.text = append(s.text, '\n')
		}
		s.cursor++
	case '\r':
		s.cursor = s.lineStart(s.cursor)
	case '\b':
		s.left(1)
	case 0, 0x1c, 0x1d, 0x1e, 0x1f: // separators, as of find -print0: the fields would otherwise run together
		s.print(utf8.AppendRune(nil, '␀'+rune(c)))
	}
}

// addToSequence returns 0 if c is no part of the sequence, so that a stray escape swallows at most its line.
func (s *screen) addToSequence(c byte) (taken int) {
	begun := s.sequence
	isString := len(begun) > 1 && strings.IndexByte("]PX^_", begun[1]) >= 0
	if len(begun) > 0 && (c == '\n' || !isString && (c < ' ' || c > '~') || len(begun) > maxSequence && utf8.RuneStart(c)) {
		s.sequence = nil
		return 0
	}
	s.sequence = append(begun, c)
	var ended bool
	switch {
	case len(begun) == 0, len(begun) == 1 && strings.IndexByte("[]PX^_", c) >= 0:
	case isString:
		ended = c == '\a' || c == '\\' && begun[len(begun)-1] == escape
	case len(begun) > 1 && begun[1] == '[':
		if ended = c >= '@'; ended {
			s.command(c, begun[2:])
		}
	default:
		ended = c >= '0'
	}
	if ended {
		s.sequence = s.sequence[:0]
	}
	return 1
}

// command obeys those control sequences with which programs redraw their last lines. None erases what is above them.
func (s *screen) command(final byte, parameter []byte) {
	n := 0
	for _, digit := range parameter {
		if digit < '0' || digit > '9' {
			return
		}
		n = min(10*n+int(digit-'0'), screenColumns)
	}
	steps := max(n, 1)
	switch final {
	case 'A':
		s.moveTo(-steps, s.column())
	case 'B':
		s.moveTo(steps, s.column())
	case 'C':
		s.moveTo(0, s.column()+steps)
	case 'D':
		s.left(steps)
	case 'E':
		s.moveTo(steps, 0)
	case 'F':
		s.moveTo(-steps, 0)
	case 'G':
		s.moveTo(0, steps-1)
	case 'J':
		if n == 0 {
			s.text = s.text[:s.cursor]
		}
	case 'K':
		s.eraseInLine(n)
	}
}

func (s *screen) eraseInLine(part int) {
	from, to := s.cursor, s.lineEnd(s.cursor)
	if part != 0 {
		from = s.lineStart(s.cursor)
	}
	if part == 1 {
		to = s.cursor
	}
	s.text = slices.Delete(s.text, from, to)
	s.cursor = from
}

// moveTo goes so many lines down or up, and to a column there.
func (s *screen) moveTo(down, column int) {
	start := s.lineStart(s.cursor)
	for ; down < 0 && start > 0; down++ {
		start = s.lineStart(start - 1)
	}
	for ; down > 0 && s.lineEnd(start) < len(s.text); down-- {
		start = s.lineEnd(start) + 1
	}
	s.cursor = s.right(start, column)
	if short := min(column, screenColumns) - s.column(); short > 0 {
		s.print(bytes.Repeat([]byte(" "), short))
	}
}

func (s *screen) left(characters int) {
	for ; characters > 0 && s.cursor > 0 && s.text[s.cursor-1] != '\n'; characters-- {
		_, size := utf8.DecodeLastRune(s.text[:s.cursor])
		s.cursor -= size
	}
}

// right returns the place so many characters on, or the line's end.
func (s *screen) right(at, characters int) int {
	for ; characters > 0 && at < len(s.text) && s.text[at] != '\n'; characters-- {
		_, size := utf8.DecodeRune(s.text[at:])
		at += size
	}
	return at
}

func (s *screen) column() int { return utf8.RuneCount(s.text[s.lineStart(s.cursor):s.cursor]) }

func (s *screen) lineStart(at int) int { return bytes.LastIndexByte(s.text[:at], '\n') + 1 }

func (s *screen) lineEnd(at int) int {
	if n := bytes.IndexByte(s.text[at:], '\n'); n >= 0 {
		return at + n
	}
	return len(s.text)
}

// scroll passes on what can no longer change.
func (s *screen) scroll() {
	start := s.lineStart(len(s.text))
	for lines := 1; start > 0 && lines < screenLines && len(s.text)-s.lineStart(start-1) <= s.most; lines++ {
		start = s.lineStart(start - 1)
	}
	if len(s.text)-start > s.most { // no bar is so long
		start = len(s.text)
	}
	s.pass(start)
}

func (s *screen) pass(n int) {
	_, _ = s.out.Write(s.text[:n]) // a capture takes everything
	s.text = slices.Delete(s.text, 0, n)
	s.cursor = max(s.cursor-n, 0)
}

// Close passes on the rest.
func (s *screen) Close() { s.pass(len(s.text)) }
