package secret

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/transform"
	"pgregory.net/rapid"
)

const key = "sk-0123456789/abcdefs"

func setOf(values ...string) *Set {
	s := new(Set)
	s.Add(values...)
	return s
}

func TestOnlyLongValuesAreHidden(t *testing.T) {
	s := setOf("ollama", "fifteen-letters", "sixteen--letters", "Bearer "+key, "not needed for a local server")
	got := s.Hide("ollama fifteen-letters sixteen--letters server " + key + ` sk-0123456789\/abcdefs sk-0123456789%2Fabcdefs sk-01`)
	if want := "ollama fifteen-letters # server # # # sk-01"; got != strings.ReplaceAll(want, "#", Marker) {
		t.Errorf("got %q", got)
	}
	if got := s.HideSoFar(key + " sk-01"); got != Marker+" " {
		t.Errorf("so far: %q", got)
	}
	if got := (*Set)(nil).Hide(key); got != key {
		t.Errorf("nil: %q", got)
	}
}

func TestAStreamIsHiddenHoweverItIsSplit(t *testing.T) {
	long := strings.Repeat("eyJ", 2000)
	s := setOf(key, key+"-longer", long)
	rapid.Check(t, func(t *rapid.T) {
		words := []string{key, key + "-longer", long, key[:10], "s", " ", strings.Repeat("x", 4090)}
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(words)).Draw(t, "words"), "")
		var out strings.Builder
		w := transform.NewWriter(&out, transform.Chain(s.Stream(), transform.Nop))
		for rest := text; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "size")
			if _, err := w.Write([]byte(rest[:n])); err != nil {
				t.Fatal(err)
			}
			rest = rest[n:]
		}
		if err := w.Close(); err != nil || out.String() != s.Hide(text) || strings.Contains(out.String(), key) || strings.Contains(out.String(), long) {
			t.Fatalf("got %q, %v", out.String(), err)
		}
	})
}

func TestJSONStaysValid(t *testing.T) {
	s := setOf(key, "12345678901234567890")
	for value, want := range map[string]string{
		`{"a": "\u0073k-0123456789/abcdefs!", "` + key + `": [12345678901234567890, 1.10]}`: `{"a":"#!","#":["#",1.10]}`,
		`{"as": "written"}`: `{"as": "written"}`,
		`{"` + key:          "",
	} {
		if got := string(HideJSON([]byte(value), s.Hide)); got != strings.ReplaceAll(want, "#", Marker) {
			t.Errorf("%s: got %s", value, got)
		}
	}
}

func TestOnlyTheLatestFetchedValuesAreKept(t *testing.T) {
	s := setOf(key)
	token := func(n int) string { return fmt.Sprintf("token-%020d", n) }
	for n := range maxFetched + 1 {
		s.AddFetched(token(n))
	}
	if s.In(token(0)) || !s.In(token(1)) || !s.In(token(maxFetched)) || !s.In(key) {
		t.Errorf("it holds %q", s.fetched)
	}
}
