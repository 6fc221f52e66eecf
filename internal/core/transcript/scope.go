package transcript

import "slices"

// Scope is how far the user has narrowed what a session's model may do. The zero value is not at all.
type Scope struct {
	// Tools names the built-in tools that are left, if any were taken away.
	Tools []string `json:"tools,omitzero"`
	// NoTools also leaves out those of extensions and servers, and Exclude has patterns of tools of any kind.
	NoTools bool     `json:"noTools,omitzero"`
	Exclude []string `json:"exclude,omitempty"`
	// Ask has the rules of calls that must be approved.
	Ask []string `json:"ask,omitempty"`
	// Sandbox is a mode that is tighter than the user's usual one. With Plan, the model has been told only to propose.
	Sandbox string `json:"sandbox,omitzero"`
	Plan    bool   `json:"plan,omitzero"`
}

// Scope returns the last that the file holds, on any branch and under any id, since a copy stays narrowed.
func (f *File) Scope() Scope {
	for _, e := range slices.Backward(f.Entries) {
		if scope := ScopeIn(e); scope != nil {
			return *scope
		}
	}
	return Scope{}
}

// ScopeIn returns the scope that an entry sets, or nil.
func ScopeIn(e *Entry) *Scope {
	if op, ok := e.Body.(*Op); ok && op.Kind == OpScope {
		return op.Scope
	}
	return nil
}

// Since returns the entry that brings a session from an earlier scope to this one, if they differ.
func (s Scope) Since(earlier Scope) []Body {
	same := (s.Tools == nil) == (earlier.Tools == nil) && slices.Equal(s.Tools, earlier.Tools) &&
		s.NoTools == earlier.NoTools && slices.Equal(s.Exclude, earlier.Exclude) && slices.Equal(s.Ask, earlier.Ask) &&
		s.Sandbox == earlier.Sandbox && s.Plan == earlier.Plan
	if same {
		return nil
	}
	return []Body{&Op{Kind: OpScope, Scope: &s}}
}
