package textx_test

import (
	"testing"

	"github.com/midturn/midturn/internal/base/textx"
)

func TestVisible(t *testing.T) {
	for text, want := range map[string]string{
		"naïve 长 🙂\n\tnext":           "naïve 长 🙂\n\tnext",
		"a\r\x1b[2K\x7f\u009b":        "a^M^[[2K^?<U+009B>",
		"a\u200b\u202e\u00a0\u2028":   "a<U+200B><U+202E><U+00A0><U+2028>",
		"a\U000E0041\ufe0f\u3164\x00": "a<U+E0041><U+FE0F><U+3164>^@",
	} {
		if got := textx.Visible(text); got != want {
			t.Errorf("%q is shown as %q, want %q", text, got, want)
		}
	}
}
