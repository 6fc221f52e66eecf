package permissions

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// word is one word of a command, with its quotes removed.
type word struct {
	// text keeps globs and substitutions as they were written.
	text string
	// stars are the offsets in text of each * that is not quoted.
	stars []int
	// globAt is the offset from which the shell may put file names in place of text, or -1.
	globAt int
	// computed says that the shell works out some of the word, and may run commands to do so.
	computed bool
}

func readWord(source string, w *syntax.Word) word {
	r := wordReader{source: source, word: word{globAt: -1}}
	for i, part := range w.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text := part.Value
			if i == 0 && (strings.HasPrefix(text, "~/") || text == "~" && len(w.Parts) == 1) {
				r.out.WriteString(userfiles.ExpandHome("~"))
				text = text[1:]
			}
			r.unquoted(text)
		case *syntax.SglQuoted:
			r.computed = r.computed || part.Dollar
			r.out.WriteString(part.Value)
		case *syntax.DblQuoted:
			r.doubleQuoted(part)
		default:
			r.substitution(part)
		}
	}
	r.text = r.out.String()
	if r.text == "[" { // the command of that name
		r.globAt = -1
	}
	return r.word
}

type wordReader struct {
	word
	source string
	out    strings.Builder
	// inBrace says that a { has come that is not quoted, and braceList that a comma or ".." has followed it.
	inBrace, braceList bool
}

func (r *wordReader) unquoted(text string) {
	for i := 0; i < len(text); i++ {
		c, before := text[i], r.out.String()
		switch {
		case c == '\\' && i+1 < len(text):
			i++
			c = text[i]
		case c == '*':
			r.stars = append(r.stars, len(before))
			r.glob()
		case c == '?' || c == '[':
			r.glob()
		case c == '~' && (before == "" || strings.HasSuffix(before, "=") || strings.HasSuffix(before, ":")):
			r.glob()
		case c == '{':
			r.inBrace = true
		case r.inBrace && (c == ',' || c == '.' && strings.HasSuffix(before, ".")):
			r.braceList = true
		case c == '}' && r.braceList:
			r.computed = true // no mere list: {Z..a} yields a backquote, which bash then acts on
		}
		r.out.WriteByte(c)
	}
}

func (r *wordReader) glob() {
	if r.globAt < 0 {
		r.globAt = r.out.Len()
	}
}

func (r *wordReader) doubleQuoted(quoted *syntax.DblQuoted) {
	r.computed = r.computed || quoted.Dollar
	for _, part := range quoted.Parts {
		literal, ok := part.(*syntax.Lit)
		if !ok {
			r.substitution(part)
			continue
		}
		for i, text := 0, literal.Value; i < len(text); i++ {
			if text[i] == '\\' && i+1 < len(text) && strings.IndexByte("$`\"\\", text[i+1]) >= 0 {
				i++
			}
			r.out.WriteByte(text[i])
		}
	}
}

func (r *wordReader) substitution(part syntax.WordPart) {
	r.computed = true
	r.out.WriteString(written(r.source, part))
}

// written returns the source of a node.
func written(source string, node syntax.Node) string {
	end := min(int(node.End().Offset()), len(source))
	return source[min(int(node.Pos().Offset()), end):end]
}
