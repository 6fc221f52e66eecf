package userfiles

import (
	"os"
	"time"
)

// clockStep is how long after one change of a file another may still get the same time.
const clockStep = 50 * time.Millisecond

// Watched is a file that is read again when it changes. It is not safe for concurrent use.
type Watched struct {
	Path string
	// seen is nil if the next look cannot rely on the last.
	seen os.FileInfo
}

// Changed reports whether the file is there, and may differ from what it was at the last call.
func (w *Watched) Changed() bool {
	now, err := os.Stat(w.Path)
	if err != nil || !now.Mode().IsRegular() {
		return false
	}
	if w.seen != nil && os.SameFile(w.seen, now) && w.seen.Size() == now.Size() && w.seen.ModTime().Equal(now.ModTime()) {
		return false
	}
	w.seen = now
	if time.Since(now.ModTime()).Abs() < clockStep {
		w.seen = nil
	}
	return true
}
