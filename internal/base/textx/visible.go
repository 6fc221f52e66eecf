package textx

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Spelling returns how to show a character that a screen hides or obeys, and "" for any other.
func Spelling(r rune) string {
	switch {
	case r == '\t' || r == '\n':
		return ""
	case r < ' ' || r == 0x7f:
		return "^" + string(r^0x40)
	case !unicode.IsPrint(r) || unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector):
		return fmt.Sprintf("<U+%04X>", r)
	}
	return ""
}

// Visible returns text for a person to vouch for, such as a command to approve: what would be invisible is spelled out.
func Visible(text string) string { return spellOut(text, Spelling) }

// spellOut replaces each character that has a spelling.
func spellOut(text string, spelling func(rune) string) string {
	var out strings.Builder
	for _, r := range text {
		if name := spelling(r); name != "" {
			out.WriteString(name)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// VisibleOptions is [Visible] for each option of a question.
func VisibleOptions(options []string) (shown []string) {
	for _, option := range options {
		shown = append(shown, Visible(option))
	}
	return shown
}

// Chosen returns the option that was shown as answer, or else the answer.
func Chosen(options []string, answer string) string {
	if i := slices.Index(VisibleOptions(options), answer); i >= 0 {
		return options[i]
	}
	return answer
}
