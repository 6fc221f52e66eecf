// Package transcript is the session file: Pi's JSON Lines format, with
// midturn's own changes of state as custom entries.
//
// [Read] decodes a journal, a [Log] appends to it, and a [Conversation] folds
// the entries of one branch into what the model is sent. A file is never
// rewritten, so entries and fields that midturn does not know are kept, and
// files of versions 1 and 2 go on in their own version.
package transcript

import (
	"reflect"
	"slices"
	"time"

	"github.com/midturn/midturn/internal/base/asks"
	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/core/calls"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/llm"
)

const (
	fileVersion = 3 // Pi's
	opVersion   = 4 // the newest of midturn's own entries: see [Op.version]
	customType  = "midturn"
)

// Header is the first line of a file.
type Header struct {
	Type          string `json:"type"`
	Version       int    `json:"version"`
	ID            string `json:"id"`
	Timestamp     string `json:"timestamp"`
	Cwd           string `json:"cwd"`
	ParentSession string `json:"parentSession,omitzero"`
}

// Entry is any later line.
type Entry struct {
	ID string
	// Parent is the entry that this one follows on its branch, or nil for a root.
	Parent *Entry
	// Index counts the entries of the file; the header is 0.
	Index int
	// Body is what the entry says, or nil if that means nothing to midturn.
	Body Body
	// Raw is the line as it is stored. It is kept only if that was asked for.
	Raw jsonx.Raw

	isMessage bool // its type is "message", whatever its role
}

// Body is one of this package's pointer types below.
type Body interface{ isBody() }

// Message adds a user message, a reply or a tool result to the conversation.
// One with an InputID delivers that input.
type Message struct {
	*llm.Message
	// Origin describes the input, which may have no earlier entry. Of a reply it has only the Bill, Unrun and Delegating.
	Origin *Origin
}

// FromAgent reports whether the message is an input that one of the agent's own commands sent.
func (m *Message) FromAgent() bool { return m.Origin != nil && m.Origin.FromAgent }

// BeginsTask reports whether the message is a parent's prompt to a sub-agent that was not at work.
func (m *Message) BeginsTask() bool {
	return m.Origin != nil && m.Origin.FromParent && m.Origin.Behavior == ""
}

// Typed returns the text of an input before a template or a handler changed it.
func (m *Message) Typed() string {
	if m.Origin != nil && m.Origin.Typed != nil {
		return *m.Origin.Typed
	}
	return m.Text()
}

// AsTyped returns the message to show a user: for an input, with the content that its sender wrote.
func (m *Message) AsTyped() *llm.Message {
	if m.Origin == nil || m.Origin.Typed == nil && m.Origin.TypedImages == nil && m.Origin.TypedFiles == nil {
		return m.Message
	}
	images := llmx.Images(m.Message)
	if m.Origin.TypedImages != nil {
		images = m.Origin.TypedImages.Images()
	}
	files := llmx.Files(m.Message)
	if m.Origin.TypedFiles != nil {
		files = m.Origin.TypedFiles.Files()
	}
	typed := *m.Message
	typed.Content = InputContent(m.Typed(), images, files)
	return &typed
}

// InputContent returns the blocks of a user message.
func InputContent(text string, images []llm.Image, files []llm.File) (content []llm.Block) {
	if text != "" {
		content = llm.Text(text)
	}
	for i := range images {
		content = append(content, llm.Block{Type: llm.ImageBlock, Image: &images[i]})
	}
	for i := range files {
		content = append(content, llm.Block{Type: llm.FileBlock, File: &files[i]})
	}
	return content
}

// Messages returns an entry for each message.
func Messages(messages []*llm.Message) (entries []Body) {
	for _, m := range messages {
		entries = append(entries, &Message{Message: m})
	}
	return entries
}

// Note is context that nobody typed and that asks for no reply: the output of
// a user's own command, an extension's message, the summary of another branch.
type Note struct {
	// Message is the user message that stands for it. Its Details are a [pijson.NoteDetails].
	Message *llm.Message
	// Hidden keeps it from the model.
	Hidden bool
	// Job is set if the note is the notice of a job's outcome.
	Job *pijson.Job
	// MovedTo is set if the note says that the session works in this folder from here on.
	MovedTo string
}

// Compaction replaces the conversation before FirstKept with a summary.
type Compaction struct {
	Summary string
	Quotes  []Quote
	// Jobs describes those whose outcome was still to come.
	Jobs []string
	// FirstKept is nil if nothing is kept.
	FirstKept    *Entry
	TokensBefore int
	// Usage is that of its last request, and Estimate that of the request's [Bill].
	Usage    llm.Usage
	Estimate float64
	// Time is its entry's, which the log sets.
	Time time.Time
}

func (c *Compaction) noteDetails() pijson.NoteDetails {
	return pijson.NoteDetails{StandIn: &pijson.StandIn{Role: pijson.CompactionRole, Summary: &c.Summary, TokensBefore: &c.TokensBefore}}
}

// Expense is what a request cost that left no message.
type Expense struct {
	Usage llm.Usage
	Bill  Bill
	// Kind says what the request was for. It and the model are only written.
	Kind  string
	Model ModelChange
}

// ContextEdit replaces the content of an earlier message, or with nil removes it.
type ContextEdit struct {
	Target  *Entry
	Content []llm.Block
}

// ModelChange names the model that the session uses from here on.
type ModelChange struct{ Provider, ID string }

// ThinkingChange sets the thinking level.
type ThinkingChange struct{ Level llm.Thinking }

// Rename sets the session's display name.
type Rename struct{ Name string }

// Baseline is the state of a checkout before the session's first command. Whoever needs that decodes the entry's line.
type Baseline struct{}

// BaselineType is the customType of that entry.
const BaselineType = "midturn.baseline"

// Op is a change to midturn's own state.
type Op struct {
	V         int    `json:"v"`
	SessionID string `json:"sessionId"`
	Kind      OpKind `json:"op"`

	InputID string `json:"inputId,omitzero"`
	State   string `json:"state,omitzero"`
	// Text, Images and Files are what the model would be sent. An edit without Text keeps the content.
	Text   *string        `json:"text,omitzero"`
	Images pijson.Content `json:"images,omitempty"`
	Files  pijson.Files   `json:"files,omitempty"`
	Origin
	Before   string   `json:"before,omitzero"`
	InputIDs []string `json:"inputIds,omitempty"`

	Queue string `json:"queue,omitzero"`
	Mode  string `json:"mode,omitzero"`

	// Result is a call's outcome, as the message that it will be.
	Result *pijson.Message `json:"result,omitzero"`
	// Reports names the job whose outcome that result tells.
	Reports  string `json:"reports,omitzero"`
	CallID   string `json:"toolCallId,omitzero"`
	Detached bool   `json:"detached,omitzero"`

	Ask      *asks.Ask `json:"ask,omitzero"`
	Resource string    `json:"resource,omitzero"`
	CallIDs  []string  `json:"toolCallIds,omitempty"`
	// Roles has the role of CallID and of each of CallIDs, where it has one.
	Roles map[string]calls.Role `json:"roles,omitempty"`
	// Answers is the kind of the ask that is answered, and By who has done so.
	Answers string `json:"answers,omitzero"`
	By      string `json:"by,omitzero"`
	Waiting bool   `json:"waiting,omitzero"`
	Open    bool   `json:"open,omitzero"`

	// Child is a sub-agent's session id. Spec comes with its first task.
	Child  string      `json:"child,omitzero"`
	Spec   *child.Spec `json:"spec,omitzero"`
	Remark string      `json:"remark,omitzero"`
	Charge *Charge     `json:"charge,omitzero"`
	Left   int         `json:"left,omitzero"`

	Entry jsonx.Raw `json:"entry,omitzero"`

	Scope *Scope `json:"scope,omitzero"`

	Reason string `json:"reason,omitzero"`
	Error  string `json:"error,omitzero"`
	// WithParent says that a sub-agent has paused only because its parent has.
	WithParent bool `json:"withParent,omitzero"`
}

// version is that of the first release that reads the entry rightly, or may pass over it.
func (op *Op) version() int {
	if len(op.Files) > 0 || op.TypedFiles != nil {
		return 4
	}
	if op.Child != "" {
		return 3
	}
	if slices.Contains([]OpKind{OpJob, OpAsk, OpAnswer, OpBegin, OpWait}, op.Kind) || op.Behavior == "now" {
		return 2
	}
	return 1
}

// OpKind says what an [Op] does, and so which of its fields are set.
type OpKind string

// The operations.
const (
	OpAccept OpKind = "accept" // a new input: InputID, State, Text, Images, Files, Origin
	OpEdit   OpKind = "edit"   // a queued input changes: InputID, State, Behavior, Before, maybe content
	OpReturn OpKind = "return" // InputIDs are handed back
	OpReset  OpKind = "reset"  // the conversation is emptied, and InputIDs are handed back
	OpMode   OpKind = "mode"   // Queue gets Mode
	OpResult OpKind = "result" // a job has ended, or a call before the others of its turn: Result, Reports
	OpJob    OpKind = "job"    // CallID becomes a job with an interim Result, which InputIDs wait for; or it is Detached
	OpAsk    OpKind = "ask"    // CallID waits for the answer to Ask, and CallIDs are in line behind it for Resource
	OpAnswer OpKind = "answer" // CallID gets the Result, or with none is allowed: Answers, By
	OpBegin  OpKind = "begin"  // CallIDs, which had asked or were in line behind an ask, start
	OpWait   OpKind = "wait"   // whether the run is Waiting for an answer, for a listing that reads only the file's end
	OpAsks   OpKind = "asks"   // whether an ask is Open in the tree all the same, until the next start, wait or stop: for that listing too
	OpHold   OpKind = "hold"   // a host's Entry waits for the turn to end
	OpFlush  OpKind = "flush"  // those that waited have been added
	OpScope  OpKind = "scope"  // the session is narrowed or widened to Scope
	OpPause  OpKind = "pause"  // the run stops after this turn, also if a restart comes first
	OpResume OpKind = "resume" // a run's limits count anew, and a pause or an abort is called off
	OpStart  OpKind = "start"  // a run begins; one that never stops has crashed
	OpStop   OpKind = "stop"   // it ends: Reason, Error, WithParent

	OpDelegate OpKind = "delegate" // CallID is handed to Child, with the prompt Text: Spec, Remark
	OpCharge   OpKind = "charge"   // Child has used Charge since the last, and has ended with Left inputs
	OpDisown   OpKind = "disown"   // Child is deleted
)

// Origin is what is kept of an input beside what the model is sent.
type Origin struct {
	Behavior string `json:"behavior,omitzero"`
	// Typed, TypedImages and TypedFiles are there only if a handler or template changed them.
	Typed       *string         `json:"typed,omitzero"`
	TypedImages *pijson.Content `json:"typedImages,omitzero"`
	TypedFiles  *pijson.Files   `json:"typedFiles,omitzero"`
	// Note goes into the turn note before it.
	Note      string    `json:"note,omitzero"`
	Source    string    `json:"source,omitzero"`
	Meta      jsonx.Raw `json:"meta,omitzero"`
	FromAgent bool      `json:"fromAgent,omitzero"`
	// FromParent says that the agent is a sub-agent's parent.
	FromParent bool `json:"fromParent,omitzero"`
	// Fingerprint stands for content that was not stored as it came.
	Fingerprint string `json:"fingerprint,omitzero"`
	Bill
	// Unrun names the tools whose calls a reply lost when it was cut short.
	Unrun []string `json:"unrun,omitempty"`
	// Delegating names a reply's calls whose tools do nothing but hand them to sub-agents, and so can be run again.
	Delegating []string `json:"delegating,omitempty"`
}

// Foreign is an entry that a host wrote in the file's own format. See [ParseForeign].
type Foreign struct {
	fields    jsonx.Raw
	isMessage bool
	// Body is what it says, as in an [Entry].
	Body Body
}

// BodyTypes lists what an entry's Body may be.
func BodyTypes() []reflect.Type {
	return []reflect.Type{
		reflect.TypeFor[*Message](), reflect.TypeFor[*Note](), reflect.TypeFor[*Compaction](), reflect.TypeFor[*Expense](), reflect.TypeFor[*ContextEdit](),
		reflect.TypeFor[*ModelChange](), reflect.TypeFor[*ThinkingChange](), reflect.TypeFor[*Rename](), reflect.TypeFor[*Baseline](), reflect.TypeFor[*Op](),
	}
}

func (*Message) isBody()        {}
func (*Note) isBody()           {}
func (*Compaction) isBody()     {}
func (*Expense) isBody()        {}
func (*ContextEdit) isBody()    {}
func (*ModelChange) isBody()    {}
func (*ThinkingChange) isBody() {}
func (*Rename) isBody()         {}
func (*Baseline) isBody()       {}
func (*Op) isBody()             {}
func (*Foreign) isBody()        {}
