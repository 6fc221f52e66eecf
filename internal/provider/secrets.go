package provider

import (
	"net/url"
	"slices"
	"strings"
	"unicode"
)

const (
	shortestSecret = 4 // anything shorter is a dummy, and hiding it would garble every message
	longestQuote   = 600
)

// secrets lists what must never reach an error, longest first.
type secrets []string

// add takes each value as it is sent, and as a server may echo it in JSON or a URL.
func (s *secrets) add(values ...string) {
	for _, v := range values {
		if len(v) >= shortestSecret {
			*s = append(*s, v, strings.ReplaceAll(v, "/", `\/`), url.QueryEscape(v))
		}
	}
	slices.SortFunc(*s, func(a, b string) int { return len(b) - len(a) })
}

// line makes a server's words fit for a terminal or a log: one short line, with no secret.
func (s secrets) line(text string) string {
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, "[hidden]")
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	if text = strings.Join(words, " "); len(text) > longestQuote {
		text = text[:longestQuote] + "…"
	}
	return strings.ToValidUTF8(text, "")
}
