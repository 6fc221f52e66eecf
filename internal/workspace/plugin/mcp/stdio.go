package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/internal/workspace/plugin"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

var errTooLarge = fmt.Errorf("it sent a message of more than %d MiB: ask it for less", wire.MaxRecord>>20)

// launch starts a stdio server.
func (r *resolver) launch(ctx context.Context, e *entry) (*plugin.Process, error) {
	env, err := r.values(ctx, e.Env, e.literal)
	if err != nil {
		return nil, err
	}
	line := e.commandLine(r.variables())
	if line.fault != nil {
		return nil, line.fault
	}
	dir := userfiles.Resolve(r.Dir, line.cwd)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf(`its "cwd", %s, is not a folder`, dir)
	}
	command := userfiles.ExpandHome(line.program)
	if filepath.Base(command) != command {
		command = userfiles.Resolve(dir, command)
	}
	path, err := exec.LookPath(command)
	if err != nil {
		if word, _, isLine := strings.Cut(e.Command, " "); isLine { // the rest may be secret
			return nil, fmt.Errorf(`the command that begins %q was not found: name only the program, and put its arguments in "args"`, word)
		}
		return nil, fmt.Errorf("cannot run %q (%w): install it, or give its full path", e.Command, innermost(err))
	}
	cmd := exec.Command(path, line.args...)
	cmd.Dir, cmd.Env = dir, r.Env
	cmd.Env = cmd.Environ()
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return plugin.Start(cmd)
}

func innermost(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

// stdioTransport passes over the banners and log lines that many servers print
// among their messages, at which the SDK would hang up.
func stdioTransport(process *plugin.Process, f *filter) sdk.Transport {
	reader, writer := io.Pipe()
	go func() {
		defer process.Stdout.Close()
		defer writer.Close()
		for line, err := range wire.Lines(process.Stdout) {
			if errors.Is(err, wire.ErrTooLarge) {
				writer.CloseWithError(errTooLarge)
			} else if line = f.pass(line); line != nil {
				_, _ = fmt.Fprintf(writer, "%s\n", line) // once the SDK has gone, the rest is drained
			}
		}
	}()
	return &sdk.IOTransport{Reader: reader, Writer: process.Stdin, MaxLineLength: -1}
}
