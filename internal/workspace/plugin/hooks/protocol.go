package hooks

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/workspace/shell"
)

// input is what a hook reads.
type input struct {
	Event          event  `json:"hook_event_name"`
	SessionID      string `json:"session_id"`
	TranscriptPath string `json:"transcript_path"`
	Cwd            string `json:"cwd"`
	PermissionMode string `json:"permission_mode"`
	AgentID        string `json:"agent_id,omitzero"`
	AgentType      string `json:"agent_type,omitzero"`

	Source string `json:"source,omitzero"`
	Model  string `json:"model,omitzero"`
	Reason string `json:"reason,omitzero"`

	Prompt *string `json:"prompt,omitzero"`

	ToolName     string        `json:"tool_name,omitzero"`
	ToolUseID    string        `json:"tool_use_id,omitzero"`
	ToolInput    jsonx.Raw     `json:"tool_input,omitzero"`
	ToolResponse *toolResponse `json:"tool_response,omitzero"`
	Error        string        `json:"error,omitzero"`

	NotificationType string `json:"notification_type,omitzero"`
	Title            string `json:"title,omitzero"`
	Message          string `json:"message,omitzero"`

	StopHookActive *bool  `json:"stop_hook_active,omitzero"`
	LastReply      string `json:"last_assistant_message,omitzero"`
}

// toolResponse has the result's text as stdout for a command, and else as content.
type toolResponse struct {
	Success  bool    `json:"success"`
	FilePath string  `json:"filePath,omitzero"`
	Stdout   *string `json:"stdout,omitzero"`
	Content  string  `json:"content,omitzero"`
}

// output is what a hook may print.
type output struct {
	Continue      *bool  `json:"continue"`
	StopReason    string `json:"stopReason"`
	SystemMessage string `json:"systemMessage"`
	Decision      string `json:"decision"`
	Reason        string `json:"reason"`
	Specific      struct {
		Permission       string     `json:"permissionDecision"`
		PermissionReason string     `json:"permissionDecisionReason"`
		UpdatedInput     jsonx.Raw  `json:"updatedInput"`
		Context          string     `json:"additionalContext"`
		UpdatedOutput    *jsonx.Raw `json:"updatedToolOutput"`
		UpdatedMCPOutput *jsonx.Raw `json:"updatedMCPToolOutput"`
	} `json:"hookSpecificOutput"`
	// Hooks that put these at the top mean them too.
	Permission       string `json:"permissionDecision"`
	PermissionReason string `json:"permissionDecisionReason"`
	Context          string `json:"additionalContext"`
}

// verdict is what one run of a hook comes to.
type verdict struct {
	// failure says that the hook gave none.
	failure error
	// refused says that the sandbox may have kept something from it.
	refused bool
	// At most one of blocks and asks is set. The reason is for the model if it blocks, and else for the user.
	blocks, asks bool
	reason       string
	// halts says that the run is to stop.
	halts bool
	// context is for the model, and message for the user.
	context, message string
	// updatedInput is the call that the hook wants in place of this one, and updatesOutput says that it wants another result.
	updatedInput  jsonx.Raw
	updatesOutput bool
}

// blockingExit is the code with which a hook says no.
const blockingExit = 2

func verdictOf(e event, answer shell.Answer) verdict {
	stdout := strings.TrimSpace(strings.TrimPrefix(answer.Stdout, "\uFEFF"))
	stderr := strings.TrimSpace(answer.Stderr)
	var out output
	isJSON := strings.HasPrefix(stdout, "{") && jsonx.Unmarshal([]byte(stdout), &out) == nil
	switch v := out.verdict(); {
	case answer.ExitCode == blockingExit:
		return verdict{blocks: true, reason: cmp.Or(stderr, v.reason, stdout)}
	case answer.ExitCode != 0 && !v.blocks:
		return verdict{failure: fmt.Errorf("it exited with code %d: %s", answer.ExitCode, cmp.Or(stderr, stdout, "it printed nothing"))}
	case isJSON:
		return v
	case e == sessionStart || e == userPrompt:
		return verdict{context: stdout}
	case strings.Contains(stdout, `"permissionDecision"`) || strings.Contains(stdout, `"decision"`):
		return verdict{failure: errors.New("its decision cannot be read: print one JSON object, and nothing else")}
	}
	return verdict{}
}

func (out output) verdict() verdict {
	s := out.Specific
	v := verdict{
		reason: cmp.Or(s.PermissionReason, out.PermissionReason, out.Reason), context: cmp.Or(s.Context, out.Context), message: out.SystemMessage,
		updatedInput: s.UpdatedInput, updatesOutput: s.UpdatedOutput != nil || s.UpdatedMCPOutput != nil,
	}
	switch decision := strings.ToLower(cmp.Or(s.Permission, out.Permission, out.Decision)); {
	case decision == "deny" || decision == "block" || strings.EqualFold(out.Decision, "block"):
		v.blocks = true
	case decision == "ask" || decision == "defer":
		v.asks = true
	case decision != "" && decision != "allow" && decision != "approve":
		v.failure = fmt.Errorf("its decision is %.40q, and not allow, ask, deny or block", decision)
	}
	if out.Continue != nil && !*out.Continue {
		v.halts = true
		v.message = strings.TrimSpace(v.message + "\n" + cmp.Or(out.StopReason, "It has stopped the run."))
	}
	return v
}
