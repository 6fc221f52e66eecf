// Package secret keeps keys out of messages and output, also when a server or a command repeats them.
package secret

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
)

const shortest = 4 // anything shorter is a dummy, and hiding it would garble every message

// List holds what must never reach an error, a log or a session file, longest first.
type List []string

// Add takes each value as it is sent and as a server may echo it: escaped for
// JSON or a URL, or just the token of "Bearer token".
func (l *List) Add(values ...string) {
	for _, value := range values {
		for _, v := range []string{value, value[strings.LastIndexByte(value, ' ')+1:]} {
			if len(v) >= shortest {
				*l = append(*l, v, url.QueryEscape(v), strings.ReplaceAll(v, "/", `\/`))
			}
		}
	}
	slices.SortFunc(*l, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	*l = slices.Compact(*l)
}

// Hide returns the text with "[hidden]" in place of each secret.
func (l List) Hide(text string) string {
	for _, secret := range l {
		text = strings.ReplaceAll(text, secret, "[hidden]")
	}
	return text
}
