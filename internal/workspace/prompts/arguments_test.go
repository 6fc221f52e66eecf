package prompts

import (
	"slices"
	"strings"
	"testing"
)

func TestSplitArguments(t *testing.T) {
	for text, want := range map[string][]string{
		"a\n b\u3000c":        {"a", "b", "c"},
		`"" 'a "b"'`:          {"", `a "b"`},
		`it doesn't, don't`:   {"it", "doesn't,", "don't"},
		`"a b", "c d`:         {"a b,", `"c`, "d"},
		`"the \"fast\" C:\x"`: {`the "fast" C:\x`},
		`x="a b"`:             {`x="a`, `b"`},
	} {
		if got := splitArguments(text); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestSubstitute(t *testing.T) {
	for template, want := range map[string]string{
		"$1|$3|$0|$10|$99999999999999999999":  "a|$1|||",
		"$@|$ARGUMENTS":                       "a b $1|a b $1",
		"${1:-x}|${4:-$1}|${@:-x}":            "a|$1|a b $1",
		"${@:2}|${@:0}|${@:9}":                "b $1|a b $1|",
		"${@:1:2}|${@:2:0}|${@:2:9999999999}": "a b||b $1",
		"${1} $HOME $ ${@:1:}":                "${1} $HOME $ ${@:1:}",
	} {
		if got, _ := substitute(template, []string{"a", "b", "$1"}, maxExpansion); got != want {
			t.Errorf("%s: got %q, want %q", template, got, want)
		}
	}
}

func FuzzArguments(f *testing.F) {
	f.Add("Review $1 for ${2:-bugs}: ${@:2:1} $@", `"a \"b\"" it's $2`)
	f.Add("${@:99999999999999999999:99999999999999999999}", `'open`)
	f.Fuzz(func(t *testing.T, template, text string) {
		args := splitArguments(text)
		if !strings.ContainsAny(text, `"'`) && !slices.Equal(args, strings.Fields(text)) {
			t.Errorf("unquoted text split into %q", args)
		}
		if quoted := `"` + strings.ReplaceAll(text, `"`, `\"`) + `"`; !strings.HasSuffix(text, `\`) && !slices.Equal(splitArguments(quoted), []string{text}) {
			t.Errorf("%s split into %q", quoted, splitArguments(quoted))
		}
		if got, _ := substitute("<$@>", args, maxExpansion); got != "<"+strings.Join(args, " ")+">" {
			t.Errorf("the arguments were changed: %q", got)
		}
		got, fits := substitute(template, args, 1000)
		if fits && len(got) > 1000 || !strings.Contains(template, "$") && got != template {
			t.Errorf("expanded to %q", got)
		}
	})
}
