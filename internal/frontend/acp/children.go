package acp

import (
	"fmt"
	"slices"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/internal/core/private"
)

// The protocol has no sub-agents. So a child shows as the call that waits for
// its report, and those of its own calls that ask show as the session's, under its name.

// caller is the session that has made a call.
type caller struct {
	label string // begins the titles of a sub-agent's calls
	dir   string
}

func (s *session) ownCaller() caller { return caller{dir: s.Workspace.Dir} }

func (s *session) callerOf(call midturn.RunningCall) caller {
	by := s.ownCaller()
	if call.SessionID == "" {
		return by
	}
	by.label = "Sub-agent " + s.quotedName(call.SessionID) + ": "
	if child, release, err := s.Reach(call.SessionID); err == nil { // else the call is over
		defer release()
		by.dir = private.Of(child).Dir()
	}
	return by
}

// quotedName keeps a name, which a model has chosen, from passing for a command or pushing one out of view.
func (s *session) quotedName(childID string) string {
	const most = 40
	return fmt.Sprintf("%q", textx.Shorten(s.ChildName(childID), most))
}

// showChildrensInputs shows what waits in sub-agents, such as a steer from `midturn send`.
func (s *session) showChildrensInputs() {
	inputs := slices.DeleteFunc(slices.Clone(s.Queues()), func(in midturn.Accepted) bool { return in.SessionID == "" })
	s.showInputs("These inputs are still queued for sub-agents. /stop drops them:", inputs)
}
