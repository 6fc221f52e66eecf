package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const patience = 2 * time.Minute

// rig is an agent's process, with a home and a model of its own.
type rig struct {
	program, home string
	model         model
	calls         int

	process  *exec.Cmd
	commands io.Writer
	output   *os.File
	records  *bufio.Reader
	text     strings.Builder // all that the deltas have said
}

// failure ends a scenario, whose steps would otherwise be mostly error checks.
type failure struct{ error }

func (r *rig) check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func (r *rig) expect(ok bool, complaint string) {
	if !ok {
		r.check(errors.New(complaint))
	}
}

func sample(sc scenario, s side) (values []float64, err error) {
	r := &rig{program: s.program, model: make(model, 1)}
	if r.home, err = os.MkdirTemp("", "midturn-bench-"); err != nil {
		return nil, err
	}
	defer os.RemoveAll(r.home)
	server := httptest.NewServer(r.model)
	defer server.Close()
	defer func() {
		r.stop()
		if cause := recover(); cause != nil {
			failed, ours := cause.(failure)
			if !ours {
				panic(cause)
			}
			err = failed.error
		}
	}()
	r.check(os.Mkdir(filepath.Join(r.home, "agent"), 0o700))
	r.check(os.WriteFile(filepath.Join(r.home, "agent", "models.json"), fmt.Appendf(nil,
		`{"providers":{"bench":{"baseUrl":"%s/v1","api":"openai-completions","apiKey":"k","models":[{"id":"m","contextWindow":100000000}]}}}`, server.URL), 0o600))
	return sc.measure(r, s.scale), nil
}

// start launches the agent on a file of so many messages, or with none in memory, and says when.
func (r *rig) start(messages int) time.Time {
	args := []string{"--mode", "rpc", "--agent-dir", filepath.Join(r.home, "agent"), "--provider", "bench", "--model", "m", "--no-session"}
	if messages > 0 {
		args = append(args[:len(args)-1], "--session", r.writeHistory(messages))
	}
	r.process = exec.Command(r.program, args...)
	r.process.Dir, r.process.Stderr = r.home, os.Stderr
	r.process.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.home, "TMPDIR=" + r.home, "PI_OFFLINE=1"}
	output, stdout, err := os.Pipe()
	r.check(errors.Join(err, output.SetReadDeadline(time.Now().Add(patience))))
	defer stdout.Close()
	r.output, r.records, r.process.Stdout = output, bufio.NewReaderSize(output, 1<<20), stdout
	r.commands, err = r.process.StdinPipe()
	r.check(err)
	began := time.Now()
	r.check(r.process.Start())
	return began
}

func (r *rig) stop() {
	if r.process != nil && r.process.Process != nil {
		_ = r.process.Process.Kill()
		_ = r.process.Wait()
		_ = r.output.Close()
	}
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
	Type    string `json:"type"`
	Message string `json:"message,omitempty"`
	Mode    string `json:"mode,omitempty"`
}

type record struct {
	Type, Error           string
	Data                  struct{ MessageCount int }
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
			r.check(fmt.Errorf("waiting for %s: %w", what, err))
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

func (r *rig) request() *request {
	select {
	case req := <-r.model:
		return req
	case <-time.After(patience):
		panic(failure{errors.New("no model request came")})
	}
}

// busy starts a run, and returns its request with the reply still streaming.
func (r *rig) busy() *request {
	r.start(0)
	r.ask(command{Type: "prompt", Message: "task"})
	req := r.request()
	req.stream(say("so far"))
	r.await("text_delta")
	return req
}

func (r *rig) peakMegabytes() float64 {
	return float64(r.procNumber(fmt.Sprintf("/proc/%d/status", r.process.Process.Pid), "VmHWM:")) / 1024
}

// cpu returns the time that all of the agent's threads have run.
func (r *rig) cpu() (total time.Duration) {
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", r.process.Process.Pid))
	r.check(err)
	for _, thread := range threads {
		total += time.Duration(r.procNumber(thread, ""))
	}
	return total
}

func (r *rig) procNumber(path, label string) (number int64) {
	text, err := os.ReadFile(path)
	r.check(err)
	_, after, _ := strings.Cut(string(text), label)
	_, err = fmt.Sscan(after, &number)
	r.check(err)
	return number
}
