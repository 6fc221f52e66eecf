package transcript

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/llm"
)

// Seen is what a result has shown the model of a file. It stands in the result's details, under "midturn.seen".
type Seen struct {
	// Path is absolute, with no link in it. Stamp differs for each content of the file.
	Path  string `json:"path"`
	Stamp string `json:"stamp"`
	// Changed says that the model knew other content before. Unread is then the first line that it has yet to see anew, or 0.
	Changed bool `json:"changed,omitzero"`
	Unread  int  `json:"unread,omitzero"`
	// Blind says that the model has edited the file, and never read it.
	Blind bool `json:"blind,omitzero"`
	// CallID names the call whose result it is.
	CallID string `json:"-"`
}

// sightings has the last [Seen] of each path. They outlast a compaction, as the model's idea of a file does.
type sightings map[string]Seen

func (s *sightings) fold(e *Entry) {
	switch body := e.Body.(type) {
	case *Message:
		s.add(body.CallID, body.Details)
	case *Op:
		if body.Result != nil {
			s.add(body.Result.ToolCallID, body.Result.Details)
		}
	}
}

func (s *sightings) add(callID string, details []byte) {
	if !bytes.Contains(details, []byte(`"midturn.seen"`)) {
		return
	}
	var d struct {
		Seen Seen `json:"midturn.seen"`
	}
	if jsonx.Unmarshal(details, &d) != nil || d.Seen.Path == "" {
		return
	}
	if *s == nil {
		*s = sightings{}
	}
	d.Seen.CallID = callID
	(*s)[d.Seen.Path] = d.Seen
}

// Seen returns what the model last saw of a file, or the zero value.
func (c *Conversation) Seen(path string) Seen { return c.sightings[path] }

// FirstNamed returns when an input, a result or a finished call first had a file's name in it, or the zero time.
// The model may have seen the file from then on, through a command or as an attachment.
func (c *Conversation) FirstNamed(name string) time.Time {
	callNames := func(b llm.Block) bool { return b.Call != nil && bytes.Contains(b.Call.Arguments, []byte(name)) }
	named := false
	for _, it := range c.items {
		m := it.Message
		if m.Role == llm.Assistant { // its calls run later than its own time
			named = named || slices.ContainsFunc(m.Content, callNames)
			continue
		}
		if named = named || strings.Contains(m.Text(), name); named && !m.Time.IsZero() {
			return m.Time
		}
	}
	return time.Time{}
}
