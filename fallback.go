package midturn

import (
	"errors"
	"fmt"

	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/llm"
)

// choice is the session's model, and the one that stands in for it.
type choice struct {
	model llm.Model
	info  llm.Info

	fallback     llm.Model // or nil
	fallbackInfo llm.Info
	// failure is the model's, while the fallback has the rest of a run.
	failure error
}

// current returns the model of the next request.
func (c *choice) current() llm.Model {
	if c.failure != nil {
		return c.fallback
	}
	return c.model
}

// fallBack reports whether the fallback takes over from a model that has failed for good. If a hook chose that, it would do so again.
func (c *choice) fallBack(failed llm.Info, err error) bool {
	name := llmx.Name(c.info)
	if c.fallback == nil || c.failure != nil || llmx.Name(failed) != name || llmx.Name(c.fallbackInfo) == name && c.fallbackInfo.BaseURL == c.info.BaseURL {
		return false
	}
	c.failure = err
	return true
}

func (c *choice) warning() string {
	return fmt.Sprintf("%s takes over, since %s failed: %v", llmx.Name(c.fallbackInfo), llmx.Name(c.info), c.failure)
}

// explain adds the model's own failure to that of the fallback.
func (c *choice) explain(err error) error {
	if c.failure == nil || errors.Is(err, c.failure) {
		return err
	}
	return fmt.Errorf("%w; that was the fallback %s, after %s had failed: %v", err, llmx.Name(c.fallbackInfo), llmx.Name(c.info), c.failure) //nolint:errorlint // the kind that counts is the last
}

// chooseLocked makes a model the session's, and the one of the next request.
func (q *requester) chooseLocked(model llm.Model, info llm.Info) {
	q.model = model
	q.info = info
	q.failure = nil
	q.window.SetModel(info)
}

// failLocked ends the run with a request's error, unless the fallback can try. The next turn then delivers what waits, as after a retry.
func (r *runner) failLocked(failed llm.Info, err error) {
	q := r.requests
	if !q.fallBack(failed, err) {
		r.Err = q.explain(err)
		return
	}
	r.endRetriesLocked(err)
	r.narrator.closeAgentLocked(true)
	q.window.SetModel(q.fallbackInfo)
	q.window.BeginRun()
	r.warn(q.warning())
	r.reports.add("the fallback model takes over", err)
}
