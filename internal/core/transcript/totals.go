package transcript

import (
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/llm"
)

// Totals counts a whole file: every branch, and what was compacted away.
type Totals struct {
	// Messages counts those of other roles too.
	Messages, UserMessages, Replies, Calls, Results int
	Usage                                           llm.Usage
}

// Totals adds up the entries, which must have been read with their lines.
func (f *File) Totals() (t Totals) {
	for _, e := range f.Entries {
		var l struct {
			Type    string        `json:"type"`
			Usage   *pijson.Usage `json:"usage"`
			Message struct {
				Usage *pijson.Usage `json:"usage"`
			} `json:"message"`
		}
		_ = jsonx.Unmarshal(e.Raw, &l) // an entry of an unknown type may use these keys for anything
		switch l.Type {
		case "message":
			t.Messages++
			t.Usage = llmx.Sum(t.Usage, l.Message.Usage.Usage())
		case "compaction", "branch_summary", "usage":
			t.Usage = llmx.Sum(t.Usage, l.Usage.Usage())
		}
		if m, ok := e.Body.(*Message); ok {
			t.count(m.Message)
		}
	}
	return t
}

func (t *Totals) count(m *llm.Message) {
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
