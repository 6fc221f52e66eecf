package wire

import (
	"cmp"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/llm"
)

// Protocol is the version of midturn's additions.
const Protocol = 1

// State answers get_state.
type State struct {
	Model                 Model        `json:"model"`
	ThinkingLevel         llm.Thinking `json:"thinkingLevel"`
	IsStreaming           bool         `json:"isStreaming"`
	IsCompacting          bool         `json:"isCompacting"`
	SteeringMode          midturn.Mode `json:"steeringMode"`
	FollowUpMode          midturn.Mode `json:"followUpMode"`
	SessionFile           string       `json:"sessionFile,omitzero"`
	SessionID             string       `json:"sessionId"`
	SessionName           string       `json:"sessionName,omitzero"`
	AutoCompactionEnabled bool         `json:"autoCompactionEnabled"`
	MessageCount          int          `json:"messageCount"`
	PendingMessageCount   int          `json:"pendingMessageCount"`
	Midturn               Additions    `json:"midturn"`
}

// Additions is the part of the state by which a client tells midturn from Pi.
type Additions struct {
	Protocol int `json:"protocol"`
	// Stopped is null until a run has.
	Stopped *midturn.Reason `json:"stopped"`
	Waiting bool            `json:"waiting,omitzero"`
}

// FromState converts the state of the session that is kept at path.
func FromState(s midturn.State, path string) State {
	state := State{
		Model: FromModel(s.Model), ThinkingLevel: ThinkingLevel(s), IsStreaming: s.Running, IsCompacting: s.Compacting,
		SteeringMode: s.SteeringMode, FollowUpMode: s.FollowUpMode,
		SessionFile: path, SessionID: s.ID, SessionName: s.Name, AutoCompactionEnabled: !s.Compaction.Off,
		MessageCount: s.Messages, PendingMessageCount: s.Queued, Midturn: Additions{Protocol: Protocol, Waiting: s.Waiting},
	}
	if s.Stopped != "" {
		state.Midturn.Stopped = &s.Stopped
	}
	return state
}

// Description is a session as a listing shows it.
type Description struct {
	ID string `json:"id"`
	// Parent is the id of the session whose sub-agent this is.
	Parent  string `json:"parent,omitzero"`
	Cwd     string `json:"cwd"`
	Running bool   `json:"running"`
	// Waiting says that only an answer to an ask moves the run on.
	Waiting bool `json:"waiting,omitzero"`
	// Asks says that an ask is open in its tree, whatever else goes on.
	Asks bool `json:"asks,omitzero"`
	// Stopped says why the last run stopped. It is empty during a run, and before the first.
	Stopped  midturn.Reason `json:"stopped,omitzero"`
	Error    string         `json:"error,omitzero"`
	Modified time.Time      `json:"modified,omitzero"`
	Meta     jsonx.Raw      `json:"meta,omitzero"`
	Owner    string         `json:"owner,omitzero"`
	// Title is how the first input begins.
	Title string `json:"title,omitzero"`
	Name  string `json:"name,omitzero"`
}

// ThinkingLevel returns the level that the model really uses: its nearest to the session's.
func ThinkingLevel(s midturn.State) llm.Thinking {
	return cmp.Or(llmx.Nearest(s.Model, s.Thinking), llm.ThinkingOff)
}

// Model describes a model.
type Model struct {
	ID            string   `json:"id"`
	Name          string   `json:"name"`
	API           string   `json:"api"`
	Provider      string   `json:"provider"`
	BaseURL       string   `json:"baseUrl"`
	Reasoning     bool     `json:"reasoning"`
	Input         []string `json:"input"`
	Cost          price    `json:"cost"`
	ContextWindow int      `json:"contextWindow"`
	MaxTokens     int      `json:"maxTokens"`
}

type price struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cacheRead"`
	CacheWrite float64 `json:"cacheWrite"`
}

// FromModel converts a model's description.
func FromModel(m llm.Info) Model {
	input := []string{"text", "image"}
	if m.TextOnly {
		input = input[:1]
	}
	if m.PDF {
		input = append(input, "pdf")
	}
	return Model{m.ID, m.Name, m.API, m.Provider, m.BaseURL, len(m.ThinkingLevels) > 0, input, price(m.Price), m.ContextWindow, m.MaxTokens}
}

// Compacted answers compact.
type Compacted struct {
	Summary              string       `json:"summary"`
	FirstKeptEntryID     string       `json:"firstKeptEntryId"`
	TokensBefore         int          `json:"tokensBefore"`
	EstimatedTokensAfter int          `json:"estimatedTokensAfter"`
	Usage                pijson.Usage `json:"usage"`
	Details              struct{}     `json:"details"`
}

// FromCompacted converts the result of a compaction.
func FromCompacted(c midturn.Compacted) *Compacted {
	return &Compacted{c.Summary, c.FirstKeptEntryID, c.TokensBefore, c.TokensAfter, pijson.FromUsage(c.Usage), struct{}{}}
}

// Working reports whether a run or a compaction is under way. A session that has stopped in the middle of a turn is busy, and not working.
func Working(s midturn.State) bool { return s.Running || s.Compacting }
