package tools

import "fmt"

// Search is a call of grep, find or ls.
type Search struct {
	// Root is absolute. Glob says which files below it are sought, as the call does, and may be empty.
	Tool, Root, Glob string
}

// Screen returns a test for what a search must leave out, or nil if it may show everything. The
// test is given a path from the root, with forward slashes, and with no link in its folders.
type Screen func(Search) (hides func(name string) bool, _ error)

// searcher is what the tools that search share.
type searcher struct {
	workspace
	screen Screen
}

func (s searcher) sieveFor(search Search) (_ *sieve, err error) {
	var v sieve
	if s.screen != nil {
		v.hides, err = s.screen(search)
	}
	return &v, err
}

// sieve applies a [Screen] to one search.
type sieve struct {
	hides  func(name string) bool
	hidden int
}

func (v *sieve) passes(name string) bool {
	if v.hides != nil && v.hides(name) {
		v.hidden++
		return false
	}
	return true
}

// note keeps the model from taking what it was shown for all that there is.
func (v *sieve) note() string {
	if v.hidden == 0 {
		return ""
	}
	return fmt.Sprintf("[The user's permission rules left out %d file(s) or directories.]", v.hidden)
}
