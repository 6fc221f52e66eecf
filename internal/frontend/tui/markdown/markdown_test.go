package markdown

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"github.com/midturn/midturn/internal/frontend/tui/text"
)

// documents are drawn 24 columns wide.
var documents = []struct{ name, source, want string }{
	{"inlines", "# Title\nIt is **bold**, `code` and ~~gone~~ &amp; 2 \\* 3", "Title\n\nIt is bold, code and\ngone & 2 * 3"},
	{"links show where they go", "[docs](http://a.b) <http://c.d>", "docs (http://a.b)\nhttp://c.d"},
	{"HTML is text", "a Vec<T> b\n\n<div>\nc\n</div>", "a Vec<T> b\n\n<div>\nc\n</div>"},
	{"lists", "9. nine\n10. ten is long enough to wrap\n    - inner\n\n11. apart", "9. nine\n10. ten is long enough\n    to wrap\n    • inner\n\n11. apart"},
	{"a quote", "> one\n>\n> two\n\nafter the quote", "│ one\n│\n│ two\n\nafter the quote"},
	{"code", "```go\nif a {\n\n\tb()\n}\n```\nafter", "  if a {\n\n      b()\n  }\n\nafter"},
	{"an open fence", "~~~\n# no title", "  # no title"},
	{"a fence in a fence", "````md\n```go\n" + strings.Repeat("x\n", 80) + "```\n````\n\nafter the code", "  ```go\n" + strings.Repeat("  x\n", 80) + "  ```\n\nafter the code"},
	{"a table", "| 名前 | n |\n|---|--:|\n| a very long name that wraps | 10 |", "名前                   n\n────────────────────  ──\na very long name      10\nthat wraps"},
	{"a long list", strings.Repeat("- item\n", 80), strings.TrimSpace(strings.Repeat("• item\n", 80))},
	{"a long paragraph", strings.Repeat("word ", 80), strings.TrimSpace(strings.Repeat("word word word word word\n", 16))},
	{"escapes", "\x1b[2J &#27;[2J", "^[[2J ^[[2J"},
}

func TestRender(t *testing.T) {
	for _, d := range documents {
		if got := ansi.Strip(strings.Join(Render(d.source, 24), "\n")); got != d.want {
			t.Errorf("%s: got\n%s\nwant\n%s", d.name, got, d.want)
		}
	}
}

func TestPrintableCodeIsBareAndUnbroken(t *testing.T) {
	const line = "a line that is longer than the width"
	source := "Run:\n\n> ```\n> " + line + "\n> ```\n\n- ```\n    " + line + "\n  ```\n  after"
	want := "  Run:\n\n" + line + "\n\n  • \n  " + line + "\n    after"
	if got := ansi.Strip(strings.Join(Printable(source, 24, "  "), "\n")); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

// streamed returns all final rows of a document that arrives in pieces of this size.
func streamed(source string, size, width int) (rows []string, mostOpen int) {
	var s Stream
	for piece := range slices.Chunk([]byte(source), size) {
		s.Write(string(piece))
		final, open := s.Advance(width)
		rows, mostOpen = append(rows, final...), max(mostOpen, len(open))
	}
	return append(rows, s.Close(width)...), mostOpen
}

func TestAStreamEndsUpAsTheWholeDocument(t *testing.T) {
	sources := []string{"```go\n" + strings.Repeat("a()\n\n/* a\ncomment */\nb := `raw\ntext`\n", 30) + "```"}
	var all string
	for _, d := range documents {
		sources = append(sources, d.source)
		if d.name != "an open fence" {
			all += d.source + "\n\n"
		}
	}
	for _, source := range append(sources, all) {
		want := append(Render(source, 24), "")
		for _, size := range []int{1, 7, 100} {
			got, mostOpen := streamed(source, size, 24)
			if !slices.Equal(got, want) {
				t.Errorf("in pieces of %d: got\n%s\nwant\n%s", size, strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
			if mostOpen > openRows && !strings.Contains(source, "|") {
				t.Errorf("%d rows of %.20q were held back", mostOpen, source)
			}
		}
	}
}

func TestALongCodeBlockIsNotKept(t *testing.T) {
	var s Stream
	s.Write("Here:\n```go\n")
	for range 300 {
		s.Write("call()\n")
		s.Advance(40)
	}
	if lines := strings.Count(string(s.source), "\n"); lines > 3*keptLines {
		t.Errorf("%d lines are drawn for each piece", lines)
	}
}

func TestHighlight(t *testing.T) {
	for _, c := range []struct {
		language, code, piece string
		style                 text.Style
	}{
		{"go", "return f(1)", "return", text.Violet},
		{"go", "return f(1)", "f", text.Blue},
		{"Go", `a("// \" b")`, `"// \" b"`, text.Green},
		{"c", "a /* b\nc */ d", "/* b\nc */", text.Grey},
		{"sh", "echo $# # why", "# why", text.Grey},
		{"sql", "SELECT 1", "SELECT", text.Violet},
		{"diff", "-old\n+new\n", "+new\n", text.Green},
		{"unknown", "return 1", "return 1", text.Plain},
	} {
		if spans := colourCode(c.code, c.language); !slices.Contains(spans, text.Span{Text: c.piece, Style: c.style}) {
			t.Errorf("%s: %q is not %q in %q", c.language, c.piece, c.style, spans)
		}
	}
}

func FuzzStream(f *testing.F) {
	for _, d := range documents {
		f.Add(d.source[:min(len(d.source), 200)], uint8(3))
	}
	styles := regexp.MustCompile("\x1b\\[[0-9;]*m")
	f.Fuzz(func(t *testing.T, source string, size uint8) {
		rows, _ := streamed(source, int(size)+1, 20)
		for _, row := range rows {
			if strings.ContainsFunc(styles.ReplaceAllString(row, ""), unicode.IsControl) {
				t.Errorf("%q has a control character", row)
			}
		}
	})
}

// BenchmarkLongCodeBlock adds a line to a block that is already this long.
func BenchmarkLongCodeBlock(b *testing.B) {
	const line = "\tresult = append(result, compute(\"some text\", 42)) // and why\n"
	for _, lines := range []int{10, 2000} {
		b.Run(fmt.Sprint("lines=", lines), func(b *testing.B) {
			var long Stream
			long.Write("```go\n" + strings.Repeat(line, lines))
			long.Advance(100)
			for b.Loop() {
				s := long
				s.source = slices.Clone(long.source)
				s.Write(line)
				s.Advance(100)
			}
		})
	}
}
