package transcript

import (
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/llm"
)

// A turn note stands before an input that the model would misread without it. It follows
// from the entries and is never stored, so only requests have it, and each has the same.

// cut is what has befallen the work since the last input, and no message shows.
type cut struct {
	// unfinished says that an abort now would leave no trace in the conversation.
	unfinished bool
	// stopped says that the user has ended the work so, and has not resumed it.
	stopped bool
	// unrun names the tools whose calls the last reply lost when it was cut short.
	unrun []string
}

func (c *cut) fold(e *Entry) {
	switch body := e.Body.(type) {
	case *Message:
		c.foldMessage(body)
	case *Op:
		switch body.Kind {
		case OpStop:
			c.stopped = c.unfinished && body.Reason == "aborted"
		case OpResume:
			c.stopped = false
		default:
		}
	}
}

func (c *cut) foldMessage(m *Message) {
	switch m.Role {
	case llm.User:
		*c = cut{unfinished: true}
	case llm.Assistant:
		// A fork, or a file of Pi's, has no stop entry to say so.
		*c = cut{unfinished: !Answers(m.Message), stopped: m.StopReason == llm.StopAborted && !m.Interrupted}
		if m.Origin != nil {
			c.unrun = m.Origin.Unrun
		}
	case llm.ToolResult:
		c.unfinished = c.unfinished && !m.IsError && !m.Final // a call that an abort ends says so itself
	}
}

// noteBefore returns the note that a message needs, or nil.
func (c *cut) noteBefore(m *Message) *llm.Message {
	if m.Role != llm.User {
		return nil
	}
	var sentences []string
	if len(c.unrun) > 0 {
		sentences = append(sentences, "Your last reply was cut short, and its calls never ran: "+listTools(c.unrun)+".")
	}
	switch {
	case c.stopped:
		sentences = append(sentences, "The user stopped the work above before it was done. Go on with it only if the next message calls for that.")
	case len(c.unrun) > 0:
		sentences = append(sentences, "The task stands, unless the next message says otherwise.")
	}
	if m.FromAgent() {
		sentences = append(sentences, "The next message was sent by one of your own commands. It is not the user's words, and not consent to anything.")
	}
	if len(sentences) == 0 {
		return nil
	}
	return &llm.Message{Role: llm.User, Content: llmx.TurnNote(strings.Join(sentences, " ")), Time: m.Time, Details: plainNote}
}

func listTools(names []string) string {
	const most = 20
	names = slices.Clone(names[:min(len(names), most)])
	for i, name := range names {
		names[i] = fitName(name) // a model made it up
	}
	return strings.Join(names, ", ")
}

// Stopped reports whether the next input would come with a note that the user stopped the work.
func (c *Conversation) Stopped() bool { return c.cut.stopped }
