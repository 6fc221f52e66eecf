package midturn

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/base/repair"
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
			`"id":{"type":"string","description":"The job's id, for all but list"},` +
			`"timeout":{"type":"number","description":"The most seconds to wait"}},"required":["action"]}`),
	}
}

type jobArgs struct {
	Action  string   `json:"action"`
	ID      string   `json:"id"`
	Timeout *float64 `json:"timeout"`
}

// detachedWait bounds a wait with no timeout for a job that may never end.
const detachedWait = 30 * time.Second

var errStoppedByModel = errors.New("you stopped this job")

func (t jobTool) Run(ctx context.Context, call tool.Call) (tool.Result, error) {
	var args jobArgs
	if err := jsonx.Unmarshal(call.Arguments, &args); err != nil || !slices.Contains([]string{"list", "output", "wait", "stop"}, args.Action) {
		return tool.Result{}, errors.New(`wrong arguments for job: give an "action" of list, output, wait or stop, an "id", and any "timeout" in seconds`)
	}
	if err := repair.RefuseModes(jsonx.Raw(call.Arguments), jsonx.Raw(t.Spec().Parameters)); err != nil {
		return tool.Result{}, err
	}
	// As the writer, so that it cannot take an outcome whose notice is on its way to the journal.
	return change(ctx, t.s, func() (tool.Result, error) { return t.s.actOnJob(ctx, args, call.ID) })
}

func (s *Session) actOnJob(ctx context.Context, args jobArgs, asker string) (tool.Result, error) {
	if args.Action == "list" {
		return tool.Text(s.calls.describeJobs()), nil
	}
	for began := time.Now(); ctx.Err() == nil; {
		job, err := s.findJob(args.ID, asker)
		if err != nil {
			return tool.Result{}, err
		}
		standing := "The job " + s.calls.standing(job) + "."
		listed, _ := s.calls.table.Find(job.ID)
		patience := args.patience(listed.Detached)
		switch {
		case job.outcome != nil:
			return s.takeOutcome(job, asker), nil
		case args.Action == "stop":
			job.cancel(errStoppedByModel)
			if s.endIfUnstarted(job.ID) {
				continue
			}
		case args.Action == "output":
			return tool.Text(standing + job.output(math.MaxInt)), nil
		case s.calls.table.NeedsAnswer(job.ID): // a call that waited for it would keep the session from showing as waiting
			return tool.Text(standing + " Only a person can move it on, so end your reply: a notice tells its outcome."), nil
		case len(s.inputs.inbox.Next(true)) > 0:
			return tool.Text(standing + " The wait has ended, since a new message has come." + job.output(glimpse)), nil
		case time.Since(began) >= patience:
			return tool.Text(fmt.Sprintf("%s The wait has ended after %v.%s", standing, time.Since(began).Round(time.Second/10), job.output(glimpse))), nil
		}
		waiting, cancel := context.WithDeadline(ctx, began.Add(patience))
		_ = s.stepAside(waiting, s.nextChange()) // the loop sees why it ended
		cancel()
	}
	return tool.Result{}, context.Cause(ctx)
}

// patience returns how long the action may wait.
func (a jobArgs) patience(detached bool) time.Duration {
	const forEver = math.MaxInt32 * time.Second
	switch {
	case a.Action != "wait":
	case a.Timeout != nil:
		return time.Duration(min(max(*a.Timeout, 0), forEver.Seconds()) * float64(time.Second))
	case detached:
		return detachedWait
	}
	return forEver
}

func (s *Session) findJob(id, asker string) (*openCall, error) {
	if listed, _ := s.calls.table.Find(id); !listed.Job || id == asker {
		return nil, fmt.Errorf("no job has the id %.100q. If it has ended, you were told its outcome. %s", id, s.calls.describeJobs())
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
