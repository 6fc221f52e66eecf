package main

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
)

// These scripts stand in for real models, which are under llm/.

var finding = regexp.MustCompile(`Found: (.*)`)

// leadModel hands out three questions, and then repeats what was found.
func leadModel() llm.Model {
	return &llmtest.Model{Respond: func(_ context.Context, req *llm.Request) (reply llmtest.Reply) {
		if len(req.Messages) == 1 {
			for _, topic := range []string{"noise", "price", "lifetime"} {
				task := fmt.Appendf(nil, `{"description":%q,"prompt":"What is a heat pump's %[1]s?"}`, topic)
				reply.Calls = append(reply.Calls, llm.Call{Name: "research", Arguments: task})
			}
			return reply
		}
		var findings []string
		for _, m := range req.Messages {
			if found := finding.FindStringSubmatch(m.Text()); found != nil {
				findings = append(findings, found[1])
			}
		}
		return llmtest.Say(strings.Join(findings, "; "))
	}}
}

// researcherModel knows two of the answers, and needs a study for the third.
func researcherModel() llm.Model {
	return &llmtest.Model{Respond: func(_ context.Context, req *llm.Request) llmtest.Reply {
		switch last := req.Messages[len(req.Messages)-1].Text(); {
		case strings.Contains(last, "noise"):
			return llmtest.Say("Found: as quiet as a fridge")
		case strings.Contains(last, "lifetime"):
			return llmtest.Say("Found: lasts 20 years")
		case strings.Contains(last, "price"):
			return llmtest.Use("buy", `{"title":"Prices of heat pumps"}`)
		case strings.Contains(last, "grant"):
			return llmtest.Say("Found: 6,000 euros after the grant")
		}
		return llmtest.Say("Found: 9,000 euros")
	}}
}
