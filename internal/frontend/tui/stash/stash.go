// Package stash keeps what a user typed in one project: the history, and the draft of each UI.
//
// The history is one file that all share under a lock. Each draft has a file of its
// own, and a lock that dies with its process, which is how another finds it abandoned.
package stash

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/frontend/tui/editor"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

const (
	historyName = "history"
	// Past maxHistory bytes the file loses its older half. A text of more than maxEntry is not kept.
	maxHistory = 4 << 20
	maxEntry   = 1 << 20

	draftSuffix = ".draft"
	maxDraft    = 64 << 20
)

// Stash is one UI's hold on a project's files. It is not safe for concurrent use.
type Stash struct {
	dir string
	// readFrom ends with dir. If the project was reached through a link, what is stored under that name comes first.
	readFrom []string
	draft    string
	lock     *flock.Flock // nil until there has been a draft
}

// New touches no file.
func New(agentDir, project string) *Stash {
	dir := folderOf(agentDir, userfiles.RealPath(project))
	return &Stash{dir: dir, readFrom: slices.Compact([]string{folderOf(agentDir, project), dir}), draft: filepath.Join(dir, rand.Text()+draftSuffix)}
}

func folderOf(agentDir, project string) string {
	sum := sha256.Sum256([]byte(project))
	return filepath.Join(agentDir, "typed", fmt.Sprintf("%x", sum[:8]))
}

// History returns at most the last count texts, oldest first. It passes over a damaged line.
func (s *Stash) History(count int) (texts []string, err error) {
	for _, dir := range s.readFrom {
		more, failure := historyIn(dir, count)
		texts = append(texts, more...)
		err = errors.Join(err, failure)
	}
	return texts[max(len(texts)-count, 0):], err
}

func historyIn(dir string, count int) (texts []string, _ error) {
	data, err := os.ReadFile(filepath.Join(dir, historyName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	lines := bytes.Split(data, []byte("\n"))
	for _, line := range lines[max(len(lines)-count, 0):] {
		var text string
		if jsonx.Unmarshal(line, &text) == nil {
			texts = append(texts, text)
		}
	}
	return texts, err
}

// Remember adds texts to the history.
func (s *Stash) Remember(texts []string) error {
	var lines []byte
	for _, text := range texts {
		if line := jsonx.AppendString([]byte("\n"), text); text != "" && len(line) <= maxEntry {
			lines = append(lines, line...) // the newline comes first, and so ends a line that a crash has cut
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return userfiles.Update(s.dir, historyName, func(path string) error {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return err
		}
		_, err = file.Write(lines)
		info, statErr := file.Stat()
		if err := errors.Join(err, statErr, file.Close()); err != nil || info.Size() <= maxHistory {
			return err
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		_, newer, _ := bytes.Cut(data[max(len(data)-maxHistory/2, 0):], []byte("\n"))
		return userfiles.Replace(path, newer)
	})
}

// SetDrafts replaces what this UI keeps. It does not sync: the file is to outlive the process, at the pace of typing.
func (s *Stash) SetDrafts(drafts []editor.Draft) error {
	if s.lock == nil && len(drafts) == 0 {
		return nil
	}
	if s.lock == nil {
		lock := lockOf(s.draft)
		if err := os.MkdirAll(s.dir, 0o700); err != nil {
			return err
		}
		if err := lock.Lock(); err != nil {
			return err
		}
		s.lock = lock
	}
	data, err := jsonx.Marshal(drafts)
	if err != nil {
		return err
	}
	if len(data) > maxDraft {
		return fmt.Errorf("the draft is larger than %d MiB", maxDraft>>20)
	}
	if err := os.WriteFile(s.draft+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(s.draft+".new", s.draft)
}

func lockOf(draft string) *flock.Flock { return flock.New(draft + ".lock") }

// Adopt takes over the drafts of the UIs that have ended, and returns them.
func (s *Stash) Adopt() (drafts []editor.Draft, err error) {
	for _, dir := range s.readFrom {
		entries, _ := os.ReadDir(dir) // then there are none
		for _, entry := range entries {
			if path := filepath.Join(dir, entry.Name()); strings.HasSuffix(path, draftSuffix) {
				var failure error
				drafts, failure = s.adopt(path, drafts)
				err = errors.Join(err, failure)
			}
		}
	}
	return drafts, err
}

func (s *Stash) adopt(path string, drafts []editor.Draft) ([]editor.Draft, error) {
	lock := lockOf(path)
	if free, err := lock.TryLock(); !free {
		return drafts, err
	}
	defer lock.Close()
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // another UI may have been quicker
		return drafts, err
	}
	var found []editor.Draft
	if jsonx.Unmarshal(data, &found) == nil { // a power cut may leave it empty
		drafts = append(drafts, found...)
	}
	if err := s.SetDrafts(drafts); err != nil {
		return drafts, err
	}
	return drafts, remove(path, lock)
}

// remove deletes a draft while its lock is held, so that nobody adopts it twice.
func remove(draft string, lock *flock.Flock) error {
	err := errors.Join(os.RemoveAll(draft), os.RemoveAll(draft+".new"), lock.Close())
	return errors.Join(err, os.RemoveAll(lock.Path()))
}

// Close leaves these drafts for the project's next UI.
func (s *Stash) Close(drafts []editor.Draft) error {
	err := s.SetDrafts(drafts)
	switch {
	case s.lock == nil:
		return err
	case len(drafts) == 0:
		return remove(s.draft, s.lock)
	}
	return errors.Join(err, s.lock.Close())
}
