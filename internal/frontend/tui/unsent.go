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

// keeper writes the history and the drafts off the UI's loop, so that a key never waits for the disk.
type keeper struct {
	stash   *stash.Stash
	changed chan struct{}
	urgent  chan struct{} // ends the pause between two writes, lest a crash bring back what was sent
	closing chan struct{}
	failed  chan error // has the first failure
	writing sync.WaitGroup

	mu     sync.Mutex
	drafts drafts
	texts  []string // for the history
}

// drafts is all the places in which unsent text may stand.
type drafts [4]editor.Snapshot

// restoreUnsent brings back the project's history and abandoned drafts, and keeps them from here on.
func (m *model) restoreUnsent() {
	if m.app.Session().Path == "" {
		return
	}
	w := m.app.Workspace
	k := &keeper{stash: stash.New(w.AgentDir, w.Dir), changed: make(chan struct{}, 1), urgent: make(chan struct{}, 1), closing: make(chan struct{}), failed: make(chan error, 1)}
	texts, historyErr := k.stash.History(editor.MaxHistory)
	for _, text := range texts {
		m.history.Recall(editor.Draft{Text: text})
	}
	found, draftErr := k.stash.Adopt()
	if len(found) > 0 {
		m.editor.Prepend(found...)
		m.takenBack.guess(found)
		m.log.Note(slog.LevelInfo, "The editor has what was not sent when midturn last ended here.")
	}
	if err := errors.Join(historyErr, draftErr); err != nil {
		m.log.Note(slog.LevelWarn, "What was typed here before cannot be read: "+err.Error())
	}
	m.keeper, m.history.Added = k, k.remember
	k.writing.Go(k.write)
}

// keepDrafts follows each message. It only compares snapshots, whatever their size.
func (m *model) keepDrafts() {
	k := m.keeper
	if k == nil {
		return
	}
	now := drafts{2: m.editor.Snapshot(), 3: m.history.Unsent()}
	if m.editing != nil {
		now[0], now[2] = now[2], m.editing.aside.Snapshot()
		if now[0].Same(m.editing.opened) { // the queue has that
			now[0] = editor.Snapshot{}
		}
	}
	if m.answering != nil && m.answering.field != nil {
		now[1] = m.answering.field.Snapshot()
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if !slices.EqualFunc(now[:], k.drafts[:], editor.Snapshot.Same) {
		k.drafts = now
		wake(k.changed)
		if m.editor.Empty() {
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

func (k *keeper) write() {
	const leastPause = 50 * time.Millisecond
	for warned := false; ; {
		select {
		case <-k.changed:
		case <-k.closing:
			return
		}
		k.mu.Lock()
		texts, snapshots := k.texts, k.drafts
		k.texts = nil
		k.mu.Unlock()
		began := time.Now()
		var all []editor.Draft
		for _, s := range snapshots {
			all = append(all, s.Draft())
		}
		// The history comes first, since a draft that has left the editor may be only there.
		if err := errors.Join(k.stash.Remember(texts), k.stash.SetDrafts(slices.DeleteFunc(all, editor.Draft.Blank))); err != nil && !warned {
			k.failed <- err
			warned = true
		}
		select {
		case <-time.After(max(leastPause, 4*time.Since(began))): // a draft with images takes a while
		case <-k.urgent:
		case <-k.closing:
		}
	}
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

// failure returns nil, which never delivers, if nothing is kept.
func (k *keeper) failure() <-chan error {
	if k == nil {
		return nil
	}
	return k.failed
}
