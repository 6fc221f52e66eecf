package state

import (
	"iter"
	"slices"

	"github.com/midturn/midturn/internal/core/transcript"
)

// Retire drops all that grows with the history and that no later entry can change: the inputs that
// [State.Forget] would keep only the id of, and the calls that have closed, with their answers. It returns their ids.
// Whoever is then asked for one must first bring it back, with [Inputs.Recall] or [Calls.Recall].
func (s *State) Retire() (ids []string) {
	inputs := &s.Inputs
	needed := s.neededInputs()
	inputs.byID = keep(inputs.byID, func(id string) bool { return needed[id] }, func(id string) { ids = append(ids, id) })
	inputs.whole = slices.Clone(slices.DeleteFunc(inputs.whole, func(id string) bool { return !needed[id] }))
	inputs.spare = 0

	calls := &s.Calls
	calls.used = keep(calls.used, func(id string) bool { return calls.Get(id) != nil }, func(id string) { ids = append(ids, id) })
	calls.answers = keep(calls.answers, func(ask askKey) bool { return calls.Get(ask.call) != nil }, func(ask askKey) { ids = append(ids, ask.call) })
	for _, c := range s.Children.All() {
		c.calls = calls.HandedTo(c)
	}
	for _, call := range calls.byID {
		if call.Child != nil { // which may have been deleted
			call.Child.calls = calls.HandedTo(call.Child)
		}
	}
	return ids
}

// keep returns a new map, since one never shrinks.
func keep[K comparable, V any](all map[K]V, wanted func(K) bool, dropped func(K)) (kept map[K]V) {
	for key, value := range all {
		if wanted(key) {
			put(&kept, key, value)
		} else {
			dropped(key)
		}
	}
	return kept
}

// Recalled is what a journal says of the input and the call with one id.
type Recalled struct {
	id     string
	inputs Inputs
	calls  Calls
}

// FoldRecalled takes at least those entries of a session that mention the id.
func FoldRecalled(entries iter.Seq2[*transcript.Entry, error], sessionID, id string) (*Recalled, error) {
	r := &Recalled{id: id}
	for e, err := range entries {
		if err != nil {
			return nil, err
		}
		r.inputs.apply(e, sessionID)
		r.calls.remember(e, sessionID)
	}
	return r, nil
}

// Input returns the whole input, or nil.
func (r *Recalled) Input() *Input { return r.inputs.Get(r.id) }

// Recall brings back an input that was retired. No append may be under way, or one that is about to be applied would pass for such.
func (s *Inputs) Recall(r *Recalled) {
	if in := r.Input(); in != nil && s.byID[in.ID] == nil {
		put(&s.byID, in.ID, in)
		s.whole = append(s.whole, in.ID)
		s.spare += in.Size()
	}
}

// Recall brings back the answers of a call that was retired.
func (s *Calls) Recall(r *Recalled) {
	for ask, digest := range r.calls.answers {
		if ask.call == r.id {
			put(&s.answers, ask, digest)
		}
	}
}
