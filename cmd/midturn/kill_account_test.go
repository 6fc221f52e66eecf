package main

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/testkit"
)

// After the last kill, the conversation and the log of commands must agree with all that the client was told.

var notice = regexp.MustCompile(`(?s)^<job-notice-\w+>\nThe job (\S+) .*?\n\n(.*)\n</job-notice-\w+>$`)

func (c *killer) conversation(session string) []killMessage {
	response, _ := c.ask(killCommand{Type: "get_messages", SessionID: session})
	return response.Data.Messages
}

func (c *killer) accountForInputs(session string) {
	var delivered []string
	for _, m := range c.conversation(session) {
		if m.Role == "user" {
			delivered = append(delivered, m.InputID)
		}
	}
	lastPlace := map[bool]int{}
	for _, in := range c.sent {
		place, followUp := slices.Index(delivered, in.InputID), in.Behavior == "followUp"
		switch {
		case in.SessionID != session:
			if place >= 0 {
				c.t.Errorf("%s was for %q, and %q has it", in.InputID, in.SessionID, session)
			}
		case c.removed[in.InputID] != (place < 0):
			c.t.Errorf("%s: delivered = %t, removed = %t", in.InputID, place >= 0, c.removed[in.InputID])
		case place < 0:
		case slices.Contains(delivered[place+1:], in.InputID):
			c.t.Errorf("%s was delivered twice", in.InputID)
		case place < lastPlace[followUp]:
			c.t.Errorf("%s overtook an input in its queue", in.InputID)
		default:
			lastPlace[followUp] = place
			if session != "" {
				c.counts["inputs that a child heard"]++
			}
		}
	}
	if c.t.Failed() {
		c.t.Fatalf("the conversation: %s", strings.Join(delivered, " "))
	}
}

// lastRequest returns all that the model was ever told in one session: it checks that every other request is a start of it.
func (c *killer) lastRequest(speaker string) []testkit.Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	requests := c.requests[speaker]
	i := slices.IndexFunc(requests, func(r []testkit.Message) bool {
		return strings.HasSuffix(r[len(r)-1].Content.Text, lastWords) && r[len(r)-1].Role == "user"
	})
	if i < 0 {
		c.t.Fatal("the last prompt never reached the model")
	}
	last := requests[i]
	for _, r := range requests {
		if len(r) > len(last) || !reflect.DeepEqual(r, last[:len(r)]) {
			c.t.Fatalf("the model was told\n%v\nand in the end\n%v", r, last)
		}
	}
	return last
}

// toldCall is a call as the model knows it.
type toldCall struct {
	input                string
	job, asks, delegates bool
	outcomes             []string
}

func (c *killer) toldCalls() map[string]*toldCall {
	calls := map[string]*toldCall{}
	for speaker := range c.requests {
		addToldCalls(calls, c.lastRequest(speaker))
	}
	return calls
}

func addToldCalls(calls map[string]*toldCall, messages []testkit.Message) {
	for i, m := range messages {
		text := m.Content.Text
		switch parts := notice.FindStringSubmatch(text); {
		case len(m.ToolCalls) > 0:
			order := messages[i-1].Content.Text
			order = order[strings.LastIndex(order, "\n")+1:]
			delegates := strings.HasPrefix(order, delegate)
			calls[m.ToolCalls[0].ID] = &toldCall{input: strings.Fields(order)[2], asks: !delegates && needsAnswer(order), delegates: delegates}
		case m.Role == "tool" && interim.MatchString(text):
			calls[m.CallID].job = true
		case m.Role == "tool":
			calls[m.CallID].outcomes = append(calls[m.CallID].outcomes, text)
		case m.Role == "user" && parts != nil:
			calls[parts[1]].outcomes = append(calls[parts[1]].outcomes, parts[2])
		}
	}
}

// starts counts how often each input's command has started.
func (c *killer) starts() map[string]int {
	log, _ := os.ReadFile(filepath.Join(c.dir, "ran.log")) // missing if no call got that far
	starts := map[string]int{}
	for input := range strings.FieldsSeq(string(log)) {
		starts[input]++
	}
	return starts
}

func (c *killer) accountForCalls() {
	starts, calls := c.starts(), c.toldCalls()
	for id, call := range calls {
		if len(call.outcomes) != 1 {
			c.t.Fatalf("%s has the outcomes %q", id, call.outcomes)
		}
		if call.delegates {
			continue
		}
		outcome, started := call.outcomes[0], starts[call.input]
		kinds := []string{"outcome unknown", "not run", "Cut short", "finished", replied}
		kind := slices.IndexFunc(kinds, func(kind string) bool { return strings.Contains(outcome, kind) })
		switch {
		case kind < 0, started > 1, kinds[kind] == "not run" && started > 0, kinds[kind] == "finished" && started == 0:
			c.t.Fatalf("%s started %d times, and has the outcome %q", id, started, outcome)
		case !strings.HasPrefix(outcome, c.announced[id]):
			c.t.Fatalf("%s ended with %q, but the model was told %q", id, c.announced[id], outcome)
		case call.job:
			c.counts["jobs: "+kinds[kind]]++
		default:
			c.counts["other calls: "+kinds[kind]]++
		}
		if call.asks {
			c.accountForAsk(id, outcome, started)
		}
		delete(starts, call.input)
	}
	if len(starts) > 0 {
		c.t.Fatalf("the model knows nothing of the commands of %v", starts)
	}
	c.accountForTasks(calls)
}
