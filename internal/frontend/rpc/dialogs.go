package rpc

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/base/asks"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/internal/workspace/permissions"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// Pi's clients know no asks, but they can show its dialogs. So each approval, and
// each question for the user, is also sent as one, and its response is an answer.

type dialog struct {
	Type    string   `json:"type"`
	ID      string   `json:"id"`
	Method  string   `json:"method"`
	Title   string   `json:"title"`
	Message string   `json:"message,omitzero"`
	Options []string `json:"options,omitempty"`
}

// dialogs remembers, by call, the ask that a session's client was last shown.
type dialogs struct {
	session *app.Session
	shown   map[string]midturn.AskKind
}

// dialogPrefix begins a dialog's id, which the call's ends. A late response so never reaches another session or ask.
func dialogPrefix(session string, kind midturn.AskKind) string {
	return session + "/" + string(kind) + "/"
}

// open returns the dialog for a call's ask, if that is new and has one.
func (d dialogs) open(c midturn.RunningCall) []byte {
	if c.Ask == nil {
		delete(d.shown, c.Call.ID)
		return nil
	}
	if d.shown[c.Call.ID] == c.Ask.Kind {
		return nil
	}
	d.shown[c.Call.ID] = c.Ask.Kind
	title := textx.Visible(c.Ask.Title)
	out := dialog{Type: "extension_ui_request", ID: dialogPrefix(d.session.ID, c.Ask.Kind) + c.Call.ID, Title: title, Options: textx.VisibleOptions(c.Ask.Options)}
	switch {
	case c.Ask.Kind == midturn.ForApproval:
		out.Method = "confirm"
		out.Title = "Allow " + textx.Visible(c.Call.Name) + "?"
		out.Message = title
		if permissions.AsksToLeave(c) {
			out.Title = "Allow " + textx.Visible(c.Call.Name) + " outside the sandbox?"
		}
	case c.Call.Name != asks.UserTool:
		return nil
	case len(out.Options) > 0:
		out.Method = "select"
	default:
		out.Method = "input"
	}
	if c.SessionID != "" {
		out.Title = fmt.Sprintf("Sub-agent %q: %s", d.session.ChildName(c.SessionID), out.Title)
	}
	record, _ := jsonx.Marshal(out) // strings always encode
	return record
}

const dialogResponseType = "extension_ui_response"

type dialogResponse struct {
	ID        string  `json:"id"`
	Confirmed bool    `json:"confirmed"`
	Cancelled bool    `json:"cancelled"`
	Value     *string `json:"value"`
}

// answer settles the dialog's ask. A response gets no response, so a failure is a notice.
func (r *dialogResponse) answer(ctx context.Context, s *app.Session) {
	if err := r.settle(ctx, s); err != nil {
		s.Warn("the dialog's answer was not taken: " + err.Error())
	}
}

func (r *dialogResponse) settle(ctx context.Context, s *app.Session) (err error) {
	toApprove, isApproval := strings.CutPrefix(r.ID, dialogPrefix(s.ID, midturn.ForApproval))
	toAnswer, isQuestion := strings.CutPrefix(r.ID, dialogPrefix(s.ID, midturn.ForResult))
	switch {
	case isApproval && r.Confirmed && !r.Cancelled:
		_, err = s.Allow(ctx, toApprove)
	case isApproval:
		_, err = s.Deny(ctx, toApprove, "")
	case isQuestion && r.Value != nil && !r.Cancelled:
		_, err = s.Answer(ctx, toAnswer, tool.Text(textx.Chosen(optionsOf(s, toAnswer), *r.Value)))
	case isQuestion:
		_, err = s.Answer(ctx, toAnswer, tool.Result{Content: llm.Text("The user closed the question without an answer."), IsError: true})
	case strings.Contains(r.ID, dialogPrefix("", midturn.ForApproval)), strings.Contains(r.ID, dialogPrefix("", midturn.ForResult)):
		err = errors.New("it is of another session: switch back to that, and it is asked again")
	}
	return err
}

func optionsOf(s *app.Session, call string) []string {
	for _, c := range s.Calls() {
		if c.Call.ID == call && c.Ask != nil {
			return c.Ask.Options
		}
	}
	return nil
}
