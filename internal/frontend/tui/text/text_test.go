package text

import (
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

func TestCleaning(t *testing.T) {
	for _, c := range []struct{ name, got, want string }{
		{"an escape sequence", Clean("\x1b]0;title\a"), "^[]0;title^G"},
		{"its 8-bit form", Clean("\u009b2J \x9b2J"), "\ufffd2J \ufffd2J"},
		{"a change of direction", Clean("a\u202eb"), "a\ufffdb"},
		{"line ends and tabs", Clean("a\r\n\tb\rc\x7f"), "a\n    b^Mc^?"},
		{"joined emoji", Clean("👩‍👩‍👧"), "👩‍👩‍👧"},
		{"one row", Line(" a\n\tb \x1b "), "a b ^["},
		{"a command's colours", Output("\x1b[1;31mFAIL\x1b[0m\x1b[K"), "FAIL"},
		{"a progress bar", Output("10%\r50%\r100%\r"), "100%"},
		{"a command that moves the cursor", Output("\x1b[2J"), "^[[2J"},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, c.got, c.want)
		}
	}
}

func TestWrap(t *testing.T) {
	for text, want := range map[string][]string{
		"one two three":  {"one two", "three"},
		"abcdefgh ij":    {"abcdefgh", "ij"},
		"abcdefghijk":    {"abcdefgh", "ijk"},
		"a\n\nb\n":       {"a", "", "b"},
		"a日本語です":         {"a日本語", "です"},
		"日本語だ。次":         {"日本語", "だ。次"},
		"1234567👩‍👩‍👧":   {"1234567", "👩‍👩‍👧"},
		"1234567e\u0301": {"1234567e\u0301"},
	} {
		if got := Plain.Wrap(8, text); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestEachRowCarriesItsOwnStyle(t *testing.T) {
	got := Wrap(5, Span{"a ", Plain}, Span{"bold text", Bold})
	if want := []string{"a", Bold.Paint("bold"), Bold.Paint("text")}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzWrap(f *testing.F) {
	f.Add("some 日本語 \x1b[31m and\ttabs\r\n👩‍👩‍👧 \xff", uint8(5))
	f.Fuzz(func(t *testing.T, s string, extra uint8) {
		width := 4 + int(extra)
		rows := Bold.Wrap(width, s)
		for _, row := range rows {
			if Width(row) > width && len(Cells(Span{Text: ansi.Strip(row)})) > 1 {
				t.Errorf("%q is wider than %d", row, width)
			}
		}
		bare := strings.NewReplacer("\x1b[1m", "", ansi.ResetStyle, "", " ", "", "\n", "")
		if got := bare.Replace(strings.Join(rows, "")); got != bare.Replace(Clean(s)) || strings.ContainsFunc(got, unicode.IsControl) {
			t.Errorf("%q became %q", s, rows)
		}
	})
}

func TestLayout(t *testing.T) {
	for _, c := range [][2]string{
		{Spread("left", "right", 12), "left   right"},
		{Spread("日本語です", "right", 12), "日本…  right"},
		{Pad("字", 4), "字  "},
		{strings.Join(Hang("1. ", []string{"a", "", "b"}), "|"), "1. a||   b"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestNumbers(t *testing.T) {
	for _, c := range [][2]string{
		{Count(1, "line"), "1 line"}, {Count(0, "line"), "0 lines"},
		{Size(999), "999 B"}, {Size(224_500), "224 kB"}, {Size(1_500_000), "1.5 MB"},
		{Tokens(200_000), "200k"}, {Tokens(1_048_576), "1M"}, {Tokens(1_500_000), "1.5M"}, {Tokens(100_000_000), "100M"},
		{Duration(-time.Second), "0 s"}, {Duration(42 * time.Second), "42 s"}, {Duration(time.Hour), "60 min"}, {Duration(72 * time.Hour), "3 days"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestExactHidesNothing(t *testing.T) {
	for in, want := range map[string]string{
		"rm -rf /aaaa bb":   "rm -rf /aaaa|↪ bb",
		"rm -r /aaaa bb":    "rm -r /aaaa|↪ bb",
		"/aaaaaaaaaaabb":    "/aaaaaaaaaaa|↪bb",
		"a\r\n\nb\x1b":      "a^M||b^[",
		"a\u202eb\n\u00a0c": "a<U+202E>b|<U+00A0>c",
		"\u200b\n\ufe0f":    "<U+200B>|<U+FE0F>",
	} {
		if got := ansi.Strip(strings.Join(Plain.Exact(12, in), "|")); got != want {
			t.Errorf("%q is drawn as %q, want %q", in, got, want)
		}
	}
}
