package midturn

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/core/inbox"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/llm"
)

// ledger knows every input that the session ever accepted. It is folded from
// the journal's entries; the inbox in it orders those that wait.
type ledger struct {
	inbox inbox.Inbox
	byID  map[string]tracked
	// lists follow the inbox. Events share them, so no element is ever overwritten.
	lists [2][]*Accepted

	// whole lists the inputs whose content is in memory. Spare is about how much
	// of that no queue or conversation needs any more: see forget.
	whole []string
	spare int64
}

// tracked is an input now. A change replaces the Accepted, so events can share it.
type tracked struct {
	*Accepted
	digest uint64 // of its content as it was first sent
	// forgotten says that only the journal has its content, and its answer if it is answered.
	forgotten, answered bool
}

func newLedger(limits Limits) ledger {
	return ledger{
		inbox: inbox.Inbox{MaxItems: cmp.Or(limits.Inputs, defaultMaxInputs), MaxBytes: cmp.Or(limits.Bytes, defaultMaxBytes)},
		byID:  map[string]tracked{},
	}
}

func (l *ledger) fold(e *transcript.Entry, sessionID string) {
	switch body := e.Body.(type) {
	case *transcript.Message:
		l.foldMessage(body)
	case *transcript.Compaction:
		l.spare += maxSpare
	case *transcript.Op:
		if body.SessionID == sessionID { // else it came with a fork, which revives no input
			l.foldOp(body)
		}
	}
}

func (l *ledger) foldOp(op *transcript.Op) {
	switch op.Kind {
	case transcript.OpAccept:
		in := &Accepted{Input: Input{ID: op.InputID}, State: InputState(op.State)}
		in.setContent(op.Text, op.Images.Images(), &op.Origin)
		l.add(in, &op.Origin)
	case transcript.OpEdit:
		l.update(op.InputID, func(in *Accepted) {
			if in.State != InputQueued {
				return
			}
			in.Behavior, in.State = Behavior(op.Behavior), InputState(op.State)
			if op.Text != nil {
				in.setContent(op.Text, op.Images.Images(), &op.Origin)
				in.FromAgent = op.FromAgent
			}
			l.inbox.Change(in.item(), op.Before)
		})
	case transcript.OpReturn, transcript.OpReset:
		for _, id := range op.InputIDs {
			l.update(id, func(in *Accepted) { in.State = InputReturned })
		}
		if op.Kind == transcript.OpReset {
			l.spare += maxSpare
		}
	case transcript.OpMode:
		if q, err := Queue(op.Queue).index(); err == nil {
			l.setMode(q, Mode(op.Mode))
		}
	}
}

func (l *ledger) foldMessage(m *transcript.Message) {
	for _, id := range m.InReplyTo {
		l.update(id, func(in *Accepted) { in.Answer = cmp.Or(in.Answer, m.Message) })
	}
	if m.InputID == "" {
		return
	}
	if _, waited := l.byID[m.InputID]; waited {
		l.update(m.InputID, func(in *Accepted) { in.State = InputDelivered })
		return
	}
	in, origin := &Accepted{Input: Input{ID: m.InputID}, State: InputDelivered}, cmp.Or(m.Origin, &transcript.Origin{})
	in.setContent(new(m.Text()), llmx.Images(m.Message), origin)
	l.add(in, origin)
}

func (l *ledger) add(in *Accepted, origin *transcript.Origin) {
	if _, known := l.byID[in.ID]; known {
		return
	}
	in.Behavior, in.Source, in.Meta = Behavior(origin.Behavior), origin.Source, json.RawMessage(origin.Meta)
	in.FromAgent = origin.FromAgent
	t := tracked{Accepted: in, digest: digest(in.Typed, in.TypedImages)}
	if origin.Fingerprint != "" {
		t.digest = digest(origin.Fingerprint, nil)
	}
	l.byID[in.ID], l.whole = t, append(l.whole, in.ID)
	l.countSpare(in)
	if in.State == InputQueued {
		l.inbox.Add(in.item())
		q := in.item().Behavior.Queue()
		l.lists[q] = append(l.lists[q], in)
	}
}

// update changes a copy of an input, and takes it out of the inbox if it no longer waits.
func (l *ledger) update(id string, change func(*Accepted)) {
	t, known := l.byID[id]
	if !known {
		return
	}
	old, in := t.Accepted, *t.Accepted
	change(&in)
	t.Accepted = &in
	l.byID[id] = t
	if old.State != InputQueued {
		return
	}
	if in.State != InputQueued {
		l.countSpare(&in)
		l.inbox.Remove(id)
	}
	if q := old.item().Behavior.Queue(); in.State != InputQueued && l.lists[q][0] == old {
		l.lists[q] = l.lists[q][1:] // as at each delivery, which so costs the same however many wait
	} else {
		l.relist()
	}
}

func (l *ledger) relist() {
	for q := range l.lists {
		l.lists[q] = nil
		for _, item := range l.inbox.Items(inbox.Queue(q)) {
			l.lists[q] = append(l.lists[q], l.byID[item.ID].Accepted)
		}
	}
}

// waitingIDs returns the ids in these queues, or in both, in delivery order.
func (l *ledger) waitingIDs(queues ...inbox.Queue) []string {
	var ids []string
	for _, q := range []inbox.Queue{inbox.Steering, inbox.FollowUps} {
		if len(queues) > 0 && !slices.Contains(queues, q) {
			continue
		}
		for _, item := range l.inbox.Items(q) {
			ids = append(ids, item.ID)
		}
	}
	return ids
}

func (l *ledger) waiting() []Accepted { return l.get(l.waitingIDs()) }

func (l *ledger) get(ids []string) []Accepted {
	inputs := make([]Accepted, len(ids))
	for i, id := range ids {
		inputs[i] = *l.byID[id].Accepted
	}
	return inputs
}

func (l *ledger) mode(q inbox.Queue) Mode {
	if l.inbox.TakeAll[q] {
		return All
	}
	return OneAtATime
}

// setMode does nothing for an empty mode.
func (l *ledger) setMode(q inbox.Queue, mode Mode) {
	if mode != "" {
		l.inbox.TakeAll[q] = mode == All
	}
}

func (a *Accepted) item() inbox.Item {
	return inbox.Item{ID: a.ID, Size: a.size(), Behavior: inbox.Behavior(a.Behavior)}
}

// setContent is the inverse of origin.
func (a *Accepted) setContent(text *string, images []llm.Image, origin *transcript.Origin) {
	a.Text, a.Images = *cmp.Or(text, new(string)), images
	a.Typed, a.TypedImages = *cmp.Or(origin.Typed, &a.Text), images
	if origin.TypedImages != nil {
		a.TypedImages = origin.TypedImages.Images()
	}
}

func (a *Accepted) origin() transcript.Origin {
	origin := transcript.Origin{Behavior: string(a.Behavior), Source: a.Source, Meta: jsonx.Raw(a.Meta), FromAgent: a.FromAgent}
	if a.Typed != a.Text {
		origin.Typed = new(a.Typed)
	}
	if !sameImages(a.TypedImages, a.Images) {
		origin.TypedImages = new(pijson.FromImages(a.TypedImages))
	}
	return origin
}

// op returns the entry that stores the whole input, in the given state.
func (a *Accepted) op(kind transcript.OpKind, state InputState) *transcript.Op {
	return &transcript.Op{Kind: kind, InputID: a.ID, State: string(state), Text: new(a.Text), Images: pijson.FromImages(a.Images), Origin: a.origin()}
}

// delivery returns the one entry that takes the input from its queue, if it is
// in one, and puts it in the conversation.
func (a *Accepted) delivery() *transcript.Message {
	return &transcript.Message{Message: &llm.Message{Role: llm.User, Content: a.content(), InputID: a.ID, Time: time.Now()}, Origin: new(a.origin())}
}
