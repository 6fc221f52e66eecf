package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/testkit"
)

// The kill test's client as the one who has children started, and speaks to them.

const (
	delegate = "delegate as " // an input's id, and the arguments of an agent call
	taskOf   = "task of "     // that id: the first line of the call's prompt
)

// replyMark begins each reply of a child, with a number that no other has.
var replyMark = regexp.MustCompile(`<reply \d+>`)

// killChild is a child as get_children lists it. Its description is the id of the input that started it.
type killChild struct{ SessionID, ToolCallID, Description, State string }

// delegation returns an input that starts a child, or speaks to the one that an earlier call started.
func delegation(id, earlier, prompt string, background bool) string {
	arguments := map[string]any{"description": id, "prompt": taskOf + id + "\n" + prompt, "background": background}
	if earlier != "" {
		arguments["id"] = earlier
	}
	encoded, _ := json.Marshal(arguments) // strings and a flag
	return delegate + id + " " + string(encoded)
}

func (c *killer) anyDelegation(id string) string {
	earlier := ""
	if len(c.children) > 0 && c.random.IntN(3) == 0 {
		earlier = oneOf(c.random, c.children[max(len(c.children)-3, 0):]...).ToolCallID
	}
	return delegation(id, earlier, c.work(id+"c"), c.random.IntN(2) == 0)
}

// speaker returns the description of the child whose request this is, or "" for the root's.
func speaker(messages []testkit.Message) string {
	for _, m := range messages {
		if rest, found := strings.CutPrefix(m.Content.Text, taskOf); found && m.Role == "user" {
			id, _, _ := strings.Cut(rest, "\n")
			return id
		}
	}
	return ""
}

// listChildren watches those that have yet to end.
func (c *killer) listChildren() (alive bool) {
	c.childrenChanged = false
	list, alive := c.ask(killCommand{Type: "get_children"})
	if !alive {
		return false
	}
	for i, known := range c.children {
		if i >= len(list.Data.Children) || list.Data.Children[i].SessionID != known.SessionID {
			c.t.Fatalf("the children were %v, and are %v", c.children, list.Data.Children)
		}
	}
	c.children = list.Data.Children
	for _, child := range c.children {
		if child.State == "ended" {
			delete(c.watched, child.SessionID)
		} else if alive && !c.watched[child.SessionID] {
			c.watched[child.SessionID] = true
			_, alive = c.ask(killCommand{Type: "watch", SessionID: child.SessionID})
			if c.random.IntN(2) == 0 {
				c.addressee = child.SessionID
			}
		}
	}
	return alive
}

// goOnWithEach gives each child a prompt, so that it works its queue off, and is told all that is left to tell.
func (c *killer) goOnWithEach(prompt string) {
	c.listChildren()
	for _, child := range c.children {
		id := fmt.Sprint("i", len(c.sent))
		c.sent = append(c.sent, killCommand{Type: "prompt", InputID: id, Message: delegation(id, child.ToolCallID, prompt, false), Behavior: "followUp"})
		c.deliver(c.sent[len(c.sent)-1])
	}
	c.awaitRest()
}

// accountForTasks holds the outcomes of the root's agent calls against the conversations of their children.
func (c *killer) accountForTasks(calls map[string]*toldCall) {
	heard, replies := map[string]int{}, map[string]string{} // by the id of a task's input; the task before each reply
	for _, child := range c.children {
		task := ""
		for _, m := range c.conversation(child.SessionID) {
			if rest, found := strings.CutPrefix(m.Content.Text, taskOf); found && m.Role == "user" {
				task, _, _ = strings.Cut(rest, "\n")
				heard[task]++
			} else if m.Role == "assistant" {
				replies[replyMark.FindString(m.Content.Text)] = child.SessionID
			}
		}
	}
	for id, call := range calls {
		if !call.delegates {
			continue
		}
		outcome := call.outcomes[0]
		mark := replyMark.FindString(outcome)
		kind := "steered"
		head, _, _ := strings.Cut(outcome, "\n") // the rest is quoted
		if i := slices.IndexFunc(endings, func(ending string) bool { return strings.Contains(head, ending) }); i >= 0 {
			kind = endings[i]
		} else if mark != "" {
			kind = "reported"
		}
		switch {
		case kind == "outcome unknown", kind == "it failed", heard[call.input] > 1, heard[call.input] == 0 && (kind == "reported" || kind == "steered"):
			c.t.Fatalf("the prompt of %s was heard %d times, and it has the outcome %q", id, heard[call.input], outcome)
		case kind == "reported" && replies[mark] == "":
			c.t.Fatalf("%s has the outcome %q, which no child has said, or another call has too", id, outcome)
		case kind == "reported":
			delete(replies, mark)
		}
		delete(heard, call.input)
		c.counts["agent calls: "+kind]++
	}
	if len(heard) > 0 {
		c.t.Fatalf("the root's model knows nothing of the tasks %v", heard)
	}
}

var endings = []string{"outcome unknown", "lost its process", "it failed", "did not finish", "not run"}
