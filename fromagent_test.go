package midturn_test

import (
	"context"
	"strings"
	"testing"

	"github.com/midturn/midturn"
)

func TestTheAgentsOwnInputIsOnlyText(t *testing.T) {
	config := midturn.Config{
		Expand:     func(string) (string, error) { return "expanded", nil },
		Compaction: midturn.Compaction{KeepRecentTokens: 1},
		Extensions: []midturn.Extension{{Name: "x", Commands: []midturn.Command{{Name: "deploy", Run: func(context.Context, *midturn.Session, string) error {
			t.Error("the command ran")
			return nil
		}}}}},
	}
	inBubble(t, config, func(t *testing.T, r *rig) {
		for _, text := range []string{"/deploy", "/template"} {
			must(r.Send(ctx, midturn.Input{ID: text, Text: text, FromAgent: true}))
			r.reply("ok")
		}
		r.crash(false)
		in, _ := r.Lookup("/deploy")
		wantEqual(t, "it is stored as the agent's", in.FromAgent, true)
		r.send("task", "")
		wantEqual(t, "request", outline(r.lastRequest()), "note(agent) | /deploy | [ok] | note(agent) | /template | [ok] | task")
		r.reply("done")

		go r.Compact(ctx, "") //nolint:errcheck // the next request shows the outcome
		record := r.lastRequest().Messages[0].Text()
		wantEqual(t, "inputs that the record denies are the user's", strings.Count(record, "not the user's words]\n> /"), 2)
		r.reply("notes")
		r.send("next", "")
		wantEqual(t, "it is quoted", strings.Contains(r.lastRequest().Messages[0].Text(), "/"+"deploy"), false)
	})
}
