package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/pflag"

	"github.com/midturn/midturn/internal/agent"
	"github.com/midturn/midturn/internal/app"
)

// flagSet is a command's flags and its help.
type flagSet struct {
	*pflag.FlagSet
	help string
}

func newFlagSet(help string) flagSet {
	flags := flagSet{pflag.NewFlagSet("midturn", pflag.ContinueOnError), help}
	flags.SortFlags = false
	flags.SetOutput(io.Discard)
	return flags
}

// parse prints the help, and returns pflag.ErrHelp, if that was asked for.
func (f flagSet) parse(args []string) error {
	err := f.Parse(args)
	switch {
	case errors.Is(err, pflag.ErrHelp) && f.HasFlags():
		fmt.Printf("%s\n\nFlags:\n%s", f.help, f.FlagUsages())
	case errors.Is(err, pflag.ErrHelp):
		fmt.Println(f.help)
	case err != nil:
		return usageError(err.Error())
	}
	return err
}

// agentFlags adds the flags that say which agent to run.
func (f flagSet) agentFlags() *agent.Options {
	opts := &agent.Options{Warn: warn}
	f.StringVar(&opts.Choice.Model, "model", "", "the model, as `provider/id` or an id alone")
	f.StringVar(&opts.Choice.Provider, "provider", "", "the `name` of the model's provider")
	f.StringVar(&opts.Choice.APIKey, "api-key", "", "the provider's `key`; an environment variable is safer")
	f.StringVar(&opts.Choice.BaseURL, "base-url", "", "the `URL` of the model's server, such as http://localhost:11434/v1")
	f.StringVar((*string)(&opts.Thinking), "thinking", "", "the thinking `level`: off, minimal, low, medium, high, xhigh or max")
	f.FuncP("tools", "t", "the built-in tools, as a `list` such as read,grep,find,ls or +grep,-bash", func(list string) error {
		opts.Tools = append([]string{}, strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })...)
		return nil
	})
	f.StringVar(&opts.AgentDir, "agent-dir", "", "the `folder` of your settings and sessions (default $MIDTURN_DIR or ~/.midturn)")
	f.StringVar(&opts.SessionDir, "session-dir", "", "the `folder` in which sessions are kept")
	f.extensionFlags(opts)
	return opts
}

// sessionFlags adds the flags that say which session to open.
func (f flagSet) sessionFlags() *app.Target {
	target := &app.Target{}
	f.BoolVarP(&target.Continue, "continue", "c", false, "go on with the last session of this folder")
	f.StringVar(&target.Ref, "session", "", "open a session by its `path or id`")
	f.BoolVar(&target.Unsaved, "no-session", false, "save nothing")
	return target
}

// exclusive fails if more than one of these flags was given.
func (f flagSet) exclusive(names ...string) error {
	var given []string
	for _, name := range names {
		if f.Changed(name) {
			given = append(given, "--"+name)
		}
	}
	if len(given) > 1 {
		return usage("%s cannot be used together", strings.Join(given, " and "))
	}
	return nil
}
