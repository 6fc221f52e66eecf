package permissions

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// maxScript bounds the bytes of a command line. Linux starts none that is longer.
	maxScript = 128 << 10
	// maxDepth bounds how deep commands may be handed on, as by sudo or bash -c.
	maxDepth = 16
	// maxWork bounds the bytes of all that is found in a command line, in which nested text counts again.
	maxWork = 1 << 20
)

// script is what a command line would run.
type script struct {
	// chain holds its commands if it is a plain chain, and is empty otherwise.
	chain []command
	// anywhere holds every command in it, and those that they seem to run.
	anywhere []command
	// unclear says that some of it does not parse, or is beyond the bounds.
	unclear bool
}

func readScript(source string) script {
	var f finder
	if file := f.search(source, 0); !f.unclear {
		f.chain = plainChain(source, file)
	}
	return f.script
}

func parse(source string) (*syntax.File, error) {
	return syntax.NewParser(syntax.Variant(syntax.LangBash), syntax.KeepComments(true)).Parse(strings.NewReader(source), "")
}

func readWords(source string, words []*syntax.Word) []word {
	read := make([]word, len(words))
	for i, w := range words {
		read[i] = readWord(source, w)
	}
	return read
}

// finder collects the commands of a script.
type finder struct {
	script
	work int
}

// spend reports whether the bounds leave room for more.
func (f *finder) spend(size, depth int) bool {
	f.work += size + 1
	within := f.work <= maxWork && depth <= maxDepth
	f.unclear = f.unclear || !within
	return within
}

// search finds the commands of source, and returns its tree unless it is unclear.
func (f *finder) search(source string, depth int) *syntax.File {
	if len(source) > maxScript || !f.spend(len(source), depth) {
		f.unclear = true
		return nil
	}
	file, err := parse(source)
	if err != nil {
		f.unclear = true
		return nil
	}
	// The parser skips a NUL and takes a CR for blank space. Bash does neither.
	f.unclear = f.unclear || strings.ContainsAny(source, "\x00\r")
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			f.statement(source, node, depth)
		case *syntax.Comment:
			f.unclear = f.unclear || !isSureComment(source, node)
		}
		return f.work <= maxWork
	})
	return file
}

// isSureComment reports whether bash begins and ends a comment where the parser did.
func isSureComment(source string, comment *syntax.Comment) bool {
	before := source[:min(int(comment.Hash.Offset()), len(source))]
	begins := before == "" || strings.ContainsAny(before[len(before)-1:], " \t\n;&|(") && !strings.HasSuffix(before, "\\\n")
	return begins && !strings.Contains(comment.Text, "\n")
}

func (f *finder) statement(source string, stmt *syntax.Stmt, depth int) {
	var words []word
	switch cmd := stmt.Cmd.(type) {
	case *syntax.CallExpr:
		words = readWords(source, cmd.Args)
	case *syntax.DeclClause:
		words = []word{literal(cmd.Variant.Value)}
		for _, arg := range cmd.Args {
			words = append(words, literal(written(source, arg)))
		}
	}
	found := len(f.anywhere)
	f.add(words, depth)
	if !slices.ContainsFunc(f.anywhere[found:], readsScript) {
		return
	}
	for _, redirect := range stmt.Redirs {
		if redirect.Op == syntax.WordHdoc {
			f.search(readWord(source, redirect.Word).text, depth+1)
		} else if redirect.Hdoc != nil {
			f.search(hereDocument(source, redirect.Hdoc), depth+1)
		}
	}
}

func hereDocument(source string, body *syntax.Word) string {
	var text strings.Builder
	for _, part := range body.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			text.WriteString(lit.Value)
		} else {
			text.WriteString(written(source, part))
		}
	}
	return text.String()
}

// add takes a command as it is written, by its name without a folder, and as what it hands on.
func (f *finder) add(words []word, depth int) {
	if len(words) == 0 {
		return
	}
	c := newCommand(words)
	if !f.spend(len(c.text), depth) {
		return
	}
	f.anywhere = append(f.anywhere, c)
	name := path.Base(words[0].text)
	if name != words[0].text {
		f.anywhere = append(f.anywhere, newCommand(slices.Concat([]word{literal(name)}, words[1:])))
	}
	commands, scripts := handedOn(name, words[1:])
	for _, inner := range commands {
		if f.work <= maxWork {
			f.add(inner, depth+1)
		}
	}
	for _, inner := range scripts {
		f.search(inner, depth+1)
	}
}

func literal(text string) word { return word{text: text, globAt: -1} }
