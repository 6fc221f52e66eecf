package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/frontend/demo"
	"github.com/midturn/midturn/internal/frontend/server"
	"github.com/midturn/midturn/internal/frontend/web"
	"github.com/midturn/midturn/internal/pool"
	"github.com/midturn/midturn/internal/pool/pg"
	"github.com/midturn/midturn/internal/protocol/client"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

const serveHelp = `Usage: midturn serve [flags]

Hosts many sessions over HTTP. It prints its URL, and logs to standard error as JSON.
In a terminal it also shows a link that opens its page in a browser.

Every other client needs the token: $MIDTURN_TOKEN or else the one in the token file,
which is made if need be. Whoever has the token has a shell on this machine.`

const (
	defaultListen = "127.0.0.1:7433"
	tokenVariable = client.TokenVariable
)

func runServe(ctx context.Context, args []string) error {
	log := slog.New(slog.NewJSONHandler(os.Stderr, nil))
	flags, serving := newFlagSet(serveHelp), server.Options{Log: log}
	listen := flags.String("listen", defaultListen, "the `host:port` to listen on; port 0 picks a free one")
	root := flags.String("root", ".", "the `folder` in or below which sessions work")
	tokenFile := flags.tokenFileFlag()
	flags.BoolVar(&serving.ResumeInterrupted, "resume-interrupted", false, "go on with the runs that a shutdown or a crash cut off")
	flags.IntVar(&serving.MaxSessions, "max-sessions", pool.DefaultMaxSessions(), "how many sessions may be in memory")
	flags.DurationVar(&serving.IdleTimeout, "idle-timeout", pool.DefaultIdleTimeout, "how long an idle session stays in memory")
	flags.DurationVar(&serving.ShutdownTimeout, "shutdown-timeout", server.DefaultShutdownTimeout, "how long turns get to finish after SIGTERM")
	scope := flags.String("models", "", "the models that clients may choose beside the server's own, as a `list` of patterns")
	scripted := flags.Bool("demo", false, "use the scripted model of midturn demo, which needs no key and only reads")
	notifying := flags.notifyFlags()
	db, opts := flags.databaseFlags(), flags.agentFlags()
	if err := flags.parseBare("serve", args); err != nil {
		return err
	}
	if err := cmp.Or(checkServeFlags(flags, *listen, serving), db.check(flags), notifying.check(flags)); err != nil {
		return err
	}
	db.Log = log
	if db.copies() {
		return db.copy(ctx)
	}
	if err := db.restrict(opts); err != nil {
		return err
	}
	if err := anchor(opts.ExtensionPaths); err != nil {
		return err
	}
	opts.Dir, opts.Logger, opts.Warn = userfiles.ExpandHome(*root), log, func(line string) { log.Warn(line) }
	if *scripted {
		if db.URL != "" && !db.sharedRoot {
			return usage("the demo reads files, so a replica needs --shared-root for it")
		}
		opts.Model = demo.Model(opts.Dir, demoPace/3)
		opts.Tools = demo.Tools()
		opts.Extensions = append(opts.Extensions, demo.SlowStep(opts.Dir, demoSlowStep/2))
	}
	token, err := takeToken(*tokenFile, opts, log)
	if err != nil {
		return err
	}
	serving.Token = token.value
	if err := notifying.connect(&serving, opts, db.URL != ""); err != nil {
		return err
	}
	if err := openStore(ctx, &serving, *opts, splitList(*scope), db); err != nil {
		return err
	}
	return hostSessions(ctx, *listen, token.from, serving)
}

func checkServeFlags(flags flagSet, listen string, serving server.Options) error {
	host, _, err := net.SplitHostPort(listen)
	switch {
	case err != nil || host == "": // an empty host would mean every network, which takes saying so
		return usage("--listen needs a host and a port, such as %s, or 0.0.0.0:7433 for every network", defaultListen)
	case serving.MaxSessions < 1 || serving.IdleTimeout <= 0 || serving.ShutdownTimeout < 0:
		return usage("--max-sessions and --idle-timeout must be above zero, and --shutdown-timeout not below it")
	}
	return errors.Join(flags.exclusive("demo", "model"), flags.exclusive("demo", "tools"))
}

// anchor makes extensions' paths absolute, or each working folder would have its own program run.
func anchor(paths []string) (err error) {
	for i, path := range paths {
		if strings.HasPrefix(path, "builtin:") {
			continue
		}
		if paths[i], err = filepath.Abs(userfiles.ExpandHome(path)); err != nil {
			return err
		}
	}
	return nil
}

// takeToken finds or makes the token, and hides it from tools.
func takeToken(file string, opts *workspace.Options, log *slog.Logger) (serverSecret, error) {
	token, err := findToken(file, opts.AgentDir, server.EnsureToken)
	if err != nil {
		return token, err
	}
	token.hide("token", tokenVariable, opts, log)
	return token, nil
}

// hide keeps a secret, its file and its variable from tools.
func (s serverSecret) hide(name, variable string, opts *workspace.Options, log *slog.Logger) {
	hideFromChildren(s.value, variable)
	opts.Secrets = append(opts.Secrets, s.value)
	if s.from != "$"+variable {
		opts.Hidden = append(opts.Hidden, s.from)
	}
	if info, err := os.Stat(s.from); err == nil && info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
		log.Warn("other users may read the "+name+": chmod 600 its file", "file", s.from)
	}
}

// openStore gives the server its agent, and the database or else the agent's folder of session files.
func openStore(ctx context.Context, serving *server.Options, opts workspace.Options, scope []string, db *database) (err error) {
	if db.URL == "" {
		if serving.Agent, err = server.NewAgent(ctx, opts, scope); err != nil {
			return err
		}
		serving.Store = serving.Agent.Files()
		if err := serving.Store.Start(ctx); err != nil { // now, so that a second server is told of the first
			return err
		}
		serving.Logins, err = serving.Agent.Logins()
		return err
	}
	opts.Secrets = slices.Concat(opts.Secrets, []string{db.URL}, pg.Passwords(db.URL))
	opts.Hidden = slices.Concat(opts.Hidden, pg.SecretFiles(db.URL))
	opts.FindSecrets = func() []string { return pg.Passwords(db.URL) } // for those that are rotated in
	store, err := db.open(ctx)                                         // before the agent starts any program
	if err != nil {
		return err
	}
	serving.Store = store
	serving.Logins = store.Logins()
	if serving.Agent, err = server.NewAgent(ctx, opts, scope); err != nil {
		return err
	}
	serving.Agent.Path, serving.Agent.RootOnly, serving.ResumeInterrupted = "the database", !db.sharedRoot, true
	return nil
}

func hostSessions(ctx context.Context, listen, tokenFrom string, serving server.Options) error {
	listener, err := net.Listen("tcp", listen)
	if err != nil {
		return errors.Join(fmt.Errorf("%w: choose another address with --listen", err), serving.Store.Close())
	}
	if address, ok := listener.Addr().(*net.TCPAddr); ok && !address.IP.IsLoopback() {
		serving.Log.Warn("listening beyond this machine without TLS: whoever sees the token gets a shell here")
	}
	debug.SetMaxThreads(10_000 + serving.MaxSessions) // each session may be waiting for the disk
	serving.Ready = func(site *web.Site) {
		url := "http://" + listener.Addr().String()
		serving.Log.Info("listening", "url", url, "root", serving.Agent.Root, "sessions", serving.Agent.Path, "tokenFrom", tokenFrom, "maxSessions", serving.MaxSessions)
		fmt.Println(url)
		go offerLinks(ctx, site, listener.Addr())
	}
	return server.Serve(ctx, listener, serving)
}

func (f flagSet) tokenFileFlag() *string {
	return f.String("token-file", "", "the `file` with the server's token (default server-token in the agent directory)")
}

// serverSecret is a token or a key, and the file or variable that gave it.
type serverSecret struct{ value, from string }

// findToken prefers the flag's file to the environment, and that to the default file.
func findToken(file, agentDir string, read func(path string) (string, error)) (serverSecret, error) {
	if given := os.Getenv(tokenVariable); file == "" && given != "" {
		value, err := server.CheckToken(given)
		if err != nil {
			return serverSecret{}, fmt.Errorf("%s: %w", tokenVariable, err)
		}
		return serverSecret{value, "$" + tokenVariable}, nil
	}
	return readSecretFile(file, agentDir, workspace.TokenFile, read)
}

// readSecretFile reads a flag's file, or else the one of this name in the agent directory.
func readSecretFile(file, agentDir, name string, read func(path string) (string, error)) (serverSecret, error) {
	if file = userfiles.ExpandHome(file); file == "" {
		dir, err := userfiles.AgentDir(agentDir, os.Getenv)
		if err != nil {
			return serverSecret{}, err
		}
		file = filepath.Join(dir, name)
	}
	value, err := read(file)
	return serverSecret{value, file}, err
}

// hideFromChildren takes these variables, and a secret under any name, out of the
// environment that tools, extensions and MCP servers inherit.
func hideFromChildren(secret string, names ...string) {
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); slices.Contains(names, name) || strings.Contains(value, secret) {
			_ = os.Unsetenv(name) // it is set, so its name is valid
		}
	}
}
