package app

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/order"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/internal/workspace/shell"
	"github.com/midturn/midturn/internal/workspace/tools"
)

// bashEntry is Pi's record of a command that the user ran.
type bashEntry struct {
	Type    string      `json:"type"`
	Message bashMessage `json:"message"`
}

type bashMessage struct {
	Role string `json:"role"`
	pijson.ShellRun
	Timestamp int64 `json:"timestamp"`
}

// exitCode is nil for a command that was cancelled.
func exitCode(r shell.Result) *int {
	if r.Cancelled {
		return nil
	}
	return &r.ExitCode
}

// Bash runs a command of the user's own, and records it. Unless it is hidden, the
// model sees it with its next request. Closing the session cancels it.
func (s *Session) Bash(ctx context.Context, command string, hidden bool, onOutput func(chunk string)) (shell.Result, error) {
	ctx, ticket := order.Take(ctx)
	ctx, done, err := s.shells.add(ctx)
	if err != nil {
		return shell.Result{}, err
	}
	defer done()
	ticket.Done() // from here on an abort finds it
	sh := s.Workspace.Shell
	sh.Owner = s.Owner
	sh.MaxBytes = tools.MaxBytesIn(s.State().Model.ContextWindow)
	result, err := sh.Run(ctx, command, onOutput)
	if err != nil {
		return result, err
	}
	run := pijson.ShellRun{
		Command: command, Output: result.Output, ExitCode: exitCode(result), Cancelled: result.Cancelled,
		Truncated: result.Truncated, FullOutputPath: result.FullOutputPath, ExcludeFromContext: hidden,
	}
	fields, err := jsonx.Marshal(bashEntry{"message", bashMessage{"bashExecution", run, time.Now().UnixMilli()}})
	if err != nil {
		return result, err
	}
	return result, s.Record(context.WithoutCancel(ctx), fields)
}

// shells are the user's commands that are running in one session.
type shells struct {
	mu      sync.Mutex
	running map[chan struct{}]context.CancelFunc // by the channel that closes when each is recorded
	closed  bool
}

func (s *shells) add(ctx context.Context) (_ context.Context, done func(), _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, nil, midturn.ErrClosed
	}
	if s.running == nil {
		s.running = map[chan struct{}]context.CancelFunc{}
	}
	ctx, cancel := context.WithCancel(ctx)
	ended := make(chan struct{})
	s.running[ended] = cancel
	return ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.running, ended)
		cancel()
		close(ended)
	}, nil
}

// killWait bounds the wait for a command that is killed, but whose output nobody takes.
const killWait = 2 * time.Second

func (s *shells) stop() {
	s.mu.Lock()
	running := maps.Clone(s.running)
	s.mu.Unlock()
	for _, cancel := range running {
		cancel()
	}
	deadline := time.After(killWait)
	for ended := range running {
		select {
		case <-ended:
		case <-deadline:
			return
		}
	}
}

func (s *shells) close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.stop()
}
