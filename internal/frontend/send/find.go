package send

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/internal/frontend/socket"
	"github.com/midturn/midturn/internal/protocol/client"
	"github.com/midturn/midturn/internal/protocol/httpapi"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// FindHere finds the agent that works in the current folder, or above it in its project.
// To a sub-agent's command in the sandbox that is the sub-agent, also in a worktree.
func FindHere(ctx context.Context) (client.Session, error) {
	folder, err := os.Getwd()
	if err != nil {
		return client.Session{}, err
	}
	near, err := socket.Near(ctx, socket.Dir(), folder)
	if err != nil {
		return client.Session{}, err
	}
	if len(near) == 0 {
		return findAnywhere(ctx, "no agent is running in this folder", func(a socket.Agent) bool {
			return a.Session.Parent != "" && userfiles.SameFile(userfiles.ProjectRoot(a.Session.Cwd), userfiles.ProjectRoot(folder))
		})
	}
	return only(near, "are running here")
}

// FindByPID finds an agent in whichever folder it works.
func FindByPID(ctx context.Context, pid int) (client.Session, error) {
	return findAnywhere(ctx, fmt.Sprintf("no agent has the process id %d", pid), func(a socket.Agent) bool { return a.PID == pid })
}

// FindBySession finds a session that an agent has open, or a sub-agent of that. An editor's process may have several.
func FindBySession(ctx context.Context, id string) (client.Session, error) {
	root := child.Root(id)
	s, err := findAnywhere(ctx, fmt.Sprintf("no agent has the session %q open", root), func(a socket.Agent) bool { return root != "" && child.Root(a.Session.ID) == root })
	s.ID = id
	return s, err
}

func findAnywhere(ctx context.Context, missing string, wanted func(socket.Agent) bool) (client.Session, error) {
	all, err := socket.All(ctx, socket.Dir())
	found := slices.DeleteFunc(slices.Clone(all), func(a socket.Agent) bool { return !wanted(a) })
	switch {
	case len(found) > 0:
		return only(found, "match")
	case len(all) > 0:
		return client.Session{}, chooseAgent(missing+"; choose another", all)
	}
	return client.Session{}, cmp.Or(err, errors.New(missing+": start one with midturn, or name a server's session with --url"))
}

// only never guesses among agents, since the wrong one would act on the input.
func only(agents []socket.Agent, which string) (client.Session, error) {
	open := slices.DeleteFunc(slices.Clone(agents), func(a socket.Agent) bool { return a.Refusal != nil })
	if len(open) == 0 {
		return client.Session{}, agents[0].Refusal
	}
	if len(open) > 1 {
		return client.Session{}, chooseAgent(fmt.Sprintf("%d agents %s; choose one", len(open), which), open)
	}
	a := open[0]
	if a.Session.ID == "" {
		return client.Session{}, fmt.Errorf("the agent with --pid %d does not answer: if it is suspended, bring it back with fg", a.PID)
	}
	return client.Session{Client: a.Client, ID: a.Session.ID}, nil
}

// FindOnServer finds the session that an address names, or else the server's only one.
func FindOnServer(ctx context.Context, address *url.URL, token string) (client.Session, error) {
	prefix, id, _ := strings.Cut(strings.TrimRight(address.Path, "/"), httpapi.SessionsPath)
	base := (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: prefix}).String()
	s := client.Session{Client: client.ForServer(base, token), ID: strings.TrimPrefix(id, "/")}
	if s.ID != "" {
		return s, nil
	}
	switch list, err := s.Client.List(ctx); {
	case err != nil:
		return s, explainFailure(err)
	case len(list) == 0:
		return s, fmt.Errorf("the server has no session: create one with POST %s%s", base, httpapi.SessionsPath)
	case len(list) == 1:
		s.ID = list[0].ID
		return s, nil
	default:
		return s, chooseAmong(fmt.Sprintf("the server has %d sessions; choose one", len(list)), list, func(info wire.Description) string {
			return fmt.Sprintf("--url %s  %s", textx.ShellWord(base+httpapi.SessionsPath+"/"+info.ID), activity(info))
		})
	}
}

// chooseAmong lists candidates, each with the flag that picks it.
func chooseAmong[T any](problem string, candidates []T, describe func(T) string) error {
	const most = 20
	lines := []string{problem + ":"}
	for _, candidate := range candidates[:min(len(candidates), most)] {
		lines = append(lines, describe(candidate))
	}
	if len(candidates) > most {
		lines = append(lines, fmt.Sprintf("and %d more", len(candidates)-most))
	}
	return errors.New(strings.Join(lines, "\n  "))
}

func chooseAgent(problem string, agents []socket.Agent) error {
	return chooseAmong(problem, agents, func(a socket.Agent) string {
		if a.Refusal != nil {
			return fmt.Sprintf("--pid %d  closed: %v", a.PID, a.Refusal)
		}
		if a.Session.ID == "" {
			return fmt.Sprintf("--pid %d  not answering", a.PID)
		}
		return fmt.Sprintf("--pid %d  %s, --session %s", a.PID, activity(a.Session), textx.ShellWord(a.Session.ID))
	})
}

func activity(info wire.Description) string {
	if info.Running {
		return "running in " + info.Cwd
	}
	return "idle in " + info.Cwd
}

// explainFailure words the failure of a call for the command line.
func explainFailure(err error) error {
	text := err.Error()
	switch {
	case client.NeverSent(err):
		text += ": check that the agent or server is running at that address"
	case wire.CodeOf(err) == wire.Unauthorized:
		text = "the server refused the token: give its own in " + client.TokenVariable + " or with --token-file"
	}
	return errors.New(text)
}
