package server

import (
	"context"
	"testing"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/testkit"
)

func takeBackOf(inputID string) string {
	return `{"type":"take_back_input","inputId":"` + inputID + `"}`
}

func TestAnInputThatWasTakenBackBeforeItCameIsRefused(t *testing.T) {
	r := newRig(t)
	r.create("a")
	r.want("POST /a/commands", takeBackOf("late"), `200 {"inputs":[]}`)
	r.stop()
	r.start()
	r.want("POST /a/inputs", `{"message":"one","inputId":"late"}`, "409 ", "was handed back")
	r.want("POST /a/commands", `{"type":"get_input","inputId":"late"}`, `"state":"returned"`, `"text":""`)
	r.want("GET /a/messages", "", `"messages":[]`)
}

func TestAnInputIsTakenBackFromItsQueueButNotOnceDelivered(t *testing.T) {
	r := newRig(t)
	r.busy("a")
	r.want("POST /a/inputs", `{"message":"two","inputId":"second","behavior":"steer"}`, "202 ")
	r.want("POST /a/commands", takeBackOf("second"), "200 ", `"text":"two"`, `"state":"returned"`)
	r.want("POST /a/commands", takeBackOf("first"), "409 ", "not_queued")
}

func TestAnInputIsTakenBackFromItsHandler(t *testing.T) {
	entered := make(chan struct{})
	r := newRig(t, func(r *rig) {
		r.agent.Extensions = []midturn.Extension{{Name: "slow", OnInput: func(ctx context.Context, _ *midturn.Session, _ midturn.Input) (midturn.Decision, error) {
			close(entered)
			<-ctx.Done()
			return midturn.Decision{}, ctx.Err()
		}}}
	})
	r.create("a")
	sent := make(chan response, 1)
	go func() { sent <- r.try("POST /a/inputs", `{"message":"one","inputId":"slow"}`) }()
	testkit.Receive(t, "the handler", entered)
	r.want("POST /a/commands", takeBackOf("slow"), "200 ", `"text":"one"`, `"state":"returned"`)
	r.holds(testkit.Receive(t, "the receipt", sent), `"state":"returned"`)
	r.want("GET /a/messages", "", `"messages":[]`)
}
