package midturn_test

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/journal"
)

// volume records all that the journals of a tree are told, in one order. So it knows what a crash at any moment would have left.
type volume struct {
	t       reporter
	slowest time.Duration // of its appends

	mu     sync.Mutex
	writes []write
	full   func(session string) bool // or nil
	open   map[string]bool
}

// write is one change to a session's journal: an append, a removal, or the loss of its last records.
type write struct {
	session      string
	records      [][]byte
	sync, remove bool
	lost         int
}

// stored is what a journal holds.
type stored struct {
	records [][]byte
	synced  int
}

// within reports whether a session is top or one of its descendants.
func within(session, top string) bool { return session == top || strings.HasPrefix(session, top+"~") }

// replay returns the journals that these writes leave, and the records of those that were removed.
func replay(writes []write) (journals map[string]stored, removed [][]byte) {
	journals = map[string]stored{}
	for _, w := range writes {
		if w.remove {
			for session, j := range journals {
				if within(session, w.session) {
					removed = append(removed, j.records...)
					delete(journals, session)
				}
			}
			continue
		}
		j := journals[w.session]
		j.records = append(j.records[:len(j.records)-w.lost], w.records...)
		if w.sync {
			j.synced = len(j.records)
		}
		journals[w.session] = j
	}
	return journals, removed
}

// log returns the writes so far. Their number is the clock of a tree's tests.
func (v *volume) log() []write {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Clip(v.writes)
}

var recordGist = regexp.MustCompile(`"(?:op|role|inputId|toolCallId|reason|child)":"([^"]*)"|"(waiting|withParent|detached)":true|"text":"([^"]{0,60})`)

// String has a line for each write, with the gist of its records.
func (v *volume) String() string {
	var text strings.Builder
	for i, w := range v.log() {
		fmt.Fprintf(&text, "%d %s sync=%t remove=%t lost=%d", i, w.session, w.sync, w.remove, w.lost)
		for _, record := range w.records {
			text.WriteString(" |")
			for _, match := range recordGist.FindAllSubmatch(record, -1) {
				fmt.Fprintf(&text, " %s", bytes.Join(match[1:], nil))
			}
		}
		text.WriteString("\n")
	}
	return text.String()
}

// killedAt returns what a process leaves that dies after so many writes.
func (v *volume) killedAt(moment int) []write { return slices.Clip(v.log()[:moment]) }

// cutAt is killedAt for a power cut, during the next write. Lose says how many of a journal's unsynced records go.
func (v *volume) cutAt(moment int, lose func(session string, unsynced int) int) []write {
	left := v.killedAt(moment)
	if rest := v.log()[moment:]; len(rest) > 0 && !rest[0].remove {
		left = append(left, write{session: rest[0].session, records: rest[0].records})
	}
	journals, _ := replay(left)
	for _, session := range slices.Sorted(maps.Keys(journals)) {
		if unsynced := len(journals[session].records) - journals[session].synced; unsynced > 0 {
			left = append(left, write{session: session, lost: lose(session, unsynced), sync: true})
		}
	}
	return left
}

// count returns how many records have all of these texts, those of removed journals too.
func (v *volume) count(texts ...string) (count int) {
	journals, records := replay(v.log())
	for _, j := range journals {
		records = append(records, j.records...)
	}
	for _, record := range records {
		if !slices.ContainsFunc(texts, func(text string) bool { return !bytes.Contains(record, []byte(text)) }) {
			count++
		}
	}
	return count
}

// fill puts a session's records into an empty journal, and those of its descendants into theirs.
func fill(j journal.Journal, session string, journals map[string]stored) {
	must(0, j.Append(ctx, journal.AppendRequest{Records: journals[session].records}))
	for id := range journals {
		if child.Parent(id) == session {
			below := must(j.(journal.Parent).Child(ctx, id[len(session)+1:]))
			fill(below, id, journals)
			must(0, below.Close())
		}
	}
}

func (v *volume) setFull(full func(session string) bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.full = full
}

func (v *volume) stillOpen() []string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Sorted(maps.Keys(v.open))
}

// mount makes a journal part of the volume.
func (v *volume) mount(j journal.Journal, session string) journal.Journal {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.open[session] {
		v.t.Errorf("the journal of %s is opened twice", session)
	}
	v.open[session] = true
	return mounted{j, v, session}
}

type mounted struct {
	journal.Journal
	*volume
	session string
}

func (m mounted) Append(ctx context.Context, req journal.AppendRequest) error {
	if m.slowest > 0 {
		time.Sleep(time.Duration(rand.New(rand.NewPCG(uint64(len(m.log())), uint64(req.At))).Int64N(int64(m.slowest))))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.full != nil && m.full(m.session) && len(req.Records) > 0 {
		return errDiskFull
	}
	if !m.open[m.session] {
		m.t.Errorf("the journal of %s is written after its Close", m.session)
	}
	w := write{session: m.session, records: req.Records, sync: req.Sync}
	req.Sync = false // the volume knows what was synced, and a real file would only be slower
	if err := m.Journal.Append(ctx, req); err != nil {
		m.t.Errorf("appending to %s: %v", m.session, err)
		return err
	}
	m.writes = append(m.writes, w)
	return nil
}

func (m mounted) Child(ctx context.Context, name string) (journal.Journal, error) {
	j, err := m.Journal.(journal.Parent).Child(ctx, name)
	if err != nil {
		m.t.Errorf("opening the child %s of %s: %v", name, m.session, err)
		return nil, err
	}
	return m.mount(j, m.session+"~"+name), nil
}

func (m mounted) RemoveChild(ctx context.Context, name string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	removed := m.session + "~" + name
	for session := range m.open {
		if within(session, removed) {
			m.t.Errorf("the journal of %s is removed while it is open", session)
		}
	}
	m.writes = append(m.writes, write{session: removed, remove: true})
	return m.Journal.(journal.Parent).RemoveChild(ctx, name)
}

func (m mounted) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.open, m.session)
	return m.Journal.Close()
}
