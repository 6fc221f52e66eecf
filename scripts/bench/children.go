package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/midturn/midturn/internal/testkit"
)

// The scenarios with sub-agents. Each has a saved session, so that every child has a file.

// delegate answers a request with so many agent calls, and returns the children's first requests in call order.
func (r *rig) delegate(parent request, children int) []request {
	first := r.calls + 1
	var calls strings.Builder
	for i := range children {
		calls.WriteString(r.call(i, "agent", fmt.Sprintf(`{"description":"part","prompt":"task number %d."}`, first+i)))
	}
	parent.finish(calls.String())
	arrived := make([]request, children)
	for i := range arrived {
		arrived[i] = r.request()
	}
	ordered := make([]request, children)
	for i := range ordered {
		place := slices.IndexFunc(arrived, func(req request) bool { return req.holds(fmt.Sprintf("task number %d.", first+i)) })
		r.expect(place >= 0, "a child has made no request")
		ordered[i] = arrived[place]
	}
	return ordered
}

// firstRequest times the way from the end of a reply with an agent call to the child's first request.
func firstRequest(r *rig, _ int) []float64 {
	r.start(2)
	r.ask(command{Type: "prompt", Message: "task"})
	var times []float64
	for range 30 {
		parent := r.request()
		began := time.Now()
		child := r.delegate(parent, 1)[0]
		times = append(times, milliseconds(child.Arrived.Sub(began)))
		child.finish(say("done"))
		r.await("tool_execution_end")
	}
	return []float64{median(times)}
}

// injectIntoChild is inject for one of eight children, all with a reply under way.
func injectIntoChild(r *rig, _ int) []float64 {
	r.start(2)
	r.ask(command{Type: "prompt", Message: "task"})
	requests := r.delegate(r.request(), 8)
	session := r.ask(command{Type: "get_children"}).Data.Children[0].SessionID
	r.ask(command{Type: "watch", SessionID: session})
	return []float64{r.steer(session, requests[0], 0)}
}

// workingChildren measures what the process grows by for each child that has run a command, and has its next reply under way.
func workingChildren(children int) func(*rig, int) []float64 {
	return func(r *rig, scale int) []float64 {
		count := children * scale
		testkit.WriteFile(r.t, filepath.Join(r.home, "agent", "settings.json"), fmt.Sprintf(`{"agents":{"maxWorking":%d}}`, count))
		r.start(2)
		r.ask(command{Type: "prompt", Message: "task"})
		parent := r.request()
		before := r.peakMegabytes()
		for _, req := range r.delegate(parent, count) {
			req.finish(r.callBash("echo finished"))
			r.request().Stream(say("so far"))
			r.ask(command{Type: "get_state"}) // which reads the events
		}
		return []float64{(r.peakMegabytes() - before) / float64(count)}
	}
}
