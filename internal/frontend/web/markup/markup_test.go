package markup

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/protocol/httpapi"
)

// outline writes text in quotes, and any other node as tag:attribute(content).
func outline(nodes []node) string {
	var parts []string
	for _, n := range nodes {
		if n.Tag == textTag {
			parts = append(parts, "'"+n.Text+"'")
			continue
		}
		attribute := n.Href + n.Language + n.Align
		if n.Start != nil {
			attribute = fmt.Sprint(*n.Start)
		}
		if n.Checked != nil {
			attribute = fmt.Sprint(*n.Checked)
		}
		parts = append(parts, strings.TrimSuffix(n.Tag+":"+attribute, ":")+"("+n.Text+outline(n.Children)+")")
	}
	return strings.Join(parts, " ")
}

var cases = []struct{ text, want string }{
	{"", ""},
	{"## A &amp; \\*b\\* &#60;", "h2('A & *b* <')"},
	{"a\nb  \r\nc", "p('a' br() 'b' br() 'c')"},
	{"*a* **b** ~~c~~ `&lt;d`", "p(em('a') ' ' strong('b') ' ' del('c') ' ' code(&lt;d))"},
	{"> a\n\n---", "blockquote(p('a')) hr()"},
	{"0. a\n1. b\n   - c", "ol:0(li('a') li('b' ul(li('c'))))"},
	{"- a\n\n- b", "ul(li(p('a')) li(p('b')))"},
	{"- [x] a\n- [ ] b", "ul(li:true('a') li:false('b'))"},
	{"a|b\n-|-:\n1|2\n3", "table(thead(tr(th('a') th:right('b'))) tbody(tr(td('1') td:right('2')) tr(td('3') td:right())))"},
	{"|a|\n|-|\n| 1 | 2 |", "table(thead(tr(th('a'))) tbody(tr(td('1 | 2'))))"},
	{"```go\nreturn f(1, \"<\") // c\n```", `pre:go(keyword(return) ' f(' number(1) ', ' string("<") ') ' comment(// c))`},
	{"```diff\n a\n-b\n+c", "pre:diff(' a\n' removed(-b\n) added(+c))"},
	{"    a &amp;", "pre('a &amp;')"},

	{"<script>\nalert(1)\n</script>", "p('<script>' br() 'alert(1)' br() '</script>')"},
	{"<!-- a\nb -->", "p('<!-- a' br() 'b -->')"},
	{"a <img src=x onerror=b> c", "p('a <img src=x onerror=b> c')"},

	{"[a](https://example.com/?a&amp;b)", "p(a:https://example.com/?a&b('a'))"},
	{"see www.example.com.", "p('see ' a:http://www.example.com('www.example.com') '.')"},
	{"<a@example.com>", "p(a:mailto:a@example.com('a@example.com'))"},
	{"[](http://example.com)", "p(a:http://example.com('http://example.com'))"},
	{"[a][1]\n\n[1]: http://example.com", "p(a:http://example.com('a')) p('[1]: ' a:http://example.com('http://example.com'))"},
	{"[*a*](javascript:alert(1))", "p(em('a') ' (javascript:alert(1))')"},
	{"[a](java&#9;script:b) <data:text/html,a>", "p('a (java\tscript:b) data:text/html,a')"},
	{"[a](/v1/sessions) [b](//example.com) [c](http:d) [e.go](e.go)", "p('a (/v1/sessions) b (//example.com) c (http:d) e.go')"},
	{"![a](https://example.com/a.png)", "p(a:https://example.com/a.png('Image: a'))"},
	{"![](a.png)", "p('Image (a.png)')"},
	{"[![a](http://example.com/a)](http://example.com/b)", "p(a:http://example.com/b('Image: a (http://example.com/a)'))"},
}

func TestATextBecomesATree(t *testing.T) {
	for _, c := range cases {
		if got := outline(documents([]string{c.text})[0]); got != c.want {
			t.Errorf("%q:\n got %s\nwant %s", c.text, got, c.want)
		}
	}
}

func isAsWritten(nodes []node, text string) bool { return outline(nodes) == "pre('"+text+"')" }

func TestATextPastABoundComesBackAsWritten(t *testing.T) {
	for name, text := range map[string]string{
		"long":          strings.Repeat("a", longestText+1),
		"deep quotes":   strings.Repeat(">", longestText),
		"deep lists":    strings.Repeat("- ", longestText/2-1) + "a",
		"deep emphasis": strings.Repeat("*", 10000) + "a" + strings.Repeat("*", 10000),
		"short rows":    strings.Repeat("|a", 30000) + "\n" + strings.Repeat("|-", 30000) + "\n" + strings.Repeat("a\n", 30000),
		"one long link": "[a]: http://example.com/" + strings.Repeat("a", 100000) + "\n\n" + strings.Repeat("[a] ", 30000),
	} {
		if got := documents([]string{text, "*a*"}); !isAsWritten(got[0], text) || outline(got[1]) != "p(em('a'))" {
			t.Errorf("%s: got %.80s, and then %s", name, outline(got[0]), outline(got[1]))
		}
	}
}

func TestARequestIsParsedOnlySoFar(t *testing.T) {
	texts := make([]string, longestRequest/longestText+1)
	for i := range texts {
		texts[i] = strings.Repeat("a", longestText)
	}
	for i, nodes := range documents(texts) {
		if isAsWritten(nodes, texts[i]) != (i == len(texts)-1) {
			t.Errorf("text %d is a %s", i, nodes[0].Tag)
		}
	}
}

func TestTheRouteAnswersOrSaysWhyNot(t *testing.T) {
	for body, want := range map[string]string{
		`{"texts":["a",""]}`: `200 {"documents":[[{"tag":"p","children":[{"tag":"text","text":"a"}]}],[]]}`,
		`{"texts":[]}`:       `200 {"documents":[]}`,
		`{}`:                 `needs \"texts\"`,
		`{"text":"a"}`:       `use texts`,
		`{"texts":[` + strings.Repeat(`"",`, mostTexts) + `""]}`: `at most 1000`,
	} {
		w := httptest.NewRecorder()
		httpapi.Handler([]httpapi.Route{Route()}).ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/v1/markdown", strings.NewReader(body)))
		if got := fmt.Sprint(w.Code, " ", w.Body); !strings.Contains(got, want) {
			t.Errorf("%.40s: got %s, want %s", body, got, want)
		}
	}
}

func FuzzATreeHasOnlyKnownTagsAndSafeLinks(f *testing.F) {
	for _, c := range cases {
		f.Add(c.text)
	}
	tag := regexp.MustCompile(`^(text|p|h[1-6]|blockquote|ul|ol|li|pre|keyword|string|comment|number|added|removed|code|em|strong|del|a|br|hr|table|thead|tbody|tr|th|td)$`)
	href := regexp.MustCompile(`^(?i:https?://[^/\\]|mailto:)`)
	f.Fuzz(func(t *testing.T, text string) {
		var check func(nodes []node, depth int, inLink bool)
		check = func(nodes []node, depth int, inLink bool) {
			for _, n := range nodes {
				isLink := n.Tag == "a"
				if !tag.MatchString(n.Tag) || isLink != href.MatchString(n.Href) || isLink && inLink || depth > deepest+2 {
					t.Fatalf("at depth %d: %s", depth, outline([]node{n}))
				}
				check(n.Children, depth+1, inLink || isLink)
			}
		}
		check(documents([]string{text})[0], 1, false)
	})
}
