package hooks

import (
	"regexp"
	"strings"

	"github.com/midturn/midturn/internal/workspace/sandbox"
	"github.com/midturn/midturn/internal/workspace/shell"
	"github.com/midturn/midturn/internal/workspace/trust"
)

// confinement returns what a hook runs in now, or nil. A project's gets that of a command
// of the session, which may be a sub-agent in a worktree, since it may run what that model has written.
func (r *runner) confinement(h *hook, o occasion) (*sandbox.Confinement, error) {
	if !h.ofProject || r.Guard.LetsHookOut(h.lineForRules()) {
		return nil, nil
	}
	return r.Guard.Confinement(o.session.State().ID, o.Cwd)
}

var projectVariable = regexp.MustCompile(`\$(\{` + trust.ProjectVariable + `\}|` + trust.ProjectVariable + `\b)`)

// lineForRules has the project's folder filled in, since no rule allows a line with a variable.
func (h *hook) lineForRules() string {
	if strings.ContainsAny(h.project, "\"'`\\$&|;<>()#") { // which would read as syntax
		return h.command
	}
	return projectVariable.ReplaceAllLiteralString(h.command, h.project)
}

// seemsRefused reports whether a hook's output tells of something that the sandbox may have kept from it.
// Unless the hook has failed, words such as "access denied" are more likely its own verdict.
func seemsRefused(c *sandbox.Confinement, o occasion, answer shell.Answer, failed bool) bool {
	output := answer.Stderr
	if answer.ExitCode != 0 {
		output += "\n" + answer.Stdout
	}
	missesTranscript := failed && o.TranscriptPath != "" && strings.Contains(output, o.TranscriptPath) // a hidden file may seem not to be there
	return missesTranscript || c.MayHaveCaused(output, failed)
}

func (r *runner) sandboxAdvice(h *hook) string {
	return r.fit("The sandbox may be the cause, since a project's hooks run in it. " + r.Guard.HookAdvice(h.lineForRules()))
}
