package permissions

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// This file follows a script that a shell is fed. Where the command line holds
// its text, that is searched. Where a program makes it, it is unclear.

// runFile notes that a shell runs a file. One on the disk is not read, as no other program's is.
func (f *finder) runFile(file word, depth int) {
	if slices.Contains([]string{standardInput, "/dev/fd/0", "/proc/self/fd/0"}, file.text) {
		f.readers++
		return
	}
	producer, isPipe := strings.CutPrefix(file.text, "<(")
	if !isPipe || !file.computed {
		return
	}
	producer = strings.TrimSuffix(producer, ")")
	if !f.spend(len(producer), depth) {
		return
	}
	if tree, err := parse(producer); err == nil && len(tree.Stmts) == 1 {
		f.printedScript(producer, tree.Stmts[0], depth)
	} else {
		f.unclear = true
	}
}

func (f *finder) pipe(source string, pipe *syntax.BinaryCmd, depth int) {
	f.walk(source, pipe.X, depth)
	readers := f.readers
	f.walk(source, pipe.Y, depth)
	if f.readers > readers {
		f.printedScript(source, pipe.X, depth)
	}
}

// processSubstitution also sees a shell in >(…), whose input may be anything.
func (f *finder) processSubstitution(source string, node *syntax.ProcSubst, depth int) {
	readers := f.readers
	for _, stmt := range node.Stmts {
		f.walk(source, stmt, depth)
	}
	for i := range node.Last {
		f.walk(source, &node.Last[i], depth)
	}
	f.unclear = f.unclear || node.Op == syntax.CmdOut && f.readers > readers
}

// redirectedScript searches what a redirection gives a shell, and reports whether it holds that text itself.
func (f *finder) redirectedScript(source string, redirect *syntax.Redirect, depth int) (holdsText bool) {
	switch {
	case redirect.Op == syntax.WordHdoc:
		f.search(readWord(source, redirect.Word).text, depth+1)
		return true
	case redirect.Hdoc != nil:
		f.search(hereDocument(source, redirect.Hdoc), depth+1)
		return true
	case redirect.Op == syntax.RdrIn:
		f.runFile(readWord(source, redirect.Word), depth)
	}
	return false
}

// printedScript searches what a statement prints for a shell to run.
func (f *finder) printedScript(source string, producer *syntax.Stmt, depth int) {
	words := wordsOf(source, producer.Cmd)
	if len(words) == 0 {
		f.unclear = true
		return
	}
	withLineEnds := func(text string) string { return strings.ReplaceAll(text, `\n`, "\n") }
	known := false
	switch args := words[1:]; words[0].text {
	case "echo":
		for len(args) > 0 && strings.HasPrefix(args[0].text, "-") {
			args = args[1:]
		}
		f.search(withLineEnds(joined(args)), depth+1)
		known = !slices.ContainsFunc(args, func(w word) bool { return w.computed || w.globAt >= 0 || strings.Contains(w.text, `\`) })
	case "printf":
		for _, arg := range args {
			f.search(withLineEnds(arg.text), depth+1)
		}
	case "cat":
		for _, redirect := range producer.Redirs {
			known = f.redirectedScript(source, redirect, depth) && len(args) == 0 || known
		}
	}
	f.unclear = f.unclear || !known
}

// runsOutput reports whether a command is nothing but what another prints, as the script of eval "$(…)" is.
func runsOutput(cmd syntax.Command) bool {
	call, ok := cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) != 1 || len(call.Args[0].Parts) != 1 {
		return false
	}
	_, isOutput := call.Args[0].Parts[0].(*syntax.CmdSubst)
	return isOutput
}
