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
	"regexp"
	"runtime"
	"slices"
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
	noKill          = 1 << 30 // a fuse that never burns down
	lastWords       = "that is all"
)

var interim = regexp.MustCompile(`^The call .* as the job `)

// raceCodes are the refusals that a command may get for coming too late.
var raceCodes = []string{"not_queued", "not_open", "conflict"}

// TestKills sends inputs to the real binary, makes jobs of its calls, answers their asks, and ends it with
// SIGKILL at random moments. The client only resends what was never acknowledged, so a loss cannot heal.
func TestKills(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the model's commands need a Unix shell")
	}
	random := rand.New(rand.NewPCG(*killSeed, 0))
	counts := map[string]int{}
	for left := *kills; left > 0; left -= killsPerSession {
		c := &killer{random: random, dir: t.TempDir(), removed: map[string]bool{}, announced: map[string]string{}, asks: map[string]*shownAsk{}, counts: counts}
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

	asks    map[string]*shownAsk // by call
	waiting []string             // the calls whose asks the client has yet to answer
	settled []killCommand        // the answers that this process has acknowledged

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
	Allow    *bool  `json:"allow,omitempty"`
	Reason   string `json:"reason,omitempty"`
	Content  string `json:"content,omitempty"`
}

type killRecord struct {
	Type, Reason, Error, Code string
	Success, Background       bool
	ToolCallID                string
	Args                      struct{ Command, Question string }
	Ask                       *struct{ Kind string }
	Result                    *struct{ Content []struct{ Text string } }
	Data                      struct {
		IsStreaming, Duplicate bool
		PendingMessageCount    int
		Midturn                struct {
			Stopped string
			Waiting bool
		}
		Inputs, Calls []struct{ State string }
		Messages      []struct{ Role, InputID string }
	}
}

func (c *killer) respond(r *testkit.Request) {
	c.mu.Lock()
	c.requests = append(c.requests, r.Chat().Messages[1:])
	c.mu.Unlock()
	obey(r)
}

func (c *killer) start(fuse int) {
	cmd := exec.Command("midturn", append(c.model.Flags(), "--mode", "rpc", "--agent-dir", "agent", "--session", "./session.jsonl",
		"--ask", "bash("+guarded+")", "--tools", "+ask_user")...)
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
		if err := json.Unmarshal(line, &record); err != nil || record.Reason == "error" || record.Error != "" && !slices.Contains(raceCodes, record.Code) {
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
	if event.Ask != nil {
		c.noteAsk(event)
	}
	switch {
	case event.Type == "tool_execution_start":
		if !needsAnswer(event.Args.Command+event.Args.Question) || c.random.IntN(2) == 0 { // else every ask would be a job, or cancelled
			c.started = event.ToolCallID
		}
	case event.Background && event.Result == nil:
		c.job, c.jobSince = event.ToolCallID, time.Now()
	case event.Result != nil && !interim.MatchString(event.Result.Content[0].Text):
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
		} else if alive && len(c.waiting) > 0 && c.random.IntN(8) == 0 {
			alive = c.deliver(c.nextAnswer())
		} else if alive && state.Data.PendingMessageCount < 4 {
			alive = c.deliver(c.nextCommand())
		}
	}
}

// catchUp is what a client does after a restart.
func (c *killer) catchUp() (alive bool) {
	if state, _ := c.ask(killCommand{Type: "get_state"}); state.Data.Midturn.Waiting {
		c.counts["kills during a wait for an answer"]++
	} else if state.Data.Midturn.Stopped == "crashed" {
		c.counts["kills elsewhere in a run"]++
	}
	if !c.resendAnswers() || c.unanswered != nil && !c.deliver(*c.unanswered) {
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

// input may ask for a question, or for a command, which may need approval. That ends
// at once, as background arrives, or about when the grace of now does.
func (c *killer) input(behavior string) killCommand {
	id := fmt.Sprint("i", len(c.sent))
	quick := "run echo " + id + " >>ran.log; echo finished"
	slow := fmt.Sprintf("run echo %s >>ran.log; sleep 0.0%d; echo finished", id, 44+c.random.IntN(12))
	text := oneOf(c.random, "the same words", quick, slow, slow, quick+"; "+guarded, slow+"; "+guarded, "ask "+question+id)
	c.sent = append(c.sent, killCommand{Type: "prompt", InputID: id, Message: text, Behavior: behavior})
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
	response, alive := c.ask(command)
	if alive && command.Type == "answer_call" {
		c.noteAnswer(command, response)
	} else if alive && response.Code == "conflict" {
		c.t.Fatalf("%+v is a conflict", command)
	} else if alive && command.Type == "remove_input" {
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
	c.start(noKill)
	defer c.process.Kill()
	c.catchUp()
	c.awaitRest()
	c.ask(killCommand{Type: "prompt", Message: lastWords}) // which takes the notices of detached jobs along
	c.awaitRest()
	c.accountForInputs()
	c.accountForCalls()
	c.accountForAnswers()
}

func (c *killer) awaitRest() {
	testkit.Eventually(c.t, "the run and the jobs to end", func() bool {
		for len(c.waiting) > 0 {
			c.deliver(c.nextAnswer())
		}
		state, _ := c.ask(killCommand{Type: "get_state"})
		open, _ := c.ask(killCommand{Type: "get_calls"})
		return !state.Data.IsStreaming && len(open.Data.Calls) == 0
	})
}
