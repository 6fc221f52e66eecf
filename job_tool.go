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
			"wait returns its outcome once it ends, or sooner if a message comes. stop ends it. A job tells its outcome by itself, so never poll.",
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
	// As the writer, so that it cannot take an outcome whose notice is on its way to the journal.
	return change(ctx, t.s, func() (tool.Result, error) { return t.s.actOnJob(ctx, args.Action, args.ID, call.ID) })
}

func (s *Session) actOnJob(ctx context.Context, action, id, asker string) (tool.Result, error) {
	if action == "list" {
		return tool.Text(cmp.Or(strings.Join(s.calls.listJobs(), "\n"), "There are no jobs.")), nil
	}
	for ctx.Err() == nil {
		job, err := s.findJob(id, asker)
		switch {
		case err != nil:
			return tool.Result{}, err
		case job.outcome != nil:
			return s.takeOutcome(job, asker), nil
		case action == "stop":
			job.cancel(errStoppedByModel)
			if s.endIfUnstarted(id) {
				continue
			}
		case action == "output":
			return tool.Text("The job " + s.calls.standing(job) + "." + job.outputSoFar()), nil
		case s.calls.table.NeedsAnswer(id): // a call that waited for it would keep the session from showing as waiting
			return tool.Text("The job " + s.calls.standing(job) + ". Only a person can move it on, so end your reply: a notice tells its outcome."), nil
		case len(s.inputs.inbox.Next(true)) > 0:
			return tool.Text("The job " + s.calls.standing(job) + ". The wait has ended, since a new message has come." + job.outputSoFar()), nil
		}
		_ = s.stepAside(ctx, s.nextChange()) // the loop ends with ctx
	}
	return tool.Result{}, context.Cause(ctx)
}

func (s *Session) findJob(id, asker string) (*openCall, error) {
	if listed, _ := s.calls.table.Find(id); !listed.Job || id == asker {
		return nil, fmt.Errorf("no job has the id %.100q. If it has ended, you were told its outcome; the action list names the others", id)
	}
	if other := s.calls.reporter(id); other != "" {
		return nil, fmt.Errorf("the job's outcome is the result of the call %s", other)
	}
	return s.calls.byID[id], nil
}

// takeOutcome spares a job its notice. That is stored in one entry with the
// asker's own outcome, so no crash finds the job told twice, or not at all.
func (s *Session) takeOutcome(job *openCall, asker string) tool.Result {
	s.calls.byID[asker].reports = job.ID
	return tool.Result{Content: append(llm.Text("The job's outcome:"), job.outcome.Content...), IsError: job.outcome.IsError}
}
