package transcript

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/llm"
)

// envelope is what every entry has.
type envelope struct {
	Type      string  `json:"type"`
	ID        string  `json:"id"`
	ParentID  *string `json:"parentId"`
	Timestamp string  `json:"timestamp"`
}

// time is only shown, so one that cannot be read is zero.
func (e envelope) time() time.Time {
	at, _ := time.Parse(time.RFC3339, e.Timestamp)
	return at
}

// line has the fields of all the entries that midturn reads, so that one pass decodes any.
type line struct {
	envelope

	Message storedMessage `json:"message"`
	Origin  *Origin       `json:"midturn"`

	CustomType string         `json:"customType"`
	Data       jsonx.Raw      `json:"data"`
	Content    pijson.Content `json:"content"`
	Display    jsonx.Raw      `json:"display"`
	FromID     jsonx.Raw      `json:"fromId"`

	Summary             string        `json:"summary"`
	FirstKeptEntryID    string        `json:"firstKeptEntryId"`
	FirstKeptEntryIndex int           `json:"firstKeptEntryIndex"`
	TokensBefore        int           `json:"tokensBefore"`
	Usage               *pijson.Usage `json:"usage"`
	Details             jsonx.Raw     `json:"details"`

	TargetID    string    `json:"targetId"`
	Replacement jsonx.Raw `json:"replacement"`

	Provider      string       `json:"provider"`
	ModelID       string       `json:"modelId"`
	ThinkingLevel llm.Thinking `json:"thinkingLevel"`
	Name          string       `json:"name"`
}

// storedMessage adds the fields of the roles that become notes.
type storedMessage struct {
	pijson.Message
	pijson.ShellRun
	Summary      string    `json:"summary"`
	FromID       jsonx.Raw `json:"fromId"`
	TokensBefore jsonx.Raw `json:"tokensBefore"`
}

// maxEntryDepth leaves room, below the encoder's 10,000, for the events that hold an entry's message.
const maxEntryDepth = 9000

// decodeLine decodes an entry. One of a kind that midturn does not read may use
// the same keys for anything, and comes back as its envelope, and its usage.
func decodeLine(data []byte, l *line) error {
	if jsonx.DeeperThan(data, maxEntryDepth) {
		return fmt.Errorf("it nests more than %d levels deep", maxEntryDepth)
	}
	if l.quick(data) {
		return nil
	}
	return l.decode(data)
}

// quick decodes a sound entry whose content is a list, as nearly all are. Else it leaves l empty.
func (l *line) quick(data []byte) bool {
	blocks := l.Message.Content[:cap(l.Message.Content)] // those of the line before, which were copied
	clear(blocks)
	*l = line{}
	l.Message.Content = blocks[:0]
	if jsonx.Quick(data, l) && l.Type != "" {
		return true
	}
	*l = line{}
	return false
}

func (l *line) decode(data []byte) error {
	err := jsonx.Unmarshal(data, l)
	if err == nil {
		if l.Type == "" {
			return errors.New(`it has no "type"`)
		}
		return nil
	}
	var loose struct {
		envelope
		Message jsonx.Raw `json:"message"`
		Usage   jsonx.Raw `json:"usage"`
	}
	if jsonx.Unmarshal(data, &loose) != nil || loose.Type == "" || matters(loose.Type, loose.Message) {
		return err
	}
	*l = line{envelope: loose.envelope}
	if l.Type != "usage" || jsonx.Unmarshal(loose.Usage, &l.Usage) != nil {
		l.Type = "unknown"
	}
	return nil
}

// matters reports whether the conversation would be wrong without such an entry.
func matters(entryType string, message jsonx.Raw) bool {
	if entryType != "message" {
		return slices.Contains([]string{"compaction", "context_edit", "branch_summary", "custom_message"}, entryType)
	}
	var m struct {
		Role llm.Role `json:"role"`
	}
	return jsonx.Unmarshal(message, &m) != nil || m.Role == llm.User || m.Role == llm.Assistant || m.Role == llm.ToolResult
}

// body returns what the line says. Find resolves the id of an earlier entry.
func (l *line) body(find func(id string) *Entry) (Body, error) {
	switch l.Type {
	case "message":
		if l.Message.Role == "" {
			return nil, errors.New(`it has no "message" with a "role"`)
		}
		return l.messageBody(), nil
	case "custom":
		if l.CustomType == customType {
			return decodeOp(l.Data)
		}
		if l.CustomType == BaselineType {
			return &Baseline{}, nil
		}
	case "custom_message":
		standIn := pijson.StandIn{Role: pijson.CustomRole, CustomType: l.CustomType, Display: ifValid[*bool](l.Display), Details: l.Details}
		note := l.note(l.Content.Blocks(), pijson.NoteDetails{StandIn: &standIn, OfSandbox: l.CustomType == pijson.SandboxType})
		var job pijson.Job
		if l.CustomType == pijson.JobType && jsonx.Unmarshal(l.Details, &job) == nil {
			note.setJob(job)
		}
		var move pijson.Move
		if l.CustomType == pijson.MoveType && jsonx.Unmarshal(l.Details, &move) == nil {
			note.MovedTo = move.Folder
		}
		return note, nil
	case "branch_summary":
		note := l.branchNote(l.Summary, l.FromID)
		note.Message.Usage = l.Usage.Usage()
		return note, nil
	case "usage":
		return &Expense{Usage: l.Usage.Usage(), Bill: l.Origin.bill()}, nil
	case "compaction":
		var details compactionDetails
		_ = jsonx.Unmarshal(l.Details, &details) // other writers keep other things here
		return &Compaction{l.Summary, details.quotes(), details.Jobs, find(l.FirstKeptEntryID), l.TokensBefore, l.Usage.Usage(), details.Estimate, l.time()}, nil
	case "context_edit":
		content, err := decodeReplacement(l.Replacement)
		return &ContextEdit{find(l.TargetID), content}, err
	case "model_change":
		return &ModelChange{l.Provider, l.ModelID}, nil
	case "thinking_level_change":
		return &ThinkingChange{l.ThinkingLevel}, nil
	case "session_info":
		return &Rename{l.Name}, nil
	}
	return nil, nil
}

func (l *line) messageBody() Body {
	switch m := &l.Message; m.Role {
	case llm.User, llm.Assistant, llm.ToolResult:
		return &Message{m.Message.Message(), l.Origin}
	case pijson.CustomRole, "hookMessage":
		standIn := pijson.StandIn{Role: pijson.CustomRole, CustomType: m.CustomType, Display: m.Display, Details: m.Details}
		return l.note(m.Content.Blocks(), pijson.NoteDetails{StandIn: &standIn})
	case pijson.ShellRole:
		note := l.note(llm.Text(m.commandReport()), pijson.NoteDetails{Shell: &m.ShellRun})
		note.Hidden = m.ExcludeFromContext
		return note
	case pijson.BranchRole:
		return l.branchNote(m.Summary, m.FromID)
	case pijson.CompactionRole:
		c := &Compaction{Summary: m.Summary, TokensBefore: ifValid[int](m.TokensBefore)}
		return l.note(summaryContent(c), c.noteDetails())
	}
	return nil // such as Pi's system messages: midturn sends its own
}

// ifValid decodes a field that is only shown, and so must not keep a session from opening.
func ifValid[T any](raw jsonx.Raw) (v T) {
	var decoded T
	if len(raw) > 0 && jsonx.Unmarshal(raw, &decoded) == nil {
		return decoded
	}
	return v
}

// plainNote is a [pijson.NoteDetails] with nothing in it.
var plainNote = []byte("{}")

func (l *line) note(content []llm.Block, details pijson.NoteDetails) *Note {
	at := l.time()
	if l.Message.Timestamp != 0 {
		at = time.UnixMilli(l.Message.Timestamp)
	}
	return &Note{Message: &llm.Message{Role: llm.User, Content: content, Time: at, Details: details.Encode()}, Hidden: len(content) == 0}
}

func (l *line) branchNote(summary string, fromID jsonx.Raw) *Note {
	content := llm.Text("Earlier, this conversation tried another way and came back. What happened there:\n\n" + summary)
	return l.note(content, pijson.NoteDetails{StandIn: &pijson.StandIn{Role: pijson.BranchRole, Summary: &summary, FromID: fromID}})
}

func (m *storedMessage) commandReport() string {
	var b strings.Builder
	fmt.Fprintf(&b, "I ran a command myself:\n$ %s\n%s", m.Command, strings.TrimRight(m.Output, "\n"))
	switch {
	case m.Cancelled:
		b.WriteString("\n[cancelled]")
	case m.Failed():
		fmt.Fprintf(&b, "\n[exit code %d]", *m.ExitCode)
	}
	if m.FullOutputPath != "" {
		fmt.Fprintf(&b, "\n[cut; all of the output is in %s]", m.FullOutputPath)
	}
	return b.String()
}

func decodeReplacement(data jsonx.Raw) ([]llm.Block, error) {
	var replacement struct {
		Content pijson.Content `json:"content"`
	}
	var err error
	switch data.Kind() {
	case '{':
		err = jsonx.Unmarshal(data, &replacement)
	case '"', '[':
		err = jsonx.Unmarshal(data, &replacement.Content)
	default:
		return nil, nil
	}
	return replacement.Content.Blocks(), err
}

// errNewer marks an entry that is sound, but not ours to read.
var errNewer = errors.New("a newer midturn wrote it: upgrade to open this session")

func decodeOp(data jsonx.Raw) (*Op, error) {
	var op Op
	err := jsonx.Unmarshal(data, &op)
	if op.V > opVersion {
		return nil, fmt.Errorf("it has version %d, and %w", op.V, errNewer)
	}
	// A word that was mistyped would otherwise drop an input from its queue in silence.
	return &op, cmp.Or(err,
		checkWord("state", op.State, "queued", "handled", "returned"), checkWord("behavior", op.Behavior, "steer", "followUp", "now", "interrupt"),
		checkWord("queue", op.Queue, "steering", "followUp"), checkWord("mode", op.Mode, "one-at-a-time", "all"))
}

func checkWord(field, word string, known ...string) error {
	if word != "" && !slices.Contains(known, word) {
		return fmt.Errorf("its %s is %q, and not one of %s", field, word, strings.Join(known, ", "))
	}
	return nil
}

// ParseForeign checks an entry that a host wants to add: a JSON object in the
// file's format, without id, parentId and timestamp. What the session must
// write itself is refused.
func ParseForeign(fields []byte) (*Foreign, error) {
	var l line
	if err := decodeLine(fields, &l); err != nil {
		return nil, err
	}
	if !jsonx.Storable(fields) {
		return nil, fmt.Errorf("it nests more than %d levels deep", jsonx.MaxDepth)
	}
	if l.ID != "" || l.ParentID != nil || l.Timestamp != "" {
		return nil, errors.New("leave out id, parentId and timestamp: the session sets them")
	}
	body, err := l.body(func(string) *Entry { return nil })
	if err != nil {
		return nil, err
	}
	switch body.(type) {
	case nil, *Note, *Rename, *Expense, *Baseline:
		if l.Type != "session" && l.CustomType != pijson.JobType {
			compact := jsonx.Raw(slices.Clone(fields))
			err := compact.Compact(jsonx.Options)
			return &Foreign{compact, l.Type == "message", body}, err
		}
	}
	return nil, fmt.Errorf("only the session itself writes such a %q entry", l.Type)
}
