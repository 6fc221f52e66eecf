package host_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/host"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/internal/core/store"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/tool"
)

func TestASessionThatOpensAtItsCheckpointStillKnowsItsWholeHistory(t *testing.T) {
	eachStore(t, func(t *testing.T, at place) {
		ctx := t.Context()
		setUp := func(r *rig) {
			r.session.Compaction.KeepRecentTokens = 1
			r.session.Tools = []tool.Tool{tool.External[struct{}]("refund", ""), midturn.Delegate("helper", "", midturn.Config{Model: llmtest.Script(llmtest.Say("report"))})}
			r.model.Respond = func(ctx context.Context, req *llm.Request) llmtest.Reply {
				switch last := req.Messages[len(req.Messages)-1].Text(); {
				case len(req.Tools) == 0, len(last) > 1000:
					return llmtest.Say("in short")
				case last == "use refund":
					return llmtest.Reply{Calls: []llm.Call{{ID: "call_0", Name: "refund", Arguments: []byte("{}")}}}
				case last == "delegate":
					return llmtest.Use("helper", `{"description":"d","prompt":"p"}`)
				}
				return r.respond(ctx, req)
			}
		}
		old := start(t, at, setUp)
		old.answer("a", old.send("a", "first", "").ID)
		old.asks("a")
		testkit.Must(t, errOf(old.Answer(ctx, "a", "call_0", tool.Text("paid"))))
		old.answer("a", "use refund")
		old.answer("a", old.send("a", "delegate", "").ID)
		s := old.opened.Load()
		testkit.Must(t, s.WaitIdle(ctx))
		for _, id := range []string{"edited", "removed", "waits"} {
			testkit.Must(t, errOf(s.FollowUp(ctx, midturn.Input{ID: id, Text: id})))
		}
		testkit.Must(t, errOf(s.Edit(ctx, "edited", midturn.Change{Text: new("changed")})))
		testkit.Must(t, errOf(s.Remove(ctx, "removed")))
		testkit.Must(t, errOf(s.Prompt(ctx, midturn.Input{Text: strings.Repeat("long ", 14_000)})))
		testkit.Must(t, s.WaitIdle(ctx))
		testkit.Must(t, errOf(s.Compact(ctx, "")))
		messages := old.http("GET /a/messages", "")
		contains(t, messages, "200 ", "compactionSummary")
		totals, err := old.Usage(ctx, "a")
		testkit.Must(t, err)
		testkit.Must(t, old.Shutdown(ctx))

		r := start(t, at, setUp)
		now, err := r.Usage(ctx, "a")
		testkit.Must(t, err)
		equal(t, now, totals)
		equal(t, store.Read(private.Of(r.opened.Load()).Store, func(s *state.State) bool { return s.Inputs.Get("first") == nil }), true)
		equal(t, r.http("GET /a/messages", ""), messages)
		equal(t, r.answer("a", "first"), "echo first")
		equal(t, r.send("a", "edited", midturn.AsFollowUp).Duplicate, true)
		is(t, errOf(r.Send(ctx, "a", midturn.Input{ID: "delegate", Text: "other words"})), midturn.ErrConflict)
		is(t, errOf(r.Send(ctx, "a", midturn.Input{ID: "removed", Text: "removed"})), midturn.ErrConflict)
		contains(t, r.http("GET /a/inputs/use%20refund", ""), "200 ", `"state":"delivered"`, `"text":"use refund"`)
		contains(t, r.http("GET /a/inputs/never", ""), "404 ")
		duplicate, err := r.Answer(ctx, "a", "call_0", tool.Text("paid"))
		equal(t, fmt.Sprint(duplicate, err), "true <nil>")
		is(t, errOf(r.Answer(ctx, "a", "call_0", tool.Text("unpaid"))), midturn.ErrConflict)
		children, err := r.Children(ctx, "a")
		testkit.Must(t, err)
		contains(t, r.http("GET /"+children[0].SessionID+"/messages", ""), "200 ", "report")

		receipt, err := r.Send(ctx, "a", midturn.Input{ID: "again", Text: "use refund"})
		equal(t, fmt.Sprint(receipt.Duplicate, err), "false <nil>")
		is(t, errOf(receipt.Wait(ctx)), host.ErrWaiting)
		calls, err := r.Calls(ctx, "a")
		equal(t, fmt.Sprint(calls[0].Call.ID == "call_0", err), "false <nil>")
		testkit.Must(t, r.Shutdown(ctx))

		last := start(t, at, setUp)
		contains(t, last.http("GET ", ""), `"title":"first"`)
		testkit.Must(t, errOf(last.Delete(ctx, "a")))
		if path := private.Of(s).Store.Path(); path != "" {
			is(t, errOf(os.Stat(path+".checkpoint")), fs.ErrNotExist)
		}
	})
}
