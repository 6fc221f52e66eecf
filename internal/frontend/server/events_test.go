package server

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/tool"
)

// view is what a client makes of its events.
type view struct {
	Messages, Steering, FollowUp []string
	Running                      bool
	streamed                     string
	snapshots                    int
}

func (v *view) String() string {
	return fmt.Sprintf("%q %q %q %v", v.Messages, v.Steering, v.FollowUp, v.Running)
}

// apply also checks that the deltas of each reply add up to it.
func (v *view) apply(t *testing.T, data string) {
	var e struct {
		Type                  string
		Message, Reply        *pijson.Message
		Messages              []*pijson.Message
		Steering, FollowUp    []string
		Inputs                []wire.Input
		State                 any
		AssistantMessageEvent struct{ Delta string }
	}
	if err := json.Unmarshal([]byte(data), &e); err != nil {
		t.Errorf("%v in %.200s", err, data)
	}
	add := func(m *pijson.Message) { v.Messages = append(v.Messages, m.InputID+":"+m.Message().Text()) }
	switch e.Type {
	case "snapshot":
		*v = view{Running: dig(e.State, "isStreaming") == true, snapshots: v.snapshots + 1}
		for _, m := range e.Messages {
			add(m)
		}
		for _, in := range e.Inputs {
			if in.Behavior == midturn.AsFollowUp {
				v.FollowUp = append(v.FollowUp, in.Text)
			} else {
				v.Steering = append(v.Steering, in.Text)
			}
		}
		if e.Reply != nil {
			v.streamed = e.Reply.Message().Text()
		}
	case "message_update":
		v.streamed += e.AssistantMessageEvent.Delta
	case "message_end":
		add(e.Message)
		if e.Message.Role == llm.Assistant && e.Message.Message().Text() != v.streamed {
			t.Errorf("%d bytes were streamed of a reply of %d", len(v.streamed), len(e.Message.Message().Text()))
		}
		v.streamed = ""
	case "queue_update":
		v.Steering, v.FollowUp = e.Steering, e.FollowUp
	case "agent_start", "agent_settled":
		v.Running = e.Type == "agent_start"
	}
}

func (r *rig) freshView(id string) *view {
	v, stream := &view{}, r.watch(id, "")
	defer stream.body.Close()
	v.apply(r.t, stream.next())
	return v
}

func TestAClientThatReconnectsGetsWhatItMissed(t *testing.T) {
	r := newRig(t)
	r.busy("a")
	stays, leaves := r.watch("a", ""), r.watch("a", "")
	r.want("POST /a/inputs", `{"message":"one","behavior":"steer"}`, "202 ")
	stays.until(`"state":"queued"`)
	leaves.until(`"state":"queued"`)
	equal(t, leaves.lastID, stays.lastID)
	testkit.Must(t, leaves.body.Close())

	close(r.gate)
	missed := stays.until("agent_settled")
	back := r.watch("a", leaves.lastID)
	equal(t, fmt.Sprint(back.until("agent_settled")), fmt.Sprint(missed))
	equal(t, back.lastID, stays.lastID)
}

func TestASnapshotStandsInForWhatIsGone(t *testing.T) {
	r := newRig(t)
	r.create("a")
	stream := r.watch("a", "")
	stream.next()
	early := stream.lastID
	r.want("POST /a/inputs", fmt.Sprintf(`{"message":%q}`, strings.Repeat("x", 1e5)), "202 ")
	stream.until("agent_settled")
	for _, id := range []string{early, stream.lastID + "0", "nonsense", "7"} {
		equal(t, len(r.watch("a", id).until(`{"type":"snapshot"`)), 1)
	}

	// After a restart, the same number means another event.
	r.stop()
	r.start()
	equal(t, len(r.watch("a", early).until(`{"type":"snapshot"`)), 1)
}

func TestASnapshotHasTheCallsUnderWay(t *testing.T) {
	r := newRig(t, func(r *rig) {
		r.agent.Model = llmtest.Script(llmtest.Use("wait", `{}`))
		r.agent.Extensions = []midturn.Extension{{Name: "e", Tools: []tool.Tool{tool.Func("wait", "Waits.", func(ctx context.Context, _ struct{}) (string, error) {
			r.holding <- struct{}{}
			<-ctx.Done()
			return "", ctx.Err()
		})}}}
	})
	r.busy("a")
	r.holds(response{body: []byte(r.watch("a", "").next())}, `"toolName":"wait","args":{}`)
}

func TestASlowClientSlowsNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		long := strings.Repeat("x", 5<<20)
		r := newRig(t, inMemory, func(r *rig) { r.agent.Model = llmtest.Script(llmtest.Say("a"), llmtest.Say(long), llmtest.Say(long)) })
		r.create("a")
		slow, began := r.watch("a", ""), time.Now()
		for range 3 {
			r.want("POST /a/inputs?wait=true", `{"message":"go"}`, `"answer"`)
			synctest.Wait()
		}
		equal(t, time.Since(began), 0)

		v := &view{}
		for v.snapshots < 2 {
			v.apply(t, slow.next())
		}
		equal(t, len(v.Messages), 6)
	})
}

// A reply in thousands of pieces makes deltas merge, so a snapshot may fall inside one.
func TestJoiningInTheMiddleOfAFastReply(t *testing.T) {
	r := newRig(t, func(r *rig) {
		model := llmtest.Script(llmtest.Reply{Text: strings.Repeat("word ", 20_000), Until: r.gate})
		model.Pace, r.agent.Model = time.Nanosecond, model
	})
	r.create("a")
	var reading sync.WaitGroup
	for i := range 8 {
		stream := r.watch("a", "")
		reading.Go(func() {
			v := &view{}
			for len(v.Messages) < 2 && !t.Failed() {
				v.apply(t, stream.next())
			}
		})
		if i == 0 {
			r.want("POST /a/inputs", `{"message":"go"}`, "202 ")
		}
	}
	close(r.gate)
	reading.Wait()
}

func TestTwoClientsThatRaceEndWithTheSameView(t *testing.T) {
	r := newRig(t, func(r *rig) { r.agent.Model.(*llmtest.Model).Pace = time.Millisecond })
	r.create("a")
	const last = "the last input"
	var reading, racing sync.WaitGroup
	views := [2]view{}
	for i := range views {
		stream := r.watch("a", "")
		reading.Go(func() {
			for n := 1; !slices.Contains(views[i].FollowUp, last) && !t.Failed(); n++ {
				views[i].apply(t, stream.next())
				if i == 1 && n%25 == 0 { // this one has a bad connection
					_ = stream.body.Close()
					stream = r.watch("a", stream.lastID)
				}
			}
		})
		racing.Go(func() { race(r, i) })
	}
	racing.Wait()
	r.want("POST /a/abort", "", "200 ")
	r.want("POST /a/commands", `{"type":"follow_up","message":"`+last+`"}`, `"held":true`)
	reading.Wait()

	equal(t, views[0].String(), views[1].String())
	equal(t, views[0].String(), r.freshView("a").String())
	for client := range views {
		for n := range raceInputs {
			id := fmt.Sprintf("%d-%d", client, n)
			delivered := strings.Count(string(r.want("GET /a/inputs/"+id, "", "200 ").body), `"delivered"`)
			equal(t, strings.Count(views[0].String(), `"`+id+":"), delivered)
		}
	}
}

const raceInputs = 60

// race sends inputs, and between them edits and removes either client's, and stops.
func race(r *rig, client int) {
	behavior := func() string { return []string{"steer", "followUp", "followUp", "interrupt"}[rand.N(4)] }
	for n := range raceInputs {
		sent := r.try("POST /a/inputs", fmt.Sprintf(`{"inputId":"%d-%d","message":"a b c","behavior":%q}`, client, n, behavior()))
		other, input := sent, fmt.Sprintf("/a/inputs/%d-%d", rand.N(2), max(0, n-rand.N(3)))
		switch rand.N(8) {
		case 0:
			other = r.try("POST /a/stop", "")
		case 1:
			other = r.try("DELETE "+input, "")
		case 2, 3:
			other = r.try("PATCH "+input, fmt.Sprintf(`{"behavior":%q}`, behavior()))
		case 4, 5:
			other = r.try("PATCH "+input, fmt.Sprintf(`{"message":"edit %d by %d"}`, n, client))
		}
		if sent.status != 202 || !slices.Contains([]string{"", "not_queued", "not_found"}, other.code()) {
			r.t.Errorf("%s, then %s", sent.body, other.body)
		}
	}
}
