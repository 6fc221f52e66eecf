package changes

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/midturn/midturn/internal/workspace/tools"
	"github.com/midturn/midturn/internal/workspace/worktree"
)

const (
	// maxUncommitted bounds the files that a baseline names, and maxKept the text that it holds of them.
	maxUncommitted = 2000
	maxKept        = 1 << 20
	// maxBlob bounds a committed file that is compared.
	maxBlob = 16 << 20
	// baselineTimeout bounds how long a session's first command waits.
	baselineTimeout = 5 * time.Second
)

// Baseline is the state of a checkout before a session's first command: a commit, and how the files differed from it.
type Baseline struct {
	Time time.Time `json:"time"`
	Root string    `json:"root"`
	// Problem, if not empty, is why there is nothing more.
	Problem string `json:"problem,omitzero"`
	Commit  string `json:"commit,omitzero"`
	// Uncommitted has the paths of [worktree.Checkout].
	Uncommitted map[string]uncommitted `json:"uncommitted,omitempty"`
}

type uncommitted struct {
	// Stamp changes with the file. It is empty if there was none.
	Stamp string `json:"stamp,omitzero"`
	// Edits lead from the commit's text to the file's, if they were Kept.
	Kept  bool         `json:"kept,omitzero"`
	Edits []udiff.Edit `json:"edits,omitempty"`
}

// Baseline returns the checkout's state now. It is stored with the session, so it has no text of
// an untracked file, of one with a secret, or of one that a rule keeps from the model.
func (f Finder) Baseline(ctx context.Context) Baseline {
	ctx, cancel := context.WithTimeout(ctx, baselineTimeout)
	defer cancel()
	b := Baseline{Time: time.Now(), Root: f.Checkout.Root}
	if err := f.fill(ctx, &b); err != nil {
		if ctx.Err() != nil {
			err = fmt.Errorf("listing the uncommitted files took more than %v", baselineTimeout)
		}
		return Baseline{Time: b.Time, Root: b.Root, Problem: err.Error()}
	}
	return b
}

func (f Finder) fill(ctx context.Context, b *Baseline) (err error) {
	if b.Commit, err = f.Checkout.Head(ctx); err != nil {
		return err
	}
	paths, err := f.Checkout.Uncommitted(ctx)
	if err != nil || len(paths) == 0 {
		return err
	}
	if len(paths) > maxUncommitted {
		return fmt.Errorf("more than %d files were neither committed nor ignored", maxUncommitted)
	}
	blobs, err := f.Checkout.Blobs(ctx, b.Commit)
	if err != nil {
		return err
	}
	hides, err := f.Files.Screen(tools.Search{Tool: "grep", Root: b.Root})
	if err != nil {
		return err
	}
	b.Uncommitted = map[string]uncommitted{}
	room := maxKept
	for _, path := range paths {
		u := uncommitted{Stamp: stampOf(f.real(path))}
		if blob, tracked := blobs[path]; tracked && u.Stamp != "" && (hides == nil || !hides(path)) {
			if edits, size, ok := f.editsSince(ctx, blob, f.real(path)); ok && size <= room {
				u.Kept = true
				u.Edits = edits
				room -= size
			}
		}
		b.Uncommitted[path] = u
	}
	return nil
}

// editsSince returns what leads from a blob to a file, and about how large that is when stored, if it may be.
func (f Finder) editsSince(ctx context.Context, blob worktree.Blob, path string) (edits []udiff.Edit, size int, ok bool) {
	const frame = len(`{"Start":1000,"End":1000,"New":""},`)
	now, err := tools.ReadVersion(path)
	if err != nil || !utf8.ValidString(now.Text) || f.Files.Secrets.In(now.Text) {
		return nil, 0, false
	}
	committed, err := f.committed(ctx, blob)
	if err != nil {
		return nil, 0, false
	}
	edits = udiff.Lines(committed.Text, now.Text)
	for _, e := range edits {
		size += frame + len(e.New)
	}
	return edits, size, true
}

func (f Finder) committed(ctx context.Context, blob worktree.Blob) (tools.Version, error) {
	if blob.Size > maxBlob {
		return tools.Version{}, errors.New("too large to compare")
	}
	content, err := f.Checkout.Content(ctx, blob)
	return tools.VersionOf(content), err
}

func (f Finder) real(path string) string {
	return filepath.Join(f.Checkout.Root, filepath.FromSlash(path))
}

func stampOf(path string) string {
	switch info, err := os.Lstat(path); {
	case err != nil:
		return ""
	case info.IsDir(): // another repository
		return "folder"
	default:
		return fmt.Sprintf("%d-%d", info.Size(), info.ModTime().UnixNano())
	}
}
