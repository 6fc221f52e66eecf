package mcp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/base/secret"
	"github.com/midturn/midturn/internal/workspace/plugin"
)

// resolver works out the values of one entry, and remembers them as secrets.
type resolver struct {
	Options
	secrets secret.List
}

// values resolves "env" or "headers". Each value is "!command", or text with variables.
func (r *resolver) values(ctx context.Context, written map[string]scalar) (map[string]string, error) {
	values := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		value, err := string(written[name]), error(nil)
		if command, ok := strings.CutPrefix(value, "!"); ok {
			value, err = r.output(ctx, command)
		} else {
			value, err = r.expand(value)
		}
		if err != nil {
			return nil, fmt.Errorf("the value of %s %w", name, err)
		}
		r.secrets.Add(strings.TrimSpace(value))
		values[name] = value
	}
	return values, nil
}

// expand replaces $NAME, ${NAME} and ${NAME:-default}. $$ and $! stand for $ and !.
func (r *resolver) expand(text string) (_ string, err error) {
	return os.Expand(text, func(reference string) string {
		name, fallback, optional := strings.Cut(strings.TrimPrefix(reference, "env:"), ":-")
		switch value := os.Getenv(name); {
		case name == "$" || name == "!":
			return name
		case len(name) == 1 && strings.Contains("*#@?-0123456789", name): // special only to a shell
			return "$" + name
		case value != "":
			r.secrets.Add(strings.TrimSpace(value))
			return value
		case optional:
		case name == strings.ToUpper(name):
			err = fmt.Errorf("needs %s, which is not set: set it", name)
		default: // perhaps part of a key, so it is not repeated
			err = errors.New("names a variable that is not set: set it, or write a plain $ as $$")
		}
		return fallback
	}), err
}

// output runs a command for its value. An error repeats neither of them.
func (r *resolver) output(ctx context.Context, command string) (string, error) {
	cmd := exec.Command("sh", "-c", command)
	if runtime.GOOS == "windows" {
		cmd = exec.Command("cmd", "/C", command)
	}
	cmd.Dir, cmd.Env = r.Dir, r.Env
	process, err := plugin.Start(cmd)
	if err != nil {
		return "", fmt.Errorf("comes from a command that did not start: %w", err)
	}
	defer process.Stdout.Close()
	defer context.AfterFunc(ctx, func() { process.Stop(0) })()
	process.Stdin.Close()
	out, _ := io.ReadAll(io.LimitReader(process.Stdout, 1<<20)) // the exit status tells
	process.Stop(plugin.Grace)
	if out = bytes.TrimSpace(out); !cmd.ProcessState.Success() || len(out) == 0 {
		return "", fmt.Errorf("comes from a command that gave none (%w): run it in a shell to see why", cmp.Or(context.Cause(ctx), errors.New(cmd.ProcessState.String())))
	}
	return string(out), nil
}
