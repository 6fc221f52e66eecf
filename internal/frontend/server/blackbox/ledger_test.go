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
)

// ledger is what a client was told of one session.
type ledger struct {
	id string
	// inputs are those that were acknowledged, in order, and answers the calls whose answers were.
	inputs  []httpapi.NewInput
	answers []string
	// resumes counts the runs that stopped after three takeovers, or on a full database.
	resumes int
}

// request sends the same to one replica after another, until one answers with anything but 503 or 507.
func (c *chaos) request(ctx context.Context, method, path, body string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, testkit.Patience)
	defer cancel()
	for {
		status, data, err := c.requestOnce(ctx, method, "http://"+c.replicas[rand.N(len(c.replicas))].address+httpapi.SessionsPath+path, body)
		switch {
		case err == nil && status/100 == 2:
			return data, nil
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
			l = &ledger{id: fmt.Sprintf("c%d-%d", client, len(ledgers))}
			ledgers = append(ledgers, l)
			if err := c.post(ctx, "", fmt.Sprintf(`{"id":%q,"tools":[{"name":"lookup"}]}`, l.id)); err != nil {
				return nil, err
			}
		}
		err := c.send(ctx, l)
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

func (c *chaos) send(ctx context.Context, l *ledger) error {
	id := fmt.Sprint("i", len(l.inputs))
	in := httpapi.NewInput{InputID: id, Message: pick("say ", "say ", "run ", "ask ") + id, Behavior: pick(midturn.AsSteer, midturn.AsFollowUp, midturn.AsNow)}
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
		full := strings.Contains(d.Error, "the database did not take the records")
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
		case full, strings.Contains(d.Error, "lost its process"):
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

func (c *chaos) answer(ctx context.Context, l *ledger) error {
	open, err := get[wire.Calls](ctx, c, "/"+l.id+"/calls")
	for _, call := range open.Calls {
		if call.Ask != nil && err == nil {
			err = c.post(ctx, "/"+l.id+"/calls/"+call.ToolCallID+"/answer", `{"content":"answer to `+call.ToolCallID+`."}`)
			l.answers = append(l.answers, call.ToolCallID)
		}
	}
	return err
}

// tally counts what the conversations hold.
type tally struct{ inputs, commands, cutOff, asks, jobs, resumes int }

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
		var conversation struct {
			Messages []*pijson.Message `json:"messages"`
		}
		body, err := c.request(c.t.Context(), "GET", "/"+l.id+"/messages", "")
		testkit.Must(c.t, cmp.Or(err, jsonx.Unmarshal(body, &conversation)))
		if err := cmp.Or(l.auditInputs(conversation.Messages), l.auditCalls(conversation.Messages, ran, &sum)); err != nil {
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
		if at < last[in.Behavior] || !slices.Contains(answered, in.InputID) || len(delivered) != len(l.inputs) || len(answered) != len(l.inputs) {
			return fmt.Errorf("of %d inputs, it delivered %q and answered %q", len(l.inputs), delivered, answered)
		}
		last[in.Behavior] = at
	}
	return nil
}

// auditCalls finds one outcome for each call: for an ask its answer, and for a command one that
// fits how often it ran. It takes the commands out of ran.
func (l *ledger) auditCalls(messages []*pijson.Message, ran map[string]int, sum *tally) error {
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
		outcome := texts[len(texts)-1]
		unknown, skipped, fine := strings.Contains(outcome, "outcome unknown"), strings.HasPrefix(strings.ToLower(outcome), "not run: "), false
		if call.Name == "bash" {
			word := strings.Fields(string(call.Arguments))[1]
			fine = unknown && ran[word] <= 1 || skipped && ran[word] == 0 || strings.Contains(outcome, "finished") && ran[word] == 1
			delete(ran, word)
			sum.commands++
		} else {
			answered := slices.Contains(l.answers, call.ID)
			fine = (unknown || skipped) && !answered || answered && strings.Contains(outcome, "answer to "+call.ID+".")
			sum.asks++
		}
		if !fine {
			return fmt.Errorf("of call %s %s the model was told %q", call.ID, call.Arguments, texts)
		}
		if unknown {
			sum.cutOff++
		}
	}
	return nil
}
