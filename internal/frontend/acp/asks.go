package acp

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/asks"
	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/internal/workspace/permissions"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// shownAsk is an ask that the client was sent as a request.
type shownAsk struct {
	kind     midturn.AskKind
	withdraw func()
}

func (s *session) withdraw(call string) {
	if shown, ok := s.asks[call]; ok {
		delete(s.asks, call)
		shown.withdraw()
	}
}

// ask puts a call's ask to the client, unless it has it already.
func (s *session) ask(call midturn.RunningCall) {
	id := call.Call.ID
	if s.asks[id].kind == call.Ask.Kind {
		return
	}
	s.withdraw(id)
	switch {
	case call.Ask.Kind == midturn.ForApproval:
		s.asks[id] = shownAsk{call.Ask.Kind, s.requestPermission(call)}
	case call.Call.Name != asks.UserTool:
		s.refuse(id, "Not run: the editor cannot carry out this tool.")
	case s.client.Elicitation.Form == nil:
		s.refuse(id, "No answer: this editor cannot show a question. Ask it in your reply, and end your turn.")
	default:
		s.asks[id] = shownAsk{call.Ask.Kind, s.elicit(call)}
	}
}

func (s *session) titleOf(call midturn.RunningCall) string {
	return s.calls[call.Call.ID].label + textx.Visible(call.Ask.Title)
}

func (s *session) refuse(call, why string) {
	s.report(s.Answer(context.Background(), call, tool.Result{Content: llm.Text(why), IsError: true}))
}

// report deals with an answer that was not taken. The client will not give another, so the run would wait for ever.
func (s *session) report(_ bool, err error) {
	if err != nil && !errors.Is(err, midturn.ErrNotOpen) && !errors.Is(err, midturn.ErrConflict) && !errors.Is(err, midturn.ErrClosed) {
		s.notice(slog.LevelError, "The answer was not taken: "+err.Error())
		s.Cancel()
	}
}

type permissionRequest struct {
	SessionID string             `json:"sessionId"`
	ToolCall  toolCall           `json:"toolCall"`
	Options   []permissionOption `json:"options"`
}

type permissionOption struct {
	ID   string `json:"optionId"`
	Kind string `json:"kind"`
	Name string `json:"name"`
}

const (
	allowOnce   = "allow_once"
	allowAlways = "allow_always"
	rejectOnce  = "reject_once"
)

func (s *session) requestPermission(call midturn.RunningCall) (withdraw func()) {
	by := s.calls[call.Call.ID].caller
	s.foresee(call.Call, by.dir) // no hook has, after a load or for a sub-agent
	c := by.describe(call.Call)
	c.Title = s.titleOf(call)
	c.Status = pending
	c.Content = visibleDiffs(s.diffs(call.Call, by.dir))
	if permissions.AsksToLeave(call) { // an editor may keep the call's first title, which does not say so
		c.Content = slices.Insert(c.Content, 0, callContent{Type: "content", Content: textBlock(fenced(textx.Visible(call.Ask.Title)))})
	}
	request := permissionRequest{s.ID, c, []permissionOption{{allowOnce, allowOnce, "Allow"}}}
	grants := map[string]permissions.Grant{}
	for _, grant := range s.Grants(call) {
		option := optionFor(grant)
		grants[option.ID] = grant
		request.Options = append(request.Options, option)
	}
	request.Options = append(request.Options, permissionOption{rejectOnce, rejectOnce, "Deny"})
	s.update(toolCall{Update: callUpdate, ID: c.ID, Status: pending})
	return s.conn.call("session/request_permission", request, asked{s.ID, func(response message) { s.decide(c.ID, grants, response) }})
}

func optionFor(grant permissions.Grant) permissionOption {
	rule := textx.Visible(grant.Rule)
	option := permissionOption{allowAlways, allowAlways, "Always allow " + rule + " in this folder"}
	if grant.ForSession {
		option.ID = "allow_session"
		option.Name = "Allow " + rule + " for this session"
	}
	if grant.Wide {
		option.ID += "_wide"
	}
	return option
}

const noAnswer = "the editor gave no answer to the request for approval."

// decide runs a call only for a clear yes.
func (s *session) decide(id string, grants map[string]permissions.Grant, response message) {
	ctx := context.Background()
	result, _ := decode[struct {
		Outcome struct {
			Outcome  string `json:"outcome"`
			OptionID string `json:"optionId"`
		} `json:"outcome"`
	}](response.Result) // then it is no yes
	calls := s.Calls()
	i := slices.IndexFunc(calls, func(c midturn.RunningCall) bool {
		return c.Call.ID == id && c.Ask != nil && c.Ask.Kind == midturn.ForApproval
	})
	selected := func(option string) bool {
		return response.Error == nil && result.Outcome.Outcome == "selected" && result.Outcome.OptionID == option
	}
	grant, isGrant := grants[result.Outcome.OptionID]
	switch {
	case i < 0: // it was withdrawn meanwhile
	case result.Outcome.Outcome == "cancelled" && !calls[i].Detached:
		s.stop(ctx)                   // its session/cancel may come second, and a denial would let the run go on until then
		if calls[i].SessionID != "" { // a stop spares a sub-agent whose call is detached
			s.report(s.Deny(ctx, id, noAnswer))
		}
	case isGrant && selected(result.Outcome.OptionID):
		if err := s.Grant(calls[i], grant); err != nil {
			s.notice(slog.LevelWarn, err.Error())
		}
		s.report(s.Allow(ctx, id))
	case selected(allowOnce):
		s.report(s.Allow(ctx, id))
	case selected(rejectOnce):
		s.report(s.Deny(ctx, id, ""))
	default:
		s.report(s.Deny(ctx, id, noAnswer))
	}
}

type elicitation struct {
	SessionID string `json:"sessionId"`
	CallID    string `json:"toolCallId"`
	Mode      string `json:"mode"`
	Message   string `json:"message"`
	Schema    struct {
		Type       string `json:"type"`
		Properties struct {
			Choice field `json:"choice,omitzero"`
			Answer field `json:"answer"`
		} `json:"properties"`
		Required []string `json:"required,omitzero"`
	} `json:"requestedSchema"`
}

type field struct {
	Type  string   `json:"type"`
	Title string   `json:"title"`
	Enum  []string `json:"enum,omitzero"`
}

// elicit shows a question as a form. The answer need not be one of its options.
func (s *session) elicit(call midturn.RunningCall) (withdraw func()) {
	form := elicitation{SessionID: s.ID, CallID: call.Call.ID, Mode: "form", Message: s.titleOf(call)}
	form.Schema.Type = "object"
	if fields := &form.Schema.Properties; len(call.Ask.Options) > 0 {
		fields.Choice = field{"string", "Answer", textx.VisibleOptions(call.Ask.Options)}
		fields.Answer = field{Type: "string", Title: "Or in your own words"}
	} else {
		fields.Answer = field{Type: "string", Title: "Answer"}
		form.Schema.Required = []string{"answer"}
	}
	return s.conn.call("elicitation/create", form, asked{s.ID, func(response message) {
		result, _ := decode[struct {
			Action  string `json:"action"`
			Content struct {
				Choice string `json:"choice"`
				Answer string `json:"answer"`
			} `json:"content"`
		}](response.Result) // then it is no answer
		choice := textx.Chosen(call.Ask.Options, result.Content.Choice)
		if answer := strings.TrimSpace(choice + "\n" + result.Content.Answer); result.Action == "accept" && answer != "" {
			s.report(s.Answer(context.Background(), call.Call.ID, tool.Text(answer)))
		} else {
			s.refuse(call.Call.ID, "The user closed the question without an answer.")
		}
	}})
}
