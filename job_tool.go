package midturn

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// jobTool is the tool of [Config.JobTool].
type jobTool struct{ s *Session }

func (jobTool) Spec() llm.ToolSpec {
	return llm.ToolSpec{
		Name: "job",
		Description: "Works with jobs: calls that go on in the background. list names them. output shows what one has printed so far. " +
			"wait returns its outcome once it ends, or sooner if the user writes. stop ends it. A job tells its outcome by itself, so never poll.",
		Parameters: json.RawMessage(`{"type":"object","properties":{"action":{"type":"string","enum":["list","output","wait","stop"]},` +
			`"id":{"type":"string","description":"The job's id, for all but list"}},"required":["action"]}`),
	}
}

var errStoppedByModel = errors.New("you stopped this job")

func (t jobTool) Run(ctx context.Context, call tool.Call) (tool.Result, error) {
	var args struct {
		Action string `json:"action"`
		ID     string `json:"id"`
	}
	if err := jsonx.Unmarshal(call.Arguments, &args); err != nil || !slices.Contains([]string{"list", "output", "wait", "stop"}, args.Action) {
		return tool.Result{}, errors.New(`wrong arguments for job: give an "action" of list, output, wait or stop, and an "id"`)
	}
	s := t.s
	s.mu.Lock()
	defer s.mu.Unlock()
	if args.Action == "list" {
		return tool.Text(cmp.Or(strings.Join(s.calls.listJobs(), "\n"), "There are no jobs.")), nil
	}
	for {
		job, err := s.findJob(args.ID, call.ID)
		switch {
		case err != nil:
			return tool.Result{}, err
		case job.outcome != nil:
			return s.takeOutcome(job, call.ID), nil
		case args.Action == "stop":
			job.cancel(errStoppedByModel)
		case args.Action == "output":
			return tool.Text("The job is still under way." + job.outputSoFar()), nil
		case len(s.inputs.inbox.Next(true)) > 0:
			return tool.Text("The job is still under way. The wait has ended, since the user has written." + job.outputSoFar()), nil
		}
		if err := s.await(ctx, s.nextChange()); err != nil {
			return tool.Result{}, err
		}
	}
}

func (s *Session) findJob(id, asker string) (*openCall, error) {
	if listed, _ := s.calls.table.Find(id); !listed.Job || id == asker {
		return nil, fmt.Errorf("no job has the id %.100q. If it has ended, you were told its outcome; the action list names the others", id)
	}
	if other := s.calls.reporter(id); other != "" {
		return nil, fmt.Errorf("the job has ended, and its outcome is the result of the call %s", other)
	}
	return s.calls.byID[id], nil
}

// takeOutcome spares a job its notice. That is stored in one entry with the
// asker's own outcome, so no crash finds the job told twice, or not at all.
func (s *Session) takeOutcome(job *openCall, asker string) tool.Result {
	if c := s.calls.byID[asker]; c != nil && c.outcome == nil { // else it was given up, and nobody reads this
		c.reports = job.ID
	}
	return tool.Result{Content: append(llm.Text("The job has ended. Its outcome:"), job.outcome.Content...), IsError: job.outcome.IsError}
}
