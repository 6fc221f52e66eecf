package transcript

import (
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/llm"
)

// Counts are of a whole file: every branch, and what was compacted away.
type Counts struct {
	// Messages counts those of other roles too.
	Messages, UserMessages, Replies, Calls, Results int
}

// Count counts the entries, which must have been read with their lines.
func (f *File) Count() (t Counts) {
	for _, e := range f.Entries {
		var env envelope
		if m, ok := e.Body.(*Message); ok {
			t.count(m.Message)
		} else if jsonx.Unmarshal(e.Raw, &env) != nil || env.Type != "message" {
			continue
		}
		t.Messages++
	}
	return t
}

func (t *Counts) count(m *llm.Message) {
	switch m.Role {
	case llm.User:
		t.UserMessages++
	case llm.Assistant:
		t.Replies++
		t.Calls += len(m.Calls())
	case llm.ToolResult:
		t.Results++
	}
}

// JustCompacted reports whether no reply has been counted since the last
// compaction on the branch that ends at e, which may be nil.
func (e *Entry) JustCompacted() bool {
	for ; e != nil; e = e.Parent {
		switch body := e.Body.(type) {
		case *Compaction:
			return true
		case *Message:
			if body.Usage.Total() > 0 && !(Item{e, body.Message}).Failed() {
				return false
			}
		}
	}
	return false
}
