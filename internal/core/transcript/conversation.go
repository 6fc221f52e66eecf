package transcript

import (
	"slices"

	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/llm"
)

// Item is one message of a conversation, with the entry that it comes from.
type Item struct {
	Entry   *Entry
	Message *llm.Message
	// TurnNote, if not nil, stands before the message in requests.
	TurnNote *llm.Message
	// afterStop marks the first input since the work was stopped.
	afterStop bool
}

// Said reports whether the item is a user message, reply or result, and not a note or summary.
func (it Item) Said() bool {
	_, ok := it.Entry.Body.(*Message)
	return ok
}

// MessagesOf returns the items' messages.
func MessagesOf(items []Item) []*llm.Message {
	messages := make([]*llm.Message, len(items))
	for i, it := range items {
		messages[i] = it.Message
	}
	return messages
}

// ForSummary returns the items' messages with their turn notes. An input that the user did not write is marked as a note.
func ForSummary(items []Item) (messages []*llm.Message) {
	for _, it := range items {
		if it.TurnNote != nil {
			messages = append(messages, it.TurnNote)
		}
		if m, ok := it.Entry.Body.(*Message); ok && m.FromAgent() {
			it.Message = new(*it.Message)
			it.Message.Details = plainNote
		}
		messages = append(messages, it.Message)
	}
	return messages
}

// Failed reports whether the item is a reply that failed or was aborted.
func (it Item) Failed() bool { return llmx.Failed(it.Message) }

// Sent reports whether requests hold the item.
func (it Item) Sent() bool {
	if note, ok := it.Entry.Body.(*Note); ok {
		return !note.Hidden
	}
	return it.Message.Role != llm.Assistant || !it.Failed() && slices.ContainsFunc(it.Message.Content, llmx.Says)
}

// Answers reports whether m is a reply that finished with no tool call.
func Answers(m *llm.Message) bool {
	finished := m.Role == llm.Assistant && !m.Interrupted && !llmx.Failed(m)
	return finished && !slices.ContainsFunc(m.Content, func(b llm.Block) bool { return b.Type == llm.CallBlock })
}

// Conversation is the entries of one branch, folded into messages. The zero
// value is empty. It is not safe for concurrent use.
type Conversation struct {
	// Declared, if not nil, reports whether the model is offered a tool of this name.
	Declared func(name string) bool

	items      []Item
	unanswered unanswered
	sightings  sightings
	cut        cut
	// rewritten is the index of the last entry that changed earlier messages.
	// What the provider counted before it no longer holds.
	rewritten int

	// These follow from items, and catch up when they are asked for.
	view  view
	count count
	least count
}

// Fold returns the conversation that ends at leaf, which may be nil.
func Fold(leaf *Entry) *Conversation {
	c := &Conversation{}
	c.AddBranch(leaf, func(*Entry) {})
	return c
}

// AddBranch folds the branch that ends at leaf into an empty conversation, and calls added after each entry.
func (c *Conversation) AddBranch(leaf *Entry, added func(*Entry)) {
	branch := leaf.Branch()
	c.items = make([]Item, 0, len(branch))
	lastEdit := map[*Entry]*ContextEdit{} // it wins, even over one that removed the message
	for _, e := range branch {
		if edit, ok := e.Body.(*ContextEdit); ok {
			lastEdit[edit.Target] = edit
		}
	}
	for _, e := range branch {
		if edit, ok := e.Body.(*ContextEdit); !ok || lastEdit[edit.Target] == edit {
			c.Add(e)
		}
		added(e)
	}
}

// Add folds in the next entry of the branch.
func (c *Conversation) Add(e *Entry) {
	c.unanswered.fold(e)
	c.sightings.fold(e)
	switch body := e.Body.(type) {
	case *Message:
		c.items = append(c.items, Item{e, body.Message, c.cut.noteBefore(body), c.cut.stoppedBefore(body)})
	case *Note:
		c.items = append(c.items, Item{Entry: e, Message: body.Message})
	case *Compaction:
		items := []Item{{Entry: e, Message: &llm.Message{Role: llm.User, Content: summaryContent(body), Time: body.Time, Details: body.noteDetails().Encode()}}}
		for _, it := range c.items {
			if _, summary := it.Entry.Body.(*Compaction); !summary && body.FirstKept != nil && it.Entry.Index >= body.FirstKept.Index {
				items = append(items, it)
			}
		}
		c.rewrite(e, items)
	case *ContextEdit:
		c.edit(e, body)
	case *Op:
		if body.Kind == OpReset {
			*c = Conversation{Declared: c.Declared}
		}
	}
	c.cut.fold(e)
}

func (c *Conversation) edit(e *Entry, edit *ContextEdit) {
	for i, it := range slices.Backward(c.items) {
		if it.Entry != edit.Target {
			continue
		}
		if edit.Content == nil {
			c.rewrite(e, slices.Delete(c.items, i, i+1))
			return
		}
		changed := *it.Message
		changed.Content = edit.Content
		c.items[i].Message = &changed
		c.rewrite(e, c.items)
		return
	}
}

func (c *Conversation) rewrite(e *Entry, items []Item) {
	*c = Conversation{Declared: c.Declared, items: items, unanswered: c.unanswered, sightings: c.sightings, cut: c.cut, rewritten: e.Index}
}

// Items returns the conversation as people see it, failed replies too. It is
// valid until the next Add.
func (c *Conversation) Items() []Item { return c.items }

// LastReply returns the model's last message, or nil.
func (c *Conversation) LastReply() *llm.Message {
	for _, it := range slices.Backward(c.items) {
		if it.Message.Role == llm.Assistant {
			return it.Message
		}
	}
	return nil
}

// EndsInCalls reports whether the last that was said is a reply whose calls have no results.
func (c *Conversation) EndsInCalls() bool {
	for _, it := range slices.Backward(c.items) {
		if it.Said() {
			return it.Message.Role == llm.Assistant && !it.Failed() && len(it.Message.Calls()) > 0
		}
	}
	return false
}

// OwesReply reports whether the conversation ends in a user message, a tool
// result of a turn with no final one, or the notice of a job, apart from failed replies and other notes.
func (c *Conversation) OwesReply() (owed bool) {
	for _, it := range slices.Backward(c.items) {
		if note, ok := it.Entry.Body.(*Note); ok && note.Job != nil && !note.Job.Detached {
			return true
		}
		if !it.Said() || it.Failed() {
			continue
		}
		if it.Message.Role != llm.ToolResult || it.Message.Final {
			return !it.Message.Final && (owed || it.Message.Role == llm.User)
		}
		owed = true // unless another result of its turn is final
	}
	return owed
}

// History returns the messages of the branch that ends at leaf, since its last reset, whatever was compacted or edited.
func History(leaf *Entry) (messages []*llm.Message) {
	for _, e := range leaf.Branch() {
		switch body := e.Body.(type) {
		case *Message:
			messages = append(messages, body.Message)
		case *Note:
			messages = append(messages, body.Message)
		case *Op:
			if body.Kind == OpReset {
				messages = nil
			}
		}
	}
	return messages
}
