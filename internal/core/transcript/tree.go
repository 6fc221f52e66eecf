package transcript

import (
	"slices"

	"github.com/midturn/midturn/internal/base/jsonx"
)

// label is the entry with which Pi's users mark another. An empty one takes the mark away.
type label struct {
	Type      string `json:"type"`
	TargetID  string `json:"targetId"`
	Label     string `json:"label"`
	Timestamp string `json:"timestamp"`
}

// AppendTree appends the entries as a JSON list of roots, each {entry, label,
// labelTimestamp, children}. They must have been read with their lines.
//
// It is written out because a long session nests deeper than an encoder allows.
func (f *File) AppendTree(dst []byte) ([]byte, error) {
	children, labels := map[*Entry][]*Entry{}, map[string]label{}
	for _, e := range f.Entries {
		children[e.Parent] = append(children[e.Parent], e)
		var l label
		if e.Body == nil && jsonx.Unmarshal(e.Raw, &l) == nil && l.Type == "label" {
			labels[l.TargetID] = l
		}
	}
	var todo []*Entry // a stack, in which nil closes a node
	push := func(parent *Entry) {
		for _, child := range slices.Backward(children[parent]) {
			todo = append(todo, nil, child)
		}
	}
	dst = append(dst, '[')
	push(nil)
	for len(todo) > 0 {
		e := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		if e == nil {
			dst = append(dst, "]}"...)
			continue
		}
		entry, err := e.JSON()
		if err != nil {
			return nil, err
		}
		if dst[len(dst)-1] != '[' {
			dst = append(dst, ',')
		}
		dst = append(append(dst, `{"entry":`...), entry...)
		if l := labels[e.ID]; l.Label != "" {
			dst = jsonx.AppendString(append(dst, `,"label":`...), l.Label)
			dst = jsonx.AppendString(append(dst, `,"labelTimestamp":`...), l.Timestamp)
		}
		dst = append(dst, `,"children":[`...)
		push(e)
	}
	return append(dst, ']'), nil
}
