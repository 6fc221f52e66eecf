package llmx

import (
	"strings"
	"testing"

	"github.com/midturn/midturn/llm"
)

func TestNearest(t *testing.T) {
	for _, c := range []struct{ has, asked, want string }{
		{"", "high", ""},
		{"low high", "", ""},
		{"low high", "off", "low"},
		{"low high", "medium", "high"},
		{"low max", "medium", "low"},
		{"off high", "minimal", "high"},
		{"off low", "max", "low"},
		{"off low", "off", "off"},
	} {
		var info llm.Info
		for level := range strings.FieldsSeq(c.has) {
			info.ThinkingLevels = append(info.ThinkingLevels, llm.Thinking(level))
		}
		if got := Nearest(info, llm.Thinking(c.asked)); string(got) != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
