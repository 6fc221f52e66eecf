// Command midturn is a coding agent that you can talk to while it works.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/midturn/midturn/internal/base/textx"
)

const overview = `midturn is a coding agent that you can talk to while it works.

Usage:
  midturn [flags] [@file...] [prompt...]   open the terminal UI
  midturn -p [flags] [@file...] [prompt]   print the answer and exit; reads a pipe too
  midturn --mode json [flags] [prompt]     print every event as JSON and exit
  midturn --mode rpc [flags]               be driven by a program, in JSON Lines
  midturn --mode acp [flags]               be an editor's agent (Agent Client Protocol)
  midturn send [--steer] text              talk to the agent that runs in this folder
  midturn queue                            list the inputs that wait for it
  midturn stop                             stop its run, and get those inputs back
  midturn serve [flags]                    host many sessions over HTTP
  midturn demo                             try it on a scripted model, with no key

Choose a model by setting a key, such as ANTHROPIC_API_KEY or OPENAI_API_KEY, or
name a local server: midturn --base-url http://localhost:8080/v1

The exit code is 0 for success, 1 for a failure and 2 for a wrong command line.`

// version is stamped by the release build.
var version string

// The exit codes. A signal gives 128 plus its number, as in a shell.
const (
	exitFailure = 1
	exitUsage   = 2
)

func main() { os.Exit(exitCode(run(onSignal(), concealSecrets(os.Args[1:])))) }

func run(ctx context.Context, args []string) error {
	subcommands := map[string]func(context.Context, []string) error{"demo": runDemo, "serve": runServe, "send": runSend, "queue": runQueue, "stop": runStop}
	command := runAgent
	if len(args) > 0 && subcommands[args[0]] != nil {
		command, args = subcommands[args[0]], args[1:]
	}
	if err := command(ctx, args); err != nil {
		return cmp.Or(context.Cause(ctx), err) // a signal comes before whatever failed because of it
	}
	return nil
}

func exitCode(err error) int {
	if err == nil || errors.Is(err, pflag.ErrHelp) {
		return 0
	}
	if sig, ok := errors.AsType[signalError](err); ok {
		return 128 + int(sig)
	}
	warn(err.Error())
	if _, ok := errors.AsType[usageError](err); ok {
		return exitUsage
	}
	return exitFailure
}

// warn prints a line that may quote a file or a server.
func warn(line string) { fmt.Fprintln(os.Stderr, "midturn:", textx.Inert(line)) }

// usageError is a command line that cannot be right.
type usageError string

func usage(format string, args ...any) error { return usageError(fmt.Sprintf(format, args...)) }

func (e usageError) Error() string { return string(e) + " (see midturn --help)" }

type signalError syscall.Signal

func (e signalError) Error() string { return syscall.Signal(e).String() }

// onSignal returns a context that the first signal ends, so that tools are
// stopped and the session is closed. A second one ends the process at once,
// unless it is a hang-up: a window that closes sends several.
func onSignal() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals, unread := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
		signal.Notify(unread, syscall.SIGHUP)
	}
	signal.Notify(unread, syscall.SIGPIPE) // a closed pipe is then an error like any other
	go func() {
		sig, _ := (<-signals).(syscall.Signal)
		signal.Stop(signals)
		cancel(signalError(sig))
	}()
	return ctx
}

func versionText() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
