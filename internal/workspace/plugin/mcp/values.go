package mcp

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/midturn/midturn/internal/base/secret"
	"github.com/midturn/midturn/internal/workspace/shell"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// resolver works out the values of one entry, and remembers them as secrets.
type resolver struct {
	Options
	own secret.List
}

// hide hides the entry's secrets and the agent's.
func (r *resolver) hide(text string) string { return r.Secrets.Hide(r.own.Hide(text)) }

// values resolves "env" or "headers".
func (r *resolver) values(ctx context.Context, written map[string]scalar, literal bool) (map[string]string, error) {
	values := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		values[name] = string(written[name])
		if !literal {
			value, err := userfiles.ParseValue(values[name], r.getenv)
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

var variable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{[A-Za-z_]\w*\}`) })

// argument expands ${NAME} where that is set. All else stays, since an argument may be a script or a pattern.
func argument(written string, getenv func(string) string) string {
	return variable().ReplaceAllStringFunc(userfiles.ExpandHome(written), func(reference string) string {
		name := strings.Trim(reference, "${}")
		if _, set := os.LookupEnv(name); !set {
			return reference
		}
		return getenv(name)
	})
}

func (r *resolver) getenv(name string) string {
	value := os.Getenv(name)
	r.own.Add(strings.TrimSpace(value))
	return value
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
