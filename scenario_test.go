package midturn_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

var update = flag.Bool("update", false, "rewrite the indented lines of the scenario files")

// TestScenarios plays testdata/scenarios, which read as the specification.
//
// A line "== title" begins a scenario on a new session. An unindented line is a
// move: a verb, then words and key=value options. The indented lines under it
// are all that follows: events, then what calls returned, then new requests. In
// a request, [brackets] hold the model's own replies. An input's id is its text.
func TestScenarios(t *testing.T) {
	paths, _ := filepath.Glob("testdata/scenarios/*.txt")
	if len(paths) == 0 {
		t.Fatal("no scenario files")
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		var played []string
		for _, want := range strings.Split(strings.ReplaceAll(string(text), "\r\n", "\n"), "== ")[1:] {
			title, _, _ := strings.Cut(want, "\n")
			t.Run(title, func(t *testing.T) {
				inBubble(t, midturn.Config{}, func(t *testing.T, r *rig) {
					got := (&player{rig: r, receipts: map[string]midturn.Receipt{}}).play(want)
					played = append(played, "== "+got)
					if got != want && !*update {
						t.Errorf("%s differs:\n%s", path, udiff.Unified("want", "got", want, got))
					}
				})
			})
		}
		if *update && !t.Failed() {
			if err := os.WriteFile(path, []byte(strings.Join(played, "")), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
}

type player struct {
	*rig
	receipts map[string]midturn.Receipt
	returned []string // guarded by the rig's lock
	answer   func()   // ends a hang of the disk
	shown    int      // requests
}

type move struct {
	verb, text string
	options    map[string]string
}

func (p *player) play(scenario string) string {
	var out strings.Builder
	for i, line := range strings.SplitAfter(scenario, "\n") {
		if strings.HasPrefix(line, " ") {
			continue
		}
		out.WriteString(line)
		words := strings.Fields(line)
		if i == 0 || len(words) == 0 || words[0] == "#" {
			continue
		}
		m := move{verb: words[0], options: map[string]string{}}
		for _, word := range words[1:] {
			if key, value, isOption := strings.Cut(word, "="); isOption {
				m.options[key] = value
			} else {
				m.text = strings.TrimSpace(m.text + " " + word)
			}
		}
		if !p.moveWorld(m) {
			go p.callSession(p.Session, m) // it may wait for later moves
		}
		for _, consequence := range p.consequences() {
			out.WriteString("    " + consequence + "\n")
		}
	}
	return out.String()
}

// moveWorld makes a move of the model, a tool, the clock or the disk.
func (p *player) moveWorld(m move) bool {
	number := func(key string) int { n, _ := strconv.Atoi(m.options[key]); return n }
	switch m.verb {
	case "think":
		p.stream(llm.Chunk{Type: llm.ThinkingBlock, Index: number("block"), Text: m.text})
	case "stream":
		p.stream(llm.Chunk{Type: llm.TextBlock, Text: m.text})
	case "stream-call":
		p.stream(llm.Chunk{Type: llm.CallBlock, Index: number("block"), CallID: m.text, ToolName: "work", Text: m.options["args"]})
	case "usage":
		p.stream(llm.Chunk{Usage: &llm.Usage{Input: number("tokens"), Cost: llm.Cost{Input: float64(number("dollars"))}}})
	case "reply":
		p.stream(llm.Chunk{Type: llm.TextBlock, Text: m.text}, llm.Chunk{Stop: llm.StopReason(cmp.Or(m.options["stop"], "stop"))})
	case "end":
		p.stream(llm.Chunk{Stop: llm.StopReason(m.text)})
	case "call":
		p.call(cmp.Or(m.options["tool"], "work"), strings.Fields(m.text)...)
	case "job": // the model calls the job tool
		args := fmt.Sprintf(`{"action":%q,"id":%q,"timeout":%s}`, m.options["action"], m.options["id"], cmp.Or(m.options["timeout"], "null"))
		p.stream(llm.Chunk{Type: llm.CallBlock, CallID: m.text, ToolName: "job", Text: args}, llm.Chunk{Stop: llm.StopToolUse})
	case "fail":
		p.fail(&llm.Error{Kind: llm.ErrorKind(m.text), Message: m.text, RetryAfter: time.Duration(number("retry-after")) * time.Second})
	case "hang-up":
		p.fail(nil)
	case "finish":
		p.finishCalls(strings.Fields(m.text)...)
	case "after":
		d, _ := time.ParseDuration(m.text)
		p.sleep(d)
	case "disk":
		p.disk.setFull(m.text == "full")
	case "hang":
		p.answer = p.disk.hang()
	case "answer":
		p.answer()
	case "forbid":
		p.mu.Lock()
		p.blocks = true
		p.mu.Unlock()
	case "fence":
		p.disk.failOnce(func() error { return journal.ErrStale })
	case "panic":
		p.disk.failOnce(func() error { panic("the driver is broken") })
	case "kill", "power-cut":
		p.crash(m.verb == "power-cut")
	case "open": // again, with another configuration
		_ = p.Close()
		p.info.ContextWindow, p.info.TextOnly = number("window"), m.options["images"] == "no"
		p.info.Price.Input = float64(number("dollars"))
		p.config = midturn.Config{
			SteeringMode: midturn.Mode(m.options["steering"]), Settings: midturn.Settings{SteeringMode: midturn.Mode(m.options["settings"])},
			Limits:     midturn.Limits{Inputs: number("inputs"), Bytes: int64(number("bytes")), Jobs: number("jobs"), Turns: number("turns"), Cost: float64(number("dollars"))},
			Compaction: midturn.Compaction{KeepRecentTokens: number("keep"), ReserveTokens: number("reserve")},
		}
		p.open()
	default:
		return false
	}
	return true
}

// callSession calls the session, and notes what it returns.
func (p *player) callSession(s *midturn.Session, m move) {
	result, err := p.result(s, m)
	if err != nil {
		result = errorName(err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if result != "" {
		p.returned = append(p.returned, m.verb+" -> "+result)
	}
}

func (p *player) result(s *midturn.Session, m move) (string, error) {
	in := midturn.Input{ID: cmp.Or(m.options["id"], m.text), Text: m.text, Behavior: midturn.Behavior(m.options["as"]), FromAgent: m.options["from"] == "agent"}
	if m.options["with"] == "image" {
		in.Images = []llm.Image{pixel}
	}
	ctx := ctx
	if limit, err := time.ParseDuration(m.options["within"]); err == nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	switch m.verb {
	case "begin-edit":
		_, err := private.Of(s).BeginEdit(ctx, m.text)
		return "", err
	case "end-edit":
		private.Of(s).EndEdit(m.text)
		return "", nil
	case "results":
		var results []string
		for _, message := range s.Snapshot().Messages {
			if message.Role == llm.ToolResult {
				results = append(results, fmt.Sprintf("%s: %.52s", message.CallID, message.Text()))
			}
		}
		return strings.Join(results, " | "), nil
	case "background":
		return describeCalls(s.Background(ctx, m.text))
	case "detach":
		return describeCalls(s.Detach(ctx, m.text))
	case "calls":
		return describeCalls(s.Calls(), nil)
	case "allow":
		return p.describeAnswer(m.text)(s.Allow(ctx, m.text))
	case "deny":
		return p.describeAnswer(m.text)(s.Deny(ctx, m.text, m.options["reason"]))
	case "give":
		return p.describeAnswer(m.text)(s.Answer(ctx, m.text, tool.Text(m.options["result"])))
	case "waiting":
		return fmt.Sprintf("%t, and for a listing %t", s.State().Waiting, private.Of(s).Store.Summary().Waiting), nil
	case "take-over":
		return "", private.Of(s).TakeOver(ctx)
	case "aside":
		_, err := s.Aside(ctx, m.text)
		return "", err
	case "cancel-call":
		return "ended", s.CancelCall(ctx, m.text)
	case "cancel":
		s.Cancel()
		return "", nil
	case "close":
		return "closed", s.Close()
	case "prompt":
		return p.describeReceipt(s.Send(ctx, in))
	case "steer":
		return p.describeReceipt(s.Steer(ctx, in))
	case "follow-up":
		return p.describeReceipt(s.FollowUp(ctx, in))
	case "wait":
		p.mu.Lock()
		receipt := p.receipts[m.text]
		p.mu.Unlock()
		answer, err := receipt.Wait(ctx)
		if err != nil {
			return m.text + ": " + errorName(err), nil
		}
		return m.text + ": " + answer.Text(), nil
	case "edit":
		change := midturn.Change{Behavior: in.Behavior, Before: m.options["before"]}
		if text, ok := m.options["text"]; ok {
			change.Text = &text
		}
		edited, err := s.Edit(ctx, m.text, change)
		if change.Behavior == midturn.AsInterrupt || change.Behavior == midturn.AsNow { // the queue is being taken this moment
			return describeInputs([]midturn.Accepted{edited}, err)
		}
		return describeInputs(s.Queue(), err)
	case "remove":
		removed, err := s.Remove(ctx, m.text)
		return describeInputs([]midturn.Accepted{removed}, err)
	case "clear":
		if m.text == "" {
			return describeInputs(s.Clear(ctx))
		}
		return describeInputs(s.Clear(ctx, midturn.Queue(m.text)))
	case "stop":
		return describeInputs(s.Stop(ctx))
	case "escape":
		return describeInputs(private.Of(s).Escape(ctx))
	case "reset":
		return describeInputs(s.Reset(ctx))
	case "abort":
		return "idle", s.Abort(ctx)
	case "pause":
		s.Pause()
		return "", nil
	case "resume":
		return "", s.Resume(ctx)
	case "shutdown":
		return "closed", s.Shutdown(ctx)
	case "compact":
		_, err := s.Compact(ctx, "")
		return "ok", err
	case "steering-mode":
		return "", s.SetSteeringMode(ctx, midturn.Mode(m.text))
	case "follow-up-mode":
		return "", s.SetFollowUpMode(ctx, midturn.Mode(m.text))
	case "note":
		return "", s.Record(ctx, fmt.Appendf(nil, `{"type":"custom_message","customType":"test","content":%q}`, m.text))
	case "look-up":
		found, _ := s.Lookup(m.text)
		text, err := describeInputs([]midturn.Accepted{found}, nil)
		return string(found.State) + " " + text, err
	case "state":
		state := s.State()
		queue, _ := describeInputs(s.Queue(), nil)
		return fmt.Sprintf("busy=%t stopped=%s steering=%s queue=%s", state.Busy(), state.Stopped, state.SteeringMode, queue), nil
	}
	panic("unknown move " + m.verb)
}

func (p *player) describeReceipt(receipt midturn.Receipt, err error) (string, error) {
	if _, err := p.acknowledged(receipt, err); err != nil {
		return "", err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.receipts[receipt.ID] = receipt
	text := string(receipt.Disposition)
	if receipt.Held {
		text += ", held"
	}
	if receipt.Duplicate {
		text += ", duplicate, now " + string(receipt.State)
	}
	return text, nil
}

func (p *player) describeAnswer(id string) func(bool, error) (string, error) {
	return func(duplicate bool, err error) (string, error) {
		return map[bool]string{false: "taken", true: "duplicate"}[duplicate], p.answered(id, err)
	}
}

func describeInputs(inputs []midturn.Accepted, err error) (string, error) {
	var parts []string
	for _, in := range inputs {
		parts = append(parts, fmt.Sprintf("%s:%s%s", in.Behavior, in.Text, strings.Repeat("+image", len(in.Images))))
	}
	return fmt.Sprint(parts), err
}

func describeCalls(calls []midturn.RunningCall, err error) (string, error) {
	var parts []string
	for _, c := range calls {
		parts = append(parts, c.Call.ID+":"+callKind(c))
	}
	return fmt.Sprint(parts), err
}

func callKind(c midturn.RunningCall) string {
	switch ask := c.Ask; {
	case ask != nil:
		c.Ask = nil
		return strings.TrimPrefix(callKind(c)+" and ", "running and ") + "waiting for its " + string(ask.Kind)
	case c.Detached:
		return "detached"
	case c.Background:
		return "a job"
	}
	return "running"
}

func errorName(err error) string {
	var names []string
	for name, kind := range map[string]error{
		"ErrBusy": midturn.ErrBusy, "ErrInvalid": midturn.ErrInvalid, "ErrConflict": midturn.ErrConflict, "ErrNotQueued": midturn.ErrNotQueued,
		"ErrQueueFull": midturn.ErrQueueFull, "ErrStorage": midturn.ErrStorage, "ErrClosed": midturn.ErrClosed, "ErrHeld": midturn.ErrHeld,
		"ErrReturned": midturn.ErrReturned, "ErrUnanswered": midturn.ErrUnanswered, "ErrOutcomeUnknown": midturn.ErrOutcomeUnknown,
		"ErrNotOpen": midturn.ErrNotOpen, "ErrTooManyJobs": midturn.ErrTooManyJobs, "ErrLimit": midturn.ErrLimit, "ErrStale": journal.ErrStale,
	} {
		if errors.Is(err, kind) {
			names = append(names, name)
		}
	}
	if failure, ok := errors.AsType[*llm.Error](err); ok {
		names = append(names, string(failure.Kind))
	}
	slices.Sort(names)
	return cmp.Or(strings.Join(names, " and "), err.Error())
}

func (p *player) consequences() (lines []string) {
	for _, event := range p.takeEvents() {
		if line := describeEvent(event); line != "" {
			lines = append(lines, line)
		}
	}
	synctest.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	slices.Sort(p.returned)
	lines, p.returned = append(lines, p.returned...), nil
	for ; p.shown < len(p.requests); p.shown++ {
		if req := p.requests[p.shown]; req.SessionID == "" {
			lines = append(lines, "request for a summary")
		} else {
			lines = append(lines, "request: "+strings.ReplaceAll(outline(req), "\n", " "))
		}
	}
	return lines
}

func describeEvent(event midturn.Event) string {
	switch e := event.(type) {
	case midturn.InputUpdate:
		if e.State != midturn.InputQueued {
			return e.ID + " is " + string(e.State)
		}
	case midturn.MessageEnd:
		switch m := e.Message; {
		case m.IsError || m.ToolName == "job":
			return fmt.Sprintf("result(%s): %s", m.CallID, strings.ReplaceAll(m.Text(), "\n", " / "))
		case len(m.InReplyTo) > 0:
			return fmt.Sprintf("the reply answers %v", m.InReplyTo)
		case m.Interrupted:
			return "the reply is interrupted"
		}
	case midturn.CallUpdate:
		if e.Outcome != nil {
			return e.Call.ID + " is done"
		}
		return e.Call.ID + " is " + callKind(e.RunningCall)
	case midturn.Notice:
		return "notice: " + e.Text
	case midturn.RetryStart:
		return fmt.Sprintf("retry %d of %d in %v", e.Attempt, e.MaxAttempts, e.Delay)
	case midturn.CompactionStart:
		return "compacting: " + string(e.Cause)
	case midturn.CompactionEnd:
		if e.Err != nil {
			return "not compacted: " + errorName(e.Err)
		}
		return "compacted"
	case midturn.Settled:
		if e.Err != nil {
			return "settled: error, " + errorName(e.Err)
		}
		return "settled: " + string(e.Reason)
	}
	return ""
}
