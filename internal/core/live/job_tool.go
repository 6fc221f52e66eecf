package live

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/base/repair"
	"github.com/midturn/midturn/internal/core/store"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// JobTool returns the tool with which the model works with its jobs.
func (l *Calls) JobTool() tool.Tool { return jobTool{l} }

type jobTool struct{ *Calls }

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
	return store.Do(ctx, t.store, func(w store.Writer) (tool.Result, error) { return t.act(ctx, w, args, call.ID) })
}

func (t jobTool) act(ctx context.Context, w store.Writer, args jobArgs, asker string) (tool.Result, error) {
	if args.Action == "list" {
		return tool.Text(t.listJobsLocked()), nil
	}
	for began := time.Now(); ctx.Err() == nil; {
		job, err := t.findLocked(args.ID, asker)
		if err != nil {
			return tool.Result{}, err
		}
		standing := "The job " + t.standingLocked(job) + "."
		listed, _ := t.state.Calls.Find(job.ID)
		patience := args.patience(listed.Detached)
		switch {
		case job.Outcome != nil:
			t.byID[asker].reports = job.ID
			return tool.Result{Content: append(llm.Text("The job's outcome:"), job.Outcome.Content...), IsError: job.Outcome.IsError}, nil
		case args.Action == "stop":
			job.cancel(errStoppedByModel)
			if t.EndIfUnstarted(w, job.ID) {
				continue
			}
		case args.Action == "output":
			return tool.Text(standing + job.output(math.MaxInt)), nil
		case t.state.Calls.NeedsAnswer(job.ID): // a call that waited for it would keep the session from showing as waiting
			return tool.Text(standing + " Only a person can move it on, so end your reply: a notice tells its outcome."), nil
		case listed.IsDelegated() && !t.children.MayAwaitLocked(job.Child):
			return tool.Text(standing + " It cannot be waited for here, so end your reply: a notice brings its report."), nil
		case len(t.state.Inputs.Next(true)) > 0:
			return tool.Text(standing + " The wait has ended, since a new message has come." + job.output(glimpse)), nil
		case time.Since(began) >= patience:
			return tool.Text(fmt.Sprintf("%s The wait has ended after %v.%s", standing, time.Since(began).Round(time.Second/10), job.output(glimpse))), nil
		}
		waiting, cancel := context.WithDeadline(ctx, began.Add(patience))
		_ = w.StepAsideOnce(waiting) // the loop sees why it ended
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

func (t jobTool) findLocked(id, asker string) (*Call, error) {
	if listed, _ := t.state.Calls.Find(id); !listed.Job || id == asker {
		return nil, fmt.Errorf("no job has the id %.100q. If it has ended, you were told its outcome. %s", id, t.listJobsLocked())
	}
	if other := t.reporterLocked(id); other != "" {
		return nil, fmt.Errorf("the job's outcome is the result of the call %s", other)
	}
	return t.byID[id], nil
}

func (t jobTool) listJobsLocked() string {
	if lines := t.state.Calls.ListJobs(); len(lines) > 0 {
		return "The jobs are:\n" + strings.Join(lines, "\n")
	}
	return "There are no jobs."
}
