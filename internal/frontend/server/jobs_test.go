package server

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/tool"
)

const theJob = `{"toolCallId":"w","toolName":"work","args":{},"state":"running","background":true`

// withWork makes the model answer "work" with the call "w", which lasts until the gate lets it go.
func withWork(r *rig) {
	work := tool.New("work", "Works.", func(ctx context.Context, _ struct{}, call tool.Call) (tool.Result, error) {
		call.Progress(tool.Text("half built"))
		r.holding <- struct{}{}
		select {
		case <-r.gate:
		case <-ctx.Done():
		}
		return tool.Text("all built"), nil
	})
	r.agent.Extensions = []midturn.Extension{{Name: "work", Tools: []tool.Tool{work}}}
	r.agent.Model = &llmtest.Model{Respond: func(ctx context.Context, req *llm.Request) llmtest.Reply {
		if req.Messages[len(req.Messages)-1].Text() == "work" {
			return llmtest.Reply{Calls: []llm.Call{{ID: "w", Name: "work", Arguments: []byte("{}")}}}
		}
		return r.respond(ctx, req)
	}}
}

// withJob makes a session whose input "first" waits for a job.
func (r *rig) withJob(id string) {
	r.t.Helper()
	r.create(id)
	r.want("POST /"+id+"/inputs", `{"message":"work","inputId":"first"}`, "202 ")
	testkit.Receive(r.t, "the call", r.holding)
	r.want("POST /"+id+"/inputs?wait=true", `{"message":"how far?","behavior":"now"}`, "200 ", `"text":"echo how far?"`)
}

func (r *rig) withDetachedJob(id string) {
	r.t.Helper()
	r.withJob(id)
	r.want("POST /"+id+"/commands", `{"type":"background","toolCallId":"w","detach":true}`, theJob+`,"detached":true}`)
	synctest.Wait()
}

// waitForFirst sends that input again, to wait for its answer.
func (r *rig) waitForFirst(id string) <-chan response {
	answered := make(chan response, 1)
	go func() { answered <- r.try("POST /"+id+"/inputs?wait=true", `{"message":"work","inputId":"first"}`) }()
	synctest.Wait()
	equal(r.t, len(answered), 0)
	return answered
}

func TestAJobIsListedAndItsInputGetsTheFinalAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, inMemory, withWork)
		r.withJob("a")
		answered := r.waitForFirst("a")
		r.want("GET /a/calls", "", `200 {"calls":[`+theJob+`}]}`)
		stream := r.watch("a", "")
		r.holds(response{body: []byte(stream.next())}, `"type":"snapshot"`, theJob, "half built")
		r.want("POST /a/commands", `{"type":"aside","message":"why?"}`, "200 ", "half built", `why?"`)
		r.want("POST /a/commands", `{"type":"cancel_call","toolCallId":"none"}`, "409 ", `"not_open"`)

		r.gate <- struct{}{}
		r.holds(response{body: []byte(stream.until("agent_settled")[0])}, `"type":"call_update"`, `"state":"done"`, "all built")
		r.holds(<-answered, `"answer"`, "echo <job-notice", "all built")
		r.want("GET /a/calls", "", `200 {"calls":[]}`)
		r.want("GET /a/messages", "", `"customType":"midturn.job"`)
		r.stop()
		r.start()
		r.want("POST /a/inputs?wait=true", `{"message":"work","inputId":"first"}`, `"duplicate":true`, "all built")
	})
}

func TestDetachingEndsAWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, inMemory, withWork)
		r.withJob("a")
		answered := r.waitForFirst("a")
		r.want("POST /a/commands", `{"type":"background","toolCallId":"w","detach":true}`, "200 ")
		r.holds(<-answered, `"unanswered":{`, `"code":"unanswered"`)
	})
}

func TestAJobKeepsItsSessionInMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, inMemory, withWork, func(r *rig) { r.options.MaxSessions, r.options.IdleTimeout = 3, time.Minute })
		r.withJob("paused") // so that only its job keeps it
		r.want("POST /paused/pause", "", "200 ")
		r.withDetachedJob("detached")
		time.Sleep(time.Hour)
		equal(t, r.outcomes(), "detached:done paused:paused")
		equal(t, r.store.add(0), 2)

		r.create("idle")
		r.busy("a") // in the place of the idle one, although that was used last
		r.want("GET /detached/calls", "", theJob)
		r.busy("b")
		r.want("POST ", `{"id":"c"}`, `"too_many_sessions"`)
		r.want("GET /paused/calls", "", theJob)

		r.want("POST /a/stop", "", "200 ")
		r.want("GET /detached/calls", "", `{"calls":[]}`)
		r.want("POST /detached/inputs?wait=true", `{"message":"well?"}`, "the session was closed")
	})
}

func TestShutdownWaitsForJobsUntilItsDeadline(t *testing.T) {
	for name, c := range map[string]struct {
		begin   func(*rig, string)
		takes   time.Duration
		outcome string
	}{
		"one that ends":  {(*rig).withJob, 3 * time.Second, "has ended. "},
		"one that hangs": {(*rig).withJob, 10 * time.Second, "the session was closed"},
		"a detached one": {(*rig).withDetachedJob, 0, "the session was closed"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, inMemory, withWork, func(r *rig) { r.options.ShutdownTimeout = 10 * time.Second })
				c.begin(r, "a")
				began := time.Now()
				if name == "one that ends" {
					time.AfterFunc(c.takes, func() { close(r.gate) })
				}
				r.stop()
				equal(t, time.Since(began).Truncate(time.Second), c.takes)

				r.options.ResumeInterrupted = true
				r.start()
				synctest.Wait()
				equal(t, r.outcomes(), "a:done")
				if c.takes > 0 {
					r.want("POST /a/inputs?wait=true", `{"message":"work","inputId":"first"}`, `"answer"`, c.outcome)
				}
				r.want("POST /a/inputs?wait=true", `{"message":"well?"}`, `"answer"`)
				equal(t, strings.Count(string(r.want("GET /a/messages", "", c.outcome).body), `"customType":"midturn.job"`), 1)
				equal(t, len(r.holding), 0)
			})
		})
	}
}

func TestDeletingKillsADetachedJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, inMemory, withWork)
		r.withDetachedJob("a")
		r.want("DELETE /a", "", "200 ")
		select {
		case r.gate <- struct{}{}:
			t.Error("the job goes on")
		default:
		}
	})
}
