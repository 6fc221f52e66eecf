package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/midturn/midturn/internal/testkit"
)

var (
	kills    = flag.Int("kills", 10, "how often TestKills kills the binary")
	killSeed = flag.Uint64("kills.seed", 1, "the seed of TestKills")
)

const killsPerSession = 25

// TestKills sends inputs to the real binary, and ends it with SIGKILL at random moments.
// The client only resends what was never acknowledged, so a loss cannot heal.
func TestKills(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the model's commands need a Unix shell")
	}
	model := testkit.NewModel(t, obey)
	random := rand.New(rand.NewPCG(*killSeed, 0))
	inputs, crashedRuns := 0, 0
	for left := *kills; left > 0; left -= killsPerSession {
		c := &killer{random: random, dir: t.TempDir(), model: model, removed: map[string]bool{}}
		passed := t.Run("session", func(t *testing.T) { // which frees its pipes
			c.t = t
			for range min(left, killsPerSession) {
				c.sendAndKill()
			}
			c.finishAndAccount()
		})
		if !passed {
			return
		}
		inputs, crashedRuns = inputs+len(c.sent), crashedRuns+c.crashedRuns
	}
	t.Logf("%d kills, %d of them during a run; %d inputs accounted for", *kills, crashedRuns, inputs)
}

// killer is a client that outlives the processes that it drives.
type killer struct {
	t      *testing.T
	random *rand.Rand
	dir    string
	model  *testkit.Model

	sent        []killCommand
	unanswered  *killCommand
	removed     map[string]bool
	crashedRuns int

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
}

type killRecord struct {
	Type, Reason, Error, Code string
	Success                   bool
	Data                      struct {
		IsStreaming         bool
		PendingMessageCount int
		Midturn             struct{ Stopped string }
		Inputs              []struct{ State string }
		Messages            []struct{ Role, InputID string }
	}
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
		if err := json.Unmarshal(line, &record); err != nil || record.Reason == "error" || record.Error != "" && record.Code != "not_queued" {
			c.t.Fatalf("after %+v: %s", command, line)
		}
		if record.Type == "response" {
			return record, true
		}
		c.fuse--
		if c.fuse == 0 { // with a delay, so that the kill falls between events too
			process := c.process.Cmd.Process
			time.AfterFunc(time.Duration(c.random.IntN(2000))*time.Microsecond, func() { _ = process.Kill() })
		}
	}
}

func (c *killer) sendAndKill() {
	c.start(1 + c.random.IntN(150))
	defer c.process.Kill()
	for alive := c.catchUp(); alive; {
		var state killRecord
		if state, alive = c.ask(killCommand{Type: "get_state"}); alive && state.Data.PendingMessageCount < 4 {
			alive = c.deliver(c.nextCommand())
		}
	}
}

// catchUp is what a client does after a restart.
func (c *killer) catchUp() (alive bool) {
	if state, _ := c.ask(killCommand{Type: "get_state"}); state.Data.Midturn.Stopped == "crashed" {
		c.crashedRuns++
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
	id := fmt.Sprint("i", len(c.sent))
	c.sent = append(c.sent, killCommand{
		Type: "prompt", InputID: id,
		Message:  []string{"the same words", "run echo " + id + " >>ran.log"}[c.random.IntN(2)],
		Behavior: []string{"steer", "steer", "followUp", "followUp", "interrupt"}[c.random.IntN(5)],
	})
	return c.sent[len(c.sent)-1]
}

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
	testkit.Eventually(c.t, "the last run to end", func() bool {
		state, _ := c.ask(killCommand{Type: "get_state"})
		return !state.Data.IsStreaming
	})
	conversation, _ := c.ask(killCommand{Type: "get_messages"})

	var delivered []string
	for _, m := range conversation.Data.Messages {
		if m.Role == "user" {
			delivered = append(delivered, m.InputID)
		}
	}
	ran, _ := os.ReadFile(filepath.Join(c.dir, "ran.log")) // missing if no call got that far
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
		case bytes.Count(ran, []byte(in.InputID+"\n")) > 1:
			c.t.Errorf("the call for %s ran twice", in.InputID)
		default:
			lastPlace[followUp] = place
		}
	}
	if c.t.Failed() {
		c.t.Fatalf("the conversation: %s", strings.Join(delivered, " "))
	}
}
