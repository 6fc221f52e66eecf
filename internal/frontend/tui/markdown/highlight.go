package markdown

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/midturn/midturn/internal/frontend/tui/text"
)

// highlight marks comments, strings, numbers, keywords and calls. Code in an unknown language stays plain.
func highlight(code, language string) []text.Span {
	language = strings.ToLower(language)
	if language == "diff" || language == "patch" {
		return Diff(code)
	}
	syntax, known := syntaxOf(language)
	if !known {
		return []text.Span{{Text: code}}
	}
	keywords := strings.Fields(syntax.keywords)
	var spans []text.Span
	for previous := byte('\n'); code != ""; {
		n, style := syntax.token(code, previous, keywords)
		spans, previous, code = append(spans, text.Span{Text: code[:n], Style: style}), code[n-1], code[n:]
	}
	return spans
}

// Diff colours lines by the sign that they begin with.
func Diff(diff string) []text.Span {
	var spans []text.Span
	for line := range strings.Lines(diff) {
		style := text.Grey
		switch line[0] {
		case '+':
			style = text.Green
		case '-':
			style = text.Red
		}
		spans = append(spans, text.Span{Text: line, Style: style})
	}
	return spans
}

// token returns the length and style of what code begins with.
func (s syntax) token(code string, previous byte, keywords []string) (int, text.Style) {
	switch {
	case s.comment != "" && strings.HasPrefix(code, s.comment) && (s.comment != "#" || previous <= ' '): // $# is none
		return through(code, 0, "\n"), text.Grey
	case s.blockComments && strings.HasPrefix(code, "/*"):
		return through(code, 2, "*/"), text.Grey
	case strings.HasPrefix(code, `"""`):
		return through(code, 3, `"""`), text.Green
	case strings.IndexByte(s.quotes, code[0]) >= 0:
		if n := quoted(code); n > 0 {
			return n, text.Green
		}
	}
	n := len(code) - len(strings.TrimLeftFunc(code, inWord))
	word := code[:n]
	if s.anyCase {
		word = strings.ToLower(word)
	}
	switch {
	case n == 0:
		return 1 + len(code[1:]) - len(strings.TrimLeft(code[1:], " ")), text.Plain
	case slices.Contains(keywords, word):
		return n, text.Violet
	case unicode.IsDigit(rune(code[0])):
		return n, text.Amber
	case strings.HasPrefix(code[n:], "("):
		return n, text.Blue
	}
	return n, text.Plain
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
