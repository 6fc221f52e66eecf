package socket

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/midturn/midturn/internal/protocol/client"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

const (
	extension = ".sock"
	// answerTime is how long an agent gets to say who it is.
	answerTime = 5 * time.Second
)

// Agent is an agent that is running.
type Agent struct {
	PID    int
	Client *client.Client
	// Session is empty if the agent does not answer, as when it is suspended.
	Session wire.Description
	// Refusal says why the agent is closed to this process, if it is.
	Refusal error

	key string
}

// All returns every running agent with a socket in dir.
func All(ctx context.Context, dir string) ([]Agent, error) {
	agents, err := sockets(ctx, dir)
	return living(ctx, agents), err
}

// Near returns the agents that work in folder or, if there are none, in the
// nearest folder above it in its Git repository that has some.
func Near(ctx context.Context, dir, folder string) ([]Agent, error) {
	agents, err := sockets(ctx, dir)
	if err != nil {
		return nil, err
	}
	if folder, err = filepath.EvalSymlinks(folder); err != nil {
		return nil, err
	}
	for root := userfiles.ProjectRoot(folder); ; folder = filepath.Dir(folder) {
		key, err := folderKey(folder)
		if err != nil {
			return nil, err
		}
		if here := living(ctx, slices.DeleteFunc(slices.Clone(agents), func(a Agent) bool { return a.key != key })); len(here) > 0 || folder == root {
			return here, nil
		}
	}
}

// sockets returns what the names in dir say, by process id. It removes those of killed agents.
func sockets(ctx context.Context, dir string) ([]Agent, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err = cmp.Or(checkPrivate(dir), err); err != nil { // or what is sent could go to another user
		return nil, err
	}
	var agents []Agent
	for _, entry := range entries {
		key, rest, _ := strings.Cut(entry.Name(), "-")
		number, _, _ := strings.Cut(rest, "-")
		if pid, err := strconv.Atoi(number); err == nil && filepath.Ext(rest) == extension {
			if path := filepath.Join(dir, entry.Name()); leftBehind(ctx, path, pid) {
				_ = os.Remove(path) // the next agent or sender tries again
			} else {
				agents = append(agents, Agent{PID: pid, Client: client.ForSocket(path), key: key})
			}
		}
	}
	slices.SortFunc(agents, func(a, b Agent) int { return cmp.Compare(a.PID, b.PID) })
	return agents, nil
}

// living asks each agent for its sessions, and returns it once for each. It leaves out those that are gone.
func living(ctx context.Context, agents []Agent) []Agent {
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	found := make([][]Agent, len(agents))
	var asking sync.WaitGroup
	for i, a := range agents {
		asking.Go(func() {
			list, err := a.Client.List(ctx)
			if errors.Is(err, fs.ErrPermission) { // the folder is ours, so the sandbox has refused it
				a.Refusal = errOnlySends
			} else if err != nil && wire.CodeOf(err) == wire.Forbidden {
				a.Refusal = err
			}
			if err != nil && !errors.Is(err, errRefused) && !errors.Is(err, fs.ErrNotExist) {
				found[i] = []Agent{a}
			}
			for _, a.Session = range list {
				found[i] = append(found[i], a)
			}
		})
	}
	asking.Wait()
	return slices.Concat(found...)
}
