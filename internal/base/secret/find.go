package secret

import (
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// Hinted reports whether the name of a header or of a query's parameter hints at a
// secret, as X-Api-Key does. HTTP-Referer does not, and a tool may well print its value.
func Hinted(name string) bool {
	name = strings.ToLower(name)
	hints := []string{"auth", "key", "token", "secret", "password", "cookie"}
	return slices.ContainsFunc(hints, func(hint string) bool { return strings.Contains(name, hint) })
}

// Named is a stricter [Hinted], for variables, flags and keys, among which are AUTHOR_NAME and KEY_FILE.
func Named(name string) bool {
	endings := []string{"auth", "authorization", "key", "token", "secret", "password", "passwd", "passphrase", "cookie", "credential", "credentials"}
	return !NamedPublic(name) && slices.ContainsFunc(wordsOf(name), func(word string) bool {
		ends := func(ending string) bool { return strings.HasSuffix(word, ending) }
		return word == "pat" || word == "pass" || word == "pwd" || slices.ContainsFunc(endings, ends)
	})
}

// NamedPublic reports whether a name says that its value only leads to something, as TOKEN_FILE does.
func NamedPublic(name string) bool {
	words := wordsOf(name)
	public := []string{
		"file", "path", "dir", "url", "uri", "host", "endpoint", "id", "name", "type", "mode", "method", "sock",
		"provider", "user", "username", "email", "scope", "scopes", "vault", "region", "domain", "issuer", "audience", "tenant",
	}
	return len(words) > 0 && slices.Contains(public, words[len(words)-1])
}

func wordsOf(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) })
}

// IsPath tells a file's path from a secret, which in base64 may also begin with a slash.
func IsPath(value string) bool {
	for _, start := range []string{"~/", "./", "../"} {
		if strings.HasPrefix(value, start) {
			return true
		}
	}
	if !strings.HasPrefix(value, "/") {
		return strings.Index(value, `:\`) == 1
	}
	first, _, _ := strings.Cut(value[1:], "/")
	_, err := os.Stat("/" + first)
	return err == nil || strings.ContainsAny(value, ".:")
}

// InURL returns the secrets of an address. A password may be too short to hide, so its address counts too.
func InURL(address string) (values []string) {
	address = strings.TrimSpace(address)
	u, err := url.Parse(address)
	if err != nil {
		return nil
	}
	for name, given := range u.Query() {
		if Hinted(name) {
			values = append(values, given...)
		}
	}
	if password, _ := u.User.Password(); password != "" && password[0] != '$' {
		values = append(values, password, address)
	}
	return values
}

var (
	// label matches what comes before a value: `--name `, `name=` or `"name": "`, and then a scheme such as Bearer.
	label = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:([\w-]+)\\?["']?\s*[:=]\s*|(\B-[\w-]+)["']?,?\s+)\\?["']?(?i:(?:bearer|basic|token) +)?`)
	})
	anyURL = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\w+://[^\s"'\\]+`) })
)

// InText returns what a text gives as secrets: the words that follow a name that is [Named],
// and those of its addresses. It needs no syntax, so it also reads a comment or a broken file.
func InText(text string) (values []string) {
	for _, at := range label().FindAllStringSubmatchIndex(text, -1) {
		name := text[max(at[2], at[4]):max(at[3], at[5])]
		if !Named(name) {
			continue
		}
		value := text[at[1]:]
		if end := strings.IndexAny(value, " \t\r\n\"'\\,;&"); end >= 0 {
			value = value[:end]
		}
		isOther := strings.IndexAny(value, "$!@{[") == 0 || strings.HasPrefix(value, "--") || strings.Contains(value, "://")
		if len(value) >= shortestInOutput && !isOther && !IsPath(value) {
			values = append(values, value)
		}
	}
	for _, address := range anyURL().FindAllString(text, -1) {
		values = append(values, InURL(address)...)
	}
	return values
}
