package state

import (
	"cmp"
	"iter"
	"slices"

	"github.com/midturn/midturn/internal/core/inbox"
	"github.com/midturn/midturn/internal/core/transcript"
)

// Inputs knows the id and place of every input that the session ever accepted, unless that is retired. Its inbox orders
// those that wait. The session sets the inbox's bounds and first modes, and which input is being edited.
type Inputs struct {
	inbox.Inbox
	byID map[string]*Input
	// modes has the word of each queue's last mode entry.
	modes [2]string

	// whole lists the inputs whose content is in memory. Spare is about how much
	// of that no queue or conversation needs any more: see [State.Forget].
	whole []string
	spare int64
}

// Get returns the input with this id, or nil.
func (s *Inputs) Get(id string) *Input { return s.byID[id] }

// Waiting returns the ids in these queues, or in both, in delivery order.
func (s *Inputs) Waiting(queues ...inbox.Queue) (waiting []string) {
	for _, q := range []inbox.Queue{inbox.Steering, inbox.FollowUps} {
		if len(queues) > 0 && !slices.Contains(queues, q) {
			continue
		}
		for _, item := range s.Items(q) {
			waiting = append(waiting, item.ID)
		}
	}
	return waiting
}

// SetMode gives a queue the mode that is wanted, or else the one that is stored, or else the usual one.
func (s *Inputs) SetMode(q inbox.Queue, wanted, usual string) {
	s.TakeAll[q] = cmp.Or(wanted, s.modes[q], usual) == "all"
}

func (s *Inputs) apply(e *transcript.Entry, sessionID string) {
	switch body := e.Body.(type) {
	case *transcript.Message:
		s.applyMessage(body)
	case *transcript.Compaction:
		s.spare += maxSpare
	case *transcript.Op:
		if body.SessionID == sessionID { // a fork revives no input
			s.applyOp(body)
		}
	}
}

func (s *Inputs) applyOp(op *transcript.Op) {
	content := Content{*cmp.Or(op.Text, new(string)), op.Images.Images(), op.Files.Files()}
	switch op.Kind {
	case transcript.OpAccept:
		s.add(op.InputID, Place(op.State), content, &op.Origin)
	case transcript.OpEdit:
		s.update(op.InputID, func(in *Input) {
			if in.Place != Queued {
				return
			}
			in.Behavior = inbox.Behavior(op.Behavior)
			in.Place = Place(op.State)
			if op.Text != nil {
				in.digest = in.firstDigest()
				in.setContent(content, &op.Origin)
			}
			s.Change(in.Item(), op.Before)
		})
	case transcript.OpReturn, transcript.OpReset:
		for _, id := range op.InputIDs {
			s.update(id, func(in *Input) { in.Place = Returned })
		}
		if op.Kind == transcript.OpReset {
			s.spare += maxSpare
		}
	case transcript.OpMode:
		if q := inbox.Behavior(op.Queue).Queue(); op.Mode != "" {
			s.modes[q] = op.Mode
			s.SetMode(q, op.Mode, "")
		}
	}
}

func (s *Inputs) applyMessage(m *transcript.Message) {
	for _, id := range m.InReplyTo {
		s.update(id, func(in *Input) {
			in.Answer = cmp.Or(in.Answer, m.Message)
			in.Answered = true
		})
	}
	switch {
	case m.InputID == "":
	case s.byID[m.InputID] != nil:
		s.update(m.InputID, func(in *Input) { in.Place = Delivered })
	default: // it started a run, and never waited
		s.add(m.InputID, Delivered, ContentOf(m.Message), cmp.Or(m.Origin, &transcript.Origin{}))
	}
}

func (s *Inputs) add(id string, place Place, content Content, origin *transcript.Origin) {
	if s.byID[id] != nil {
		return
	}
	in := &Input{ID: id, Place: place, Behavior: inbox.Behavior(origin.Behavior), Source: origin.Source, Meta: origin.Meta}
	in.setContent(content, origin)
	if origin.Fingerprint != "" {
		in.digest = Content{Text: origin.Fingerprint}.digest()
	}
	put(&s.byID, id, in)
	s.whole = append(s.whole, id)
	s.countSpare(in)
	if place == Queued {
		s.Add(in.Item())
	}
}

// update changes a copy of an input, and takes it out of the inbox if it no longer waits.
func (s *Inputs) update(id string, change func(*Input)) {
	old := s.byID[id]
	if old == nil {
		return
	}
	in := new(*old)
	change(in)
	s.byID[id] = in
	if old.Place == Queued && in.Place != Queued {
		s.countSpare(in)
		s.Remove(id)
	}
}

// put lets the zero value of a state be an empty one.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

// maxSpare is how much content may stay in memory that only a lookup could want.
const maxSpare = 4 << 20

func (s *Inputs) countSpare(in *Input) {
	if in.Place == Returned || in.Place == Handled {
		s.spare += in.Size()
	}
}

// Forget lets memory follow the conversation. It keeps the content only of the inputs that wait, are
// in the conversation or have an open call. What it drops was committed, and so is in the journal.
func (s *State) Forget() {
	inputs := &s.Inputs
	if inputs.spare < maxSpare {
		return
	}
	needed := s.neededInputs()
	inputs.spare = 0
	inputs.whole = slices.DeleteFunc(inputs.whole, func(id string) bool {
		in := inputs.byID[id]
		if needed[id] {
			return false
		}
		inputs.byID[id] = &Input{ID: id, Place: in.Place, Behavior: in.Behavior, Forgotten: true, Answered: in.Answered, digest: in.firstDigest()}
		return true
	})
}

func (s *State) neededInputs() map[string]bool {
	needed := map[string]bool{}
	for _, id := range slices.Concat(s.Inputs.Waiting(), s.Conversation.Unanswered()) {
		needed[id] = true
	}
	for _, item := range s.Conversation.Items() {
		needed[item.Message.InputID] = true
	}
	for _, c := range s.Calls.byID {
		for _, id := range c.Serves {
			needed[id] = true
		}
	}
	return needed
}

// FoldInputs returns what some entries of a session say of its inputs. It needs no sound conversation.
func FoldInputs(entries iter.Seq2[*transcript.Entry, error], sessionID string) (*Inputs, error) {
	inputs := &Inputs{}
	for e, err := range entries {
		if err != nil {
			return nil, err
		}
		inputs.apply(e, sessionID)
	}
	return inputs, nil
}
