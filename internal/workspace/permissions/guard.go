package permissions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/internal/core/live"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/workspace/sandbox"
	"github.com/midturn/midturn/internal/workspace/tools"
	"github.com/midturn/midturn/llm"
)

// Guard holds one session, with its sub-agents, to the rules and to its sandbox. It is their [tools.Guard].
type Guard struct {
	*Rules
	*sandbox.Box

	// granted holds the allow rules that are the session's own.
	granting sync.Mutex
	granted  []rule
	// failures has the error of each *live.Call that [Guard.failsUnasked] has let through.
	failures sync.Map
}

// Name is that of the extension.
const Name = "permissions"

// Extension returns the one that judges each call, also by rules that are written later.
func (g *Guard) Extension() midturn.Extension {
	return midturn.Extension{Name: Name, BeforeCall: g.beforeCall}
}

func (g *Guard) beforeCall(ctx context.Context, s *midturn.Session, call llm.Call) error {
	p, err := g.policy()
	if g.inUse.Load() && err != nil {
		return tools.HideError(g.options.Secrets, fmt.Errorf("no call runs until the user has corrected the rules: %w", err))
	}
	if told := g.unreadable.Swap(err != nil); err != nil && !told {
		s.Notify(midturn.Notice{Source: Name, Level: slog.LevelWarn, Text: g.options.Secrets.Hide("no rule holds until this is corrected: " + err.Error())})
	}
	a := g.actionOf(s, call)
	barred := g.bars(s, a)
	running, isOpen := ctx.Value(live.WorkKey{}).(*live.Call)
	switch fate, by := p.judge(g.inCheckout(a)); {
	case fate == denied:
		return tools.HideError(g.options.Secrets, fmt.Errorf("the rule %s in %s denies this call", by.text, by.source))
	case barred != nil:
		return barred
	case isOpen && running.UntrustedAnswer: // and a call asks only once
		return errors.New("its approval came with the session's file, which may be anyone's. Make the call again")
	case isOpen && running.UntrustedAsk && !g.isOwnTitle(running.Ask.Title, s, a, call):
		return errors.New("what was approved came with the session's file, and may not be what this call does. Make the call again")
	case fate == asks && a.leaves && g.options.Advises:
		return midturn.NeedApproval(g.askTitle(a, call) + "\n" + g.Advice(s, call))
	case fate == asks:
		return midturn.NeedApproval(g.askTitle(a, call))
	case isOpen && running.Untrusted && call.Name != tools.AgentName: // which only asks a model, as going on with the session does
		return midturn.NeedApproval(g.askTitle(a, call) + fromElsewhere)
	}
	return nil
}

const fromElsewhere = "\nThis call came with the session's file, which may be anyone's."

// isOwnTitle reports whether the guard would itself ask for a call in these words. A line more could pass for a part of the command.
func (g *Guard) isOwnTitle(asked string, s *midturn.Session, a action, call llm.Call) bool {
	rest, ok := strings.CutPrefix(asked, g.askTitle(a, call))
	return ok && (rest == "" || rest == fromElsewhere || rest == "\n"+g.Advice(s, call))
}

func (g *Guard) inWorktree(s *midturn.Session) bool {
	move := g.options.InCheckout
	return move != nil && move(private.Of(s).Dir()) != private.Of(s).Dir()
}

// actionOf reads a call from the folder of its session, and holds it against the sandbox.
func (g *Guard) actionOf(s *midturn.Session, call llm.Call) action {
	dir := g.options.Dir
	if g.inWorktree(s) {
		dir = private.Of(s).Dir()
	}
	a := readAction(dir, call)
	if g.options.WholeName != nil {
		a.wholeName = g.options.WholeName(call.Name)
	}
	switch setting := g.Setting(); {
	case setting.Mode == sandbox.Off || a.subject == "":
	case a.kind == tools.CommandSubject:
		a.reason, a.leaves = tools.LeavesSandbox(call)
		a.unconfined = setting.Named && sandbox.Missing() != ""
	default:
		if a.sandbox = g.Policy(private.Of(s).Dir()); a.sandbox != nil {
			a.credential = !a.sandbox.MayRead(a.place.target)
			a.leaves = a.credential || a.changes() && !a.sandbox.MayWrite(a.place.target)
		}
	}
	return a
}

// bars returns why a call fails that no approval could let run, or nil.
func (g *Guard) bars(s *midturn.Session, a action) error {
	if a.changes() && a.subject != "" && g.inWorktree(s) {
		if err := g.options.CheckChange(private.Of(s).Dir(), a.place.target); err != nil {
			return err
		}
	}
	switch {
	case !a.leaves || g.Setting().Mode != sandbox.ReadOnly:
		return nil
	case a.kind == tools.PathSubject && !a.changes():
		return errors.New("that may hold credentials, which the read-only sandbox keeps closed")
	case g.Setting().Plan:
		return errors.New("you are planning, so nothing can be changed: go on reading, and end with a plan for the user to accept")
	}
	return errors.New("the sandbox is read-only, and only the user can change that: say what you would do")
}

// Clear judges the call of ctx once more, as its tool is about to act: a link or the mode may have
// changed since. What leaves the sandbox must be what a person has approved, or a rule has opened.
func (g *Guard) Clear(ctx context.Context) (tools.Clearance, error) {
	s, _ := midturn.Serving(ctx)
	running := ctx.Value(live.WorkKey{}).(*live.Call)
	if failure, fails := g.failures.Load(running); fails {
		return tools.Clearance{}, failure.(error)
	}
	if err := ctx.Err(); err != nil { // its failure, if it had one, is forgotten
		return tools.Clearance{}, err
	}
	call := running.Call.Call
	a := g.actionOf(s, call)
	cleared := tools.Clearance{Target: a.place.target}
	if err := g.bars(s, a); err != nil {
		return cleared, err
	}
	if a.kind == tools.PathSubject && a.subject == "" { // links can lead even such a path to a file, which was not judged
		return cleared, fmt.Errorf("the path is too long: give one of at most %d bytes", maxPath)
	}
	if !a.leaves {
		cleared.Policy = a.sandbox
		var err error
		if a.kind == tools.CommandSubject {
			cleared.Confinement, err = g.Confinement(s.State().ID, private.Of(s).Dir())
		}
		return cleared, err
	}
	if ask := running.Ask; ask != nil && strings.HasPrefix(ask.Title+"\n", g.askTitle(a, call)+"\n") {
		return cleared, nil
	}
	if p, _ := g.policy(); p.about(a).opens(g.inCheckout(a)) {
		return cleared, nil
	}
	return cleared, errors.New("not run: it now leads out of the sandbox, which nobody has approved. Make the call again")
}

// Outside begins the title of an approval that lets a call leave the sandbox.
const Outside = "Outside the sandbox: "

// AsksToLeave reports whether a call waits for such an approval.
func AsksToLeave(c midturn.RunningCall) bool {
	if c.Ask == nil || c.Ask.Kind != midturn.ForApproval || !strings.HasPrefix(c.Ask.Title, Outside) {
		return false
	}
	if tools.KindOfSubject(c.Call.Name) != tools.CommandSubject {
		return true
	}
	_, leaves := tools.LeavesSandbox(c.Call) // else the command itself begins with those words
	return leaves
}

// askTitle says what is to be approved, and leaves out nothing but secrets.
func (g *Guard) askTitle(a action, call llm.Call) string {
	text := subjectOf(a, call)
	if a.leaves {
		text = Outside + text
	}
	if a.leaves && a.kind == tools.CommandSubject { // the reason is kept to one line, so that it cannot pass for a part of the command
		text += "\nReason: " + cmp.Or(textx.Shorten(textx.OneLine(a.reason), maxReason), "none was given")
	}
	return g.options.Secrets.Hide(text)
}

// maxReason is in characters.
const maxReason = 1000

func subjectOf(a action, call llm.Call) string {
	if a.subject == "" {
		return call.Name + " " + string(call.Arguments)
	}
	if a.kind == tools.CommandSubject {
		return a.subject
	}
	given, inside := below(a.place.dir, a.place.given)
	if !inside {
		given = a.place.given
	}
	text := call.Name + " " + given
	if target, _ := below(a.place.realDir, a.place.target); given != target && given != a.place.target {
		text += ", which leads to " + a.place.target
	}
	if glob := globOf(call); glob != "" {
		text += ", for " + glob
	}
	return text
}
