package rpc_test

import (
	"testing"
	"testing/synctest"
	"time"
)

// sayEach streams each text when all that came before has had its effect. No time passes.
func (q *request) sayEach(texts ...string) {
	for _, text := range texts {
		q.say(text)
		synctest.Wait()
	}
}

// wantDeltas checks the text deltas that the client has by now.
func (r *rig) wantDeltas(want string) {
	r.t.Helper()
	synctest.Wait()
	var deltas []value
	for _, update := range r.all("message_update") {
		if update.at("assistantMessageEvent.type").text() == "text_delta" {
			deltas = append(deltas, update)
		}
	}
	r.want(each(deltas, "assistantMessageEvent.delta"), want)
}

func TestDeltas(t *testing.T) {
	const interval = 8 * time.Millisecond
	scenarios(t, map[string]func(*rig){
		"of a slow model are each written at once": func(r *rig) {
			req := r.inReply()
			time.Sleep(interval)
			req.sayEach("a")
			r.wantDeltas(`["so far","a"]`)
			time.Sleep(interval)
			req.sayEach("b")
			r.wantDeltas(`["so far","a","b"]`)
		},
		"of a fast model merge for one interval": func(r *rig) {
			req := r.inReply()
			time.Sleep(interval)
			req.sayEach("a", "b", "c")
			r.wantDeltas(`["so far","a"]`)
			time.Sleep(interval)
			r.wantDeltas(`["so far","a","bc"]`)
		},
		"that wait hold up no other event": func(r *rig) {
			req := r.inReply()
			time.Sleep(interval)
			req.sayEach("a", "b", "c")
			req.end()
			r.wantDeltas(`["so far","a","bc"]`)
			r.want(len(r.all("agent_settled")), "1")
		},
		"that wait hold up no response, and still come when a response took others early": func(r *rig) {
			req := r.inReply()
			time.Sleep(interval)
			req.sayEach("a", "b")
			began := time.Now()
			r.ok("get_state")
			r.want(time.Since(began), "0s")
			r.wantDeltas(`["so far","a","b"]`)
			req.sayEach("c")
			time.Sleep(interval)
			r.wantDeltas(`["so far","a","b","c"]`)
		},
	})
}
