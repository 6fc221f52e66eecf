package workspace

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/internal/core/refusal"
	"github.com/midturn/midturn/internal/workspace/prompts"
	"github.com/midturn/midturn/internal/workspace/prompts/template"
	"github.com/midturn/midturn/internal/workspace/sandbox"
)

// scriptTimeout is how long one command inside a template may take.
const scriptTimeout = 2 * time.Minute

// maxComplaint is how much of a failed command's output its error repeats, in characters.
const maxComplaint = 1000

// templateCommands returns the extension that expands the templates which run commands, or none if there are none.
// Config.Expand would not do: it has no context, so a stop could neither end a command nor get past one.
func (s *Session) templateCommands() []midturn.Extension {
	library := s.kit.Prompts
	if !library.AnyNeedsSession() {
		return nil
	}
	return []midturn.Extension{{Name: "templates", OnInput: func(ctx context.Context, to *midturn.Session, in midturn.Input) (_ midturn.Decision, err error) {
		if in.FromAgent || in.Source == "aside" || !library.NeedsSession(in.Text) {
			return midturn.Pass(), nil
		}
		id := to.State().ID
		run := func(script template.Script, env []string) (string, error) { return s.runScript(ctx, id, script, env) }
		if in.Text, err = library.ExpandIn(prompts.Session{ID: id, Run: run}, in.Text); err != nil {
			return midturn.Pass(), refusal.Newf(refusal.ErrInvalid, "%s", s.kit.secrets.Hide(err.Error()))
		}
		if strings.HasPrefix(in.Text, "/") { // which must not be taken for another template
			in.Text = " " + in.Text
		}
		return midturn.Rewrite(in), nil
	}}}
}

// runScript runs a command as one of the user's own, who has trusted it and called it. Only a read-only session confines it.
func (s *Session) runScript(ctx context.Context, sessionID string, script template.Script, env []string) (_ string, err error) {
	shown := textx.Shorten(textx.OneLine(script.Written), 100)
	if err := s.kit.rules.MayRun(script.Written); err != nil {
		return "", fmt.Errorf("`%s` is not run: %w", shown, err)
	}
	sh := s.kit.Shell
	sh.Owner = s.Owner
	sh.Session = sessionID
	sh.Variables = env
	if s.Guard.Setting().Mode == sandbox.ReadOnly {
		if sh.Confinement, err = s.Guard.Confinement("", sh.Dir); err != nil {
			return "", err
		}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, scriptTimeout, fmt.Errorf("it took more than %v", scriptTimeout))
	defer cancel()
	ran, err := sh.Run(ctx, script.LineFor(env), nil)
	output := strings.TrimRight(ran.Output, "\n")
	switch {
	case err != nil:
		return "", fmt.Errorf("`%s`: %w", shown, err)
	case ran.Cancelled:
		return "", fmt.Errorf("`%s` was stopped: %w", shown, context.Cause(ctx))
	case !script.Succeeded(ran.ExitCode):
		return "", fmt.Errorf("`%s` exited with code %d: %s", shown, ran.ExitCode, textx.Shorten(output, maxComplaint))
	}
	return output, nil
}
