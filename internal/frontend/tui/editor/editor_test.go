package editor

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/midturn/midturn/llm"
)

func holding(text string) *Editor {
	e := new(Editor)
	e.SetWidth(40)
	for _, r := range text {
		e.Type(string(r))
	}
	return e
}

// marked returns the text with a bar at the caret.
func marked(e *Editor) string { return textOf(e.units[:e.caret]) + "|" + textOf(e.units[e.caret:]) }

func shown(e *Editor) string { return ansi.Strip(strings.Join(e.View(100).Rows, "\n")) }

func TestKeys(t *testing.T) {
	for _, c := range []struct{ typed, keys, want string }{
		{"", "left right backspace delete ctrl+w ctrl+u ctrl+k ctrl+y ctrl+_", "|"},
		{"a👩‍👩‍👧e\u0301", "left backspace", "a|e\u0301"},
		{"one two.go", "alt+b", "one two.|go"},
		{"one two", "home alt+f", "one| two"},
		{"one two ", "ctrl+w", "one |"},
		{"one two", "ctrl+w home ctrl+y", "two|one "},
		{"one\ntwo", "ctrl+u", "one\n|"},
		{"one\ntwo", "ctrl+u ctrl+u", "one|"},
		{"one\ntwo", "home left ctrl+k", "one|two"},
		{"one two", "home alt+d", "| two"},
		{"ab", "left ctrl+j end", "a\nb|"},
		{"one two", "ctrl+u ctrl+_", "one two|"},
		{"one two", "ctrl+_", "one |"},
	} {
		e := holding(c.typed)
		for key := range strings.FieldsSeq(c.keys) {
			e.Press(key)
		}
		if got := marked(e); got != c.want {
			t.Errorf("%q after %s: got %q, want %q", c.typed, c.keys, got, c.want)
		}
	}
}

func TestALargePasteIsOneCharacterAlsoWhenItComesBack(t *testing.T) {
	e, paste := holding("see "), strings.Repeat("line\r\n", 20)
	e.Paste(paste)
	e.Attach(llm.Image{MIMEType: "image/png", Data: []byte("png")})
	const want = "see [20 lines, 120 B][image/png, 3 B]"
	draft := e.Draft()
	if shown(e) != want || draft.Text != "see "+paste || len(draft.Images) != 1 || e.Opening() != "see " {
		t.Fatalf("%q shows as %q", draft.Text, shown(e))
	}
	e.Set(Draft{})
	if !e.Empty() {
		t.Fatal("it is not empty")
	}
	e.Prepend(draft)
	if shown(e) != want || !reflect.DeepEqual(e.Draft(), draft) {
		t.Errorf("it came back as %q", shown(e))
	}
	e.Press("backspace")
	e.Press("backspace")
	if !reflect.DeepEqual(e.Draft(), Draft{Text: "see "}) {
		t.Errorf("two backspaces left %q", shown(e))
	}
}

func TestPrependKeepsTheCaretInTheDraft(t *testing.T) {
	e := holding("draft")
	e.Press("left")
	e.Prepend(Draft{Text: "one"}, Draft{Text: "two"})
	if marked(e) != "one\n\ntwo\n\ndraf|t" {
		t.Errorf("got %q", marked(e))
	}
}

func TestMoveKeepsTheColumnAcrossWideCharacters(t *testing.T) {
	e := holding("日本語\n\nabcd")
	var got []string
	for e.Move(-1) {
		got = append(got, marked(e))
	}
	if want := []string{"日本語\n|\nabcd", "|日本語\n\nabcd"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	e = holding("日本語\nabcd")
	e.Move(-1)
	if marked(e) != "日本|語\nabcd" {
		t.Errorf("got %q", marked(e))
	}
}

func TestTheViewFollowsTheCaret(t *testing.T) {
	got := holding("1\n2\n3\n4\n五x").View(2)
	if want := (View{Rows: []string{"4", "五x"}, Row: 1, Before: "五x", Above: 3}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestHistoryKeepsTheDraftThatWasLeft(t *testing.T) {
	var h History
	for _, text := range []string{"one", "two", "two", " "} {
		h.Add(Draft{Text: text})
	}
	e := holding("draft")
	var got []string
	for _, direction := range []int{1, -1, -1, -1, 1, 1, -1} {
		h.Step(e, direction)
		got = append(got, e.Draft().Text)
	}
	if want := []string{"draft", "two", "one", "one", "two", "draft", "two"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	h.Take(e)
	if e.Draft().Text != "draft" || h.Browsing() {
		t.Errorf("after sending an old one, the editor has %q", e.Draft().Text)
	}
}

func FuzzEveryByteComesBack(f *testing.F) {
	f.Add("typed e", "\u0301\r\n\t\x1b[0m\xff 日本語 👩‍👩‍👧")
	f.Add("\r", strings.Repeat("\n", 200))
	f.Fuzz(func(t *testing.T, typed, pasted string) {
		e := holding("")
		e.Type(typed)
		e.Paste(pasted)
		e = e.Fork(e.Draft())
		if got := e.Draft().Text; got != typed+pasted {
			t.Errorf("got %q, want %q", got, typed+pasted)
		}
		if v := e.View(3); v.Row >= len(v.Rows) || !strings.HasPrefix(ansi.Strip(v.Rows[v.Row]), ansi.Strip(v.Before)) {
			t.Errorf("the caret is astray in %+v", v)
		}
	})
}
