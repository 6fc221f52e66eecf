package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/midturn/midturn/internal/testkit"
)

// rig is an agent's process, with a home and a model of its own.
type rig struct {
	t             testkit.T
	program, home string
	model         *testkit.Model
	calls         int
	// A scenario may set these before the start. The agent works in its home unless there is a dir.
	dir        string
	flags, env []string

	pid      int
	commands io.Writer
	records  *bufio.Reader
	text     strings.Builder // all that the deltas have said
}

func (r *rig) check(err error) { testkit.Must(r.t, err) }

func (r *rig) expect(ok bool, complaint string) {
	if !ok {
		r.t.Fatalf("%s", complaint)
	}
}

func sample(sc scenario, s side) (values []float64, err error) {
	err = testkit.Run(func(t testkit.T) {
		r := &rig{t: t, program: s.program, home: testkit.TempDir(t), model: testkit.NewModel(t, nil)}
		testkit.WriteFile(t, filepath.Join(r.home, "agent", "models.json"), fmt.Sprintf(
			`{"providers":{"bench":{"baseUrl":"%s/v1","api":"openai-completions","apiKey":"k","models":[{"id":"m","contextWindow":100000000}]}}}`, r.model.URL))
		values = sc.measure(r, s.scale)
	})
	return values, err
}

// start launches the agent on a file of so many messages, or with none in memory, and says when.
func (r *rig) start(messages int) time.Time {
	args := []string{"--mode", "rpc", "--agent-dir", filepath.Join(r.home, "agent"), "--provider", "bench", "--model", "m", "--no-session"}
	if messages > 0 {
		args = append(args[:len(args)-1], "--session", r.writeHistory(messages))
	}
	cmd := r.command(r.program, append(args, r.flags...)...)
	cmd.Stderr = os.Stderr
	began := time.Now()
	_, r.commands, r.records = testkit.StartPiped(r.t, cmd)
	r.pid = cmd.Process.Pid
	return began
}

func (r *rig) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = cmp.Or(r.dir, r.home)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.home, "TMPDIR=" + r.home, "PI_OFFLINE=1"}, r.env...)
	return cmd
}

// writeHistory writes a session in Pi's format, of 1 KB messages.
func (r *rig) writeHistory(messages int) (path string) {
	const stamp, zeros = `"timestamp":"2026-01-01T00:00:00.000Z"`, `"input":0,"output":0,"cacheRead":0,"cacheWrite":0`
	roles := []string{`"user"`, `"assistant","api":"openai-completions","provider":"bench","model":"m","stopReason":"stop",` +
		`"usage":{` + zeros + `,"totalTokens":0,"cost":{` + zeros + `,"total":0}}`}
	file, parent := fmt.Appendf(nil, `{"type":"session","version":3,"id":"history",%s,"cwd":%q}`+"\n", stamp, r.home), "null"
	for i := range messages {
		id := fmt.Sprintf(`"%08x"`, i)
		file = fmt.Appendf(file, `{"type":"message","id":%s,"parentId":%s,%s,"message":{"role":%s,"content":[{"type":"text","text":"%d %s"}],"timestamp":1}}`+"\n",
			id, parent, stamp, roles[i%2], i, strings.Repeat("lorem ipsum ", 85))
		parent = id
	}
	path = filepath.Join(r.home, "history.jsonl")
	r.check(os.WriteFile(path, file, 0o600))
	return path
}

type command struct {
	Type      string `json:"type"`
	SessionID string `json:"sessionId,omitempty"`
	Message   string `json:"message,omitempty"`
	Mode      string `json:"mode,omitempty"`
	Behavior  string `json:"streamingBehavior,omitempty"`
}

type record struct {
	Type, Error string
	Data        struct {
		MessageCount int
		Children     []struct{ SessionID string }
	}
	AssistantMessageEvent struct{ Type, Delta string }
}

func (r *rig) ask(c command) record {
	r.check(json.NewEncoder(r.commands).Encode(c))
	return r.await("response")
}

// await reads up to a record of this type, a "text_delta", or some "tool output".
func (r *rig) await(what string) record {
	for {
		line, err := r.records.ReadBytes('\n')
		if err != nil {
			r.t.Fatalf("waiting for %s: %v", what, err)
		}
		var rec record
		r.check(json.Unmarshal(line, &rec))
		r.expect(rec.Error == "", rec.Error)
		if rec.AssistantMessageEvent.Type == "text_delta" {
			rec.Type = "text_delta"
			r.text.WriteString(rec.AssistantMessageEvent.Delta)
		} else if rec.Type == "tool_execution_update" && bytes.Contains(line, []byte(`"text":"running`)) {
			rec.Type = "tool output"
		}
		if rec.Type == what {
			return rec
		}
	}
}

// busy starts a run, and returns its request with the reply still streaming.
func (r *rig) busy() request {
	r.start(0)
	r.ask(command{Type: "prompt", Message: "task"})
	req := r.request()
	req.Stream(say("so far"))
	r.await("text_delta")
	return req
}

func (r *rig) peakMegabytes() float64 {
	return float64(r.procNumber(fmt.Sprintf("/proc/%d/status", r.pid), "VmHWM:")) / 1024
}

// cpu returns the time that all of the agent's threads have run.
func (r *rig) cpu() (total time.Duration) {
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", r.pid))
	r.check(err)
	for _, thread := range threads {
		total += time.Duration(r.procNumber(thread, ""))
	}
	return total
}

func (r *rig) procNumber(path, label string) (number int64) {
	_, after, _ := strings.Cut(testkit.ReadFile(r.t, path), label)
	_, err := fmt.Sscan(after, &number)
	r.check(err)
	return number
}
