package permissions

import (
	"slices"
	"strings"
)

// handedOn returns what the well-known programs that run other commands seem to run.
func handedOn(name string, args []word) (commands [][]word, scripts []string) {
	switch name {
	case "command":
		if len(args) > 0 && strings.EqualFold(args[0].text, "-v") { // it only looks the name up
			return nil, nil
		}
		return afterOptions(args), nil
	case "builtin", "busybox", "doas", "env", "exec", "ionice", "nice", "nohup", "setsid", "stdbuf", "sudo", "time", "timeout", "xargs":
		return afterOptions(args), nil
	case "find":
		return findActions(args), nil
	case "eval":
		return nil, []string{joined(args)}
	case "watch":
		return afterOptions(args), operands(args)
	case "trap":
		return nil, operands(args)
	}
	if i := slices.IndexFunc(args, isScriptOption); i >= 0 && (isShell(name) || name == "su") {
		return nil, operands(args[i+1:])
	}
	return nil, nil
}

// afterOptions returns args from each word on that may be a command's name. Which
// options take a value is not known, so the word after any option may be either.
func afterOptions(args []word) (commands [][]word) {
	afterOption := false
	for i, w := range args {
		isOption := strings.HasPrefix(w.text, "-")
		isNumber := strings.IndexAny(w.text, "0123456789") == 0
		assigns := strings.Contains(w.text, "=")
		if !isOption && !isNumber && !assigns {
			commands = append(commands, args[i:])
			if !afterOption && !w.computed {
				break
			}
		}
		afterOption = isOption && w.text != "--" && !assigns
	}
	return commands
}

// operands returns each word of args that may be the first after the options.
func operands(args []word) (texts []string) {
	afterOption := false
	for _, w := range args {
		isOption := strings.HasPrefix(w.text, "-")
		if !isOption {
			texts = append(texts, w.text)
			if !afterOption {
				break
			}
		}
		afterOption = isOption
	}
	return texts
}

func findActions(args []word) (commands [][]word) {
	start := -1
	for i, w := range args {
		switch {
		case start < 0 && slices.Contains([]string{"-exec", "-execdir", "-ok", "-okdir"}, w.text):
			start = i + 1
		case start >= 0 && (w.text == ";" || w.text == "+"):
			commands, start = append(commands, args[start:i]), -1
		}
	}
	return commands
}

func isShell(name string) bool {
	return slices.Contains([]string{"bash", "sh", "dash", "ksh", "zsh"}, name)
}

// isScriptOption reports whether w is -c, alone or as in -lc.
func isScriptOption(w word) bool {
	return strings.HasPrefix(w.text, "-") && !strings.HasPrefix(w.text, "--") && strings.Contains(w.text, "c")
}

// readsScript reports whether c is a shell that may take its script from its input.
func readsScript(c command) bool {
	return isShell(c.words[0].text) && !slices.ContainsFunc(c.words, isScriptOption)
}

func joined(words []word) string {
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i] = w.text
	}
	return strings.Join(texts, " ")
}
