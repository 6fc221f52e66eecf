package server

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/llm"
)

const (
	theAsk  = `{"toolCallId":"w","toolName":"work","args":{},"state":"waiting","ask":{"kind":"approval","title":"May it?"}`
	waiting = `"running":true,"waiting":true`
	first   = `{"message":"work","inputId":"first"}`
)

// withGuardedWork is withWork, whose call needs approval.
func withGuardedWork(r *rig) {
	withWork(r)
	r.agent.Extensions[0].BeforeCall = func(context.Context, *midturn.Session, llm.Call) error { return midturn.NeedApproval("May it?") }
}

// withAsk makes a session whose input "first" waits for the approval of "w".
func (r *rig) withAsk(id string) {
	r.t.Helper()
	r.create(id)
	r.want("POST /"+id+"/inputs?wait=true", first, "200 ", `"unanswered":{"code":"waiting"`, `"calls":[`+theAsk+"}]")
}

// approve allows "w", which must not have started, and waits on for the answer to "first".
func (r *rig) approve(id string) {
	r.t.Helper()
	synctest.Wait()
	equal(r.t, len(r.holding), 0)
	r.want("POST /"+id+"/calls/w/answer", `{"allow":true}`, "200 {}")
	answered := r.waitForFirst(id)
	<-r.holding
	r.gate <- struct{}{}
	r.holds(<-answered, `"duplicate":true`, `"answer"`)
	r.want("GET /"+id+"/messages", "", "all built")
}

func TestAWaitEndsAtAnAskAndGoesOnAfterItsAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, inMemory, withGuardedWork)
		r.withAsk("a")
		r.want("GET /a", "", waiting)
		r.want("GET ", "", waiting)
		r.want("GET /a/calls", "", `200 {"calls":[`+theAsk+"}]}")
		stream := r.watch("a", "")
		r.holds(response{body: []byte(stream.next())}, `"type":"snapshot"`, `"waiting":true`, theAsk)
		r.want("POST /a/inputs?wait=true", `{"message":"yes","behavior":"followUp"}`, `"state":"queued","unanswered":{"code":"waiting"`)

		r.approve("a")
		stream.until(`{"type":"call_update","toolCallId":"w","toolName":"work","args":{},"state":"running"}`)
		stream.until("agent_settled")
		r.want("POST /a/calls/w/answer", `{"allow":true}`, `200 {"duplicate":true}`)
		r.want("POST /a/commands", `{"type":"answer_call","toolCallId":"w","allow":false}`, "409 ", `"conflict"`)
		equal(t, strings.Contains(string(r.want("GET ", "").body), "waiting"), false)
	})
}

func TestAnswersThatAreRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, inMemory, withGuardedWork)
		r.withAsk("a")
		for _, body := range []string{"", "{}", "null", `{"allow":"no"}`, `{"content":"done"}`, `{"allow":true,"content":"done"}`, `{"allow":true,"toolCallId":"x"}`} {
			r.want("POST /a/calls/w/answer", body, "400 ", `"invalid"`)
		}
		r.want("POST /a/calls/other/answer", `{"allow":true}`, "409 ", `"not_open"`)
		r.want("POST /b/calls/w/answer", `{"allow":true}`, "404 ")
		r.holds(r.try("POST /a/calls/w/answer", `{"allow":true}`, "Authorization: Bearer wrong"), "401 ")
		r.want("POST /a/calls/w/answer", `{"allow":false,"reason":"Friday"}`, "200 {}")
		r.want("POST /a/inputs?wait=true", first, `"answer"`)
		r.want("GET /a/messages", "", "The reason given: Friday")
		equal(t, len(r.holding), 0)
	})
}

func TestAnAskDoesNotKeepItsSessionInMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, inMemory, withGuardedWork, func(r *rig) { r.options.MaxSessions, r.options.IdleTimeout = 1, time.Hour })
		r.withAsk("a")
		r.withAsk("b") // in its place
		time.Sleep(7 * 24 * time.Hour)
		equal(t, strings.Count(string(r.want("GET ", "").body), waiting), 2)
		equal(t, r.store.add(0), 0)
		r.approve("a")
		r.want("POST /b/inputs?wait=true", first, `"code":"waiting"`, theAsk)
	})
}

func TestShutdownAndResumingLeaveAnAskAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, inMemory, withGuardedWork, func(r *rig) { r.options.ShutdownTimeout, r.options.ResumeInterrupted = time.Hour, true })
		r.withAsk("a")
		began := time.Now()
		r.stop()
		equal(t, time.Since(began).Truncate(time.Second), 0)
		r.start()
		synctest.Wait()
		r.want("GET ", "", waiting)
		equal(t, r.store.add(0), 0)
		r.approve("a")
	})
}

func TestDeletingAWaitingSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, inMemory, withGuardedWork, func(r *rig) { r.options.IdleTimeout = time.Minute })
		for _, pause := range []time.Duration{0, time.Hour} { // in memory, and evicted
			r.withAsk("a")
			r.want("POST /a/inputs", `{"message":"later","behavior":"followUp"}`, "202 ")
			time.Sleep(pause)
			r.want("DELETE /a", "", "200 ", `"text":"later"`)
			r.want("POST /a/calls/w/answer", `{"allow":true}`, "404 ")
			r.want("GET ", "", `{"sessions":[]}`)
		}
		equal(t, len(r.holding), 0)
	})
}

func TestOnlyAClientsResumeCountsTurnsAnew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, inMemory, withWork, func(r *rig) { r.agent.Limits.Turns, r.options.ResumeInterrupted = 1, true })
		r.create("a")
		r.want("POST /a/inputs", first, "202 ")
		<-r.holding
		r.stop()
		r.start()
		synctest.Wait()
		equal(t, r.outcomes(), "a:limit")
		r.want("POST /a/inputs?wait=true", first, `"code":"held"`)
		r.want("POST /a/resume", "", "200 ")
		r.want("POST /a/inputs?wait=true", first, `"answer"`)
	})
}
