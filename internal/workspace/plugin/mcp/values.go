package mcp

import (
	"context"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/base/secret"
	"github.com/midturn/midturn/internal/workspace/shell"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// resolver works out the values of one entry, and remembers them as secrets.
type resolver struct {
	Options
	own secret.List
}

// values resolves "env" or "headers".
func (r *resolver) values(ctx context.Context, written map[string]scalar, literal bool) (map[string]string, error) {
	values := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		values[name] = string(written[name])
		if !literal {
			value, err := userfiles.ParseValue(values[name], r.variables().get)
			if err == nil {
				values[name], err = value.Fetch(ctx, r.run)
			}
			if err != nil {
				return nil, fmt.Errorf("the value of %s %w", name, err)
			}
			if value.Command {
				r.Secrets.AddFetched(fetchedSecrets(values[name])...)
			}
		}
		r.own.Add(strings.TrimSpace(values[name]))
	}
	return values, nil
}

func (r *resolver) variables() variables {
	return variables{r.Dir, func(_, value string) { r.own.Add(strings.TrimSpace(value)) }}
}

// run keeps a value's command away from the terminal, since servers connect in
// the background, and leaves none of its processes behind.
func (r *resolver) run(cmd *exec.Cmd) error {
	cmd.Dir, cmd.Env = r.Dir, r.Env
	if err := shell.StartGroup(cmd); err != nil {
		return err
	}
	defer shell.KillGroup(cmd)
	return cmd.Wait()
}
