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
	return slices.Contains([]string{"bash", "sh", "dash", "ash", "ksh", "mksh", "zsh", "csh", "tcsh", "fish", "$SHELL", "${SHELL}"}, name)
}

// isScriptOption reports whether w is -c, alone or as in -lc.
func isScriptOption(w word) bool {
	return strings.HasPrefix(w.text, "-") && !strings.HasPrefix(w.text, "--") && strings.Contains(w.text, "c")
}

// standardInput is the file of a script that a shell reads from its input.
const standardInput = "/dev/stdin"

// scriptFile returns the file whose commands a program runs, if it is a shell that runs those of a file.
func scriptFile(name string, args []word) (file word, runs bool) {
	switch {
	case isShell(name):
		return fileOfShell(args)
	case (name == "source" || name == ".") && len(args) > 0:
		return args[0], true
	case name == "su":
		return literal(standardInput), !slices.ContainsFunc(args, isScriptOption)
	case name == "sudo" || name == "doas":
		return literal(standardInput), opensShell(args)
	}
	return word{}, false
}

// opensShell reports whether the arguments of sudo ask for a shell, and give it no command.
func opensShell(args []word) (opens bool) {
	for i := 0; i < len(args); i++ {
		option := args[i].text
		switch {
		case !strings.HasPrefix(option, "-"):
			return false
		case option == "--user" || option == "--group":
			i++
		case strings.HasPrefix(option, "--"):
			opens = opens || option == "--shell" || option == "--login"
		default:
			opens = opens || strings.ContainsAny(option, "si")
			if strings.IndexAny(option, "ug") == len(option)-1 { // the user or group is the next word
				i++
			}
		}
	}
	return opens
}

func fileOfShell(args []word) (file word, runs bool) {
	for i := 0; i < len(args); i++ {
		text := args[i].text
		isShort := strings.IndexAny(text, "-+") == 0 && !strings.HasPrefix(text, "--")
		switch {
		case isScriptOption(args[i]): // xargs may fill in the script from its own input
			scripts := operands(args[i+1:])
			return literal(standardInput), len(scripts) == 0 || scripts[0] == "{}"
		case isShort && strings.Contains(text, "s"):
			return literal(standardInput), true
		case isShort && strings.ContainsAny(text, "oO"), text == "--rcfile", text == "--init-file":
			i++
		case text == "--version" || text == "--help":
			return word{}, false
		case !isShort && !strings.HasPrefix(text, "--"):
			return args[i], true
		}
	}
	return literal(standardInput), true
}

func joined(words []word) string {
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i] = w.text
	}
	return strings.Join(texts, " ")
}
