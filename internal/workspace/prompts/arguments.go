package prompts

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// splitArguments splits text at blank space. A quote at the start of an
// argument, if it is closed, holds the text up to its partner together.
func splitArguments(text string) []string {
	var args []string
	for {
		if text = strings.TrimLeftFunc(text, unicode.IsSpace); text == "" {
			return args
		}
		quoted, rest := cutQuoted(text)
		end := strings.IndexFunc(rest, unicode.IsSpace)
		if end < 0 {
			end = len(rest)
		}
		args, text = append(args, quoted+rest[:end]), rest[end:]
	}
}

// cutQuoted cuts a closed quotation from the start of text, if there is one.
func cutQuoted(text string) (quoted, rest string) {
	quote := text[:1]
	if quote != `"` && quote != `'` {
		return "", text
	}
	for i := 1; i < len(text); i++ {
		if text[i] == quote[0] && text[i-1] != '\\' {
			return strings.ReplaceAll(text[1:i], `\`+quote, quote), text[i+1:]
		}
	}
	return "", text
}

var placeholder = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$(?:(\d+|@|ARGUMENTS)|\{(\d+|@|ARGUMENTS):-([^}]*)\}|\{@:(\d+)(?::(\d+))?\})`)
})

// substitute fills a template's placeholders, and reports whether the result
// fits in limit bytes. What it fills in is never read for placeholders again.
func substitute(template string, args []string, limit int) (string, bool) {
	size := len(template)
	text := placeholder().ReplaceAllStringFunc(template, func(match string) string {
		if size > limit {
			return ""
		}
		value := resolve(placeholder().FindStringSubmatch(match), args)
		size += len(value)
		return value
	})
	return text, size <= limit
}

func resolve(groups, args []string) string {
	which, fallback, from, length := groups[1]+groups[2], groups[3], groups[4], groups[5]
	switch which {
	case "@", "ARGUMENTS":
	case "":
		args = args[min(max(number(from)-1, 0), len(args)):]
		if length != "" {
			args = args[:min(number(length), len(args))]
		}
	default:
		if n := number(which); n >= 1 && n <= len(args) {
			args = args[n-1 : n]
		} else {
			args = nil
		}
	}
	if value := strings.Join(args, " "); value != "" {
		return value
	}
	return fallback
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits) // out of range gives the largest int, which is past any argument
	return n
}
