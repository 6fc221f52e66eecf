package workspace

import (
	"context"
	"slices"
	"strings"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/internal/workspace/sandbox"
	"github.com/midturn/midturn/llm"
)

const planText = "The user wants a plan first. Until they accept one, nothing can be changed: read, run what only looks, ask what is unclear, and end your reply with the steps that you propose."

func modeText(now sandbox.Setting) string {
	switch {
	case now.Plan:
		return planText
	case now.Mode == sandbox.ReadOnly:
		return "The sandbox is now read-only: you can read and run what only looks, and nothing can be changed."
	case now.Mode == sandbox.Workspace:
		return "You can now change the project. What reaches outside it needs the user's approval."
	}
	return "The user has turned the sandbox off."
}

// modeNote returns the entry that tells the model of a mode, or nil if it knows that one.
func modeNote(known, now sandbox.Setting) []byte {
	if now.Mode == known.Mode && now.Plan == known.Plan {
		return nil
	}
	text := modeText(now)
	if known.Plan {
		text = "Planning is over. " + text
	}
	return pijson.Note{CustomType: pijson.SandboxType, Content: text}.Entry()
}

// lastModeNote returns the text of the last such note among messages, or "".
func lastModeNote(messages []*llm.Message) string {
	for _, m := range slices.Backward(messages) {
		if pijson.DetailsOf(m).OfSandbox {
			return m.Text()
		}
	}
	return ""
}

// ModePreface returns what a fork that ends at leaf needs to know the session's mode, which may have been another then.
func (s *Session) ModePreface(leaf *transcript.Entry) []transcript.Body {
	now := s.Guard.Setting()
	told := lastModeNote(transcript.History(leaf))
	if told == "" && !now.Plan || strings.HasSuffix(told, modeText(now)) {
		return nil
	}
	return bodiesOf([][]byte{modeNote(sandbox.Setting{Plan: told == planText}, now)})
}

// planReminder returns the extension that tells the model to plan once a compaction has dropped that note.
// Each request then begins with the same message, so a provider's cache holds. A sub-agent has its task, and is not told.
func (s *Session) planReminder() midturn.Extension {
	reminder := &llm.Message{Role: llm.User, Content: llm.Text(planText), Details: pijson.NoteDetails{OfSandbox: true}.Encode()}
	return midturn.Extension{Name: "plan", BeforeRequest: func(_ context.Context, caller *midturn.Session, req *midturn.Request) error {
		if s.Guard.Setting().Plan && req.Purpose != midturn.ForSummary && caller.Parent() == nil && lastModeNote(req.Messages) == "" {
			req.Messages = slices.Insert(req.Messages, 0, reminder)
		}
		return nil
	}}
}
