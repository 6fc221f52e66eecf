package tools

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// Version is what a file held at one time. The zero value is that there was no such file.
type Version struct {
	Text   string
	Exists bool
}

// ReadVersion returns what the file at a real path holds now, as edit and write see it.
func ReadVersion(path string) (Version, error) {
	switch info, err := os.Lstat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return Version{}, nil
	case err != nil:
		return Version{}, err
	case !info.Mode().IsRegular():
		return Version{}, errors.New("not a regular file")
	case info.Size() > maxEditSize:
		return Version{}, errors.New("too large to compare")
	}
	file, err := readTextFile(path)
	return Version{file.text, true}, err
}

// VersionOf is [ReadVersion] for a file with these bytes.
func VersionOf(content string) Version {
	text, _ := decodeText(content)
	return Version{text, true}
}

func (v Version) hash() string {
	if !v.Exists {
		return ""
	}
	return hashOf(v.Text)
}

// Before returns what the file held before changes, given oldest first. Unless the first made the file, or
// it is as it was, they alone must lead from there to v.
func (v Version) Before(changes []Revision) (Version, error) {
	switch {
	case len(changes) == 0:
		return v, nil
	case changes[0].After == "":
		return v, errNoWayBack
	case changes[0].Before == "":
		return Version{}, nil
	case changes[0].Before == v.hash():
		return v, nil
	}
	return v.takeBack(changes)
}

// takeBack returns the version from which these changes, and no other, lead to v.
func (v Version) takeBack(changes []Revision) (Version, error) {
	for _, c := range slices.Backward(changes) {
		var err error
		if v, err = c.takeBack(v); err != nil {
			return v, err
		}
	}
	return v, nil
}

// takeBack returns the version that c made into after.
func (c Revision) takeBack(after Version) (Version, error) {
	switch {
	case c.After == "":
		return after, errNoWayBack
	case c.After != after.hash():
		return after, errChangedOtherwise
	case c.Before == "":
		return Version{}, nil
	}
	edits := make([]udiff.Edit, len(c.Back))
	for i, p := range c.Back {
		edits[i] = udiff.Edit{Start: p.Start, End: p.End, New: string(p.Old)}
	}
	text, err := udiff.Apply(after.Text, edits)
	if err != nil || c.Before != hashOf(text) {
		return after, errNoWayBack
	}
	return Version{text, true}, nil
}

// FileOf returns the real path of the file that a revision is of.
func (w Place) FileOf(c Revision) string { return c.file(w.Dir) }

// Diff compares two versions as the result of an edit does. It is empty if they have the same lines.
func (w Place) Diff(before, after Version) (string, error) {
	if strings.Contains(before.Text, "\x00") || strings.Contains(after.Text, "\x00") {
		return "", errBinary
	}
	details, err := w.compare("", before.Text, after.Text)
	return details.Diff, err
}
