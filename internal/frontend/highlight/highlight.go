// Package highlight cuts code into the pieces that the terminal and the page colour.
package highlight

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Kind is what a piece of code is.
type Kind uint8

// The kinds. The last three are lines of a diff.
const (
	Plain Kind = iota
	Keyword
	String
	Comment
	Number
	Call
	Added
	Removed
	Unchanged
)

// Piece is a stretch of code of one kind.
type Piece struct {
	Text string
	Kind Kind
}

// Code returns pieces that add up to code. In an unknown language it stays plain.
func Code(code, language string) []Piece {
	language = strings.ToLower(language)
	if language == "diff" || language == "patch" {
		return Diff(code)
	}
	syntax, known := syntaxOf(language)
	if !known {
		return []Piece{{Text: code}}
	}
	keywords := strings.Fields(syntax.keywords)
	var pieces []Piece
	for previous := byte('\n'); code != ""; {
		n, kind := syntax.token(code, previous, keywords)
		pieces = append(pieces, Piece{code[:n], kind})
		previous = code[n-1]
		code = code[n:]
	}
	return pieces
}

// Diff tells lines by the sign that they begin with.
func Diff(diff string) []Piece {
	var pieces []Piece
	for line := range strings.Lines(diff) {
		kind := Unchanged
		switch line[0] {
		case '+':
			kind = Added
		case '-':
			kind = Removed
		}
		pieces = append(pieces, Piece{line, kind})
	}
	return pieces
}

// token returns the length and kind of what code begins with.
func (s syntax) token(code string, previous byte, keywords []string) (int, Kind) {
	switch {
	case s.comment != "" && strings.HasPrefix(code, s.comment) && (s.comment != "#" || previous <= ' '): // $# is none
		return through(code, 0, "\n"), Comment
	case s.blockComments && strings.HasPrefix(code, "/*"):
		return through(code, 2, "*/"), Comment
	case strings.HasPrefix(code, `"""`):
		return through(code, 3, `"""`), String
	case strings.IndexByte(s.quotes, code[0]) >= 0:
		if n := quoted(code); n > 0 {
			return n, String
		}
	}
	n := len(code) - len(strings.TrimLeftFunc(code, inWord))
	word := code[:n]
	if s.anyCase {
		word = strings.ToLower(word)
	}
	switch {
	case n == 0:
		return 1 + len(code[1:]) - len(strings.TrimLeft(code[1:], " ")), Plain
	case slices.Contains(keywords, word):
		return n, Keyword
	case unicode.IsDigit(rune(code[0])):
		return n, Number
	case strings.HasPrefix(code[n:], "("):
		return n, Call
	}
	return n, Plain
}

// inWord takes in all that is not ASCII, so that no character is split.
func inWord(r rune) bool {
	return r >= utf8.RuneSelf || r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r)
}

// through returns the length of code up to and with the first end after from, or all of it.
func through(code string, from int, end string) int {
	if i := strings.Index(code[from:], end); i >= 0 {
		return from + i + len(end)
	}
	return len(code)
}

// quoted returns the length of a string literal, or 0 for a quote that its line does not close.
func quoted(code string) int {
	if code[0] == '`' {
		return through(code, 1, "`")
	}
	for i := 1; i < len(code) && code[i] != '\n'; i++ {
		switch code[i] {
		case '\\':
			i++
		case code[0]:
			return i + 1
		}
	}
	return 0
}
