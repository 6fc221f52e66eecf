package files

import (
	"context"
	"slices"
	"sync"

	"github.com/midturn/midturn/internal/core/transcript"
)

// OwnerOf reads the file's first two lines.
func (s *Store) OwnerOf(_ context.Context, id string) (owner string, known bool) {
	skim, err := transcript.OpenSkim(s.Path(id))
	if err != nil {
		return "", false
	}
	defer skim.Close()
	labels, begun := skim.Labels()
	return labels.Owner, begun
}

// head is what a file's first lines say, which never changes, and the name that it had when it was last read.
type head struct {
	// began tells it from an earlier file of the same name.
	began string
	owner string
	title transcript.Title
	// name is the last that was given before the offset searched.
	name     string
	searched int64
}

// readOn finds the title, and any newer name.
func (h *head) readOn(skim *transcript.Skim) (err error) {
	skim.Title = h.title
	if !skim.Title.Found {
		skim.FindTitle()
	}
	h.title = skim.Title
	skim.Name = h.name
	h.searched, err = skim.FindNameAfter(h.searched)
	h.name = skim.Name
	return err
}

// heads remembers those that were read, so that one owner's listing opens no file of another's, and no large first input is read twice.
type heads struct {
	mu   sync.Mutex
	byID map[string]head
	// removals counts the deleted sessions. What was read while it changed may be of one.
	removals int
}

// get also returns what put needs.
func (h *heads) get(id string) (_ head, removals int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.byID[id], h.removals
}

func (h *heads) put(id string, read head, removals int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.byID == nil {
		h.byID = map[string]head{}
	}
	if removals == h.removals {
		h.byID[id] = read
	}
}

// forget comes once the file is gone, and before its id can be claimed again.
func (h *heads) forget(id string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.byID, id)
	h.removals++
}

// notOfOthers leaves out the sessions that are known to have another owner.
func (h *heads) notOfOthers(ids []string, owner string) []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(ids, func(id string) bool {
		read, known := h.byID[id]
		return known && read.owner != owner
	})
}
