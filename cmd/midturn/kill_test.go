package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/midturn/midturn/internal/testkit"
)

var (
	kills    = flag.Int("kills", 10, "how often TestKills kills the binary")
	killSeed = flag.Uint64("kills.seed", 1, "the seed of TestKills")
)

const (
	killsPerSession = 25
	lastWords       = "that is all"
	interim         = "The call is still under way"
)

var notice = regexp.MustCompile(`(?s)^<job-notice-\w+>\nThe job (\S+) .*?\n\n(.*)\n</job-notice-\w+>$`)

// TestKills sends inputs to the real binary, makes jobs of its calls, and ends it with SIGKILL at random moments.
// The client only resends what was never acknowledged, so a loss cannot heal.
func TestKills(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the model's commands need a Unix shell")
	}
	random := rand.New(rand.NewPCG(*killSeed, 0))
	counts := map[string]int{}
	for left := *kills; left > 0; left -= killsPerSession {
		c := &killer{random: random, dir: t.TempDir(), removed: map[string]bool{}, announced: map[string]string{}, counts: counts}
		passed := t.Run("session", func(t *testing.T) { // which frees its pipes
			c.t, c.model = t, testkit.NewModel(t, c.respond)
			for range min(left, killsPerSession) {
				c.sendAndKill()
			}
			c.finishAndAccount()
		})
		if !passed {
			return
		}
		counts["inputs"] += len(c.sent)
	}
	t.Logf("%d kills", *kills)
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%6d %s", counts[what], what)
	}
}

// killer is a client that outlives the processes that it drives.
type killer struct {
	t      *testing.T
	random *rand.Rand
	dir    string
	model  *testkit.Model

	sent       []killCommand
	unanswered *killCommand
	removed    map[string]bool
	// started is a call that the client has yet to act on, and job the last that became one.
	started, job string
	jobSince     time.Time
	announced    map[string]string // the outcomes that events told of, by call
	counts       map[string]int

	mu       sync.Mutex
	requests [][]testkit.Message

	process  *testkit.Process
	commands *json.Encoder
	records  *bufio.Reader
	fuse     int // events until the kill
}

type killCommand struct {
	Type     string `json:"type"`
	InputID  string `json:"inputId,omitempty"`
	Message  string `json:"message,omitempty"`
	Behavior string `json:"streamingBehavior,omitempty"`
	CallID   string `json:"toolCallId,omitempty"`
	Detach   bool   `json:"detach,omitempty"`
}

type killRecord struct {
	Type, Reason, Error, Code string
	Success                   bool
	ToolCallID                string
	Result                    *struct{ Content []struct{ Text string } }
	Data                      struct {
		IsStreaming         bool
		PendingMessageCount int
		Midturn             struct{ Stopped string }
		Inputs, Calls       []struct{ State string }
		Messages            []struct{ Role, InputID string }
	}
}

func (c *killer) respond(r *testkit.Request) {
	c.mu.Lock()
	c.requests = append(c.requests, r.Chat().Messages[1:])
	c.mu.Unlock()
	obey(r)
}

func (c *killer) start(fuse int) {
	cmd := exec.Command("midturn", append(c.model.Flags(), "--mode", "rpc", "--agent-dir", "agent", "--session", "./session.jsonl")...)
	cmd.Dir, cmd.Env, cmd.Stderr = c.dir, testkit.Env(c.t, c.dir), os.Stderr
	process, input, output := testkit.StartPiped(c.t, cmd)
	c.process, c.commands, c.records, c.fuse = process, json.NewEncoder(input), output, fuse
}

// ask returns the response to a command, unless the process dies first.
func (c *killer) ask(command killCommand) (response killRecord, alive bool) {
	_ = c.commands.Encode(command) // reading finds out if it is dead
	for {
		line, err := c.records.ReadBytes('\n')
		if err != nil && (c.fuse > 0 || !errors.Is(err, io.EOF)) {
			c.t.Fatalf("midturn ended by itself or hangs, with no response to %+v: %v", command, err)
		} else if err != nil {
			return response, false
		}
		var record killRecord
		if err := json.Unmarshal(line, &record); err != nil || record.Reason == "error" || record.Error != "" && record.Code != "not_queued" && record.Code != "not_open" {
			c.t.Fatalf("after %+v: %s", command, line)
		}
		if record.Type == "response" {
			return record, true
		}
		c.note(record)
		c.fuse--
		if c.fuse == 0 { // with a delay, so that the kill falls between events too
			process := c.process.Cmd.Process
			time.AfterFunc(time.Duration(c.random.IntN(2000))*time.Microsecond, func() { _ = process.Kill() })
		}
	}
}

func (c *killer) note(event killRecord) {
	switch {
	case event.Type == "tool_execution_start":
		c.started = event.ToolCallID
	case event.Type == "call_update" && event.Result == nil:
		c.job, c.jobSince = event.ToolCallID, time.Now()
	case event.Result != nil && !strings.HasPrefix(event.Result.Content[0].Text, interim):
		c.announced[event.ToolCallID] = event.Result.Content[0].Text
		if event.ToolCallID == c.job && time.Since(c.jobSince) < 5*time.Millisecond { // only to show how close the races are
			c.counts["jobs that ended within 5 ms"]++
		}
	}
}

func (c *killer) sendAndKill() {
	c.start(1 + c.random.IntN(150))
	defer c.process.Kill()
	for alive := c.catchUp(); alive; {
		var state killRecord
		if state, alive = c.ask(killCommand{Type: "get_state"}); alive && c.started != "" {
			alive = c.deliver(c.callCommand())
		} else if alive && state.Data.PendingMessageCount < 4 {
			alive = c.deliver(c.nextCommand())
		}
	}
}

// catchUp is what a client does after a restart.
func (c *killer) catchUp() (alive bool) {
	if state, _ := c.ask(killCommand{Type: "get_state"}); state.Data.Midturn.Stopped == "crashed" {
		c.counts["kills during a run"]++
	}
	if c.unanswered != nil && !c.deliver(*c.unanswered) {
		return false
	}
	_, alive = c.ask(killCommand{Type: "resume"})
	return alive
}

func (c *killer) nextCommand() killCommand {
	if len(c.sent) > 0 && c.random.IntN(8) == 0 {
		return killCommand{Type: "remove_input", InputID: c.sent[len(c.sent)-1].InputID}
	}
	return c.input(oneOf(c.random, "steer", "steer", "steer", "steer", "followUp", "followUp", "followUp", "now", "interrupt"))
}

// input may ask for a command. That ends at once, as background arrives, or about when the grace of now does.
func (c *killer) input(behavior string) killCommand {
	id := fmt.Sprint("i", len(c.sent))
	quick := "run echo " + id + " >>ran.log; echo finished"
	slow := fmt.Sprintf("run echo %s >>ran.log; sleep 0.0%d; echo finished", id, 44+c.random.IntN(12))
	c.sent = append(c.sent, killCommand{Type: "prompt", InputID: id, Message: oneOf(c.random, "the same words", quick, slow, slow), Behavior: behavior})
	return c.sent[len(c.sent)-1]
}

// callCommand acts on the call that has just started, or on a job.
func (c *killer) callCommand() killCommand {
	id := c.started
	c.started = ""
	if c.random.IntN(2) == 0 {
		return c.input("now")
	}
	return oneOf(c.random,
		killCommand{Type: "background"}, killCommand{Type: "background", CallID: id}, killCommand{Type: "background", CallID: id, Detach: true},
		killCommand{Type: "cancel_call", CallID: id}, killCommand{Type: "cancel_call", CallID: cmp.Or(c.job, id)})
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (c *killer) deliver(command killCommand) (alive bool) {
	c.unanswered = &command
	if _, alive = c.ask(command); alive && command.Type == "remove_input" {
		// A refusal may mean that it was delivered, or that this removal won before a kill.
		var found killRecord
		if found, alive = c.ask(killCommand{Type: "get_input", InputID: command.InputID}); alive {
			c.removed[command.InputID] = found.Data.Inputs[0].State == "returned"
		}
	}
	if alive {
		c.unanswered = nil
	}
	return alive
}

func (c *killer) finishAndAccount() {
	c.start(1 << 30)
	defer c.process.Kill()
	c.catchUp()
	c.awaitRest()
	c.ask(killCommand{Type: "prompt", Message: lastWords}) // which takes the notices of detached jobs along
	c.awaitRest()
	c.accountForInputs()
	c.accountForCalls()
}

func (c *killer) awaitRest() {
	testkit.Eventually(c.t, "the run and the jobs to end", func() bool {
		state, _ := c.ask(killCommand{Type: "get_state"})
		open, _ := c.ask(killCommand{Type: "get_calls"})
		return !state.Data.IsStreaming && len(open.Data.Calls) == 0
	})
}

func (c *killer) accountForInputs() {
	conversation, _ := c.ask(killCommand{Type: "get_messages"})
	var delivered []string
	for _, m := range conversation.Data.Messages {
		if m.Role == "user" {
			delivered = append(delivered, m.InputID)
		}
	}
	lastPlace := map[bool]int{}
	for _, in := range c.sent {
		place, followUp := slices.Index(delivered, in.InputID), in.Behavior == "followUp"
		switch {
		case c.removed[in.InputID] != (place < 0):
			c.t.Errorf("%s: delivered = %t, removed = %t", in.InputID, place >= 0, c.removed[in.InputID])
		case place < 0:
		case slices.Contains(delivered[place+1:], in.InputID):
			c.t.Errorf("%s was delivered twice", in.InputID)
		case place < lastPlace[followUp]:
			c.t.Errorf("%s overtook an input in its queue", in.InputID)
		default:
			lastPlace[followUp] = place
		}
	}
	if c.t.Failed() {
		c.t.Fatalf("the conversation: %s", strings.Join(delivered, " "))
	}
}

// lastRequest returns all that the model was ever told: it checks that every other request is a start of it.
func (c *killer) lastRequest() []testkit.Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.requests, func(r []testkit.Message) bool { return r[len(r)-1].Content.Text == lastWords })
	if i < 0 {
		c.t.Fatal("the last prompt never reached the model")
	}
	last := c.requests[i]
	for _, r := range c.requests {
		if len(r) > len(last) || !reflect.DeepEqual(r, last[:len(r)]) {
			c.t.Fatalf("the model was told\n%v\nand in the end\n%v", r, last)
		}
	}
	return last
}

// toldCall is a call as the model knows it.
type toldCall struct {
	input    string
	job      bool
	outcomes []string
}

func (c *killer) toldCalls() map[string]*toldCall {
	calls, messages := map[string]*toldCall{}, c.lastRequest()
	for i, m := range messages {
		text := m.Content.Text
		switch parts := notice.FindStringSubmatch(text); {
		case len(m.ToolCalls) > 0:
			calls[m.ToolCalls[0].ID] = &toldCall{input: strings.Fields(messages[i-1].Content.Text)[2]}
		case m.Role == "tool" && strings.HasPrefix(text, interim):
			calls[m.CallID].job = true
		case m.Role == "tool":
			calls[m.CallID].outcomes = append(calls[m.CallID].outcomes, text)
		case m.Role == "user" && parts != nil:
			calls[parts[1]].outcomes = append(calls[parts[1]].outcomes, parts[2])
		}
	}
	return calls
}

func (c *killer) accountForCalls() {
	log, _ := os.ReadFile(filepath.Join(c.dir, "ran.log")) // missing if no call got that far
	starts := map[string]int{}
	for input := range strings.FieldsSeq(string(log)) {
		starts[input]++
	}
	for id, call := range c.toldCalls() {
		if len(call.outcomes) != 1 {
			c.t.Fatalf("%s has the outcomes %q", id, call.outcomes)
		}
		outcome, started := call.outcomes[0], starts[call.input]
		kinds := []string{"outcome unknown", "not run", "Cut short", "finished"}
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
		delete(starts, call.input)
	}
	if len(starts) > 0 {
		c.t.Fatalf("the model knows nothing of the commands of %v", starts)
	}
}
