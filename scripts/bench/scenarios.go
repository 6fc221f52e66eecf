package main

import (
	"fmt"
	"strings"
	"time"
)

// scenario returns one value for each of its figures. Scale multiplies its size.
type scenario struct {
	figures []string
	measure func(r *rig, scale int) []float64
}

var scenarios = []scenario{
	{[]string{"launch to first request, ms", "memory after one turn, MB"}, launch},
	{[]string{"steer injection, new session, ms"}, inject(0)},
	{[]string{"steer injection, 2,000 saved messages, ms"}, inject(2000)},
	{[]string{"open 20,000 messages, ms", "memory with them open, MB"}, reopen(20000)},
	{[]string{"CPU to relay 20,000 deltas, ms"}, relay(20000)},
	{[]string{"abort of a running tool, ms"}, abort},
}

// ownScenarios measure what Pi does not have.
var ownScenarios = []scenario{
	{[]string{"now behind a running command, ms"}, now},
	{[]string{"agent call to the child's request, ms"}, firstRequest},
	{[]string{"steer injection, lone saved session, ms"}, inject(2)},
	{[]string{"steer injection, one of 8 children, ms"}, injectIntoChild},
	{[]string{"memory for each of 100 working children, MB"}, workingChildren(100)},
}

var growthScenarios = []scenario{
	{[]string{"open 20,000 messages, ms", "memory with them open, MB"}, reopen(20000)},
	{[]string{"steer injection, 2,000 saved messages, ms"}, inject(2000)},
	{[]string{"CPU to queue and deliver 100 inputs, ms"}, queue(100)},
	{[]string{"CPU to relay 20,000 deltas, ms"}, relay(20000)},
	{[]string{"CPU for 10 MB of tool output, ms", "memory for it, MB"}, toolOutput(10)},
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func launch(r *rig, _ int) []float64 {
	began := time.Now()
	r.start(0)
	r.ask(command{Type: "prompt", Message: "task"})
	req := r.request()
	req.finish(say("done"))
	r.await("agent_settled")
	return []float64{milliseconds(req.Arrived.Sub(began)), r.peakMegabytes()}
}

// inject times the way from the end of a reply to the request that holds the waiting steer.
func inject(messages int) func(*rig, int) []float64 {
	return func(r *rig, scale int) []float64 {
		r.start(messages * scale)
		r.ask(command{Type: "prompt", Message: "task"})
		return []float64{r.steer("", r.request(), messages*scale)}
	}
}

// steer returns the median of 30 injections, into the child with this id or else the root. It has this request open, behind so many messages.
func (r *rig) steer(session string, req request, messages int) float64 {
	var gaps []float64
	for len(gaps) < 30 {
		steer := fmt.Sprint("steer number ", len(gaps))
		r.ask(command{Type: "steer", SessionID: session, Message: steer})
		req.Stream(say("text"))
		r.await("text_delta")
		began := time.Now()
		req.finish("")
		req = r.request()
		gaps = append(gaps, milliseconds(req.Arrived.Sub(began)))
		r.expect(req.holds(steer) && len(req.Body) > messages*1000, "the next request lacks the steer or the history")
	}
	return median(gaps)
}

func reopen(messages int) func(*rig, int) []float64 {
	return func(r *rig, scale int) []float64 {
		began := r.start(messages * scale)
		r.expect(r.ask(command{Type: "get_state"}).Data.MessageCount >= messages*scale, "not every message was loaded")
		return []float64{milliseconds(time.Since(began)), r.peakMegabytes()}
	}
}

func relay(deltas int) func(*rig, int) []float64 {
	return func(r *rig, scale int) []float64 {
		req := r.busy()
		before := r.cpu()
		req.finish(strings.Repeat(say("word "), deltas*scale))
		r.await("agent_settled")
		spent := r.cpu() - before
		r.expect(r.text.Len() == len("so far")+len("word ")*deltas*scale, "some text was lost")
		return []float64{milliseconds(spent)}
	}
}

func abort(r *rig, _ int) []float64 {
	r.start(0)
	var times []float64
	for range 10 {
		r.ask(command{Type: "prompt", Message: "task"})
		r.request().finish(r.callBash("echo running; sleep 60"))
		r.await("tool output")
		time.Sleep(20 * time.Millisecond) // measures a tool that is running, and not one that is starting
		began := time.Now()
		r.ask(command{Type: "abort"})
		times = append(times, milliseconds(time.Since(began)))
	}
	return []float64{median(times)}
}

// now times the way from sending an input to the request that holds it, which includes the grace that calls get.
func now(r *rig, _ int) []float64 {
	r.start(2) // which saves the session, so that the sync of the input counts
	var times []float64
	for i := range 10 {
		r.ask(command{Type: "prompt", Message: "task"})
		r.request().finish(r.callBash("echo running; sleep 60"))
		r.await("tool output")
		question := fmt.Sprint("question number ", i)
		began := time.Now()
		r.ask(command{Type: "prompt", Message: question, Behavior: "now"})
		req := r.request()
		times = append(times, milliseconds(req.Arrived.Sub(began)))
		r.expect(req.holds(question) && req.holds(fmt.Sprintf("as the job call_%d.", r.calls)), "the request lacks the input, or the command is no job")
		r.ask(command{Type: "abort"})
	}
	return []float64{median(times)}
}

func queue(inputs int) func(*rig, int) []float64 {
	return func(r *rig, scale int) []float64 {
		req := r.busy()
		before := r.cpu()
		r.ask(command{Type: "set_steering_mode", Mode: "all"}) // else the requests alone would grow as the square
		for range inputs * scale {
			r.ask(command{Type: "steer", Message: "use tabs"})
		}
		req.finish("")
		r.request().finish(say("done"))
		r.await("agent_settled")
		return []float64{milliseconds(r.cpu() - before)}
	}
}

func toolOutput(megabytes int) func(*rig, int) []float64 {
	return func(r *rig, scale int) []float64 {
		req := r.busy()
		before := r.cpu()
		req.finish(r.callBash(fmt.Sprintf("yes a line of output | head -c %d", megabytes*scale<<20)))
		r.request().finish(say("done"))
		r.await("agent_settled")
		return []float64{milliseconds(r.cpu() - before), r.peakMegabytes()}
	}
}
