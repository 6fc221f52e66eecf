package editor

import (
	"unicode"
	"unicode/utf8"
)

// Press carries out an editing key, such as "ctrl+w", and reports whether it is one.
func (e *Editor) Press(key string) bool {
	switch key {
	case "left", "ctrl+b":
		e.caret = max(e.caret-1, 0)
	case "right", "ctrl+f":
		e.caret = min(e.caret+1, len(e.units))
	case "alt+left", "ctrl+left", "alt+b":
		e.caret = e.wordLeft()
	case "alt+right", "ctrl+right", "alt+f":
		e.caret = e.wordRight()
	case "home", "ctrl+a":
		e.caret = e.back(e.caret, inLine)
	case "end", "ctrl+e":
		e.caret = e.ahead(e.caret, inLine)
	case "backspace", "shift+backspace", "ctrl+h":
		e.replace(max(e.caret-1, 0), e.caret, nil)
	case "delete", "ctrl+d":
		e.replace(e.caret, min(e.caret+1, len(e.units)), nil)
	case "ctrl+w", "alt+backspace", "ctrl+backspace":
		e.kill(e.wordLeft(), e.caret)
	case "alt+d", "alt+delete":
		e.kill(e.caret, e.wordRight())
	case "ctrl+u":
		e.kill(min(e.back(e.caret, inLine), max(e.caret-1, 0)), e.caret)
	case "ctrl+k":
		e.kill(e.caret, max(e.ahead(e.caret, inLine), min(e.caret+1, len(e.units))))
	case "ctrl+y":
		e.replace(e.caret, e.caret, e.killed)
	case "ctrl+_", "ctrl+-", "ctrl+/":
		if n := len(e.undo); n > 0 {
			e.buffer, e.undo = e.undo[n-1], e.undo[:n-1]
		}
	case "ctrl+j", "shift+enter":
		e.replace(e.caret, e.caret, characters("\n"))
	default:
		return false
	}
	return true
}

func (e *Editor) kill(from, to int) {
	if from < to {
		e.killed = e.units[from:to]
		e.replace(from, to, nil)
	}
}

func (e *Editor) wordLeft() int {
	i := e.back(e.caret, unit.space)
	return min(e.back(i, inWord), max(i-1, 0))
}

func (e *Editor) wordRight() int {
	i := e.ahead(e.caret, unit.space)
	return max(e.ahead(i, inWord), min(i+1, len(e.units)))
}

func (e *Editor) back(i int, over func(unit) bool) int {
	for i > 0 && over(e.units[i-1]) {
		i--
	}
	return i
}

func (e *Editor) ahead(i int, over func(unit) bool) int {
	for i < len(e.units) && over(e.units[i]) {
		i++
	}
	return i
}

func inLine(u unit) bool { return !u.newline() }

func inWord(u unit) bool {
	r, _ := utf8.DecodeRuneInString(u.text)
	return u.label == "" && (r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r))
}
