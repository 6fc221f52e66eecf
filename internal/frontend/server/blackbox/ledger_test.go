//go:build unix

package blackbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/internal/protocol/httpapi"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/llm"
)

const (
	chaosToken       = "a-token-for-the-replicas"
	inputsPerSession = 20

	// The errors with which a run may stop.
	fullDatabase = "the database did not take the records"
	lostProcess  = "lost its process"
)

// ledger is what a client was told of one session.
type ledger struct {
	id string
	// inputs are those that were acknowledged, in order, and answers the calls whose answers were.
	inputs  []httpapi.NewInput
	answers []string
	// resumes counts the runs that stopped after three takeovers, or on a full database.
	resumes int
	// children has the ledgers of its sub-agents, and failed says that this is one whose run stopped so.
	children map[string]*ledger
	failed   bool
}

var errNotOpen = errors.New("it has ended")

// request sends the same to one replica after another, until one answers with anything but 503 or 507.
func (c *chaos) request(ctx context.Context, method, path, body string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, testkit.Patience)
	defer cancel()
	for {
		status, data, err := c.requestOnce(ctx, method, "http://"+c.replicas[rand.N(len(c.replicas))].address+httpapi.SessionsPath+path, body)
		switch {
		case err == nil && status/100 == 2:
			return data, nil
		case status == http.StatusConflict && strings.Contains(string(data), `"not_open"`) && strings.Contains(path, child.Mark):
			return nil, errNotOpen
		case err == nil && status != http.StatusServiceUnavailable && status != http.StatusInsufficientStorage || ctx.Err() != nil:
			return nil, fmt.Errorf("%s %s %s: %d %s (%w)", method, path, body, status, data, cmp.Or(err, errRefused))
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func (c *chaos) post(ctx context.Context, path, body string) error {
	_, err := c.request(ctx, "POST", path, body)
	return err
}

func get[T any](ctx context.Context, c *chaos, path string) (answer T, _ error) {
	body, err := c.request(ctx, "GET", path, "")
	if err == nil {
		err = jsonx.Unmarshal(body, &answer)
	}
	return answer, err
}

var chaosHTTP = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: chaosClients}}

func (c *chaos) requestOnce(ctx context.Context, method, url, body string) (int, []byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	req.Header.Set("Authorization", "Bearer "+chaosToken)
	resp, err := chaosHTTP.Do(req)
	if err != nil {
		return 0, nil, err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	return resp.StatusCode, data, err
}

// talk is one client, who has one session after another.
func (c *chaos) talk(ctx context.Context, client int) (ledgers []*ledger, _ error) {
	var l *ledger
	for range c.permits {
		if l == nil || len(l.inputs) == inputsPerSession {
			l = &ledger{id: fmt.Sprintf("c%d-%d", client, len(ledgers)), children: map[string]*ledger{}}
			ledgers = append(ledgers, l)
			if err := c.post(ctx, "", fmt.Sprintf(`{"id":%q,"tools":[{"name":"lookup"}]}`, l.id)); err != nil {
				return nil, err
			}
		}
		kind := pick(c.kinds...)
		err := c.send(ctx, l, kind)
		if err == nil && kind == "team " {
			time.Sleep(rand.N(80 * time.Millisecond)) // so that it may find the child at any point
			err = c.steerChildren(ctx, l)
		}
		if err == nil && (rand.N(3) == 0 || len(l.inputs) == inputsPerSession) {
			err = c.settle(ctx, l)
		}
		if err != nil {
			return nil, err
		}
	}
	if l == nil {
		return nil, nil
	}
	return ledgers, c.settle(ctx, l)
}

func pick[T any](from ...T) T { return from[rand.N(len(from))] }

func (c *chaos) send(ctx context.Context, l *ledger, kind string) error {
	id := fmt.Sprint("i", len(l.inputs))
	in := httpapi.NewInput{InputID: id, Message: kind + id, Behavior: pick(midturn.AsSteer, midturn.AsFollowUp, midturn.AsNow)}
	body, err := json.Marshal(in)
	l.inputs = append(l.inputs, in)
	time.Sleep(rand.N(40 * time.Millisecond)) // so that it may find a command running
	return cmp.Or(err, c.post(ctx, "/"+l.id+"/inputs", string(body)))
}

// settle answers asks until every input is answered and the run has ended. It resumes nothing that the replicas should.
func (c *chaos) settle(ctx context.Context, l *ledger) error {
	inVain := 0 // resumes in a row, after which the run was still stopped
	for deadline := time.Now().Add(testkit.Patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		_, waitErr := get[wire.Outcome](ctx, c, "/"+l.id+"/inputs/"+l.inputs[len(l.inputs)-1].InputID+"/answer")
		d, err := get[wire.Description](ctx, c, "/"+l.id)
		err = cmp.Or(waitErr, err)
		full := strings.Contains(d.Error, fullDatabase)
		if !full {
			inVain = 0
		}
		switch {
		case err != nil:
		case d.Waiting:
			err = c.answer(ctx, l)
		case d.Stopped == midturn.Done:
			return nil
		case inVain == 2: // it was the last reply that met a full database, so nothing is left to do
			return nil
		case full, strings.Contains(d.Error, lostProcess):
			l.resumes++
			inVain++
			err = c.post(ctx, "/"+l.id+"/resume", "")
		}
		if err != nil {
			return err
		}
	}
	last, err := c.request(ctx, "GET", "/"+l.id, "")
	return errors.Join(fmt.Errorf("the run of %s never ended: %s", l.id, last), err)
}

// answer answers the asks in a tree: a child's there or at the root, and sometimes only after an input to that child.
func (c *chaos) answer(ctx context.Context, root *ledger) error {
	open, err := get[wire.Calls](ctx, c, "/"+root.id+"/calls")
	for _, call := range open.Calls {
		if call.Ask == nil || err != nil {
			continue
		}
		l := root.of(call.SessionID)
		if l != root && rand.N(2) == 0 {
			if err := c.sendToChild(ctx, l); err != nil {
				return err
			}
		}
		own, _, _ := strings.Cut(call.ToolCallID, child.Mark)
		err = c.post(ctx, "/"+pick(root, l).id+"/calls/"+call.ToolCallID+"/answer", `{"content":"answer to `+own+`."}`)
		if errors.Is(err, errNotOpen) {
			return nil
		}
		l.answers = append(l.answers, own)
	}
	return err
}

func (c *chaos) messages(id string) ([]*pijson.Message, error) {
	conversation, err := get[struct {
		Messages []*pijson.Message `json:"messages"`
	}](c.t.Context(), c, "/"+id+"/messages")
	return conversation.Messages, err
}

// tally counts what the conversations hold.
type tally struct{ inputs, commands, cutOff, asks, jobs, resumes, children, childInputs, failedChildren int }

// audit holds the ledgers and the file of commands against what the database has, through replicas that were started anew.
func (c *chaos) audit(faults int, ledgers []*ledger) {
	for _, r := range c.replicas {
		c.kill(r)
	}
	ran := map[string]int{}
	for word := range strings.FieldsSeq(testkit.ReadFile(c.t, filepath.Join(c.project, "ran"))) {
		ran[word]++
	}
	var sum tally
	for _, l := range ledgers {
		messages, err := c.messages(l.id)
		testkit.Must(c.t, err)
		if err := cmp.Or(l.auditInputs(messages), c.auditCalls(l, messages, ran, &sum)); err != nil {
			body, _ := jsonx.Marshal(messages) // they came as JSON
			c.t.Errorf("session %s: %v\n%s", l.id, err, body)
		}
		sum.inputs, sum.resumes = sum.inputs+len(l.inputs), sum.resumes+l.resumes
	}
	if len(ran) > 0 {
		c.t.Errorf("commands ran that no conversation has: %v", ran)
	}
	equal(c.t, sum.inputs, *chaosInputs)
	c.t.Logf("%d faults, %d sessions: %+v", faults, len(ledgers), sum)
}

// auditInputs finds each input delivered once, after those of its behavior that were sent before it, and answered once.
func (l *ledger) auditInputs(messages []*pijson.Message) error {
	var delivered, answered []string
	for _, m := range messages {
		answered = append(answered, m.InReplyTo...)
		if m.InputID != "" {
			delivered = append(delivered, m.InputID)
		}
	}
	last := map[midturn.Behavior]int{}
	for _, in := range l.inputs {
		at := slices.Index(delivered, in.InputID)
		unanswered := !slices.Contains(answered, in.InputID) || len(answered) != len(l.inputs)
		if at < last[in.Behavior] || len(delivered) != len(l.inputs) || unanswered && !l.failed {
			return fmt.Errorf("of %d inputs, it delivered %q and answered %q", len(l.inputs), delivered, answered)
		}
		last[in.Behavior] = at
	}
	return nil
}

// auditCalls finds one outcome for each call: for an ask its answer, and for a command one that
// fits how often it ran. It takes the commands out of ran.
func (c *chaos) auditCalls(l *ledger, messages []*pijson.Message, ran map[string]int, sum *tally) error {
	var calls []llm.Call
	told := map[string][]string{} // a result, and for a job then a notice
	for _, m := range messages {
		var job pijson.Job
		if m.CustomType == pijson.JobType && json.Unmarshal(m.Details, &job) == nil {
			m.ToolCallID = job.ToolCallID
			sum.jobs++
		}
		told[m.ToolCallID] = append(told[m.ToolCallID], m.Message().Text())
		calls = append(calls, m.Message().Calls()...)
	}
	for _, call := range calls {
		texts := told[call.ID]
		if len(texts) == 0 || len(texts) > 2 {
			return fmt.Errorf("of call %s the model was told %q", call.ID, texts)
		}
		if call.Name == "agent" {
			if err := c.auditChild(l, call, texts, ran, sum); err != nil {
				return err
			}
			continue
		}
		outcome := texts[len(texts)-1]
		dismissed := l.failed && (strings.Contains(outcome, "task ended") || strings.Contains(outcome, "A notice will tell"))
		unknown := strings.Contains(outcome, "outcome unknown") || dismissed
		skipped := notRun(outcome)
		var fine bool
		if call.Name == "bash" {
			word := strings.Fields(string(call.Arguments))[1]
			fine = unknown && ran[word] <= 1 || skipped && ran[word] == 0 || strings.Contains(outcome, "finished") && ran[word] == 1
			delete(ran, word)
			sum.commands++
		} else {
			answered := slices.Contains(l.answers, call.ID)
			fine = dismissed || (unknown || skipped) && !answered || answered && strings.Contains(outcome, "answer to "+call.ID+".")
			sum.asks++
		}
		if !fine {
			return fmt.Errorf("of call %s %s the model was told %q", call.ID, call.Arguments, texts)
		}
		if unknown {
			sum.cutOff++
		}
	}
	for id := range l.children {
		return fmt.Errorf("no call has started its child %s", id)
	}
	return nil
}

// notRun reads a result or a notice.
func notRun(outcome string) bool {
	return strings.Contains("\n"+strings.ToLower(outcome), "\nnot run: ")
}
