package midturn_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

func names(events []midturn.Event) string {
	var list []string
	for _, e := range events {
		list = append(list, strings.TrimPrefix(fmt.Sprintf("%T", e), "midturn."))
	}
	return strings.Join(list, " ")
}

func TestEventsComeInOneNumberedOrder(t *testing.T) {
	inBubble(t, midturn.Config{}, func(t *testing.T, r *rig) {
		r.send("task", "")
		r.send("s1", midturn.AsSteer)
		r.fail(&llm.Error{Kind: llm.Transient})
		r.sleep(2 * time.Second)
		r.call("work", "a")
		r.finishCalls()
		r.reply("done")
		events := r.takeEvents()
		wantEqual(t, "events", names(events), "AgentStart TurnStart InputUpdate MessageStart MessageEnd QueueUpdate InputUpdate "+
			"MessageStart MessageEnd TurnEnd AgentEnd RetryStart "+
			"AgentStart TurnStart QueueUpdate InputUpdate MessageStart MessageEnd "+
			"MessageStart BlockStart CallDelta BlockEnd MessageEnd RetryEnd ToolStart ToolEnd MessageStart MessageEnd TurnEnd "+
			"TurnStart MessageStart BlockStart TextDelta BlockEnd MessageEnd TurnEnd AgentEnd Settled")
		for i, e := range events {
			wantEqual(t, "number", e.Seq(), uint64(i+1))
		}
	})
}

func TestAWatcherJoinsInMidReplyWithNoGapAndItsDeltasMerge(t *testing.T) {
	inBubble(t, midturn.Config{}, func(t *testing.T, r *rig) {
		r.send("task", "")
		r.send("f1", midturn.AsFollowUp)
		r.stream(llm.Chunk{Type: llm.TextBlock, Text: "one "})
		watching, stop := context.WithCancel(ctx)
		snapshot, events := r.Watch(watching)
		r.stream(llm.Chunk{Type: llm.TextBlock, Text: "two "}, llm.Chunk{Type: llm.TextBlock, Text: "three"})
		stop()
		synctest.Wait()
		r.reply(" too late")

		wantEqual(t, "snapshot", fmt.Sprint(len(snapshot.Messages), ids(snapshot.Queue), snapshot.Reply.Text()), "1 [f1]one ")
		var got []string
		for event, err := range events {
			check(t, err)
			got = append(got, fmt.Sprint(event.Seq()-snapshot.State.Seq, ":", event.(midturn.TextDelta).Text))
		}
		wantEqual(t, "events", strings.Join(got, "|"), "2:two three")
	})
}

func TestASnapshotShowsRunningCallsAndProgressMerges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		next := make(chan string)
		counter := tool.New("count", "", func(_ context.Context, _ struct{}, call tool.Call) (tool.Result, error) {
			for text := range next {
				call.Progress(tool.Text(text))
			}
			return tool.Text("end"), nil
		})
		r := newRig(t, midturn.Config{Tools: []tool.Tool{counter}})
		r.send("task", "")
		r.call("count", "a")
		next <- "1"
		synctest.Wait()
		snapshot, events := r.Watch(ctx)
		next <- "2"
		next <- "3"
		close(next)
		synctest.Wait()
		wantEqual(t, "partial", snapshot.Calls[0].Partial.Content[0].Text, "1")
		for event, err := range events {
			check(t, err)
			wantEqual(t, "the one update", event.(midturn.ToolUpdate).Partial.Content[0].Text, "3")
			break
		}
	})
}

func TestAWatcherThatNeverReadsSlowsNothingAndIsEnded(t *testing.T) {
	inBubble(t, midturn.Config{}, func(t *testing.T, r *rig) {
		_, events := r.Watch(ctx)
		r.send("task", "")
		for i := range 13 {
			r.stream(llm.Chunk{Type: llm.ThinkingBlock, Text: strings.Repeat("x", 5<<20)})
			r.send(fmt.Sprint(i), midturn.AsInterrupt)
			r.takeEvents()
		}
		r.disk.setFull(true)
		r.Cancel()
		var last error
		for event, err := range events {
			if _, late := event.(midturn.Settled); late {
				t.Error("an event came after a gap")
			}
			last = err
		}
		wantError(t, last, midturn.ErrTooSlow)
	})
}

func TestUnsubscribingAndClosingDeliverWhatCameBefore(t *testing.T) {
	inBubble(t, midturn.Config{}, func(t *testing.T, r *rig) {
		var first, second []midturn.Event
		slowly := func(heard *[]midturn.Event) func(midturn.Event) {
			return func(e midturn.Event) {
				time.Sleep(time.Second) // the bubble's clock
				*heard = append(*heard, e)
			}
		}
		unsubscribe := r.Subscribe(slowly(&first))
		r.Subscribe(slowly(&second))
		r.send("task", "")
		unsubscribe()
		wantEqual(t, "before unsubscribing", names(first), "AgentStart TurnStart InputUpdate MessageStart MessageEnd")
		check(t, r.Close())
		wantEqual(t, "after unsubscribing", len(first), 5)
		wantEqual(t, "the last before closing", second[len(second)-1].(midturn.Settled).Reason, midturn.Closed)
	})
}

func TestAListenerMayCallBackInUnsubscribeAndPanic(t *testing.T) {
	inBubble(t, midturn.Config{}, func(t *testing.T, r *rig) {
		began := time.Now()
		var unsubscribe func()
		unsubscribe = r.Subscribe(func(e midturn.Event) {
			switch e.(type) {
			case midturn.AgentStart:
				panic("oops")
			case midturn.TextDelta:
				check(t, r.Abort(ctx))
			case midturn.Settled:
				unsubscribe()
				check(t, r.Close())
			}
		})
		r.send("task", "")
		r.stream(llm.Chunk{Type: llm.TextBlock, Text: "so far"})
		_, err := r.Send(ctx, midturn.Input{Text: "next"})
		wantError(t, err, midturn.ErrClosed)
		wantEqual(t, "time waited", time.Since(began), 0)
		if !slices.ContainsFunc(r.takeEvents(), func(e midturn.Event) bool {
			notice, ok := e.(midturn.Notice)
			return ok && strings.Contains(notice.Text, "oops")
		}) {
			t.Error("the panic was not reported")
		}
	})
}

func TestUnsubscribingGivesUpOnAStuckListener(t *testing.T) {
	inBubble(t, midturn.Config{}, func(t *testing.T, r *rig) {
		unread := make(chan midturn.Event)
		unsubscribe := r.Subscribe(func(e midturn.Event) { unread <- e })
		r.Notify(midturn.Notice{Text: "hello"})
		unsubscribe()
		wantEqual(t, "still delivered", (<-unread).(midturn.Notice).Text, "hello")
	})
}
