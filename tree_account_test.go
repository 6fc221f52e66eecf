package midturn_test

import (
	"context"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/llm"
)

// In the end, what a tree's sessions hold must agree with all that their user was told.

// finish lets all work go well. It resumes only the root, and children that were paused by themselves.
func (g *grove) finish() {
	g.volume.setFull(nil)
	prompted := false
	for range 200 {
		g.settle()
		state := g.root.State()
		requests, tools, asks := waitingAt(g, g.requests), waitingAt(g, g.tools), g.openAsks()
		for _, session := range requests {
			release(g, g.requests, session, g.report())
		}
		for _, id := range tools {
			release(g, g.tools, id, struct{}{})
		}
		for _, ask := range asks {
			g.answer(ask, rootID, true)
		}
		switch {
		case len(requests)+len(tools)+len(asks) > 0:
		case state.Busy() || state.Queued > 0 || len(g.root.Calls()) > 0:
			g.resume(rootID)
			for _, paused := range g.facts(childPaused, rootID) {
				g.resume(paused.session)
			}
			time.Sleep(time.Second) // for a journal that was full to be tried again
		case prompted:
			return
		default: // which takes the notices of detached jobs along
			g.send(rootID, g.fresh("last"), "")
			prompted = true
		}
	}
	g.t.Fatalf("the tree never ends:\n%s", g.look())
}

// finishAndAccount ends with the root closed.
func (g *grove) finishAndAccount() {
	g.finish()
	time.Sleep(2 * time.Second) // for a journal that was full, and for whoever keeps a child open
	held := map[string]*remains{}
	g.collect(rootID, held)
	for session, h := range held {
		g.accountForCalls(session, h, held)
	}
	g.accountForInputs(held)
	g.accountForUsage()
	g.settle()
	for _, session := range g.volume.stillOpen()[1:] {
		if !g.halfDeleted(session) && !slices.ContainsFunc(slices.Collect(maps.Keys(held)), func(below string) bool { return within(below, session) && held[below].queued > 0 }) {
			g.t.Errorf("%s has ended with nothing queued, and is still open", session)
		}
	}
	journals, _ := replay(g.volume.log())
	for session := range journals {
		if held[session] == nil && !g.takeBackWasCutOff() {
			g.t.Errorf("the journal of %s is left over", session)
		}
	}
	if err := g.root.Close(); err != nil {
		g.t.Errorf("Close: %v", err)
	}
}

// accountForUsage allows that a parent has counted a reply which its child's journal then lost.
func (g *grove) accountForUsage() {
	least := g.volume.count(`"role":"assistant"`, `"cacheWrite":1,`)
	most := least
	if g.knows(diskFilled, rootID, "") || slices.ContainsFunc(g.volume.log(), func(w write) bool { return w.lost > 0 }) {
		most = len(g.facts(replyGiven, rootID))
	}
	if got := g.root.Usage().CacheWrite; got < least || got > most {
		g.t.Errorf("the usage counts %d replies, want %d to %d", got, least, most)
	}
}

// remains are what a session holds in the end.
type remains struct {
	history []*llm.Message
	inputs  map[string]midturn.InputState
	stopped midturn.Reason
	queued  int
}

func (g *grove) collect(session string, held map[string]*remains) {
	err := g.order(session, func(ctx context.Context, s *midturn.Session) error {
		g.settle() // one that a full disk kept from storing its end does so now
		h := &remains{history: must(s.History(ctx)), inputs: map[string]midturn.InputState{}, stopped: s.State().Stopped, queued: s.State().Queued}
		if !g.halfDeleted(session) {
			held[session] = h
		}
		for _, f := range append(g.facts(inputSent, session), g.facts(taskGiven, session)...) {
			if in, known := s.Lookup(f.id); known {
				h.inputs[f.id] = in.State
			}
		}
		if s.State().Running || len(s.Calls()) > 0 {
			g.t.Errorf("the root is done, and %s is %+v with the calls %+v", session, s.State(), s.Calls())
		}
		for _, c := range s.Children() {
			if c.State != midturn.ChildEnded {
				g.t.Errorf("%s has ended, and its child is %+v", session, c)
			}
			g.collect(c.SessionID, held)
		}
		return nil
	})
	if err != nil && !g.halfDeleted(session) {
		g.t.Errorf("%s is listed, and does not open: %v", session, err)
	}
}

// halfDeleted reports whether a crash or a full disk may have left a child listed, with its journal removed.
func (g *grove) halfDeleted(session string) bool {
	removed := slices.ContainsFunc(g.volume.log(), func(w write) bool { return w.remove && within(session, w.session) })
	return removed && (g.takeBackWasCutOff() || g.knows(diskFilled, rootID, ""))
}

// takeBackWasCutOff reports whether the user may have missed what an order handed back.
func (g *grove) takeBackWasCutOff() bool {
	return len(g.facts(takeBackBegun, rootID)) > len(g.facts(takeBackEnded, rootID))
}

func (g *grove) accountForInputs(held map[string]*remains) {
	for _, f := range append(g.facts(inputSent, rootID), g.facts(taskGiven, rootID)...) {
		deliveries := g.volume.count(`],"inputId":"` + f.id + `"`)
		handedBack := g.knows(inputHandedBack, f.session, f.id)
		acknowledged := g.knows(inputAcknowledged, f.session, f.id)
		h := held[f.session]
		var state midturn.InputState
		if h != nil {
			state = h.inputs[f.id]
		}
		switch {
		case deliveries > 1, deliveries == 1 && handedBack:
			g.t.Errorf("%s was delivered %d times, and handed back: %t", f.id, deliveries, handedBack)
		case g.knows(inputRefused, f.session, f.id) && (state != "" || deliveries > 0):
			g.t.Errorf("%s was refused, and is %q", f.id, state)
		case h == nil:
			if acknowledged && deliveries == 0 && !handedBack && !g.takeBackWasCutOff() {
				g.t.Errorf("%s was lost with %s", f.id, f.session)
			}
		case acknowledged && state == "", handedBack && state != midturn.InputReturned, (deliveries == 1) != (state == midturn.InputDelivered):
			g.t.Errorf("%s is %q, with %d deliveries. Acknowledged: %t. Handed back: %t", f.id, state, deliveries, acknowledged, handedBack)
		case state == midturn.InputReturned && !handedBack && !g.takeBackWasCutOff():
			g.t.Errorf("%s counts as handed back, and nobody got it", f.id)
		case state == midturn.InputQueued && h.stopped == midturn.Done:
			g.t.Errorf("%s is done, and never heard %s", f.session, f.id)
		}
	}
}

// outcome is what a model was told of a call.
type outcome struct {
	text    string
	isError bool
}

// outcomesIn returns a conversation's calls, each with its outcomes: as a result, in a notice, or from the job tool.
func outcomesIn(history []*llm.Message) map[string][]outcome {
	const fromJobTool = "The job's outcome:"
	outcomes, jobs := map[string][]outcome{}, map[string]string{}
	for _, m := range history {
		for _, call := range m.Calls() {
			var args struct{ ID string }
			must(0, json.Unmarshal(call.Arguments, &args))
			jobs[call.ID] = args.ID
			if m.StopReason == llm.StopToolUse {
				outcomes[call.ID] = nil
			}
		}
		id, told := m.CallID, outcome{m.Text(), m.IsError}
		if job := pijson.JobOf(m); job != nil {
			id, told = job.ToolCallID, outcome{transcript.NoticeOutcome(m), job.IsError}
		} else if m.Role != llm.ToolResult || transcript.IsInterim(m) {
			continue
		}
		outcomes[id] = append(outcomes[id], told)
		for text := told.text; strings.HasPrefix(text, fromJobTool); text = strings.TrimSpace(text[len(fromJobTool):]) {
			id = jobs[id]
			outcomes[id] = append(outcomes[id], told)
		}
	}
	return outcomes
}

var reportMark = regexp.MustCompile(`report-\d+\.`)

func (g *grove) accountForCalls(session string, h *remains, held map[string]*remains) {
	reported := map[string]string{} // by which call
	for id, outcomes := range outcomesIn(h.history) {
		if len(outcomes) > 1 || len(outcomes) == 0 && session == rootID {
			g.t.Errorf("%s has the outcomes %+v", id, outcomes)
		}
		if len(outcomes) == 0 { // a job of a child that has had no request since
			continue
		}
		switch got, target := outcomes[0], g.childOf(id); {
		case target != "":
			g.accountForTask(id, got, target, held[target])
			if mark := reportMark.FindString(got.text); !got.isError && mark != "" && reported[mark] != "" {
				g.t.Errorf("%s and %s both have %s", id, reported[mark], mark)
			} else if !got.isError {
				reported[mark] = id
			}
		case g.knows(askAnswered, session, id) && !g.knows(askAllowed, session, id) && !strings.Contains(got.text, "the answer"):
			g.t.Errorf("%s was answered, and has the outcome %q", id, got.text)
		case g.knows(toolRan, session, id) && strings.Contains(strings.ToLower(got.text), "not run:"):
			g.t.Errorf("%s ran, and has the outcome %q", id, got.text)
		}
	}
	for _, m := range h.history {
		if m.InputID != "" && (m.Text() != textOf(m.InputID) || !g.knows(inputSent, session, m.InputID) && !g.knows(taskGiven, session, m.InputID)) {
			g.t.Errorf("%s has the input %s, as %q", session, m.InputID, m.Text())
		}
	}
}

// accountForTask holds the outcome of an agent call against what its child holds, which is nil if it is gone.
func (g *grove) accountForTask(id string, got outcome, target string, h *remains) {
	mark := reportMark.FindString(got.text)
	switch {
	case strings.Contains(got.text, "outcome unknown"):
		g.t.Errorf("%s has the outcome %q", id, got.text)
	case got.isError:
		if !g.knows(taskDisturbed, target, id) && !g.deleted(target) && !strings.Contains(got.text, "lost its process 3 times") {
			g.t.Errorf("nothing disturbed %s, and it has the outcome %q", id, got.text)
		}
	case h == nil:
		if !g.deleted(target) {
			g.t.Errorf("%s has the outcome %q, and its child is gone", id, got.text)
		}
	case mark == "": // it steered
		if h.inputs[id] == "" || child.ID(child.Parent(target), id) == target {
			g.t.Errorf("%s has the outcome %q, and its prompt is %q", id, got.text, h.inputs[id])
		}
	default:
		g.accountForReport(id, mark, h)
	}
}

// accountForReport checks that a report is the child's last word on a task.
func (g *grove) accountForReport(id, mark string, h *remains) {
	prompt := slices.IndexFunc(h.history, func(m *llm.Message) bool { return m.InputID == id })
	report := slices.IndexFunc(h.history, func(m *llm.Message) bool { return m.Role == llm.Assistant && m.Text() == mark })
	if report < 0 || report < prompt || prompt < 0 && h.inputs[id] != midturn.InputReturned {
		g.t.Errorf("%s has %s, which is not the child's reply to it: %s", id, mark, outline(&llm.Request{Messages: h.history}))
		return
	}
	for _, m := range h.history[report+1:] {
		if m.InputID != "" && g.childOf(m.InputID) != "" {
			return
		} else if m.InputID != "" || m.Role == llm.Assistant && m.StopReason != llm.StopAborted {
			g.t.Errorf("%s has %s, and the child went on with no new task: %s", id, mark, outline(&llm.Request{Messages: h.history}))
			return
		}
	}
}

// deleted reports whether the user has tried to delete a child or an ancestor.
func (g *grove) deleted(session string) bool {
	return session != "" && (g.knows(childDeleted, session, "") || g.deleted(child.Parent(session)))
}
