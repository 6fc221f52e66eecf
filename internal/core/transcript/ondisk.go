package transcript

import "github.com/midturn/midturn/journal"

// Wrapper is a journal that adds something to a file.
type Wrapper interface{ OnDisk() *journal.File }

// FileOf returns a journal's file, or nil.
func FileOf(j journal.Journal) *journal.File {
	switch j := j.(type) {
	case *journal.File:
		return j
	case Wrapper:
		return j.OnDisk()
	}
	return nil
}

// PathOf returns the path of a journal's file, or "".
func PathOf(j journal.Journal) string {
	if file := FileOf(j); file != nil {
		return file.Path()
	}
	return ""
}
