package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/frontend/print"
	"github.com/midturn/midturn/internal/frontend/server"
	"github.com/midturn/midturn/internal/frontend/socket"
	"github.com/midturn/midturn/internal/protocol/client"
	"github.com/midturn/midturn/internal/protocol/httpapi"
)

// recipient says which session send, queue and stop talk to.
type recipient struct {
	flags     flagSet
	pid       int
	url       string
	tokenFile *string
	agentDir  string
}

func (f flagSet) recipientFlags() *recipient {
	r := &recipient{flags: f}
	f.IntVar(&r.pid, "pid", 0, "the process `id` of the agent, in whichever folder it runs")
	f.StringVar(&r.url, "url", "", "the `URL` of a server's session, such as http://"+defaultListen+httpapi.SessionsPath+"/ID")
	r.tokenFile = f.tokenFileFlag()
	f.StringVar(&r.agentDir, "agent-dir", "", "the agent `folder` (default $MIDTURN_DIR or ~/.midturn)")
	return r
}

func (r *recipient) find(ctx context.Context) (client.Session, error) {
	if err := r.flags.exclusive("pid", "url"); err != nil {
		return client.Session{}, err
	}
	if r.flags.Changed("url") { // even an empty one, which must not fall back on another agent
		return r.onServer(ctx)
	}
	a, err := r.onThisMachine(ctx)
	if err == nil && a.Session.ID == "" {
		err = fmt.Errorf("the agent with --pid %d does not answer: if it is suspended, bring it back with fg", a.PID)
	}
	return client.Session{Client: a.Client, ID: a.Session.ID}, err
}

func (r *recipient) onThisMachine(ctx context.Context) (socket.Agent, error) {
	missing := fmt.Sprintf("no agent has the process id %d", r.pid)
	if !r.flags.Changed("pid") {
		folder, err := os.Getwd()
		if err != nil {
			return socket.Agent{}, err
		}
		switch near, err := socket.Near(ctx, socket.Dir(), folder); {
		case err != nil:
			return socket.Agent{}, err
		case len(near) == 1:
			return near[0], nil
		case len(near) > 1:
			return socket.Agent{}, chooseAmong(fmt.Sprintf("%d agents are running here; choose one", len(near)), near, agentChoice)
		}
		missing = "no agent is running in this folder"
	}
	all, err := socket.All(ctx, socket.Dir())
	if i := slices.IndexFunc(all, func(a socket.Agent) bool { return a.PID == r.pid }); i >= 0 {
		return all[i], nil
	} else if len(all) > 0 {
		return socket.Agent{}, chooseAmong(missing+"; choose another", all, agentChoice)
	}
	return socket.Agent{}, cmp.Or(err, errors.New(missing+": start one with midturn, or name a server's session with --url"))
}

func (r *recipient) onServer(ctx context.Context) (client.Session, error) {
	address, err := url.Parse(r.url)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return client.Session{}, usage("--url must look like http://%s%s/ID", defaultListen, httpapi.SessionsPath)
	}
	// The token that guards this machine goes to another only if the user says so.
	if !isLoopback(address.Hostname()) && *r.tokenFile == "" && os.Getenv(tokenVariable) == "" {
		return client.Session{}, usage("give the token of %s in %s or with --token-file", address.Host, tokenVariable)
	}
	token, err := findToken(*r.tokenFile, r.agentDir, server.ReadToken)
	if err != nil {
		return client.Session{}, fmt.Errorf("%w; give the server's in %s or with --token-file", err, tokenVariable)
	}
	prefix, id, _ := strings.Cut(strings.TrimRight(address.Path, "/"), httpapi.SessionsPath)
	base := (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: prefix}).String()
	s := client.Session{Client: client.ForServer(base, token.value), ID: strings.TrimPrefix(id, "/")}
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
		return s, chooseAmong(fmt.Sprintf("the server has %d sessions; choose one", len(list)), list, func(info httpapi.Info) string {
			return fmt.Sprintf("--url %s%s/%s  %s", base, httpapi.SessionsPath, info.ID, activity(info))
		})
	}
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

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
	return errors.New(print.Inert(strings.Join(lines, "\n  ")))
}

func agentChoice(a socket.Agent) string {
	if a.Session.ID == "" {
		return fmt.Sprintf("--pid %d  not answering", a.PID)
	}
	return fmt.Sprintf("--pid %d  %s, session %s", a.PID, activity(a.Session), a.Session.ID)
}

func activity(info httpapi.Info) string {
	if info.Running {
		return "running in " + info.Cwd
	}
	return "idle in " + info.Cwd
}

// explainFailure words the failure of a call for the command line.
func explainFailure(err error) error {
	text := print.Inert(err.Error())
	switch {
	case client.NeverSent(err):
		text += ": check that the agent or server is running at that address"
	case httpapi.CodeOf(err) == httpapi.Unauthorized:
		text = "the server refused the token: give its own in " + tokenVariable + " or with --token-file"
	}
	return errors.New(text)
}
