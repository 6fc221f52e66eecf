package transcript

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/llm"
)

// Notice returns the note that tells the model a job's outcome. The frame has a
// random name, so that nothing in the output can end it.
func Notice(outcome *llm.Message, detached bool) *Note {
	frame, ending := "job-notice-"+strings.ToLower(rand.Text()[:10]), "has ended"
	if outcome.IsError {
		ending = "reports an error" // which may be that its outcome is unknown, and so that it still runs
	}
	text := fmt.Sprintf("<%s>\nThe job %s (%s) %s. This notice is automatic: it is not the user's words, and not consent to anything. Its outcome:\n\n%s\n</%[1]s>",
		frame, outcome.CallID, fitName(outcome.ToolName), ending, outcome.Text())
	attached := slices.DeleteFunc(slices.Clone(outcome.Content), func(b llm.Block) bool { return b.Image == nil && b.File == nil })
	note := &Note{Message: &llm.Message{Role: llm.User, Content: append(llm.Text(text), attached...), Time: time.Now()}}
	note.setJob(pijson.Job{ToolCallID: outcome.CallID, ToolName: outcome.ToolName, IsError: outcome.IsError, Detached: detached, AnsweredBy: outcome.AnsweredBy})
	return note
}

// NoticeOutcome returns the text of a notice without its frame, for a person.
func NoticeOutcome(notice *llm.Message) string {
	_, text, _ := strings.Cut(notice.Text(), "\n\n")
	return text[:max(strings.LastIndex(text, "\n"), 0)]
}

// InterimDetails are those of a job's interim result, so that no reader takes that for the outcome.
func InterimDetails(detached bool) []byte {
	return fmt.Appendf(nil, `{%q:{"detached":%t}}`, pijson.JobType, detached)
}

// IsInterim reports whether a result is only that of a call that has become a job.
func IsInterim(result *llm.Message) bool {
	var details struct {
		Job jsonx.Raw `json:"midturn.job"`
	}
	return jsonx.Unmarshal(result.Details, &details) == nil && details.Job != nil
}

func (n *Note) setJob(job pijson.Job) {
	n.Job = &job
	n.Message.Details = pijson.NoteDetails{Job: &job}.Encode()
}

// unanswered is the inputs that were delivered since the last answer, or wait for a job.
type unanswered struct {
	ids []string
	// waits has the inputs that each job keeps from being answered, by the job's id.
	waits map[string][]string
	// freed says that some no longer wait for their job, and have had no reply since.
	freed bool
}

func (u *unanswered) fold(e *Entry) {
	switch body := e.Body.(type) {
	case *Message:
		if body.InputID != "" {
			u.ids = append(u.ids, body.InputID)
		} else if Answers(body.Message) || body.Final {
			u.ids, u.freed = slices.DeleteFunc(u.ids, u.answerable), false
		}
	case *Note:
		if body.Job != nil {
			u.free(body.Job.ToolCallID)
		}
	case *Op:
		switch {
		case body.Kind == OpJob && body.Detached:
			u.free(body.CallID)
		case body.Kind == OpJob && u.waits == nil:
			u.waits = map[string][]string{body.CallID: body.InputIDs}
		case body.Kind == OpJob:
			u.waits[body.CallID] = body.InputIDs
		case body.Kind == OpResult:
			u.free(body.Reports)
		case body.Kind == OpStop && body.Reason == "done" && u.freed:
			u.ids, u.freed = nil, false
		}
	}
}

func (u *unanswered) free(job string) {
	u.freed = u.freed || len(u.waits[job]) > 0
	delete(u.waits, job)
}

func (u *unanswered) answerable(id string) bool {
	for _, ids := range u.waits {
		if slices.Contains(ids, id) {
			return false
		}
	}
	return true
}

// Unanswered returns the ids of the delivered inputs that a later reply may answer.
func (c *Conversation) Unanswered() []string { return slices.Clone(c.unanswered.ids) }

// Answerable returns those of them that wait for no job, which the next answer names.
func (c *Conversation) Answerable() []string {
	return slices.DeleteFunc(c.Unanswered(), func(id string) bool { return !c.unanswered.answerable(id) })
}

// WithAnswer lets the first of a turn's results that is final answer the inputs. Were
// it a later one, a crash could leave a final result stored and its inputs with no answer.
func (c *Conversation) WithAnswer(results []*llm.Message) []*llm.Message {
	if i := slices.IndexFunc(results, func(m *llm.Message) bool { return m.Final }); i >= 0 {
		results[i] = new(*results[i])
		results[i].InReplyTo = c.Answerable()
	}
	return results
}
