package textx

import (
	"fmt"
	"unicode/utf8"
)

// Clip cuts the middle out of a text, between characters, so that it has at most limit bytes.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	const remark = len("\n[9999999999 bytes left out]\n")
	end := max(limit-remark, 0) / 2
	head := RuneStart(text, end)
	tail := len(text) - end
	for tail < len(text) && !utf8.RuneStart(text[tail]) {
		tail++
	}
	return fmt.Sprintf("%s\n[%d bytes left out]\n%s", text[:head], tail-head, text[tail:])
}

// RuneStart moves i back to the start of a character, or to the nearer end of text.
func RuneStart[Text string | []byte](text Text, i int) int {
	i = min(max(i, 0), len(text))
	for i > 0 && i < len(text) && !utf8.RuneStart(text[i]) {
		i--
	}
	return i
}

// Shorten cuts the end off a text, so that it has at most limit characters.
func Shorten(text string, limit int) string {
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	return string([]rune(text)[:limit-1]) + "…"
}
