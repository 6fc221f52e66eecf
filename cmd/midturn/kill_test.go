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
	noKill          = 1 << 30 // a fuse that never burns down
	lastWords       = "that is all"
	// killedFile is in the agent directory, since the calls of a file from elsewhere would need a new approval.
	killedFile = "agent/session.jsonl"
)

var interim = regexp.MustCompile(`^The call .* as the job `)

// raceCodes are the refusals that a command may get for coming too late.
var raceCodes = []string{"not_queued", "not_open", "conflict"}

// TestKills sends inputs to the real binary and to its children, makes jobs of their calls, answers their asks, and
// ends it with SIGKILL at random moments. The client only resends what was never acknowledged, so a loss cannot heal.
func TestKills(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the model's commands need a Unix shell")
	}
	random := rand.New(rand.NewPCG(*killSeed, 0))
	counts := map[string]int{}
	for left := *kills; left > 0; left -= killsPerSession {
		c := &killer{
			random: random, dir: t.TempDir(), removed: map[string]bool{}, announced: map[string]string{}, asks: map[string]*shownAsk{},
			requests: map[string][][]testkit.Message{}, counts: counts,
		}
		passed := t.Run("session", func(t *testing.T) { // which frees its pipes
			c.t, c.model = t, testkit.NewModel(t, c.respond)
			c.beginWithHistory()
			for range min(left, killsPerSession) {
				c.sendAndKill()
			}
			c.finishAndAccount()
		})
		if !passed {
			return
		}
		counts["inputs"] += len(c.sent)
		counts["children"] += len(c.children)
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
	removed    map[string]bool // or refused, by a child that had ended
	// started is a call that the client has yet to act on, and job the last that became one.
	started, job killCall
	jobSince     time.Time
	announced    map[string]string // the outcomes that events told of, by call
	counts       map[string]int

	asks    map[string]*shownAsk // by call
	waiting []string             // the calls whose asks the client has yet to answer
	settled []killCommand        // the answers that this process has acknowledged

	children        []killChild
	childrenChanged bool
	watched         map[string]bool // in this process
	addressee       string          // the child that gets the next input

	mu       sync.Mutex
	requests map[string][][]testkit.Message // by speaker
	replies  int

	process  *testkit.Process
	commands *json.Encoder
	records  *bufio.Reader
	fuse     int // events until the kill
}

// killCall is a call of the root, or of the child with this session id.
type killCall struct{ session, id string }

type killCommand struct {
	Type      string `json:"type"`
	SessionID string `json:"sessionId,omitempty"`
	InputID   string `json:"inputId,omitempty"`
	Message   string `json:"message,omitempty"`
	Behavior  string `json:"streamingBehavior,omitempty"`
	CallID    string `json:"toolCallId,omitempty"`
	Detach    bool   `json:"detach,omitempty"`
	Allow     *bool  `json:"allow,omitempty"`
	Reason    string `json:"reason,omitempty"`
	Content   string `json:"content,omitempty"`
}

type killRecord struct {
	Type, Reason, Error, Code string
	Success, Background       bool
	ToolCallID, SessionID     string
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
		Messages      []killMessage
		Children      []killChild
	}
}

type killMessage struct {
	Role, InputID string
	Content       testkit.Content
}

func (c *killer) respond(r *testkit.Request) {
	messages := r.Chat().Messages[1:]
	child := speaker(messages)
	c.mu.Lock()
	c.requests[child] = append(c.requests[child], messages)
	c.replies++
	mark := fmt.Sprintf("<reply %d>", c.replies)
	c.mu.Unlock()
	if child != "" {
		r.Say(mark)
	}
	if rest, found := strings.CutPrefix(messages[len(messages)-1].Content.Text, delegate); found {
		_, arguments, _ := strings.Cut(rest, " ")
		r.Call("agent", arguments)
	} else {
		obey(r)
	}
}

func (c *killer) start(fuse int) {
	cmd := exec.Command("midturn", append(c.model.Flags(), "--mode", "rpc", "--agent-dir", "agent", "--session", killedFile,
		"--ask", "bash("+guarded+")", "--tools", "+ask_user")...)
	cmd.Dir, cmd.Env, cmd.Stderr = c.dir, testkit.Env(c.t, c.dir), os.Stderr
	process, input, output := testkit.StartPiped(c.t, cmd)
	c.process, c.commands, c.records, c.fuse = process, json.NewEncoder(input), output, fuse
	c.watched = map[string]bool{}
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
		if err := json.Unmarshal(line, &record); err != nil || record.Reason == "error" && record.SessionID == "" || record.Error != "" && !slices.Contains(raceCodes, record.Code) {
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
	if event.SessionID != "" && c.random.IntN(30) == 0 {
		c.addressee = event.SessionID
	}
	call := killCall{event.SessionID, plainID(event.ToolCallID)}
	switch {
	case event.Type == "child_update":
		c.childrenChanged = true
	case event.Type == "tool_execution_start":
		if !needsAnswer(event.Args.Command+event.Args.Question) || c.random.IntN(2) == 0 { // else every ask would be a job, or cancelled
			c.started = call
		}
	case event.Background && event.Result == nil:
		c.job, c.jobSince = call, time.Now()
	case event.Result != nil && !interim.MatchString(event.Result.Content[0].Text):
		c.announced[call.id] = event.Result.Content[0].Text
		if call == c.job && time.Since(c.jobSince) < 5*time.Millisecond { // only to show how close the races are
			c.counts["jobs that ended within 5 ms"]++
		}
	}
}

// beginWithHistory puts enough behind a reset for the session to get a checkpoint.
func (c *killer) beginWithHistory() {
	testkit.WriteFile(c.t, filepath.Join(c.dir, killedFile), fmt.Sprintf(`{"type":"session","version":3,"id":"s","cwd":%q}
{"type":"custom","id":"1","customType":"history","data":%q}
{"type":"custom","id":"2","customType":"midturn","data":{"v":1,"sessionId":"s","op":"reset"}}
`, c.dir, strings.Repeat("x", 100<<10)))
}

func (c *killer) sendAndKill() {
	// With none, the next process makes a checkpoint of whatever the kill has left.
	if checkpoint := filepath.Join(c.dir, killedFile+".checkpoint"); c.random.IntN(2) == 0 {
		_ = os.Remove(checkpoint)
	} else if _, err := os.Stat(checkpoint); err == nil {
		c.counts["launches from a checkpoint"]++
	}
	c.start(1 + c.random.IntN(150))
	defer c.process.Kill()
	for alive := c.catchUp(); alive; {
		var state killRecord
		switch state, alive = c.ask(killCommand{Type: "get_state"}); {
		case !alive:
		case c.childrenChanged:
			alive = c.listChildren()
		case c.started.id != "":
			alive = c.deliver(c.callCommand())
		case len(c.waiting) > 0 && c.random.IntN(8) == 0:
			alive = c.deliver(c.nextAnswer())
		case c.addressee != "" || state.Data.PendingMessageCount < 4:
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
	if !c.listChildren() {
		return false
	}
	if len(c.watched) > 0 {
		c.counts["kills with a child that had yet to end"]++
	}
	if !c.resendAnswers() || c.unanswered != nil && !c.deliver(*c.unanswered) {
		return false
	}
	_, alive = c.ask(killCommand{Type: "resume"})
	return alive
}

func (c *killer) nextCommand() killCommand {
	if len(c.sent) > 0 && c.random.IntN(8) == 0 {
		last := c.sent[len(c.sent)-1]
		return killCommand{Type: "remove_input", SessionID: last.SessionID, InputID: last.InputID}
	}
	session := c.addressee
	c.addressee = ""
	return c.input(session, oneOf(c.random, "steer", "steer", "steer", "steer", "followUp", "followUp", "followUp", "now", "interrupt"))
}

// input is for a child, or for the root, which may be told to delegate.
func (c *killer) input(session, behavior string) killCommand {
	id := fmt.Sprint("i", len(c.sent))
	text := c.work(id)
	if session == "" && c.random.IntN(2) == 0 {
		text = c.anyDelegation(id)
	}
	c.sent = append(c.sent, killCommand{Type: "prompt", SessionID: session, InputID: id, Message: text, Behavior: behavior})
	return c.sent[len(c.sent)-1]
}

// work may ask for a question, or for a command, which may need approval. That ends
// at once, as background arrives, or about when the grace of now does.
func (c *killer) work(id string) string {
	quick := "run echo " + id + " >>ran.log; echo finished"
	slow := fmt.Sprintf("run echo %s >>ran.log; sleep 0.0%d; echo finished", id, 44+c.random.IntN(12))
	return oneOf(c.random, "the same words", quick, slow, slow, quick+"; "+guarded, slow+"; "+guarded, "ask "+question+id)
}

// callCommand acts on the call that has just started, or on a job.
func (c *killer) callCommand() killCommand {
	call := c.started
	c.started = killCall{}
	if c.random.IntN(2) == 0 {
		return c.input(call.session, "now")
	}
	on := func(kind string, call killCall, detach bool) killCommand {
		return killCommand{Type: kind, SessionID: call.session, CallID: call.id, Detach: detach}
	}
	return oneOf(c.random,
		on("background", killCall{session: call.session}, false), on("background", call, false), on("background", call, true),
		on("cancel_call", call, false), on("cancel_call", cmp.Or(c.job, call), false))
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (c *killer) deliver(command killCommand) (alive bool) {
	c.unanswered = &command
	response, alive := c.ask(command)
	if alive && command.Type == "answer_call" {
		c.noteAnswer(command, response)
	} else if alive && response.Code == "conflict" {
		c.t.Fatalf("%+v is a conflict", command)
	} else if alive && command.Type == "prompt" && !response.Success {
		c.removed[command.InputID] = true
		c.counts["inputs that came too late for a child"]++
	} else if alive && command.Type == "remove_input" && !c.removed[command.InputID] {
		// A refusal may mean that it was delivered, or that this removal won before a kill.
		var found killRecord
		if found, alive = c.ask(killCommand{Type: "get_input", SessionID: command.SessionID, InputID: command.InputID}); alive {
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
	c.goOnWithEach("the same words")
	c.goOnWithEach(lastWords)
	c.ask(killCommand{Type: "prompt", Message: lastWords}) // which takes the notices of detached jobs along
	c.awaitRest()
	c.accountForInputs("")
	for _, child := range c.children {
		c.accountForInputs(child.SessionID)
	}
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
