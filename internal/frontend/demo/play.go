package demo

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// Player sends inputs of its own, for when nobody is at a terminal.
type Player struct {
	Dir string
	Out io.Writer

	spoke, steered atomic.Bool
	mu             sync.Mutex   // guards Out, since sub-agents work side by side
	ask            func() error // returns once the question has its answer
}

// Extension returns the hooks by which the player speaks up: during the first tool call, during the first sub-agent's, and half way through the slow step.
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
	if s.Parent() != nil {
		return p.steerHelper(ctx, s)
	}
	if p.spoke.Swap(true) {
		return nil
	}
	if _, err := s.FollowUp(ctx, midturn.Input{Text: "Then sum up what you read."}); err != nil {
		return err
	}
	_, err := s.Steer(ctx, midturn.Input{Text: p.steer()})
	return err
}

// steerHelper speaks to the first sub-agent, and shows what that one does from then on.
func (p *Player) steerHelper(ctx context.Context, s *midturn.Session) error {
	first := s.Parent().Children()[0] // so far: the second may have begun alone
	if s.State().ID != first.SessionID || first.Description != firstTask || p.steered.Swap(true) {
		return nil
	}
	s.Subscribe(func(event midturn.Event) { p.show(s, event) }) // until it closes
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
		"With no terminal to type at, the demo sends a follow-up, two steers and a question of its own.\n\n")
	p.ask = func() error { return askHowFar(ctx, s) } // not with the call's context, which may not wait for its own run
	unsubscribe := s.Subscribe(func(event midturn.Event) { p.show(s, event) })
	_, err := s.Prompt(ctx, midturn.Input{Text: Task})
	unsubscribe()
	if err == nil {
		fmt.Fprint(p.Out, "\nEach steer was delivered right after a tool call, and the second reached only one of the two sub-agents.\n",
			"The question was answered at once, while the slow step went on.\n",
			"The follow-up was sent first, and waited until all the work was done.\n")
	}
	return err
}

func (p *Player) show(s *midturn.Session, event midturn.Event) {
	row := func(label, text string) {
		if s.Parent() != nil {
			text = "[sub-agent 1] " + text
		}
		p.row(label, text)
	}
	switch e := event.(type) {
	case midturn.ChildUpdate:
		if e.StateChanged {
			row("agent", e.Description+": "+string(e.State))
		}
	case midturn.InputUpdate:
		in, _ := s.Lookup(e.ID)
		kind := map[midturn.Behavior]string{"": "prompt", midturn.AsSteer: "steer", midturn.AsFollowUp: "follow-up", midturn.AsNow: "now"}[in.Behavior]
		row(string(e.State), kind+": "+in.Text)
	case midturn.MessageEnd:
		if e.Message.Role == llm.Assistant {
			row("model", e.Message.Text())
		}
	case midturn.CallUpdate:
		if e.Outcome == nil {
			row("job", e.Call.Name+" goes on in the background")
		} else {
			row("job", e.Call.Name+" has ended: "+llmx.Text(e.Outcome.Content))
		}
	case midturn.ToolStart:
		row("tool", e.Call.Name+" "+string(e.Call.Arguments))
	}
}

func (p *Player) row(label, text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Fprintf(p.Out, "%9s  %s\n", label, textx.Inert(textx.OneLine(text))) // a file's name can hold anything
}
