package notify

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"sync/atomic"

	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/core/transcript"
)

// IDPrefix begins the id of each notification.
const IDPrefix = "msg_"

// Mark names an entry to tell of. It has nothing that was said.
type Mark struct {
	// ID is the notification's, and follows from the entry.
	ID string `json:"id"`
	// SessionID is that of the journal, which may be a sub-agent's.
	SessionID string `json:"sessionId"`
	// Since is the position from which the records probably have all that there is to tell. It only spares reading.
	Since int `json:"since,omitzero"`
}

// Rule says which entries are told of.
type Rule struct {
	// CutOffs adds the runs that a crash or a shutdown has stopped, for a host that does not go on with them.
	CutOffs bool
}

// settles reports whether an entry is a stop to tell of.
func (r Rule) settles(op *transcript.Op) bool {
	return op.Kind == transcript.OpStop && child.Parent(op.SessionID) == "" && op.Reason != "" && (r.CutOffs || !transcript.CutOff(op.Reason))
}

// Marker finds the marks in what is appended to one journal. It may be shown records again, and some that are never stored.
type Marker struct {
	Rule
	SessionID string
	// lastReply and lastStop are positions. Until one is seen, they are that of the last record before the first Find.
	lastReply, lastStop int
	begun               bool
	muted               atomic.Bool
}

// Mute has it find no more. It may be called at any time, also on nil.
func (m *Marker) Mute() {
	if m != nil {
		m.muted.Store(true)
	}
}

// Find returns the marks of some records, of which the first has this position.
func (m *Marker) Find(at int, records [][]byte) (marks []Mark) {
	if m.muted.Load() {
		return nil
	}
	if !m.begun {
		m.begun = true
		m.lastReply = max(at-1, 0)
		m.lastStop = m.lastReply
	}
	for i, record := range records {
		switch op := m.askOrStop(record); {
		case op == nil:
			if bytes.Contains(record, []byte(`"role":"assistant"`)) {
				m.lastReply = at + i
			}
		case op.Kind == transcript.OpAsk:
			marks = append(marks, Mark{idOf(record), m.SessionID, m.lastReply})
		case m.settles(op):
			marks = append(marks, Mark{idOf(record), m.SessionID, m.lastStop})
			m.lastStop = at + i
		}
	}
	return marks
}

// askOrStop decodes few other records.
func (m *Marker) askOrStop(record []byte) *transcript.Op {
	if !bytes.Contains(record, []byte(`"op":"ask"`)) && !bytes.Contains(record, []byte(`"op":"stop"`)) {
		return nil
	}
	body, _ := transcript.DecodeAlone(record) // the session has just encoded it
	if op, ours := body.(*transcript.Op); ours && op.SessionID == m.SessionID {
		return op
	}
	return nil
}

// idOf is never the same for two entries, since each has its session's id, its time and a random id of its own.
func idOf(record []byte) string {
	sum := sha256.Sum256(record)
	return fmt.Sprintf("%s%x", IDPrefix, sum[:16])
}
