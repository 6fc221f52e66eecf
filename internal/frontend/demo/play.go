package demo

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// Player sends inputs of its own, for when nobody is at a terminal.
type Player struct {
	Dir string
	Out io.Writer

	spoke bool
	ask   func() error // returns once the question has its answer
}

// Extension returns the hooks by which the player speaks up: during the first tool call, and half way through the slow step.
func (p *Player) Extension() midturn.Extension {
	slow := counter(p.Dir, func(_ context.Context, percent int) error {
		if percent == 50 {
			return p.ask()
		}
		return nil
	})
	return midturn.Extension{Name: "demo", Tools: []tool.Tool{slow}, BeforeCall: p.queueInputs}
}

func (p *Player) queueInputs(ctx context.Context, s *midturn.Session, _ llm.Call) error {
	if p.spoke { // the script makes one call at a time
		return nil
	}
	p.spoke = true
	if _, err := s.FollowUp(ctx, midturn.Input{Text: "Then sum up what you read."}); err != nil {
		return err
	}
	_, err := s.Steer(ctx, midturn.Input{Text: p.steer()})
	return err
}

func askHowFar(ctx context.Context, s *midturn.Session) error {
	receipt, err := s.Send(ctx, midturn.Input{Text: "How far?", Behavior: midturn.AsNow})
	if err == nil {
		_, err = receipt.Wait(ctx)
	}
	return err
}

// steer asks for the file that the script would have come to last.
func (p *Player) steer() string {
	entries, _ := os.ReadDir(p.Dir) // the ls tool reports a folder that cannot be read
	for _, entry := range slices.Backward(entries) {
		if name := entry.Name(); namedFile(p.Dir, []string{name}) == name {
			return "Wait, read " + name + " first."
		}
	}
	return "Wait, skip the hidden files."
}

// Play runs the task on a session that has the player's extension, and prints what happens.
func (p *Player) Play(ctx context.Context, s *midturn.Session) error {
	fmt.Fprint(p.Out, "midturn demo: a scripted model reads this folder with the real tools.\n",
		"With no terminal to type at, the demo sends a follow-up, a steer and a question of its own.\n\n")
	p.ask = func() error { return askHowFar(ctx, s) } // not with the call's context, which may not wait for its own run
	unsubscribe := s.Subscribe(func(event midturn.Event) { p.show(s, event) })
	_, err := s.Prompt(ctx, midturn.Input{Text: Task})
	unsubscribe()
	if err == nil {
		fmt.Fprint(p.Out, "\nThe steer was delivered right after the tool call. The question was answered at once, while the slow step went on.\n",
			"The follow-up was sent first, and waited until all the work was done.\n")
	}
	return err
}

func (p *Player) show(s *midturn.Session, event midturn.Event) {
	switch e := event.(type) {
	case midturn.InputUpdate:
		in, _ := s.Lookup(e.ID)
		kind := map[midturn.Behavior]string{"": "prompt", midturn.AsSteer: "steer", midturn.AsFollowUp: "follow-up", midturn.AsNow: "now"}[in.Behavior]
		p.row(string(e.State), kind+": "+in.Text)
	case midturn.MessageEnd:
		if e.Message.Role == llm.Assistant {
			p.row("model", e.Message.Text())
		}
	case midturn.CallUpdate:
		if e.Outcome == nil {
			p.row("job", e.Call.Name+" goes on in the background")
		} else {
			p.row("job", e.Call.Name+" has ended: "+(&llm.Message{Content: e.Outcome.Content}).Text())
		}
	case midturn.ToolStart:
		p.row("tool", e.Call.Name+" "+string(e.Call.Arguments))
	}
}

func (p *Player) row(label, text string) {
	fmt.Fprintf(p.Out, "%9s  %s\n", label, textx.Inert(textx.OneLine(text))) // a file's name can hold anything
}
