package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/api"
	"github.com/midturn/midturn/internal/client"
	"github.com/midturn/midturn/internal/jsonx"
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
	flags, in := newFlagSet(sendHelp), api.NewInput{}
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
			in.Behavior = string(behavior)
		}
	}
	if in.InputID == "" { // made here, so that a sender who gets no receipt can resend
		in.InputID = strings.ToLower(rand.Text()[:16])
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
	switch refusal, refused := errors.AsType[*api.Refusal](err); {
	case refused && refusal.Code == wire.Busy:
		return errors.New("the agent is busy: say how it should hear this, with --steer, --follow-up or --interrupt")
	case refused || client.NeverSent(err):
		return explainFailure(err)
	}
	return fmt.Errorf("%w; the input may have been accepted, so resend it with --id %s", explainFailure(err), id)
}

func printOutcome(outcome api.Outcome, asJSON bool) (err error) {
	switch {
	case asJSON:
		err = printJSON(outcome)
	case outcome.Answer != nil:
		err = printInert(outcome.Answer.Message().Text())
	case outcome.Unanswered == nil:
		err = printInert(receiptLine(outcome.Receipt))
	}
	if why := outcome.Unanswered; why != nil && why.Code != api.Handled { // a command has no answer, and needs none
		return errors.New(inert(fmt.Sprintf("input %s was accepted, but has no answer: %s", outcome.InputID, why.Message)))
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
	return showInputs(ctx, "queue", queueHelp, args, client.Session.Queue, func(in wire.Input) string {
		const width = 100
		return fmt.Sprintf("%s  %s", inputLabel(in), ansi.Truncate(strings.Join(strings.Fields(inert(in.Text)), " "), width, "…"))
	})
}

func runStop(ctx context.Context, args []string) error {
	return showInputs(ctx, "stop", stopHelp, args, client.Session.Stop, func(in wire.Input) string {
		if in.Typed != nil {
			in.Text = *in.Typed
		}
		return fmt.Sprintf("returned %s\n%s", inputLabel(in), in.Text)
	})
}

// showInputs is a command that asks a session for a list of inputs, and prints it.
func showInputs(ctx context.Context, name, help string, args []string,
	ask func(client.Session, context.Context) (wire.Inputs, error), format func(wire.Input) string,
) error {
	flags := newFlagSet(help)
	asJSON, to := flags.Bool("json", false, "print JSON"), flags.recipientFlags()
	if err := flags.parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return usage("%s takes no arguments; for a prompt that begins with this word, put it in quotes", name)
	}
	s, err := to.find(ctx)
	if err != nil {
		return err
	}
	inputs, err := ask(s, ctx)
	if err != nil {
		return explainFailure(err)
	}
	if *asJSON {
		return printJSON(inputs)
	}
	for _, in := range inputs.Inputs {
		if err := printInert(format(in)); err != nil {
			return err
		}
	}
	return nil
}

func inputLabel(in wire.Input) string {
	label := fmt.Sprintf("%s  %s", in.InputID, in.Behavior)
	if in.Source != "" {
		label += "  from " + in.Source
	}
	if len(in.Images) > 0 {
		label += fmt.Sprintf("  with %d image(s)", len(in.Images))
	}
	return strings.ReplaceAll(label, "\n", " ")
}

// inert leaves nothing in a text that a terminal would act on.
func inert(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, ansi.Strip(text))
}

func printInert(text string) error {
	_, err := fmt.Println(inert(text))
	return err
}

// printJSON also escapes the control characters that JSON lets through.
func printJSON[T any](v T) error {
	data, err := jsonx.Marshal(v)
	if err != nil {
		return err
	}
	var line strings.Builder
	for _, r := range string(data) {
		if unicode.IsControl(r) {
			fmt.Fprintf(&line, `\u%04x`, r)
		} else {
			line.WriteRune(r)
		}
	}
	_, err = fmt.Println(line.String())
	return err
}
