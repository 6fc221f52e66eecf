// Package asks has the one value by which a hook or a tool says that a call must wait for an answer from outside.
package asks

// The kinds of ask.
const (
	Approval = "approval"
	Result   = "result"
)

// Ask is what a call waits for. It is returned as an error, so that whoever does not know it runs nothing.
type Ask struct {
	Kind    string   `json:"kind"`
	Title   string   `json:"title"`
	Options []string `json:"options,omitempty"`
}

func (a *Ask) Error() string { return "the call must wait for its " + a.Kind + ": " + a.Title }

// UserTool is the name of the tool whose result is the user's answer to a question.
const UserTool = "ask_user"
