package transcript

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/journal"
)

// NewID returns an id for a new session.
func NewID() string { return uuid.Must(uuid.NewV7()).String() }

// NewHeader returns the header of a session that begins now.
func NewHeader(id, cwd string) *Header {
	return &Header{Type: "session", Version: fileVersion, ID: id, Timestamp: pijson.Timestamp(time.Now()), Cwd: cwd}
}

// Began returns when the session did, or now if the header does not say.
func (h *Header) Began() time.Time {
	if h != nil {
		if began, err := time.Parse(time.RFC3339, h.Timestamp); err == nil {
			return began
		}
	}
	return time.Now()
}

// Log appends entries to the active branch of a journal. It is not safe for concurrent use.
type Log struct {
	append  func(journal.AppendRequest) error // nil keeps nothing
	header  *Header
	headed  bool // the header is written, or in the backlog
	records int
	leaf    *Entry
	backlog [][]byte
	preface []Body
	synced  bool
}

// NewLog goes on from the end of a journal that has this header. If it is empty, the
// header is written with the first entry. The preface comes ahead of the next entry.
//
// A log's entries have no Parent, so that what a compaction drops can leave memory.
func NewLog(appendTo func(journal.AppendRequest) error, from End, header *Header, preface []Body) *Log {
	return &Log{append: appendTo, header: header, headed: from.Header != nil, records: from.Records, leaf: from.Leaf, synced: from.Header == nil, preface: preface}
}

// Empty reports whether there is no entry yet.
func (l *Log) Empty() bool { return l.leaf == nil }

// Dirty reports whether a power cut could lose an entry.
func (l *Log) Dirty() bool { return l.append != nil && (len(l.backlog) > 0 || !l.synced) }

// Behind reports whether there are entries that the journal lacks.
func (l *Log) Behind() bool { return len(l.backlog) > 0 }

// Commit appends changes that happen only if they are written. After an error
// nothing has changed, and there are no entries.
func (l *Log) Commit(sync bool, bodies ...Body) ([]*Entry, error) {
	before := *l
	entries, err := l.Keep(sync, bodies...)
	if err != nil {
		*l = before
		return nil, err
	}
	return entries, nil
}

// Keep appends what has happened already, such as a reply. After an error the
// entries still count, and are written ahead of the next.
func (l *Log) Keep(sync bool, bodies ...Body) ([]*Entry, error) {
	if len(l.preface) > 0 && len(bodies) > 0 {
		bodies = slices.Concat(l.preface, bodies)
		l.preface = nil
	}
	entries := make([]*Entry, len(bodies))
	for i, body := range bodies {
		entries[i] = l.next(body)
		if err := l.stage(entries[i], body); err != nil {
			panic(fmt.Sprintf("transcript: cannot encode a %T: %v", body, err)) // all raw JSON in a body was checked on its way in
		}
		entries[i].Parent = nil
	}
	return entries, l.flush(sync)
}

func (l *Log) next(body Body) *Entry {
	// 64 random bits need no check against the ids in the file.
	e := &Entry{ID: fmt.Sprintf("%016x", rand.Uint64()), Parent: l.leaf, Index: l.leaf.nextIndex(), Body: body}
	if l.header.isLinear() {
		e.ID = linearID(e.Index)
	}
	switch body := body.(type) {
	case *Op:
		body.V, body.SessionID = body.version(), l.header.ID
		if body.Kind == OpReset {
			e.Parent = nil // a new root, so that Pi sees an empty conversation too
		}
	case *Foreign:
		e.Body, e.isMessage = body.Body, body.isMessage
		if note, ok := body.Body.(*Note); ok && note.Message.Time.IsZero() {
			note.Message.Time = now()
		}
	case *Compaction:
		body.Time = now()
	case *Message:
		e.isMessage = true
	}
	l.leaf = e
	return e
}

// now is a time as an entry can store it.
func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

func (l *Log) stage(e *Entry, body Body) error {
	if l.append == nil {
		return nil
	}
	if !l.headed {
		record, err := jsonx.Marshal(l.header)
		if err != nil {
			return err
		}
		l.backlog, l.headed = append(l.backlog, record), true
	}
	record, err := encode(e, body, l.header.isLinear())
	l.backlog = append(l.backlog, record)
	return err
}

func (l *Log) flush(sync bool) error {
	if l.append == nil || len(l.backlog) == 0 && (l.synced || !sync) {
		return nil
	}
	if err := l.append(journal.AppendRequest{At: l.records, Records: slices.Clip(l.backlog), Sync: sync}); err != nil {
		return err
	}
	l.records, l.backlog, l.synced = l.records+len(l.backlog), nil, sync
	return nil
}
