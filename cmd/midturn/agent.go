package main

import (
	"context"
	"fmt"
	"os"
	"slices"

	"golang.org/x/term"

	"github.com/midturn/midturn/internal/agent"
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/print"
	"github.com/midturn/midturn/internal/rpc"
)

// runAgent opens one session, and gives it the face that the flags and the terminal call for.
func runAgent(ctx context.Context, args []string) error {
	flags := newFlagSet(overview)
	once := flags.BoolP("print", "p", false, "run the prompts, print the answer and exit")
	mode := flags.String("mode", "text", "the `form` of the output: text, json or rpc")
	opts, target := flags.agentFlags(), flags.sessionFlags()
	list := flags.Bool("list-models", false, "list the models that can be used, or those that match an argument")
	showVersion := flags.BoolP("version", "v", false, "print the version")
	if err := flags.parse(args); err != nil {
		return err
	}
	switch {
	case *showVersion:
		_, err := fmt.Println("midturn", versionText())
		return err
	case *list:
		return listModels(*opts, flags.Args())
	case !slices.Contains([]string{"text", "json", "rpc"}, *mode):
		return usage("unknown mode %q: use text, json or rpc", *mode)
	case *mode == "rpc" && flags.NArg() > 0:
		return usage("--mode rpc takes no prompt or @file: send a prompt command")
	}
	if err := flags.exclusive("continue", "session", "no-session"); err != nil {
		return err
	}

	if *mode == "rpc" {
		a, err := open(ctx, *opts, *target)
		if err != nil {
			return err
		}
		return rpc.Serve(ctx, a, os.Stdin, os.Stdout)
	}
	prompts, err := readPrompts(ctx, flags.Args())
	if err != nil {
		return err
	}
	if *mode == "text" && !*once && onTerminal() {
		return interact(ctx, *opts, *target, prompts, "")
	}
	if len(prompts) == 0 && !target.Continue && target.Ref == "" {
		return usage("give a prompt as an argument or on standard input")
	}
	a, err := open(ctx, *opts, *target)
	if err != nil {
		return err
	}
	defer listenForSenders(a, warn)()
	return print.Run(ctx, a, print.Options{Prompts: prompts, JSON: *mode == "json", Out: os.Stdout, Status: os.Stderr})
}

func open(ctx context.Context, opts agent.Options, target app.Target) (*app.App, error) {
	a, err := agent.Load(opts)
	if err != nil {
		return nil, err
	}
	return app.Open(ctx, a, target)
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func onTerminal() bool { return isTerminal(os.Stdin) && isTerminal(os.Stdout) }
