package app

import (
	"context"
	"time"

	"github.com/midturn/midturn/internal/jsonx"
	"github.com/midturn/midturn/internal/shell"
)

// bashEntry is Pi's record of a command that the user ran.
type bashEntry struct {
	Type    string `json:"type"`
	Message struct {
		Role               string `json:"role"`
		Command            string `json:"command"`
		Output             string `json:"output"`
		ExitCode           *int   `json:"exitCode,omitzero"`
		Cancelled          bool   `json:"cancelled"`
		Truncated          bool   `json:"truncated"`
		FullOutputPath     string `json:"fullOutputPath,omitzero"`
		ExcludeFromContext bool   `json:"excludeFromContext,omitzero"`
		Timestamp          int64  `json:"timestamp"`
	} `json:"message"`
}

// Bash runs a command of the user's own, and records it in the session that was
// open when it began. Unless it is hidden, the model sees it with its next request.
func (a *App) Bash(ctx context.Context, command string, hidden bool, onOutput func(chunk string)) (shell.Result, error) {
	s := a.Session()
	result, err := a.Agent.Shell.Run(ctx, command, onOutput)
	if err != nil {
		return result, err
	}
	entry := bashEntry{Type: "message"}
	m := &entry.Message
	m.Role, m.Command, m.Output, m.Timestamp = "bashExecution", command, result.Output, time.Now().UnixMilli()
	m.Cancelled, m.Truncated, m.FullOutputPath, m.ExcludeFromContext = result.Cancelled, result.Truncated, result.FullOutputPath, hidden
	if !result.Cancelled {
		m.ExitCode = &result.ExitCode
	}
	fields, err := jsonx.Marshal(entry)
	if err != nil {
		return result, err
	}
	return result, s.Record(context.WithoutCancel(ctx), fields)
}
