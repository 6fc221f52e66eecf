package tools

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/base/secret"
)

// edits returns the arguments that replace pairs of old and new text in the file f.
func edits(pairs ...string) string {
	args := editArgs{Path: "f"}
	for i := 0; i < len(pairs); i += 2 {
		args.Edits = append(args.Edits, replacement{pairs[i], pairs[i+1]})
	}
	data, _ := jsonx.Marshal(args)
	return string(data)
}

func TestEditKeepsEveryOtherByte(t *testing.T) {
	for name, c := range map[string]struct{ before, arguments, after string }{
		"all against the original":  {"a b c", edits("c", "a", "a", "c", " b", ""), "c a"},
		"CRLF":                      {"a\r\nb\r\nc\r\n", edits("a\nb", "x\ny\nz"), "x\r\ny\r\nz\r\nc\r\n"},
		"CRLF in the arguments":     {"a\nb\n", edits("a\r\nb", "x\r\ny"), "x\ny\n"},
		"a match from a line end":   {"a\r\nb\r\nc", edits("\nb\n", " "), "a c"},
		"the last line":             {"a\r\nb", edits("b", "b\nc"), "a\r\nb\r\nc"},
		"mixed line ends":           {"a\r\nb\nc\r\r\nd\r", edits("a", "1\n2", "b", "3\n4"), "1\r\n2\r\n3\n4\nc\r\r\nd\r"},
		"lone CRs":                  {"a\rb\rc\r", edits("a\rb", "x\ry"), "x\ry\rc\r"},
		"BOM":                       {"\uFEFFa\n", edits("a", "b"), "\uFEFFb\n"},
		"BOM in the arguments":      {"\uFEFFa\n", edits("\uFEFFa", "\uFEFFb"), "\uFEFFb\n"},
		"GBK":                       {"// \xd6\xd0\xce\xc4\r\nn = 1 \x81\x40\r\n", edits("n = 1", "n = 2"), "// \xd6\xd0\xce\xc4\r\nn = 2 \x81\x40\r\n"},
		"UTF-16LE":                  {"\xff\xfea\x00\r\x00\n\x00", edits("a", "中\n"), "\xff\xfe\x2d\x4e\r\x00\n\x00\r\x00\n\x00"},
		"UTF-16BE":                  {"\xfe\xff\x00a\x00b", edits("a", "c"), "\xfe\xff\x00c\x00b"},
		"quotes and dashes":         {"It’s “1–2”.\n", edits(`It's "1-2".`, "new"), "new\n"},
		"typography in oldText":     {"a 'b' c...", edits("‘b’ c…", "d"), "a d"},
		"wide forms and spaces":     {"你好，世界\u00a0x", edits("好,世界 ", "-"), "你-x"},
		"an accent apart":           {"cafe\u0301 1", edits("café", "tea"), "tea 1"},
		"trailing blanks":           {"a = 1  \r\nb = 2\t\r\n", edits("= 1\nb = 2 ", "3"), "a 3\t\r\n"},
		"lines left alone":          {"“a”  \nb\r\nc\n", edits("\"a\"\nb\nc", "\"a\"\nx\nb\nd"), "“a”  \nx\nb\r\nd\n"},
		"the exact match wins":      {"it’s it's it’s", edits("it's", "x"), "it’s x it’s"},
		"a new line among lone CRs": {"a\rb\r", edits("a", "x\ny"), "x\ry\rb\r"},
		"a change beside the list":  {"a b", `{"path": "f", "edits": [{"oldText": "a", "newText": "1"}], "old_string": "b", "new_string": "2"}`, "1 2"},
		"no list":                   {"a", `{"path": "f", "oldText": "a", "newText": ""}`, ""},
		"an object for the list":    {"a", `{"path": "f", "edits": {"oldText": "a", "newText": "b"}}`, "b"},
		"a string for the list":     {"a", `{"path": "f", "edits": "[{\"oldText\": \"a\", \"newText\": \"b\"}]"}`, "b"},
	} {
		p := newProject(t, map[string]string{"f": c.before})
		p.text("edit", c.arguments)
		if got := p.content("f"); got != c.after {
			t.Errorf("%s: got %q, want %q", name, got, c.after)
		}
	}
}

func TestRefusedEditChangesNothing(t *testing.T) {
	const content = "one\n\ttwo\none\naaa \xe9\n"
	p := newProject(t, map[string]string{"f": content, "odd": "\xff\xfea\x00b"})
	for arguments, cause := range map[string]string{
		edits("two", "2", "three", "3"):                   "edits[1].oldText is not in the file",
		edits("one", "1"):                                 "at line 1 and again at line 3",
		edits("aa", "b"):                                  "more than once",
		edits("    two", "2"):                             "spaces, tabs or line breaks differ",
		edits("a \uFFFD", "b"):                            "not UTF-8",
		edits("two\no", "", "\tt", ""):                    "overlap",
		edits("", "x"):                                    "is empty",
		edits("two", "twö"):                               "not UTF-8",
		edits("aaa é", "b"):                               "not UTF-8",
		edits("two", "two"):                               "the same",
		edits():                                           "edits is empty",
		`{"path": "f", "edits": [{"oldText": "two"}]}`:    "newText",
		`{"path": "f", "edits": "two"}`:                   "wrong arguments",
		`{"path": "odd", "oldText": "a", "newText": "c"}`: "damaged UTF-16",
	} {
		p.wantError("edit", arguments, cause)
	}
	if got := p.content("f"); got != content {
		t.Errorf("the file became %q", got)
	}
}

func TestALooseMatchMustBeUniqueAndWhole(t *testing.T) {
	p := newProject(t, map[string]string{"f": "it’s\nit‘s\n“so…\n“café\n“ab\n", "bare": "a\x00b\x00"})
	p.wantError("edit", edits("it's", "x"), "typography or trailing blanks, at line 1 and again at line 2")
	for _, old := range []string{`"so.`, `"cafe`, `"a `, " "} {
		p.wantError("edit", edits(old, "x"), "is not in the file")
	}
	p.wantError("edit", `{"path": "bare", "oldText": "a", "newText": "cd"}`, "NUL bytes")
}

func FuzzLooseEdit(f *testing.F) {
	f.Add("“a” \r\nb\xe9…\n", "\"a\"\nb", "b\n\"a\"")
	f.Fuzz(func(t *testing.T, before, old, with string) {
		after, _, err := applyEdits(before, []replacement{{old, with}}, nil)
		if err == nil && utf8.ValidString(before) && utf8.ValidString(old) && utf8.ValidString(with) && !utf8.ValidString(after) {
			t.Errorf("a character was split: %q", after)
		}
	})
}

func TestEditDetails(t *testing.T) {
	p := newProject(t, map[string]string{"f": strings.Join(strings.Split("abcdefghijklmnopqrstuvwxyz", ""), "\r\n") + "\r\n"})
	result, err := p.run("edit", edits("f", "F\nG", "r\n", ""))
	must(t, err)
	var got editDetails
	must(t, jsonx.Unmarshal(result.Details, &got))
	want := editDetails{
		FirstChangedLine: 6,
		Diff: "    ...\n  2 b\n  3 c\n  4 d\n  5 e\n- 6 f\n+ 6 F\n+ 7 G\n  7 g\n  8 h\n  9 i\n 10 j\n" +
			"    ...\n 14 n\n 15 o\n 16 p\n 17 q\n-18 r\n 19 s\n 20 t\n 21 u\n 22 v\n    ...",
		Patch: "--- f\n+++ f\n@@ -2,9 +2,10 @@\n b\n c\n d\n e\n-f\n+F\n+G\n g\n h\n i\n j\n" +
			"@@ -14,9 +15,8 @@\n n\n o\n p\n q\n-r\n s\n t\n u\n v\n",
	}
	got.Undo, got.Seen = nil, nil // which has tests of its own
	if got != want {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func FuzzEdit(f *testing.F) {
	f.Add("\uFEFFa\r\n\xd6\xd0", "b\r\nc", "\r\nd\n", "x\ny")
	f.Fuzz(func(t *testing.T, head, old, tail, with string) {
		before := head + "<" + old + ">" + tail
		after, _, err := applyEdits(before, []replacement{{"<" + old + ">", "<" + with + ">"}}, nil)
		if err != nil {
			if strings.Contains(err.Error(), "not in the file") {
				t.Fatal(err)
			}
			return
		}
		if !strings.HasPrefix(after, head+"<") || !strings.HasSuffix(after, ">"+tail) {
			t.Errorf("bytes outside the match changed: %q", after)
		}
		if patched, err := udiff.Apply(before, udiff.Lines(before, after)); err != nil || patched != after {
			t.Errorf("the diff gives %q, %v", patched, err)
		}
		if _, err := (Place{}).describeEdit("f", textFile{text: before}, after, nil); err != nil {
			t.Error(err)
		}
	})
}

func TestAFailedEditNamesEveryFaultWithTheNearestText(t *testing.T) {
	p := newProject(t, map[string]string{"f": "func a() {\n\tone()\n\tsame()\n\tsame()\n\tif count == 0 {\n\t\treturn errEmpty\n\t}\n}\n"})
	_, err := p.run("edit", edits(
		"    one()", "x", "same()", "x", "\tif count == 0 {\n\t\treturn errNone\n", "x", "nothing like it", "x", "func a", "x", "a() {", "x"))
	for _, want := range []string{
		"edits[0].oldText is not in the file: its spaces", "at line 2:\n\tone()\n",
		"edits[1].oldText is in the file more than once, at line 3 and again at line 4",
		"at line 6:\n\t\treturn errEmpty\n",
		"edits[3].oldText is not in the file: read the file again, and copy the text exactly\n",
		"edits[4] and edits[5] overlap at line 1",
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("no %q in %v", want, err)
		}
	}
}

func TestTheNearestTextHasNoPartOfASecret(t *testing.T) {
	const key = "sk-0123456789abcdefghijklmn"
	secrets := new(secret.Set)
	secrets.Add(key)
	_, _, err := applyEdits("the setting "+strings.Repeat("x", 580)+key, []replacement{{"the settings", ""}}, secrets)
	if err == nil || !strings.Contains(err.Error(), "nearest") || strings.Contains(err.Error(), "sk-0") {
		t.Errorf("got %v", err)
	}
}
