// Package changes finds a session's net change to each file. What edit and write did is in their results.
// What commands did shows only in a Git checkout, against a [Baseline] from before the first of them.
package changes

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/midturn/midturn/internal/workspace/tools"
	"github.com/midturn/midturn/internal/workspace/userfiles"
	"github.com/midturn/midturn/internal/workspace/worktree"
)

// A report names at most maxFiles, and has diffs of about maxDiffs bytes in all.
const (
	maxFiles = 1000
	maxDiffs = 1 << 20
)

// Finder finds the changes in one working folder.
type Finder struct {
	Files    tools.Place
	Checkout worktree.Checkout
}

// InRepository reports whether there is a checkout to take a baseline of.
func (f Finder) InRepository() bool { return userfiles.InRepository(f.Checkout.Root) }

// Edit is what a call of edit or write did, and when it ended.
type Edit struct {
	tools.Revision
	Time time.Time
}

// Kind says what has become of a file.
type Kind string

// The kinds.
const (
	Added   Kind = "added"
	Changed Kind = "changed"
	Removed Kind = "removed"
)

// File is the net change to one file.
type File struct {
	// Path is absolute.
	Path string
	Kind Kind
	// Diff has a sign and a number before each line. If there is none, Why says why.
	Diff, Why string
}

// Report is a session's changes, in the order of their paths.
type Report struct {
	Files []File
	// More counts the files that may have changed too, and were not looked at.
	More int
	// Since is when the baseline was taken, if one counts. Otherwise Blind may say why the work of commands is missing.
	Since time.Time
	Blind string
}

// history is what is known of one file's past.
type history struct {
	edits []Edit
	// atBaseline is nil unless Git knows the file to have been, or to be, other than in the baseline's commit.
	atBaseline func() (tools.Version, error)
}

// Find compares the files with what they were before the edits, given oldest first, and before the baseline, which may be nil.
func (f Finder) Find(ctx context.Context, edits []Edit, b *Baseline) (r Report, _ error) {
	files, err := f.sinceBaseline(ctx, b)
	if err != nil {
		r.Blind = err.Error()
	} else if b != nil {
		r.Since = b.Time
	}
	for _, e := range edits {
		path := f.Files.FileOf(e.Revision)
		h := files[path]
		h.edits = append(h.edits, e)
		files[path] = h
	}
	paths := slices.Sorted(maps.Keys(files))
	room := maxDiffs
	for i, path := range paths {
		if len(r.Files) == maxFiles {
			r.More = len(paths) - i
			break
		}
		file, changed := f.compare(ctx, path, files[path], r.Since)
		if err := ctx.Err(); err != nil {
			return Report{}, err
		}
		if len(file.Diff) > room {
			file.Diff = ""
			file.Why = fmt.Sprintf("the diffs would be larger than %d MB", maxDiffs>>20)
		}
		if changed {
			room -= len(file.Diff)
			r.Files = append(r.Files, file)
		}
	}
	return r, nil
}

// sinceBaseline returns, by their real paths, the files that may have changed since. The map is never nil.
func (f Finder) sinceBaseline(ctx context.Context, b *Baseline) (map[string]history, error) {
	files := map[string]history{}
	switch {
	case !f.InRepository():
		return files, errors.New("this folder is in no Git repository")
	case b == nil:
		return files, nil
	case b.Root != f.Checkout.Root:
		return files, errors.New("the session began in " + b.Root)
	case b.Problem != "":
		return files, errors.New(b.Problem)
	}
	blobs, err := f.Checkout.Blobs(ctx, b.Commit)
	if err != nil {
		return files, err
	}
	committed, err := f.Checkout.CommittedSince(ctx, b.Commit)
	if err != nil {
		return files, err
	}
	uncommitted, err := f.Checkout.Uncommitted(ctx)
	if err != nil {
		return files, err
	}
	for _, path := range slices.Concat(committed, uncommitted, slices.Collect(maps.Keys(b.Uncommitted))) {
		if then, was := b.Uncommitted[path]; !was || then.Stamp != stampOf(f.real(path)) {
			files[f.real(path)] = history{atBaseline: func() (tools.Version, error) { return f.versionAt(ctx, b, blobs, path) }}
		}
	}
	return files, nil
}

var errNotKept = errors.New("it was not committed, and its old text was not kept")

func (f Finder) versionAt(ctx context.Context, b *Baseline, blobs map[string]worktree.Blob, path string) (tools.Version, error) {
	blob, tracked := blobs[path]
	then, differed := b.Uncommitted[path]
	switch {
	case differed && then.Stamp != "" && !then.Kept:
		return tools.Version{}, errNotKept
	case differed && then.Stamp == "", !tracked:
		return tools.Version{}, nil
	}
	v, err := f.committed(ctx, blob)
	if err == nil {
		v.Text, err = udiff.Apply(v.Text, then.Edits)
	}
	return v, err
}

// original returns the file as it was before the session changed it.
func (h history) original(now tools.Version, baseline time.Time) (tools.Version, error) {
	var all, early []tools.Revision
	for _, e := range h.edits {
		all = append(all, e.Revision)
		if !e.Time.After(baseline) {
			early = append(early, e.Revision)
		}
	}
	if h.atBaseline == nil {
		return now.Before(all)
	}
	then, err := h.atBaseline()
	switch {
	case err == nil:
		return then.Before(early)
	case len(all) > 0:
		return now.Before(all)
	}
	return then, err
}

// wasMissing reports whether the baseline is known to have had no such file.
func (h history) wasMissing() bool {
	if h.atBaseline == nil {
		return false
	}
	then, err := h.atBaseline()
	return err == nil && !then.Exists
}

func (f Finder) compare(ctx context.Context, path string, h history, baseline time.Time) (_ File, changed bool) {
	file := File{Path: path, Kind: Changed}
	now, err := tools.ReadVersion(path)
	if err != nil {
		if h.wasMissing() {
			file.Kind = Added
		}
		file.Why = err.Error()
		return file, true
	}
	if !now.Exists {
		file.Kind = Removed
	}
	before, err := h.original(now, baseline)
	if err != nil && h.atBaseline == nil && !baseline.IsZero() && f.Checkout.Sees(ctx, path) {
		// The edits do not add up, since commands have worked on it too. But it has ended as it was at the baseline.
		h.atBaseline = func() (tools.Version, error) { return now, nil }
		before, err = h.original(now, baseline)
	}
	if err != nil {
		file.Why = err.Error()
		return file, true
	}
	if before == now {
		return file, false
	}
	if !before.Exists {
		file.Kind = Added
	}
	switch file.Diff, err = f.Files.Diff(before, now); {
	case err != nil:
		file.Why = err.Error()
	case file.Diff != "":
	case file.Kind == Changed:
		file.Why = "only its line ends, its byte order mark or a secret differ"
	default:
		file.Why = "empty"
	}
	return file, true
}
