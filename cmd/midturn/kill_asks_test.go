package main

import (
	"slices"
	"strings"
)

// The kill test's client as the one who answers asks.

const (
	guarded  = "test guarded" // makes a command need approval
	question = "concerning "  // and an input's id
	replied  = "replied"
)

func needsAnswer(text string) bool {
	return strings.Contains(text, guarded) || strings.Contains(text, question)
}

// shownAsk is an ask that the client has heard of.
type shownAsk struct {
	input    string
	approval bool
	answer   *killCommand // once it is acknowledged
}

// plainID returns the id that a call has in its own session. The model gives none twice in a tree.
func plainID(id string) string {
	plain, _, _ := strings.Cut(id, "~")
	return plain
}

func (c *killer) noteAsk(event killRecord) {
	id := plainID(event.ToolCallID)
	switch known := c.asks[id]; {
	case event.SessionID != "" && id == event.ToolCallID: // a child's own event, and the root has one too
	case known == nil:
		input := strings.Fields(event.Args.Command + event.Args.Question)[1]
		c.asks[id] = &shownAsk{input: input, approval: event.Ask.Kind == "approval"}
		c.waiting = append(c.waiting, event.ToolCallID)
		if c.fuse < noKill/2 && c.random.IntN(6) == 0 { // a wait has few events, and so would get few kills
			c.fuse = min(c.fuse, 1)
		}
	case known.answer != nil:
		c.t.Fatalf("%s asks again, though its answer was acknowledged", event.ToolCallID)
	}
}

// nextAnswer answers any one of the asks, which may have been withdrawn since.
func (c *killer) nextAnswer() killCommand {
	i := c.random.IntN(len(c.waiting))
	id := c.waiting[i]
	c.waiting = slices.Delete(c.waiting, i, i+1)
	answer := killCommand{Type: "answer_call", CallID: id}
	switch ask := c.asks[plainID(id)]; {
	case c.starts()[ask.input] > 0:
		c.t.Fatalf("%s started before it was answered", id)
	case !ask.approval:
		answer.Content = replied + " to " + id
	case c.random.IntN(3) == 0:
		answer.Allow, answer.Reason = new(false), "not "+id
	default:
		answer.Allow = new(true)
	}
	return answer
}

func (c *killer) noteAnswer(answer killCommand, response killRecord) {
	switch {
	case response.Code == "not_open":
		return
	case !response.Success:
		c.t.Fatalf("the only answer to %s was refused: %s", answer.CallID, response.Error)
	case response.Data.Duplicate:
		c.counts["answers that were stored, but not acknowledged"]++
	}
	c.asks[plainID(answer.CallID)].answer = &answer
	c.settled = append(c.settled, answer)
}

// resendAnswers checks that the last process has left behind each answer that it acknowledged.
func (c *killer) resendAnswers() (alive bool) {
	for ; len(c.settled) > 0; c.settled = c.settled[1:] {
		if !c.resend(c.settled[0]) {
			return false
		}
	}
	return true
}

func (c *killer) resend(answer killCommand) (alive bool) {
	same, alive := c.ask(answer)
	if alive && !same.Data.Duplicate {
		c.t.Fatalf("the answer to %s was acknowledged, and is no duplicate: %+v", answer.CallID, same)
	}
	if answer.Allow != nil {
		answer.Allow = new(!*answer.Allow)
	} else {
		answer.Content = "something else"
	}
	other, alive := c.ask(answer)
	if alive && other.Code != "conflict" {
		c.t.Fatalf("a second answer to %s is no conflict: %+v", answer.CallID, other)
	}
	return alive
}

func (c *killer) accountForAnswers() {
	for _, ask := range c.asks {
		if ask.answer != nil {
			c.resend(*ask.answer)
		}
	}
}

// accountForAsk holds the outcome of a call that needs an answer against the one that it got.
func (c *killer) accountForAsk(id, outcome string, started int) {
	var kind, want string
	switch ask := c.asks[id]; {
	case ask == nil:
		kind = "ended before they were shown"
	case ask.answer == nil && strings.Contains(outcome, "a new message"), ask.answer == nil && strings.Contains(outcome, "task ended"):
		kind = "withdrawn"
	case ask.answer == nil: // a crash is no cause: an ask that was shown outlives it
		kind, want = "withdrawn", "the user "
	case !ask.approval:
		kind, want = "given a result", ask.answer.Content
	case !*ask.answer.Allow:
		kind, want = "denied", ask.answer.Reason
	default:
		kind = "allowed"
	}
	if started > 0 && kind != "allowed" || !strings.Contains(outcome, want) {
		c.t.Fatalf("%s is of those %s, but started %d times, and has the outcome %q", id, kind, started, outcome)
	}
	c.counts["asks: "+kind]++
}
