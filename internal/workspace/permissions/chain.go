package permissions

import (
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
)

// plainChain returns the commands of a script that does nothing but run them as they are written,
// and otherwise nil. It names what is plain, so syntax that it does not know is never taken for that.
func plainChain(source string, file *syntax.File) (chain []command) {
	if !isPlainText(source) {
		return nil
	}
	todo := slices.Clone(file.Stmts)
	for ; len(todo) > 0; todo = todo[1:] {
		stmt := todo[0]
		if stmt.Negated || stmt.Background || stmt.Coprocess || stmt.Disown {
			return nil
		}
		switch cmd := stmt.Cmd.(type) {
		case *syntax.BinaryCmd:
			if len(stmt.Redirs) > 0 || !slices.Contains([]syntax.BinCmdOperator{syntax.AndStmt, syntax.OrStmt, syntax.Pipe}, cmd.Op) {
				return nil
			}
			todo = append(todo, cmd.X, cmd.Y)
		case *syntax.CallExpr:
			words := readWords(source, cmd.Args)
			toFile := func(r *syntax.Redirect) bool { return !touchesNoFile(r, cmd) }
			if len(cmd.Assigns) > 0 || !isPlainCommand(words) || slices.ContainsFunc(stmt.Redirs, toFile) {
				return nil
			}
			chain = append(chain, newCommand(words))
		default:
			return nil
		}
	}
	return chain
}

// isPlainText refuses control characters, and a line that is continued anywhere but after a
// space: joining it could make an operator or a substitution of two harmless halves.
func isPlainText(source string) bool {
	isControl := func(c rune) bool { return unicode.IsControl(c) && c != '\n' && c != '\t' }
	return !strings.ContainsFunc(source, isControl) && strings.Count(source, "\\\n") == strings.Count(source, " \\\n")
}

func isPlainCommand(words []word) bool {
	return len(words) > 0 && words[0].globAt < 0 && !slices.ContainsFunc(words, func(w word) bool { return w.computed }) && !namesVariable(words)
}

// namesVariable reports whether a builtin would set or look up a variable. That is an assignment by
// another name, and bash runs what it finds in a subscript, even a quoted one: test -v 'a[$(cmd)]'.
func namesVariable(words []word) bool {
	mayBe := func(option string) func(word) bool {
		return func(w word) bool { return w.globAt >= 0 || strings.HasPrefix(w.text, option) }
	}
	switch args := words[1:]; words[0].text {
	case "declare", "export", "getopts", "let", "local", "mapfile", "read", "readarray", "readonly", "typeset", "unset":
		return true
	case "test", "[":
		return slices.ContainsFunc(args, mayBe("-v"))
	case "wait":
		return slices.ContainsFunc(args, mayBe("-"))
	case "printf":
		return len(args) > 0 && (mayBe("-")(args[0]) || storesCount(args[0].text))
	case "builtin", "command":
		return len(args) > 0 && !strings.EqualFold(args[0].text, "-v") && (mayBe("-")(args[0]) || namesVariable(args))
	}
	return false
}

// storesCount reports whether a format of printf has %n, which sets a variable.
func storesCount(format string) bool {
	return slices.ContainsFunc(strings.Split(format, "%")[1:], func(verb string) bool {
		return strings.HasPrefix(strings.TrimLeft(verb, "#'-+ 0123456789.*hjlLtz"), "n")
	})
}

// touchesNoFile reports whether a redirection only joins the standard streams, or uses /dev/null.
func touchesNoFile(r *syntax.Redirect, call *syntax.CallExpr) bool {
	if r.N != nil && !slices.Contains([]string{"0", "1", "2"}, r.N.Value) {
		return false
	}
	switch target := r.Word.Lit(); r.Op {
	case syntax.DplOut:
		return target == "1" || target == "2"
	case syntax.RdrIn, syntax.RdrOut, syntax.AppOut:
		return target == "/dev/null"
	case syntax.RdrAll:
		// To sh, this & ends a command, and a word after it would begin another.
		return target == "/dev/null" && r.N == nil && !call.End().After(r.OpPos)
	}
	return false
}
