//go:build unix

package tui

import "testing"

func TestADroppedPathIsReadAsTerminalsQuoteIt(t *testing.T) {
	for dropped, want := range map[string]string{
		`/a/image\ \(1\).png `:      "/a/image (1).png",
		`/a/Tom\'s\ Q\&A.pdf`:       "/a/Tom's Q&A.pdf",
		`'/a/Tom'\''s (1).png' `:    "/a/Tom's (1).png",
		`"/a/b c.png"`:              "/a/b c.png",
		`/a/Tom's b.png`:            "/a/Tom's b.png",
		`/a/b\c.png`:                `/a/b\c.png`,
		"file:///a/b%20%281%29.png": "/a/b (1).png",
	} {
		if got := unquote(dropped); got != want || !isDropped(dropped) {
			t.Errorf("%s is read as %s, want %s", dropped, got, want)
		}
	}
}
