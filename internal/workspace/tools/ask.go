package tools

import (
	"context"
	"errors"
	"strings"

	"github.com/midturn/midturn/internal/base/asks"
	"github.com/midturn/midturn/tool"
)

type question struct {
	Question string   `json:"question" jsonschema:"One question, in full"`
	Options  []string `json:"options,omitempty" jsonschema:"Answers to choose from, if there are only a few"`
}

func askTool() tool.Tool {
	const description = "Asks the user a question, and returns the answer. Use it only for a decision that is theirs and that you cannot go on without."
	return tool.New(asks.UserTool, description, func(_ context.Context, q question, _ tool.Call) (tool.Result, error) {
		if strings.TrimSpace(q.Question) == "" {
			return tool.Result{}, errors.New("the question is empty: give it some text")
		}
		return tool.Result{}, &asks.Ask{Kind: asks.Result, Title: q.Question, Options: q.Options}
	})
}
