package transcript

import (
	"fmt"
	"time"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/llm"
)

type messageLine struct {
	envelope
	Message *pijson.Message `json:"message"`
	Origin  *Origin         `json:"midturn,omitzero"`
}

type opLine struct {
	envelope
	CustomType string `json:"customType"`
	Data       *Op    `json:"data"`
}

type compactionLine struct {
	envelope
	Summary             string            `json:"summary"`
	FirstKeptEntryID    string            `json:"firstKeptEntryId"`
	FirstKeptEntryIndex int               `json:"firstKeptEntryIndex,omitzero"`
	TokensBefore        int               `json:"tokensBefore"`
	Usage               pijson.Usage      `json:"usage"`
	Details             compactionDetails `json:"details"`
}

type editLine struct {
	envelope
	TargetID    string `json:"targetId"`
	Replacement struct {
		Content pijson.Content `json:"content"`
	} `json:"replacement"`
}

type noticeLine struct {
	envelope
	CustomType string         `json:"customType"`
	Content    pijson.Content `json:"content"`
	Display    bool           `json:"display"`
	Details    *pijson.Job    `json:"details"`
}

type expenseLine struct {
	envelope
	Kind     string       `json:"kind"`
	Provider string       `json:"provider"`
	Model    string       `json:"model"`
	Usage    pijson.Usage `json:"usage"`
	Origin   *Origin      `json:"midturn,omitzero"`
}

type settingLine struct {
	envelope
	Provider      *string      `json:"provider,omitzero"`
	ModelID       *string      `json:"modelId,omitzero"`
	ThinkingLevel llm.Thinking `json:"thinkingLevel,omitzero"`
}

func encode(e *Entry, body Body, linear bool) ([]byte, error) {
	of := func(entryType string) envelope {
		env := envelope{Type: entryType, ID: e.ID, Timestamp: pijson.Timestamp(e.time())}
		if e.Parent != nil {
			env.ParentID = &e.Parent.ID
		}
		return env
	}
	switch b := body.(type) {
	case *Message:
		return jsonx.Marshal(messageLine{of("message"), pijson.FromMessage(b.Message), b.Origin})
	case *Op:
		return jsonx.Marshal(opLine{of("custom"), customType, b})
	case *Compaction:
		l := compactionLine{of("compaction"), b.Summary, b.FirstKept.ID, 0, b.TokensBefore, pijson.FromUsage(b.Usage), b.details()}
		if linear { // Pi gives such a file new ids when it opens it
			l.FirstKeptEntryIndex = b.FirstKept.Index
		}
		return jsonx.Marshal(l)
	case *Note:
		return jsonx.Marshal(noticeLine{of("custom_message"), pijson.JobType, pijson.FromBlocks(b.Message.Content), true, b.Job})
	case *Expense:
		return jsonx.Marshal(expenseLine{of("usage"), b.Kind, b.Model.Provider, b.Model.ID, pijson.FromUsage(b.Usage), b.Bill.origin()})
	case *ContextEdit:
		l := editLine{envelope: of("context_edit"), TargetID: b.Target.ID}
		l.Replacement.Content = pijson.FromBlocks(b.Content)
		return jsonx.Marshal(l)
	case *ModelChange:
		return jsonx.Marshal(settingLine{envelope: of("model_change"), Provider: &b.Provider, ModelID: &b.ID})
	case *ThinkingChange:
		return jsonx.Marshal(settingLine{envelope: of("thinking_level_change"), ThinkingLevel: b.Level})
	case *Foreign:
		place, err := jsonx.Marshal(of(""))
		if err != nil {
			return nil, err
		}
		// The host's fields, its type among them, and then those of the envelope.
		return fmt.Appendf(nil, "%s%s", b.fields[:len(b.fields)-1], place[len(`{"type":""`):]), nil
	}
	return nil, fmt.Errorf("a %T is only ever read", body)
}

// time is that of a new entry. A note or a summary has it already, since it is shown with that.
func (e *Entry) time() time.Time {
	switch body := e.Body.(type) {
	case *Compaction:
		return body.Time
	case *Note:
		if !e.isMessage {
			return body.Message.Time
		}
	}
	return now()
}
