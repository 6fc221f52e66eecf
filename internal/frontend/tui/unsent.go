package tui

import (
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/midturn/midturn/internal/frontend/tui/editor"
	"github.com/midturn/midturn/internal/frontend/tui/stash"
)

// unsent is text that the user has written for an agent.
type unsent struct {
	editor.Snapshot
	agent agent
}

func (u unsent) same(other unsent) bool { return u.Same(other.Snapshot) }

// keeper writes the history and the drafts off the loop, so that a key never waits for the disk. A nil one keeps nothing.
type keeper struct {
	stash   *stash.Stash
	changed chan struct{}
	urgent  chan struct{} // ends the pause between two writes, lest a crash bring back what was sent
	closing chan struct{}
	writing sync.WaitGroup

	mu     sync.Mutex // guards the rest
	drafts []unsent
	texts  []string // for the history
}

// restoreUnsent brings back the project's history and abandoned drafts, and returns what keeps them from here on.
func restoreUnsent(u *ui) *keeper {
	s := u.session
	if s.link.root.Path == "" {
		return nil
	}
	k := &keeper{stash: stash.New(s.workspace.AgentDir, s.workspace.Dir), changed: make(chan struct{}, 1), urgent: make(chan struct{}, 1), closing: make(chan struct{})}
	k.drafts = u.drafts()
	texts, historyErr := k.stash.History(editor.MaxHistory)
	for _, text := range texts {
		u.history.Recall(editor.Draft{Text: text})
	}
	found, draftErr := k.stash.Adopt()
	if len(found) > 0 {
		u.composer.editor.Prepend(found...)
		u.composer.takenBack.guess(found)
		s.log.Note(slog.LevelInfo, "The editor has what was not sent when midturn last ended here.")
	}
	if err := errors.Join(historyErr, draftErr); err != nil {
		s.log.Note(slog.LevelWarn, "What was typed here before cannot be read: "+err.Error())
	}
	u.history.Added = k.remember
	k.writing.Go(func() { k.write(s.workspace.Warn) })
	return k
}

// keep follows each message. It only compares snapshots, whatever their size.
func (k *keeper) keep(drafts []unsent) {
	if k == nil {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if !slices.EqualFunc(drafts, k.drafts, unsent.same) {
		k.drafts = drafts
		wake(k.changed)
		if drafts[0].Same(editor.Snapshot{}) { // the user may just have sent it
			wake(k.urgent)
		}
	}
}

func (k *keeper) remember(d editor.Draft) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.texts = append(k.texts, d.Text)
	wake(k.changed)
}

// write warns only of the first failure.
func (k *keeper) write(warn func(string)) {
	const leastPause = 50 * time.Millisecond
	for warned := false; ; {
		select {
		case <-k.changed:
		case <-k.closing:
			return
		}
		k.mu.Lock()
		texts := k.texts
		snapshots := k.drafts
		k.texts = nil
		k.mu.Unlock()
		began := time.Now()
		// The history comes first, since a draft that has left the editor may be only there.
		if err := errors.Join(k.stash.Remember(texts), k.stash.SetDrafts(draftsOf(snapshots))); err != nil && !warned {
			warn("The draft and the history are not being saved: " + err.Error())
			warned = true
		}
		select {
		case <-time.After(max(leastPause, 4*time.Since(began))): // a draft with images takes a while
		case <-k.urgent:
		case <-k.closing:
		}
	}
}

// draftsOf leaves out those that are blank. One for a child says so, since it comes back in the main agent's editor.
func draftsOf(snapshots []unsent) (drafts []editor.Draft) {
	for _, s := range snapshots {
		if d := s.Draft(); !d.Blank() {
			drafts = append(drafts, s.agent.address(d))
		}
	}
	return drafts
}

// close leaves these drafts for the project's next UI.
func (k *keeper) close(unsent []editor.Draft) error {
	if k == nil {
		return nil
	}
	close(k.closing)
	k.writing.Wait()
	return errors.Join(k.stash.Remember(k.texts), k.stash.Close(slices.DeleteFunc(slices.Clone(unsent), editor.Draft.Blank)))
}
