package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/frontend/print"
	"github.com/midturn/midturn/internal/protocol/client"
	"github.com/midturn/midturn/internal/protocol/httpapi"
	"github.com/midturn/midturn/internal/wire"
)

const sendHelp = `Usage: midturn send [--steer | --follow-up | --interrupt] [flags] [text...] [-]

Sends a prompt to the agent that runs in this folder, or to a server's session,
and prints the receipt. An idle agent starts on it. A busy one needs to be told
how to hear it. Standard input is sent if there is no text, or after it with "-":

  go test ./... 2>&1 | midturn send --steer
  go test ./... 2>&1 | midturn send --follow-up "Fix these next." -`

const queueHelp = `Usage: midturn queue [flags]

Lists the inputs that wait for the agent in this folder, or for a server's
session, in the order in which they will be heard.`

const stopHelp = `Usage: midturn stop [flags]

Stops the run of the agent in this folder, or of a server's session, as Esc does.
The inputs that were waiting are handed back, and printed whole.`

func runSend(ctx context.Context, args []string) (err error) {
	flags, in := newFlagSet(sendHelp), httpapi.NewInput{}
	behaviors := map[midturn.Behavior]*bool{
		midturn.AsSteer:     flags.Bool("steer", false, "be heard before the next model request"),
		midturn.AsFollowUp:  flags.Bool("follow-up", false, "be heard when the work is done"),
		midturn.AsInterrupt: flags.Bool("interrupt", false, "be heard now, cutting the turn short"),
	}
	wait := flags.Bool("wait", false, "wait for the answer, and print that")
	flags.StringVar(&in.InputID, "id", "", "the input's `id`; sending it again changes nothing")
	flags.StringVar(&in.Source, "source", "send", "the sender's `name`, which the queue shows")
	asJSON, to := flags.Bool("json", false, "print JSON"), flags.recipientFlags()
	if err := flags.parse(args); err != nil {
		return err
	}
	if err := flags.exclusive("steer", "follow-up", "interrupt"); err != nil {
		return err
	}
	for behavior, chosen := range behaviors {
		if *chosen {
			in.Behavior = behavior
		}
	}
	if !flags.Changed("id") { // made here, so that a sender who gets no receipt can resend
		in.InputID = strings.ToLower(rand.Text()[:16])
	} else if in.InputID == "" {
		return usage("--id is empty: give it a value, or leave it out")
	}
	if in.Message, err = messageOf(ctx, flags.Args()); err != nil {
		return err
	}
	s, err := to.find(ctx)
	if err != nil {
		return err
	}
	outcome, err := s.Send(ctx, in, *wait)
	if err != nil {
		return explainUnsent(err, in.InputID)
	}
	return printOutcome(outcome, *asJSON)
}

// messageOf leaves standard input alone unless it is asked for, since in a loop
// such as `tail -f log | while read line` it never ends.
func messageOf(ctx context.Context, args []string) (string, error) {
	words := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "-" })
	text := strings.Join(words, " ")
	if len(words) < len(args) || len(args) == 0 && !isTerminal(os.Stdin) {
		piped, err := readStdin(ctx)
		if err != nil {
			return "", err
		}
		if piped = strings.TrimRight(piped, "\r\n"); text != "" && piped != "" {
			text += "\n\n"
		}
		text += piped
	} else if stdin, err := os.Stdin.Stat(); err == nil && stdin.Mode()&fs.ModeNamedPipe != 0 {
		warn(`standard input is not sent; to send it after the text, add "-"`)
	}
	if strings.TrimSpace(text) == "" {
		return "", usage("there is nothing to send: give some text as an argument or on standard input")
	}
	return text, nil
}

func explainUnsent(err error, id string) error {
	switch refusal, refused := errors.AsType[*httpapi.Refusal](err); {
	case refused && refusal.Code == wire.Busy:
		return errors.New("the agent is busy: say how it should hear this, with --steer, --follow-up or --interrupt")
	case refused || client.NeverSent(err):
		return explainFailure(err)
	}
	return fmt.Errorf("%w; the input may have been accepted, so resend it with --id %s", explainFailure(err), id)
}

func printOutcome(outcome httpapi.Outcome, asJSON bool) (err error) {
	why := outcome.Unanswered
	if why != nil && why.Code == httpapi.Handled { // a command has no answer, and needs none
		why = nil
	}
	switch {
	case asJSON:
		err = printJSON(outcome)
	case outcome.Answer != nil:
		err = printWhole(outcome.Answer.Message().Text())
	case why == nil:
		err = printInert(receiptLine(outcome.Receipt))
	}
	if why != nil {
		return errors.New(print.Inert(fmt.Sprintf("input %s was accepted, but has no answer: %s", outcome.InputID, why.Message)))
	}
	return err
}

func receiptLine(r wire.Receipt) string {
	line := fmt.Sprintf("%s %s", r.Disposition, r.InputID)
	if r.Duplicate {
		line += fmt.Sprintf(" (sent before; now %s)", r.State)
	}
	if r.Held {
		line += " (held until the next prompt or resume)"
	}
	return line
}

func runQueue(ctx context.Context, args []string) error {
	return inputsCommand{
		name: "queue", help: queueHelp, none: "no input is waiting", ask: client.Session.Queue,
		show: func(in wire.Input) error {
			const width = 100
			return printInert(inputLabel(in) + "  " + ansi.Truncate(oneLine(in.Text), width, "…"))
		},
	}.run(ctx, args)
}

func runStop(ctx context.Context, args []string) error {
	return inputsCommand{
		name: "stop", help: stopHelp, none: "stopped; no input was waiting", ask: client.Session.Stop,
		show: func(in wire.Input) error {
			return printWhole(fmt.Sprintf("returned %s\n%s", inputLabel(in), *cmp.Or(in.Typed, &in.Text)))
		},
	}.run(ctx, args)
}

// inputsCommand asks a session for a list of inputs, and prints it.
type inputsCommand struct {
	name, help string
	// none is what a person is told of an empty list. A script is told nothing.
	none string
	ask  func(client.Session, context.Context) (wire.Inputs, error)
	show func(wire.Input) error
}

func (c inputsCommand) run(ctx context.Context, args []string) error {
	flags := newFlagSet(c.help)
	asJSON, to := flags.Bool("json", false, "print JSON"), flags.recipientFlags()
	if err := flags.parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return usage("%s takes no arguments; for a prompt that begins with this word, put it in quotes", c.name)
	}
	s, err := to.find(ctx)
	if err != nil {
		return err
	}
	inputs, err := c.ask(s, ctx)
	switch {
	case err != nil:
		return explainFailure(err)
	case *asJSON:
		return printJSON(inputs)
	case len(inputs.Inputs) == 0 && isTerminal(os.Stdout):
		return printInert(c.none)
	}
	for _, in := range inputs.Inputs {
		if err := c.show(in); err != nil {
			return err
		}
	}
	return nil
}

func inputLabel(in wire.Input) string {
	label := fmt.Sprintf("%s  %s", oneLine(in.InputID), in.Behavior)
	if in.Source != "" {
		label += "  from " + oneLine(in.Source)
	}
	if len(in.Images) > 0 {
		label += fmt.Sprintf("  with %d image(s)", len(in.Images))
	}
	return label
}

func oneLine(text string) string { return print.Inert(strings.Join(strings.Fields(text), " ")) }

func printInert(text string) error {
	_, err := fmt.Println(print.Inert(text))
	return err
}

// printWhole gives a pipe or a file the very text, as print mode does.
func printWhole(text string) error {
	if isTerminal(os.Stdout) {
		return printInert(text)
	}
	_, err := fmt.Println(text)
	return err
}

func printJSON[T any](v T) error {
	data, err := jsonx.Marshal(v)
	if err != nil {
		return err
	}
	return printInert(string(data)) // which escapes, as JSON does, the control characters that JSON lets through
}
