package logins

import (
	"context"
	"slices"
	"sync"
	"time"
)

// Entry is a code or a login of a [Local].
type Entry struct {
	Login
	Hash Hash `json:"hash"`
	// Redeemed says that the hash is a token's, and no longer a code's.
	Redeemed bool `json:"redeemed"`
}

func (e Entry) expired() bool {
	if e.Redeemed {
		return time.Since(e.Created) >= TokenLife
	}
	return time.Since(e.Created) >= CodeLife
}

// Local is the [Store] of one process. Its zero value is empty, and keeps all in memory.
type Local struct {
	mu sync.Mutex
	// entries has the oldest first.
	entries []Entry
	save    func([]Entry) error
}

// NewLocal goes on from what was saved last. A change takes effect only if save succeeds.
func NewLocal(saved []Entry, save func([]Entry) error) *Local {
	return &Local{entries: saved, save: save}
}

// liveLocked returns a copy of the entries that have not expired.
func (l *Local) liveLocked() []Entry {
	return slices.DeleteFunc(slices.Clone(l.entries), Entry.expired)
}

func (l *Local) commitLocked(entries []Entry) error {
	if l.save != nil {
		if err := l.save(entries); err != nil {
			return err
		}
	}
	l.entries = entries
	return nil
}

// withNew adds an entry that begins now, and drops the oldest of its kind if there are too many.
func withNew(entries []Entry, added Entry) []Entry {
	added.Created = time.Now().UTC() // with no monotonic reading, which stands still while a laptop sleeps
	alike := 0
	for i, e := range slices.Backward(entries) {
		if e.Redeemed != added.Redeemed {
			continue
		}
		if alike++; alike >= Most {
			entries = slices.Delete(entries, i, i+1)
		}
	}
	return append(entries, added)
}

// Add implements [Store].
func (l *Local) Add(_ context.Context, id string, code Hash) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.commitLocked(withNew(l.liveLocked(), Entry{Login: Login{ID: id}, Hash: code}))
}

// Redeem implements [Store].
func (l *Local) Redeem(_ context.Context, code, token Hash, agent string) (bool, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	entries := l.liveLocked()
	i := slices.IndexFunc(entries, func(e Entry) bool { return e.Hash == code && !e.Redeemed })
	if i < 0 {
		return false, nil
	}
	login := Entry{Login: Login{ID: entries[i].ID, Agent: agent}, Hash: token, Redeemed: true}
	err := l.commitLocked(withNew(slices.Delete(entries, i, i+1), login))
	return err == nil, err
}

// Find implements [Store].
func (l *Local) Find(_ context.Context, token Hash) (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.entries {
		if e.Hash == token && e.Redeemed && !e.expired() {
			return e.ID, nil
		}
	}
	return "", nil
}

// List implements [Store].
func (l *Local) List(context.Context) (list []Login, _ error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.liveLocked() {
		if e.Redeemed {
			list = append(list, e.Login)
		}
	}
	return list, nil
}

// Remove implements [Store].
func (l *Local) Remove(_ context.Context, id string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.commitLocked(slices.DeleteFunc(l.liveLocked(), func(e Entry) bool { return e.ID == id }))
}
