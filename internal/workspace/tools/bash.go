package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/calls"
	"github.com/midturn/midturn/internal/workspace/shell"
	"github.com/midturn/midturn/tool"
)

const progressInterval = 100 * time.Millisecond

var errTimeout = errors.New("timed out")

type bashArgs struct {
	Command    string  `json:"command" jsonschema:"The command line or script"`
	Timeout    float64 `json:"timeout,omitempty" jsonschema:"Seconds after which it is killed. Without this it may run for ever"`
	Background bool    `json:"background,omitempty" jsonschema:"For a server or a watcher: it goes on as a job, and nothing waits for it"`
}

type bashDetails struct {
	FullOutputPath string `json:"fullOutputPath"`
}

// commandTool is a tool whose calls see the edits that their turn made before them.
type commandTool struct {
	tool.Tool
	dir string
}

func (commandTool) CallRole() calls.Role { return calls.Observes }

func bashTool(sh shell.Shell) tool.Tool {
	return commandTool{tool.New("bash", "Runs a command in a new shell in the working directory, and shows what it prints. "+
		"Long output is cut to its last 2000 lines or 50 KB, and saved whole in a file. "+
		"Start a server or a watcher with background, and never with &.",
		func(ctx context.Context, args bashArgs, call tool.Call) (tool.Result, error) {
			return bash(ctx, sh, args, call)
		}), sh.Dir}
}

func bash(ctx context.Context, sh shell.Shell, args bashArgs, call tool.Call) (tool.Result, error) {
	if args.Timeout < 0 {
		return tool.Result{}, errors.New("timeout cannot be negative: give seconds, or leave it out")
	}
	if args.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, time.Duration(min(args.Timeout, math.MaxInt32)*float64(time.Second)), errTimeout)
		defer cancel()
	}
	if args.Background { // first, so that a command that cannot be a job never starts
		if err := call.Detach(); err != nil {
			return tool.Result{}, fmt.Errorf("not run: %w", err)
		}
	}
	sh.Owner = shell.OwnerIn(ctx)
	sh.AwaitsChildren = args.Background
	if s, _ := midturn.Serving(ctx); s != nil {
		sh.Caller = s.State().ID
	}
	live := &progress{call: call}
	defer live.stop()
	ran, err := sh.Run(ctx, args.Command, live.add)
	if err != nil {
		return tool.Result{}, err
	}

	var ending string
	switch {
	case ran.Cancelled && errors.Is(context.Cause(ctx), errTimeout):
		ending = fmt.Sprintf("Command timed out after %v seconds", args.Timeout)
	case !ran.Cancelled && ran.ExitCode != 0:
		ending = fmt.Sprintf("Command exited with code %d", ran.ExitCode)
	}
	text := cmp.Or(withNote(withNote(withBytesNote(ran.Output), ran.Note), ending), "(no output)")
	if ran.LeftRunning {
		text = withNote(text, "[A process that it started still runs. It is no job, so you will hear neither its output nor its end.]")
	}
	result := tool.Text(text)
	result.IsError = ran.ExitCode != 0
	if ran.FullOutputPath != "" {
		result.Details, err = jsonx.Marshal(bashDetails{ran.FullOutputPath})
	}
	return result, err
}

// progress reports the tail of a command's output: new output at once, but
// never twice within progressInterval.
type progress struct {
	call tool.Call

	mu   sync.Mutex
	tail shell.Tail
	// pause runs from a report until the next may be made, and is nil otherwise.
	pause      *time.Timer
	unreported bool
}

func (p *progress) add(chunk string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tail.Add([]byte(chunk))
	p.unreported = true
	if p.pause == nil {
		p.report()
	}
}

// report needs the lock, so that no report can follow stop.
func (p *progress) report() {
	p.unreported = false
	p.call.Progress(tool.Text(p.tail.String()))
	p.pause = time.AfterFunc(progressInterval, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.pause = nil
		if p.unreported {
			p.report()
		}
	})
}

func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unreported = false
	if p.pause != nil {
		p.pause.Stop()
	}
}
